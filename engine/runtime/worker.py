"""The child process: run one task on a job folder, and log its events there. See `protocol`."""

import errno
import gc
import importlib
import json
import os
import threading
import traceback
from pathlib import Path

from ..errors import BakeError, MachineError
from .protocol import Event, Home


def exit_with_parent() -> threading.Thread:
    """The parent holds our standard input open for as long as it wants the result."""
    # On Windows, libraries hang as they load while a thread is reading standard input itself.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return watcher


def failure_of(error: Exception, home: Home) -> Event:
    if isinstance(error, BakeError):
        return {"error": str(error), "is_machine": isinstance(error, MachineError)}
    # On Windows a crash in a library is an OSError too, which has no such number.
    if isinstance(error, OSError) and error.errno and error.errno != errno.EINVAL:
        place = error.filename or home.unfinished
        return {"failure": f"it could not write in '{place}': {error.strerror}", "is_disk": True}
    if isinstance(error, MemoryError):
        return {"failure": "it ran out of memory"}
    return {"failure": f"{type(error).__name__}: {error}"}


def main(task: str, version: str, events: str, *places: str) -> None:
    watcher, home = exit_with_parent(), Home(version, *map(Path, places))
    gc.set_threshold(100_000)  # at the usual 700, it scans every kernel's syntax tree over and over
    os.environ["WARP_CACHE_PATH"] = str(home.kernels)
    with open(events, "a", buffering=1) as file:
        try:
            system, name = task.split(".")
            tasks = importlib.import_module(f"...{system}.tasks", __name__)
            for event in getattr(tasks, name)(Path(events).parent, home):
                print(json.dumps(event), file=file)
                if "finished" in event:
                    watcher.join()
        except Exception as error:
            traceback.print_exc()
            print(json.dumps(failure_of(error, home)), file=file)
