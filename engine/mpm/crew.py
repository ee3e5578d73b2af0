"""Replay captured kernels: as one graph on a GPU, and on a CPU stage by stage on several threads.

Warp's CPU kernels use one core, and their atomics are plain additions. So each thread takes a lane:
its own blocks of the items, and its own row of whatever is summed. Rows are added in a fixed order.
"""

import itertools
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from queue import SimpleQueue
from typing import Any

import warp as wp

BLOCK = 16  # neighbouring items that go to one lane
MOST_LANES = 8
SAMPLES_PER_LANE = 2500  # with fewer, waking a thread costs more than it saves


@wp.struct
class Lane:
    index: int
    count: int


@wp.func
def lane_of(item: int, lanes: int) -> int:
    return (item // BLOCK) % lanes


@wp.func
def is_in(lane: Lane, item: int) -> bool:
    return lane_of(item, lane.count) == lane.index


def lanes_for(device: wp.Device, samples: int, threads: int) -> int:
    """`threads` is what was asked for, or 0."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usual = min(cores or 1, MOST_LANES, max(samples // SAMPLES_PER_LANE, 1))
    return 1 if device.is_cuda else threads or usual


@dataclass(frozen=True)
class Stage:
    launch: Callable[[Any], None]  # takes a `Lane`
    is_shared: bool = False  # between the lanes
    is_due: Callable[[], bool] | None = None  # on a CPU, lets a stage with nothing to do be skipped
    repeats: int = 1  # for as long as it is due


def launch(device: wp.Device, kernel: wp.Kernel, items: Any, *inputs: object) -> None:
    """Over an array's items, or that many."""
    wp.launch(kernel, getattr(items, "shape", items), inputs, device=device)


def work(orders: SimpleQueue, reports: SimpleQueue) -> None:
    while graph := orders.get():
        try:
            reports.put(wp.capture_launch(graph))
        except Exception as error:
            reports.put(error)


class Crew:
    def __init__(self, device: wp.Device, lanes: int) -> None:
        self.device, self.lanes = device, lanes
        self._orders: list[SimpleQueue] = [SimpleQueue() for _ in range(lanes - 1)]
        self._reports: SimpleQueue = SimpleQueue()
        for orders in self._orders:
            threading.Thread(target=work, args=(orders, self._reports), daemon=True).start()
            weakref.finalize(self, orders.put, None)

    def _capture(self, stages: Sequence[Stage], index: int, count: int) -> wp.Graph:
        lane = Lane()
        lane.index, lane.count = index, count
        with wp.ScopedCapture(self.device, force_module_load=False) as capture:
            for stage in stages:
                stage.launch(lane)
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
        on_cpu = self.device.is_cpu
        capture = cache(self._capture)  # stages may come again

        def kind(stage: Stage) -> tuple[Any, Any]:
            """Neighbours of one kind go in one graph."""
            return (
                stage.repeats > 1 or (stage.is_shared and self.lanes > 1)
            ) and stage, on_cpu and stage.is_due

        for (_, is_due), group in itertools.groupby(stages, kind):
            run = tuple(group)
            lanes = self.lanes if run[0].is_shared else 1
            steps += [(is_due, [capture(run, n, lanes) for n in range(lanes)])] * run[0].repeats

        def replay() -> None:
            for is_due, graphs in steps:
                if not is_due or is_due():
                    self._replay(graphs)

        return replay
