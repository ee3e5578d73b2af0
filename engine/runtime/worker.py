"""The child process: do the task in a job folder, and log what happens there as lines of JSON."""

import errno
import gc
import json
import os
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..errors import BakeError, MachineError
from ..shot import Shot
from ..simulation.job_files import append_cells, append_rows, load_record, save_particles
from .child_process import Home

Events = Iterator[dict[str, Any]]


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


# Each task imports only what it needs, and does so while Blender is still reading the scene.
def with_shot(
    folder: Path, home: Home, attempt: Callable[[Shot], Events], is_frame_by_frame: bool = True
) -> Events:
    from ..simulation.device_choice import on_best_device

    shot = load_record(folder, "shot")
    frames = 1 if is_frame_by_frame else shot.frame_count
    return on_best_device(lambda device: attempt(replace(shot, device=device)), shot, home, frames)


def simulate(folder: Path, home: Home) -> Events:
    """Results go to a folder of their own, which outlasts the job unless the parent removes it."""
    from ..simulation.baking import Baking
    from ..simulation.resuming import Checkpoints, forget_old_bakes, lock_on, shot_key

    locks = []  # held until the parent has read the results

    def attempt(shot: Shot) -> Events:
        baking, results = Baking(shot), home.unfinished / shot_key(shot)
        locks.append(lock_on(results))
        results = results if locks[-1] else folder  # another Blender is baking the same shot
        checkpoints = Checkpoints(results, baking)
        checkpoints.restore()
        forget_old_bakes(home.unfinished, results)
        save_particles(results, *baking.particle_layout())
        if not (done := baking.solver.frame):
            append_cells(results, *baking.solver.probe())
        particles = baking.particle_counts()
        yield {"results": str(results), "resumed": done, "done": done, "particles": particles}
        for bodies in baking:
            for index, rows in enumerate(bodies):
                if rows is not None:
                    append_rows(results, index, rows.times, rows.values, rows.bones)
            append_cells(results, *baking.solver.probe())
            checkpoints.save_if_due()
            yield {"done": baking.solver.frame}
        yield {"overlap": (overlap := baking.deepest_overlap()) and asdict(overlap)}

    yield from with_shot(folder, home, attempt)
    yield {"finished": True}


def check(folder: Path, home: Home) -> Events:
    from ..simulation.estimate import estimate

    yield from with_shot(folder, home, lambda shot: iter([estimate(shot)]))
    yield {"finished": True}


def match(folder: Path, home: Home) -> Events:
    from ..simulation import matching

    def attempt(shot: Shot) -> Events:
        trials = []
        for trial in matching.match(shot, load_record(folder, "goal")):
            trials.append(asdict(trial))
            yield {"trials": trials, "most_trials": matching.MOST_TRIALS}

    yield from with_shot(folder, home, attempt, is_frame_by_frame=False)
    yield {"finished": True}


def blow(folder: Path, home: Home) -> Events:
    from ..io.records import pack, unpack
    from ..trees.tree import Tree, Wind
    from ..trees.wind_bake import bake_wind

    tree = unpack((folder / "tree").read_bytes(), (Tree, Wind))
    (folder / "wind").write_bytes(pack(bake_wind(tree)))
    yield {"finished": True}


TASKS = {task.__name__: task for task in (simulate, check, match, blow)}


def failure_of(error: Exception, home: Home) -> dict[str, Any]:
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
            for event in TASKS[task](Path(events).parent, home):
                print(json.dumps(event), file=file)
                if "finished" in event:
                    watcher.join()
        except Exception as error:
            traceback.print_exc()
            print(json.dumps(failure_of(error, home)), file=file)
