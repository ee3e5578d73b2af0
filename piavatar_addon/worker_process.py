"""Run the engine in a child of Blender's own Python, so that a crash leaves Blender standing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..engine.errors import BakeError, MachineError
from ..engine.shot import Shot
from . import user_folder
from .reports import Report

KILLED = -9  # as an exit status
NEARLY_FULL = 1_000_000  # bytes

# The child sees neither the extension nor its wheels unless it is told where they are.
BOOTSTRAP = """
import importlib, importlib.util, json, sys
root, sys.path, arguments = json.loads(sys.argv[1])
spec = importlib.util.spec_from_file_location("piavatar", root)
sys.modules["piavatar"] = importlib.util.module_from_spec(spec)
importlib.import_module("piavatar.engine.worker").main(*arguments)
"""


class WorkerProcess:
    def __init__(self, task: str, folder: Path, subject: str) -> None:
        """Start a task of engine/worker.py. `subject` names its objects, should the worker die."""
        self.subject = subject
        self.facts: dict[str, Any] = {}  # the latest that it has told of each
        kernels = user_folder("kernels")
        self._must_compile = not any(kernels.iterdir())
        self._events, self._log = folder / "events", folder / "log"
        self._events.touch()
        self._bytes_read = 0
        root = Path(__file__).parent.parent / "__init__.py"
        setup = json.dumps(
            [str(root), sys.path, [task, str(folder), str(user_folder("unfinished"))]]
        )
        with open(self._log, "wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-c", BOOTSTRAP, setup],
                env={**os.environ, "WARP_CACHE_PATH": str(kernels)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def __enter__(self) -> "WorkerProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def starting(self, text: str) -> str:
        """What to show until the first result."""
        return "Compiling the solver (first use only)" if self._must_compile else text

    def is_running(self) -> bool:
        """Also brings `facts` up to date, and raises what went wrong."""
        status = self._process.poll()
        for event in self._new_events():
            self.facts |= event
        if "error" in self.facts:
            raise (MachineError if self.facts["is_machine"] else BakeError)(self.facts["error"])
        if "finished" in self.facts:
            return False
        if status is not None:
            print(self._log.read_text(errors="replace"), file=sys.stderr)
            cause = self.facts.get("failure") or self._cause_of(status)
            raise MachineError(f"The solver failed on {self.subject}: {cause}")
        return True

    def describe(self, report: Report, shot: Shot) -> None:
        report.device = self.facts["device"]
        counts = zip(shot.bodies, self.facts["particles"], strict=True)
        report.particles = {body.name: count for body, count in counts}
        if "warning" in self.facts:
            report.warnings.insert(0, self.facts["warning"])

    def _cause_of(self, status: int) -> str:
        if shutil.disk_usage(self._log.parent).free < NEARLY_FULL:
            return f"the disk of '{self._log.parent}' is full"
        if status == KILLED:
            return "it was killed, which the system does when memory runs out"
        return f"it ended with status {status}"

    def _new_events(self) -> list[dict[str, Any]]:
        with open(self._events, "rb") as file:
            file.seek(self._bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        self._bytes_read += sum(map(len, lines))
        return [json.loads(line) for line in lines]
