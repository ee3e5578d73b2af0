"""Run the engine in a child of Blender's own Python, so that a crash leaves Blender standing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import bpy

from ...engine.runtime.child_process import ChildProcess
from ...engine.runtime.protocol import Home
from ...engine.runtime.worker_process import spare
from ...engine.shot import Shot
from ..common.extension import addon_version, user_folder
from ..common.reports import Report
from .bug_report import note_device, note_error, verdicts_file
from .progress import Progress


def this_home() -> Home:
    return Home(addon_version(), user_folder("kernels"), user_folder("unfinished"), verdicts_file())


def warm_spare(device: str | None) -> None:
    """Not beside a job, whose cores it would take, and whose process will be the spare."""
    if not Worker.running:
        spare.warm(this_home(), "simulation.warm_up", device)


class Worker(ChildProcess):
    """With a job folder of its own, which goes when it stops."""

    running: ClassVar[set["Worker"]] = set()

    def __init__(self, task: str, subject: str) -> None:
        home = this_home()
        self._must_compile = not home.compiled.exists()
        self._folder = TemporaryDirectory(dir=bpy.app.tempdir, ignore_cleanup_errors=True)
        super().__init__(task, Path(self._folder.name), subject, home)
        self.running.add(self)

    def __exit__(self, *_: object) -> None:
        self.running.discard(self)
        super().__exit__()
        self._folder.cleanup()
        if "device" in self.facts:
            note_device(". ".join(filter(None, [self.facts["device"], self.facts.get("card")])))
        if self.gpu_failure:
            note_error(self.gpu_failure)

    def wait(self, progress: Callable[[], Progress]) -> Iterator[Progress]:
        """The last step sees the final facts, however quick the worker is."""
        is_running = True
        while is_running:
            is_running = self.is_running()
            yield replace(progress(), is_waiting=is_running)

    def starting(self, text: str) -> str:
        """What to show until the first result."""
        if self.gpu_failure:
            return "The GPU failed: starting again on the CPU"
        usual = "Compiling the solver (first use only)" if self._must_compile else text
        return str(self.facts.get("stage") or usual)

    def describe(self, report: Report, shot: Shot) -> None:
        report.device = self.facts["device"]
        counts = zip(shot.bodies, self.facts["particles"], strict=True)
        report.particles = {body.name: count for body, count in counts}
        report.warnings[:0] = self.warnings()
        report.warnings += [
            f"'{name}' cannot step or get up, and will only sway: its rest pose does not stand on "
            "pairs of legs with a bone above and below each knee"
            for name in self.facts["legless"]
        ]
