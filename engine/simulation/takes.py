"""The store of takes: bakes whose frames are kept, so that a later one can go on from them.

Each is a folder of results and checkpoints. Blender uses this too, so it needs no Warp.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

LOCK, FINISHED, CHECKPOINTS = "lock", "finished", "checkpoint*.npz"
MOST_KEPT = 4  # finished takes, and as many unfinished ones
LONGEST_KEPT = 14 * 24 * 3600  # s
LONGEST_EMPTY = 3600  # s, for a folder with no checkpoint
MOST_BYTES = 2e9  # of all finished takes
LEAST_FREE = 5e9  # bytes; on a fuller disk, none that is finished is kept
LETTING_GO = 0.5  # s that a worker may need to free its lock, after its bake has ended


def lock_on(folder: Path, wait: float = 0.0) -> FileLock | None:
    """None if a running bake has it. The system lets go of it when the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    with suppress(Timeout):
        lock.acquire(timeout=wait, poll_interval=0.005)
    return lock if lock.is_locked else None


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def forget(take: Path, wait: float = 0.0) -> None:
    """Unless a running bake has it."""
    if lock := lock_on(take, wait):
        lock.release()
        shutil.rmtree(take, ignore_errors=True)


def forget_all(store: Path) -> None:
    for take in store.glob("*/"):
        forget(take, LETTING_GO)


def forget_old(store: Path, own: Path) -> None:
    """Beyond the limits, toward which the caller's `own` take counts first."""
    with suppress(FileNotFoundError):  # another Blender may be tidying too
        ages = {take: time.time() - take.stat().st_mtime for take in store.glob("*/")}
        counts, size = {False: 0, True: 0}, 0
        for take in sorted(ages, key=lambda take: (take != own, ages[take])):
            # Windows leaves the folder of a take that is dropped while its lock is open.
            is_empty = take != own and not any(take.glob(CHECKPOINTS))
            is_finished = (take / FINISHED).exists()
            counts[is_finished] += not is_empty
            size += bytes_in(take) if is_finished else 0
            is_surplus = counts[is_finished] > MOST_KEPT or (is_finished and size > MOST_BYTES)
            is_stale = ages[take] > LONGEST_EMPTY if is_empty else is_surplus
            if take != own and (is_stale or ages[take] > LONGEST_KEPT):
                forget(take)


def keep_for_retakes(store: Path, take: Path) -> None:
    """Once its result is in the scene, and while its worker still has its lock."""
    with suppress(OSError):
        if bytes_in(take) > MOST_BYTES or shutil.disk_usage(take).free < LEAST_FREE:
            shutil.rmtree(take, ignore_errors=True)
        else:
            (take / FINISHED).touch()
            forget_old(store, take)
