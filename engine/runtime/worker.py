"""The child process: run one job after another, and warm up between them. See `protocol`."""

import errno
import faulthandler
import gc
import importlib
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ..errors import BakeError, MachineError
from .protocol import IDLED, Event, Home, Order

LONGEST_IDLE = 600.0  # s, after which it gives its memory back
LONGEST_STEP = 180.0  # s, of warming up; a GPU's driver may hang


def orders_from_parent() -> SimpleQueue[Order]:
    """The parent holds our standard input open for as long as it wants us."""
    # On Windows, libraries hang as they load while a thread is reading standard input itself.
    pipe, orders = os.dup(0), SimpleQueue[Order]()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        try:
            with open(pipe, "rb") as lines:
                for line in lines:
                    orders.put(json.loads(line))
        finally:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    return orders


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


def task_named(task: str) -> Callable[..., Any]:
    """For "trees.bake_wind", that function of engine/trees/tasks.py."""
    system, name = task.split(".")
    before = len(sys.modules)
    tasks = importlib.import_module(f"...{system}.tasks", __name__)
    if len(sys.modules) > before:
        gc.freeze()  # or each collection would scan every kernel's syntax tree
    return getattr(tasks, name)


def run_job(task: str, events: Path, home: Home, orders: SimpleQueue[Order]) -> None:
    def tell(event: Event) -> None:
        with open(events, "a") as file:
            print(json.dumps(event), file=file)

    try:
        tell({"begun": True})
        with closing(task_named(task)(events.parent, home)) as steps:
            for event in steps:
                tell(event)
                if "finished" in event:
                    gc.collect()  # which also closes the job's files, so that they can be deleted
                    orders.get()
    except Exception as error:
        traceback.print_exc()
        tell(failure_of(error, home))
        sys.exit(1)  # it may be in any state


def warm_until_needed(steps: Iterator[None], orders: SimpleQueue[Order]) -> None:
    is_done = False
    while orders.empty() and not is_done:
        faulthandler.dump_traceback_later(LONGEST_STEP, exit=True)
        is_done = next(steps, True) is True
        faulthandler.cancel_dump_traceback_later()


def main(version: str, *places: str) -> None:
    orders, home = orders_from_parent(), Home(version, *map(Path, places))
    gc.set_threshold(100_000)  # at the usual 700, importing kernels is mostly collecting
    os.environ["WARP_CACHE_PATH"] = str(home.kernels)
    warming = None
    while True:
        try:
            order = orders.get(timeout=LONGEST_IDLE)
        except Empty:
            os._exit(IDLED)
        if "events" in order:
            run_job(order["task"], Path(order["events"]), home, orders)
        else:
            warming = warming or task_named(order["task"])(order["device"], home)
            warm_until_needed(warming, orders)
