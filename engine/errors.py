"""The errors that artists see."""

GO_ON = "Set the device to CPU, in PIAvatar's preferences, to go on"


class BakeError(Exception):
    """A bake cannot go on. The message names the object and the cause."""


class MachineError(BakeError):
    """The cause is a disk, a GPU or memory, so the same scene may bake on another machine."""
