"""A worker's process, as its parent sees it. After a clean job it is kept for the next one."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from .protocol import IDLED, Home, Order

# The child sees neither the extension nor its wheels unless it is told where they are.
BOOTSTRAP = """
import importlib, importlib.util, json, sys
root, sys.path, arguments = json.loads(sys.argv[1])
spec = importlib.util.spec_from_file_location("piavatar", root)
sys.modules["piavatar"] = importlib.util.module_from_spec(spec)
importlib.import_module("piavatar.engine.runtime.worker").main(*arguments)
"""


def command_for(home: Home) -> list[str]:
    root = Path(__file__).parents[2] / "__init__.py"
    # Imports ignore whatever else other add-ons have put there.
    paths = [os.path.abspath(path) for path in sys.path if isinstance(path, str)]
    places = map(os.path.abspath, (home.kernels, home.unfinished, home.verdicts))
    setup = json.dumps([str(root), paths, [home.version, *places]])
    return [sys.executable, "-I", "-u", "-X", "utf8", "-c", BOOTSTRAP, setup]


class WorkerProcess(subprocess.Popen[bytes]):
    def __init__(self, home: Home, environment: dict[str, str] | None = None) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        # We keep its end open too: writing to a pipe that has lost its reader would kill Blender.
        self._its_end, our_end = os.pipe()
        super().__init__(
            command_for(home),
            env={**os.environ, **(environment or {})},
            stdin=self._its_end,
            stdout=self._log,
            stderr=self._log,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.orders = open(our_end, "wb", buffering=0)  # noqa: SIM115

    def order(self, order: Order) -> None:
        self.orders.write(f"{json.dumps(order)}\n".encode())

    def log_size(self) -> int:
        return os.fstat(self._log.fileno()).st_size

    def log_from(self, start: int) -> str:
        self._log.seek(start)
        return self._log.read().decode("utf-8", "replace")

    def stop(self) -> None:
        if not self._log.closed:
            self.kill()
            with suppress(subprocess.TimeoutExpired):  # one that is stuck in a driver can linger
                self.wait(timeout=5)
            os.close(self._its_end)
            self.orders.close()
            self._log.close()


class Spare:
    """The one process that waits for a job. It ends by itself if none comes."""

    def __init__(self) -> None:
        self.process: WorkerProcess | None = None

    def take(self, home: Home) -> WorkerProcess | None:
        """If it is alive, and was started as a new one would be."""
        process = self.process
        if process and process.poll() is None and process.args == command_for(home):
            self.process = None
            return process
        self.stop()
        return None

    def keep(self, process: WorkerProcess) -> None:
        self.stop()
        self.process = process

    def warm(self, home: Home, task: str, device: str | None) -> None:
        """Have one get ready, and stay. One that died of that is not replaced until a job comes."""
        if not self.process or self.process.poll() in (None, IDLED):
            self.process = self.take(home) or WorkerProcess(home)
            self.process.order({"task": task, "device": device})

    def stop(self) -> None:
        if self.process:
            self.process.stop()
        self.process = None


spare = Spare()
