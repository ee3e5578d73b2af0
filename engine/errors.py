"""The one error that artists see."""


class BakeError(Exception):
    """A bake cannot go on. The message names the object and the cause."""
