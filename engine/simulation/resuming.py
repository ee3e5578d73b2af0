"""Keep a bake's finished frames, so that the same shot goes on from them after any interruption."""

import hashlib
import os
import shutil
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from ..io.file_system import patiently, put_in_place
from ..io.records import encode
from ..shot import Array, Shot
from .baking import Baking

CHECKPOINT, LOCK = "checkpoint.npz", "lock"
RESULTS = ("body", "cells", "tree")  # how their files' names begin
MOST_KEPT, LONGEST_KEPT = 4, 14 * 24 * 3600  # unfinished bakes; s
LONGEST_EMPTY = 3600  # s, for a folder with no checkpoint
CHECKPOINT_SHARE = 0.05  # of a bake's time


def shot_key(shot: Shot) -> str:
    """The same for the same input to the same solver, whatever the bodies are called."""

    def put(array: Array) -> str:
        return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()

    nameless = replace(shot, bodies=[replace(body, name="") for body in shot.bodies])
    nameless.trees = [replace(tree, name="") for tree in shot.trees]
    digest = hashlib.sha256(encode(nameless, put).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


def lock_on(folder: Path) -> FileLock | None:
    """None if a running bake has it. The system lets go of it when the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock if lock.is_locked else None


def forget_old_bakes(store: Path, starting: Path) -> None:
    with suppress(FileNotFoundError):  # another Blender may be tidying too
        ages = sorted((time.time() - path.stat().st_mtime, path) for path in store.glob("*/"))
        resumable = [path for _, path in ages if path != starting and (path / CHECKPOINT).exists()]
        for age, folder in ages:
            # Windows leaves the folder of a finished bake, since its lock is open to the end.
            longest = LONGEST_KEPT if folder in resumable else LONGEST_EMPTY
            is_surplus = folder in resumable[MOST_KEPT - 1 :]  # the bake that is starting is one
            if (is_surplus or age > longest) and (lock := lock_on(folder)):
                lock.release()
                shutil.rmtree(folder, ignore_errors=True)


class Checkpoints:
    """The solver's state at the end of a frame, and the length of each result file then."""

    def __init__(self, folder: Path, baking: Baking) -> None:
        self.folder, self.baking = folder, baking
        self._due = 0.0

    def _results(self) -> list[Path]:
        return [path for path in self.folder.iterdir() if path.name.startswith(RESULTS)]

    def save_if_due(self) -> None:
        if (start := time.perf_counter()) >= self._due:
            sizes = {f"size {path.name}": path.stat().st_size for path in self._results()}
            # If another program keeps either file open, the earlier checkpoint still holds.
            with suppress(PermissionError):
                with open(self.folder / "partial", "wb") as file:
                    np.savez(file, **self.baking.snapshot(), **sizes)  # type: ignore[arg-type]
                put_in_place(self.folder / "partial", self.folder / CHECKPOINT)
            self._due = start + (time.perf_counter() - start) / CHECKPOINT_SHARE

    def restore(self) -> None:
        """Go on from the checkpoint. If there is none that is whole and fits, start afresh."""
        sizes: dict[Path, int] = {}
        damage = (OSError, EOFError, ValueError, zipfile.BadZipFile)
        with suppress(*damage), np.load(self.folder / CHECKPOINT) as file:
            saved = dict(file)
            wanted = {self.folder / n[5:]: int(saved[n]) for n in saved if n.startswith("size ")}
            is_whole = all(path.stat().st_size >= size for path, size in wanted.items())
            if is_whole and self.baking.restore(saved):
                sizes = wanted
        if not sizes:
            patiently(partial((self.folder / CHECKPOINT).unlink, missing_ok=True))
        for path in self._results():
            patiently(partial(os.truncate, path, sizes.get(path, 0)))
