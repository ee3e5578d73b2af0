"""The errors that artists see."""


class BakeError(Exception):
    """A bake cannot go on. The message names the object and the cause."""


class MachineError(BakeError):
    """The cause is a disk, a GPU or memory, so the same scene may bake on another machine."""
