"""The child process: do the task in a job folder, and log each step there as a line of JSON."""

import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from .errors import BakeError


def exit_with_parent() -> None:
    """The parent holds our standard input open for as long as it wants the result."""
    # On Windows, libraries hang as they load while a thread is reading standard input itself.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


# Each task imports only what it needs: a tree should not wait for Warp to start.
def simulate(folder: Path) -> Iterator[int]:
    from .bake import bake
    from .job_files import append_rows, load_shot

    for frame, bodies in enumerate(bake(load_shot(folder)), start=1):
        for index, rows in enumerate(bodies):
            if rows is not None:
                append_rows(folder, index, rows.times, rows.values, rows.bones)
        yield frame


def blow(folder: Path) -> Iterator[int]:
    from .records import pack, unpack
    from .trees.tree import Tree, Wind
    from .trees.wind_bake import bake_wind

    tree = unpack((folder / "tree").read_bytes(), (Tree, Wind))
    (folder / "wind").write_bytes(pack(bake_wind(tree)))
    yield 1


def main(task: str, folder: str) -> None:
    exit_with_parent()
    with open(Path(folder) / "events", "a", buffering=1) as events:
        try:
            for done in {"simulate": simulate, "blow": blow}[task](Path(folder)):
                print(json.dumps({"done": done}), file=events)
        except (BakeError, OSError) as error:
            print(json.dumps({"error": str(error)}), file=events)
        except Exception as error:
            print(json.dumps({"failure": f"{type(error).__name__}: {error}"}), file=events)
            raise
