"""The child process: bake the shot in a job folder, and log each step there as a line of JSON."""

import json
import os
import sys
import threading
from pathlib import Path

import warp as wp

from .bake import bake
from .errors import BakeError
from .job_files import append_rows, load_shot


def exit_with_parent() -> None:
    """The parent holds our standard input open for as long as it wants the result."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(folder: str, kernel_cache: str) -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    wp.config.kernel_cache_dir = kernel_cache
    job = Path(folder)
    with open(job / "events", "a", buffering=1) as events:
        try:
            for frame, bodies in enumerate(bake(load_shot(job)), start=1):
                for index, rows in enumerate(bodies):
                    if rows is not None:
                        append_rows(job, index, rows.times, rows.values)
                print(json.dumps({"frames": frame}), file=events)
        except (BakeError, OSError) as error:
            print(json.dumps({"error": str(error)}), file=events)
