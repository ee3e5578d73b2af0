"""Run the engine in a child of Blender's own Python, so that a crash leaves Blender standing."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..engine.errors import BakeError
from . import user_folder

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
        self.done = 0
        kernels = user_folder("kernels")
        self.must_compile = not any(kernels.iterdir())
        self._events, self._log = folder / "events", folder / "log"
        self._events.touch()
        self._bytes_read, self._failure = 0, ""
        root = Path(__file__).parent.parent / "__init__.py"
        setup = json.dumps([str(root), sys.path, [task, str(folder)]])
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

    def is_running(self) -> bool:
        """Also brings `done` up to date, and raises what went wrong."""
        status = self._process.poll()
        for event in self._new_events():
            if "error" in event:
                raise BakeError(event["error"])
            self.done = event.get("done", self.done)
            self._failure = event.get("failure", self._failure)
        if status:
            print(self._log.read_text(errors="replace"), file=sys.stderr)
            cause = self._failure or f"it ended with status {status}"
            raise BakeError(f"The solver failed on {self.subject}: {cause}")
        return status is None

    def _new_events(self) -> list[dict[str, Any]]:
        with open(self._events, "rb") as file:
            file.seek(self._bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        self._bytes_read += sum(map(len, lines))
        return [json.loads(line) for line in lines]
