"""How a parent and its worker talk, through the files of one job folder. It knows no task.

Requests and results are records: nested dataclasses, saved under a name. The worker starts before
its request is saved, and loads its libraries meanwhile.

A task is a generator of events, which are lines of JSON. The parent keeps the latest value of each
key, as `facts`. The last event is `FINISHED`, where the task stays suspended, with any locks that
it holds, until the parent stops the worker.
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
FINISHED: Event = {"finished": True}


@dataclass
class Home:
    """What workers keep from one job to the next."""

    version: str  # of the add-on
    kernels: Path
    unfinished: Path
    verdicts: Path  # a file, of the GPU's trials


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


def load_record(folder: Path, name: str, classes: Iterable[type], is_mapped: bool = False) -> Any:
    """Waits until it has been saved. Mapped arrays are read-only, and keep their files open."""
    while not (path := folder / f"{name}.json").exists():
        time.sleep(0.01)

    def get(file: str) -> Array:
        return np.asarray(np.load(folder / file, mmap_mode="r" if is_mapped else None))

    return decode(patiently(path.read_text), get, classes)
