"""Writing files in ways that also hold on Windows."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ..errors import MachineError

WAITS = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)  # s between tries
Result = TypeVar("Result")


def patiently(action: Callable[[], Result]) -> Result:
    """An open file cannot be replaced or deleted, and virus scanners open every new one."""
    for wait in WAITS:
        try:
            return action()
        except PermissionError:
            time.sleep(wait)
    return action()


def put_in_place(partial: Path, path: Path) -> None:
    patiently(lambda: partial.replace(path))


def discard(path: Path) -> None:
    """If it can be. A file that is left over is no reason to stop."""
    with suppress(OSError):
        patiently(path.unlink)


def scratch_path(folder: Path) -> Path:
    return folder / f".piavatar{uuid.uuid4().hex[:8]}"


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Not one of tempfile's: files that are moved out of those stay private to their owner."""
    (folder := scratch_path(parent)).mkdir()
    try:
        yield folder
    finally:
        with suppress(OSError):
            patiently(lambda: shutil.rmtree(folder))


def check_writable(folder: Path, subject: str, remedy: str) -> Path:
    """Returns it, or its nearest parent that exists. Only writing tells on Windows."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), None)
    if nearest is None:
        raise MachineError(
            f"The bake of {subject} could not be written: the drive of '{folder}' is not "
            f"connected. {remedy}"
        )
    probe = scratch_path(nearest)
    try:
        probe.touch()
    except OSError:
        raise MachineError(
            f"The bake of {subject} could not be written: '{nearest}' is read-only, or is no "
            f"folder. {remedy}"
        ) from None
    discard(probe)
    return nearest
