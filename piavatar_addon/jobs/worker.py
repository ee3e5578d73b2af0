"""Run the engine in a child of Blender's own Python, so that a crash leaves Blender standing."""

from pathlib import Path

from ...engine.runtime.child_process import ChildProcess, Home
from ...engine.shot import Shot
from ..common.extension import addon_version, user_folder
from ..common.reports import Report
from .bug_report import note_device, note_error, verdicts_file


class WorkerProcess(ChildProcess):
    def __init__(self, task: str, folder: Path, subject: str) -> None:
        kernels = user_folder("kernels")
        self._must_compile = not any(kernels.iterdir())
        home = Home(addon_version(), kernels, user_folder("unfinished"), verdicts_file())
        super().__init__(task, folder, subject, home)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if "device" in self.facts:
            note_device(". ".join(filter(None, [self.facts["device"], self.facts.get("card")])))
        if self.gpu_failure:
            note_error(self.gpu_failure)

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
