"""Replay captured kernels: as one graph on a GPU, and on a CPU stage by stage on a thread pool."""

import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue
from typing import Any

import warp as wp

from .arrays import Arrays, Launch
from .threads import Thread


class Stage:
    def __init__(
        self,
        *launches: Launch,
        is_parallel: bool = False,  # every thread runs it, and they then wait for each other
        is_due: Callable[[], bool] | None = None,  # lets a CPU skip it when it has nothing to do
        repeats: int = 1,  # for as long as it is due
    ) -> None:
        self.launches, self.is_parallel = launches, is_parallel
        self.is_due, self.repeats = is_due, repeats


def work(orders: SimpleQueue, reports: SimpleQueue) -> None:
    while graph := orders.get():
        try:
            reports.put(wp.capture_launch(graph))
        except Exception as error:
            reports.put(error)


class ThreadPool:
    def __init__(self, arrays: Arrays) -> None:
        self.device, self.count = arrays.device, arrays.counts["threads"]
        self._orders: list[SimpleQueue] = [SimpleQueue() for _ in range(self.count - 1)]
        self._reports: SimpleQueue = SimpleQueue()
        for orders in self._orders:
            threading.Thread(target=work, args=(orders, self._reports), daemon=True).start()
            weakref.finalize(self, orders.put, None)

    def _capture(self, stages: Sequence[Stage], index: int, count: int) -> wp.Graph:
        thread = Thread()
        thread.index, thread.count = index, count
        with wp.ScopedCapture(self.device, force_module_load=False) as capture:
            for launch in (launch for stage in stages for launch in stage.launches):
                launch(thread)
        return capture.graph

    def _replay(self, graphs: list[wp.Graph]) -> None:
        for orders, graph in zip(self._orders, graphs[1:], strict=False):
            orders.put(graph)
        wp.capture_launch(graphs[0])
        for _ in graphs[1:]:
            if error := self._reports.get():
                raise error

    def program(self, stages: Sequence[Stage]) -> Callable[[], None]:
        """Capture them once. Calling the result runs them, in order."""
        steps = []
        capture = cache(self._capture)  # stages may come again

        def kind(stage: Stage) -> tuple[Any, Any]:
            """Neighbours of one kind go in one graph."""
            stands_alone = stage.repeats > 1 or (stage.is_parallel and self.count > 1)
            return stands_alone and stage, self.device.is_cpu and stage.is_due

        for (_, is_due), group in itertools.groupby(stages, kind):
            run = tuple(group)
            count = self.count if run[0].is_parallel else 1
            steps += [(is_due, [capture(run, n, count) for n in range(count)])] * run[0].repeats

        def replay() -> None:
            for is_due, graphs in steps:
                if not is_due or is_due():
                    self._replay(graphs)

        return replay
