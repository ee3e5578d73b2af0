"""Capture kernels once, and replay them: as a graph on a GPU, and on a thread pool on a CPU."""

import ctypes
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import warp as wp

from .arrays import Launch, dtype_of, table
from .thread_pool import Call, Task, ThreadPool, address

LEAST_BRANCH = 5  # kernels; a GPU starts fewer for less than it takes to decide not to


class Stage:
    """Kernels, meshes to refit, and other stages, in order."""

    def __init__(
        self,
        *steps: "Launch | list[wp.Mesh] | Stage",
        when: wp.array | None = None,  # one int; it may be skipped while that is 0
        repeats: int = 1,
    ) -> None:
        self.steps, self.when, self.repeats = steps, when, repeats

    def launches(self) -> Iterator[Launch]:
        for step in self.steps:
            if isinstance(step, Stage):
                yield from step.launches()
            elif isinstance(step, Launch) and all(step.size):
                yield step


class GpuProgram:
    def __init__(self, stage: Stage, device: wp.Device) -> None:
        with wp.ScopedCapture(device, force_module_load=False) as capture:
            self._add(stage)
        self._graph = capture.graph

    def _add(self, stage: Stage) -> None:
        if stage.when is not None and len(list(stage.launches())) >= LEAST_BRANCH:
            wp.capture_if(stage.when, lambda: self._add(Stage(*stage.steps, repeats=stage.repeats)))
            return
        for step in stage.steps * stage.repeats:
            if isinstance(step, Stage):
                self._add(step)
            elif isinstance(step, Launch):
                step()
            else:
                for mesh in step:
                    mesh.refit()

    def __call__(self, repeats: int = 1) -> None:
        for _ in range(repeats):
            wp.capture_launch(self._graph)


@cache
def parameter_block(kinds: tuple[type, ...]) -> type[ctypes.Structure]:
    """A compiled CPU kernel takes its parameters as one C struct."""
    fields = [(f"parameter{number}", kind) for number, kind in enumerate(kinds)]
    return type("Parameters", (ctypes.Structure,), {"_fields_": fields})


class CpuProgram:
    def __init__(self, stage: Stage, pool: ThreadPool) -> None:
        self._threads = pool.count
        self._calls: list[tuple[int, int, int]] = []
        self._tasks: list[list[int]] = []  # the numbers of each `Task`
        self._ranges: dict[Launch, list[int]] = {}  # of calls, since a kernel may come again
        self._kept: list[object] = [stage]  # what those addresses lead to
        self._add(stage)
        rows = np.array(self._tasks, np.int64).reshape(-1, 4)
        tasks = table(Task, len(rows), calls=rows[:, :2], flag=rows[:, 2], otherwise=rows[:, 3])
        calls = np.array(self._calls, dtype_of(Call))
        self._arrays = wp.array(calls, Call, device="cpu"), wp.array(tasks, Task, device="cpu")
        self._run = pool.runner(*self._arrays)

    def _add(self, stage: Stage) -> None:
        branches = []
        for _ in range(stage.repeats):
            if stage.when is not None:
                self._tasks.append(branch := [0, 0, stage.when.ptr, 0])
                branches.append(branch)
            for step in stage.steps:
                if isinstance(step, Stage):
                    self._add(step)
                elif isinstance(step, Launch):
                    self._add_kernel(step)
                else:
                    self._add_refits(step)
        for branch in branches:
            branch[-1] = len(self._tasks)

    def _add_calls(self, calls: list[tuple[int, int, int]]) -> list[int]:
        self._calls += calls
        return [len(self._calls) - len(calls), len(self._calls)]

    def _add_kernel(self, launch: Launch) -> None:
        if launch not in self._ranges:
            calls = []
            for command in launch.commands(self._threads):
                bounds, *values = command.params
                block = parameter_block(tuple(map(type, values)))(*values)
                self._kept += [command, block]
                function = address(command.hooks.forward)
                calls.append((function, ctypes.addressof(bounds), ctypes.addressof(block)))
            self._ranges[launch] = self._add_calls(calls)
        self._tasks.append([*self._ranges[launch], 0, 0])

    def _add_refits(self, meshes: list[wp.Mesh]) -> None:
        meshes = sorted(meshes, key=lambda mesh: -len(mesh.indices))
        calls = [(address(mesh.runtime.core.wp_mesh_refit_host), mesh.id, 0) for mesh in meshes]
        for first in range(0, len(calls), self._threads):
            self._tasks.append([*self._add_calls(calls[first : first + self._threads]), 0, 0])

    def __call__(self, repeats: int = 1) -> None:
        self._run(repeats)


def capture(
    stages: Sequence[Stage], device: wp.Device, pool: ThreadPool
) -> CpuProgram | GpuProgram:
    """Calling the result runs them in order, as many times as it is told."""
    whole = Stage(*stages)
    return CpuProgram(whole, pool) if device.is_cpu else GpuProgram(whole, device)
