"""A job's steps: how far it has come, and how it finds the scene again after a wait."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import bpy

from ...engine.errors import BakeError
from ..common.reports import Outcome

if TYPE_CHECKING:
    from .finished_frames import FinishedFrames

TICK = 0.01  # s between looks at a job that is waiting
Result = TypeVar("Result")


@dataclass
class Progress:
    text: str
    fraction: float  # of the whole job
    # While it only waits for the worker, the artist can go on working. Otherwise it has the scene.
    is_waiting: bool = False
    finished: "FinishedFrames | None" = None  # frames to preview
    is_busy: bool = False  # it has more to do at once, though not with the scene

    @property
    def is_idle(self) -> bool:
        return self.is_waiting and not self.is_busy


def run_to_end(
    steps: Generator[Progress, None, Outcome], show: Callable[[Progress], None] = lambda _: None
) -> Outcome:
    try:
        while True:
            show(progress := next(steps))
            time.sleep(TICK * progress.is_idle)
    except StopIteration as finished:
        outcome: Outcome = finished.value
        return outcome
    finally:
        steps.close()


def stage(
    steps: Generator[float, None, Result], text: str, start: float, end: float
) -> Generator[Progress, None, Result]:
    """Report work that yields its own share done as a part of the whole job."""
    try:
        while True:
            yield Progress(text, start + (end - start) * next(steps))
    except StopIteration as finished:
        result: Result = finished.value
        return result


class Countdown:
    """Time left, from the pace since the first step, which start-up would distort."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.restart()

    def restart(self) -> None:
        self._first: tuple[int, float] | None = None

    def describe(self, done: int) -> str:
        self._first = self._first or (done, time.monotonic())
        first_done, first_time = self._first
        if done == first_done:
            return ""
        left = round((time.monotonic() - first_time) * (self.total - done) / (done - first_done))
        return f", {left // 60}:{left % 60:02d} left"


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
