"""How far a job has come, as the panel and the status bar show it."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from .preview import Finished

TICK = 0.02  # s between looks at a job that is waiting
Result = TypeVar("Result")


@dataclass
class Progress:
    text: str
    fraction: float  # of the whole job
    # While it only waits for the worker, the artist can go on working. Otherwise it has the scene.
    is_waiting: bool = False
    finished: "Finished | None" = None  # frames to preview


@dataclass
class Outcome:
    """What to tell the artist at the end."""

    text: str
    is_warning: bool = False


def run_to_end(
    steps: Generator[Progress, None, Outcome], show: Callable[[Progress], None] = lambda _: None
) -> Outcome:
    try:
        while True:
            show(progress := next(steps))
            time.sleep(TICK * progress.is_waiting)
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
        self._first: tuple[int, float] | None = None

    def describe(self, done: int) -> str:
        self._first = self._first or (done, time.monotonic())
        first_done, first_time = self._first
        if done == first_done:
            return ""
        left = round((time.monotonic() - first_time) * (self.total - done) / (done - first_done))
        return f", {left // 60}:{left % 60:02d} left"
