"""How a parent and its worker talk, through the files of one job folder. It knows no task.

Orders are lines of JSON on the worker's standard input. One with `events` starts a job, and one
without has it warm up. Requests and results are records: nested dataclasses, saved under a name.
A job starts before its request is saved, and loads its libraries meanwhile.

A task is a generator of events, which are lines of JSON. The parent keeps the latest value of each
key, as `facts`. The last event is `FINISHED`, where the task stays suspended, with any locks that
it holds, until the parent sends `RELEASE`. The worker then waits for another job.
"""

import itertools
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..io.array_files import FrameFile
from ..io.file_system import patiently, put_in_place
from ..io.records import decode, encode
from ..shot import Array

Event = dict[str, Any]
Events = Iterator[Event]
Order = dict[str, Any]
FINISHED: Event = {"finished": True}
RELEASE: Order = {}
IDLED = 0  # the exit status of a worker that has waited too long for a job


@dataclass
class Home:
    """What workers keep from one job to the next."""

    version: str  # of the add-on
    kernels: Path
    unfinished: Path
    verdicts: Path  # a file, of the GPU's trials

    @property
    def compiled(self) -> Path:
        """A file that is there once this version's kernels have been built."""
        return self.kernels / f"compiled {self.version}"


def save_record(record: Any, folder: Path, name: str) -> None:
    """A `FrameFile` has to be in `folder`, and is not written again."""
    numbers = itertools.count()

    def put(array: Array | FrameFile) -> str:
        if isinstance(array, FrameFile):
            return array.path.name
        np.save(folder / (file := f"{name}{next(numbers)}.npy"), array)
        return file

    (folder / "partial").write_text(encode(record, put))
    put_in_place(folder / "partial", folder / f"{name}.json")


def first_saved(folder: Path, *names: str) -> str:
    """Waits until one of those records has been saved."""
    while not (saved := [name for name in names if (folder / f"{name}.json").exists()]):
        time.sleep(0.002)
    return saved[0]


def load_record(folder: Path, name: str, classes: Iterable[type], is_mapped: bool = False) -> Any:
    """Waits for it. Only a `FrameFile` is mapped: it is then read-only, and keeps its file open."""
    path = folder / f"{first_saved(folder, name)}.json"

    def get(file: str) -> Array:
        mode: Any = "r" if is_mapped and not file.startswith(name) else None
        return np.asarray(np.load(folder / file, mmap_mode=mode))

    return decode(patiently(path.read_text), get, classes)
