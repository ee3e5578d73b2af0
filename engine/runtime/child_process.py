"""The parent's side of a worker: start it, follow it, and go on with the CPU if its GPU fails."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from ..errors import GO_ON, BakeError, MachineError
from .machine_notes import remember
from .protocol import RELEASE, Event, Home, load_record, save_record
from .worker_process import WorkerProcess, spare

KILLED = -9  # as an exit status
WINDOWS_CRASH = 0xC0000000  # the least such status
NEARLY_FULL = 1_000_000  # bytes
LONGEST_TICK = 1.0  # s; a longer gap between two looks is the parent's, or the machine slept
LOG_TAIL = 3000  # characters
FULL_GPU = "The GPU ran out of memory"


class ChildProcess:
    def __init__(self, task: str, folder: Path, subject: str, home: Home) -> None:
        """Start a task: "trees.bake_wind" is that function of engine/trees/tasks.py.

        `subject` names its objects, should the worker die.
        """
        self.task, self.folder, self.subject, self.home = task, folder, subject, home
        self.gpu_failure: MachineError | None = None  # that made it start again on the CPU
        self._starts = 0
        process = spare.take(home)
        self.is_warm = process is not None
        self._start(process or WorkerProcess(home))

    def _start(self, process: WorkerProcess) -> None:
        self.facts: dict[str, Any] = {}  # the latest that it has told of each
        self._process, self._log_start = process, process.log_size()
        self._starts += 1
        self._events = self.folder / f"{self._starts}.events"
        self._events.touch()
        self._bytes_read = self._bytes_written = 0
        self._silence, self._looked = 0.0, time.monotonic()
        process.order({"task": self.task, "events": os.path.abspath(self._events)})

    def _start_again(self, environment: dict[str, str] | None = None) -> None:
        self._process.stop()
        self.is_warm = False
        self._start(WorkerProcess(self.home, environment))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # One that took over from a GPU sees none, and the next job may.
        if "finished" in self.facts and not self.gpu_failure:
            self._process.order(RELEASE)
            spare.keep(self._process)
        else:
            self._process.stop()

    def send(self, name: str, record: Any) -> None:
        save_record(record, self.folder, name)

    def receive(self, name: str, classes: Iterable[type]) -> Any:
        """Once it has finished."""
        return load_record(self.folder, name, classes)

    def is_running(self) -> bool:
        """Also brings `facts` up to date, and raises what went wrong."""
        status = self._process.poll()
        for event in self._new_events():
            self.facts |= event
        if "finished" in self.facts:
            return False
        # A spare may have ended as it was taken, or as it warmed up.
        is_stillborn = self.is_warm and status is not None and not self.facts
        if is_stillborn or "needs_new_process" in self.facts:
            self._start_again()
        elif cause := self._gpu_trouble(status):
            self._leave_gpu(cause)
        elif "error" in self.facts:
            raise (MachineError if self.facts["is_machine"] else BakeError)(self.facts["error"])
        elif "failure" in self.facts or status is not None:
            cause = self.facts.get("failure") or self._cause_of(status or 0)
            raise self._with_log(f"The solver failed on {self.subject}: {cause}")
        return True

    def warnings(self) -> list[str]:
        if self.gpu_failure:
            return [f"{self.gpu_failure}, so the CPU was used"]
        return [self.facts["warning"]] if "warning" in self.facts else []

    def _gpu_trouble(self, status: int | None) -> str:
        facts = self.facts
        if self.gpu_failure or not facts.get("on_gpu") or facts.get("is_disk"):
            return ""
        if "error" in facts:  # a GPU's wrong numbers look like a bad shot, until the CPU has tried
            return f"The GPU failed ({facts['error']})" if facts["may_fall_back"] else ""
        if failure := facts.get("failure"):
            is_full = "allocate" in failure or "out of memory" in failure
            return FULL_GPU if is_full else f"The GPU failed ({failure})"
        if status is not None:
            return f"The GPU failed ({self._cause_of(status)})"
        return "The GPU stopped answering" if self._silent_for() > facts["patience"] else ""

    def _leave_gpu(self, cause: str) -> None:
        if not self.facts["may_fall_back"]:
            raise self._with_log(f"{cause}. {GO_ON}")
        # Memory may be free another time: a render often has it.
        if self.facts.get("on_trial") and cause != FULL_GPU:
            remember(self.home.verdicts, self.facts["on_trial"], {"fault": cause})
        self.gpu_failure = self._with_log(cause)
        self._start_again({"CUDA_VISIBLE_DEVICES": "-1"})

    def _silent_for(self) -> float:
        """s. Warp logs each module that it has built, so a slow first build is not silent."""
        now, written = time.monotonic(), self._bytes_read + self._process.log_size()
        tick = min(now - self._looked, LONGEST_TICK)
        self._silence = self._silence + tick if written == self._bytes_written else 0.0
        self._looked, self._bytes_written = now, written
        return self._silence

    def _with_log(self, message: str) -> MachineError:
        error, log = MachineError(message), self._process.log_from(self._log_start)
        error.add_note(log[-LOG_TAIL:])
        print(log, file=sys.stderr)
        return error

    def _cause_of(self, status: int) -> str:
        if shutil.disk_usage(self.folder).free < NEARLY_FULL:
            return f"the disk of '{self.folder}' is full"
        if status == KILLED:
            return "it was killed, which the system does when memory runs out"
        if status >= WINDOWS_CRASH:
            return f"it crashed with code {status:#x}"
        return f"it ended with status {status}"

    def _new_events(self) -> list[Event]:
        if self._events.stat().st_size == self._bytes_read:
            return []
        with open(self._events, "rb") as file:
            file.seek(self._bytes_read)
            lines = [line for line in file if line.endswith(b"\n")]
        self._bytes_read += sum(map(len, lines))
        return [json.loads(line) for line in lines]
