"""While the worker runs, the artist goes on working. These pick the scene up again afterward."""

import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from ..engine.errors import BakeError
from .progress import Progress


@contextmanager
def job_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=bpy.app.tempdir, ignore_cleanup_errors=True) as name:
        yield Path(name)


class Bookmark:
    """Finds data again after the artist has worked on: an undo makes Python's references stale."""

    def __init__(self, data: bpy.types.ID, collection: str) -> None:
        self.name, self.uid, self.collection = data.name, data.session_uid, collection

    def find(self) -> bpy.types.ID:
        for data in getattr(bpy.data, self.collection):
            if data.session_uid == self.uid:
                return data
        raise BakeError(f"'{self.name}' was deleted during the bake")


def wait_for_object_mode(fraction: float) -> Generator[Progress, None, None]:
    while bpy.context.mode not in {"OBJECT", "POSE"}:
        yield Progress("Go back to Object Mode to finish", fraction, is_waiting=True)
