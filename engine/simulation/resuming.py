"""Checkpoints, from which a bake goes on after an interruption, an edit or a longer range."""

import os
import time
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ..io.file_system import discard, patiently, put_in_place
from .baking import Baking
from .digests import History
from .takes import CHECKPOINTS, FINISHED

RESULTS = ("body", "cells", "tree")  # how their files' names begin
CHECKPOINT_SHARE = 0.03  # of a bake's time
USUAL_COST = 0.006  # s of one, until that has been measured
MOST_CHECKPOINTS, MOST_BYTES = 32, 5e8  # that a take keeps, beside its latest


def frame_of(checkpoint: Path) -> int:
    return int(checkpoint.stem.split()[1])


class Checkpoints:
    """Each has the solver's state at the end of a frame, and the length of each result file then.

    It is named by that frame, and by the digest of all that led to it.
    """

    def __init__(self, folder: Path, baking: Baking) -> None:
        self.folder, self.baking, self.history = folder, baking, History(baking)
        self._kept: list[Path] = []  # in order
        self._due = time.perf_counter() + USUAL_COST / CHECKPOINT_SHARE

    def _results(self) -> list[Path]:
        return [path for path in self.folder.iterdir() if path.name.startswith(RESULTS)]

    def _path(self, frame: int) -> Path:
        return self.folder / f"checkpoint {frame} {self.history.up_to(frame)}.npz"

    def save_if_due(self) -> None:
        """The last that can be made is always due, for a longer range to go on from."""
        frame, start = self.baking.solver.frame, time.perf_counter()
        if frame == self.history.last or (frame < self.history.last and start >= self._due):
            sizes = {f"size {path.name}": path.stat().st_size for path in self._results()}
            path = self._path(frame)
            start = time.perf_counter()  # digests take as long, however often they are asked for
            # If another program keeps the file open, the earlier checkpoints still hold.
            with suppress(PermissionError):
                with open(self.folder / "partial", "wb") as file:
                    np.savez(file, **self.baking.snapshot(), **sizes)  # type: ignore[arg-type]
                put_in_place(self.folder / "partial", path)
                self._kept.append(path)
                self._thin(min(MOST_CHECKPOINTS, int(MOST_BYTES // path.stat().st_size)))
            self._due = start + (time.perf_counter() - start) / CHECKPOINT_SHARE

    def _thin(self, most: int) -> None:
        """Drop those that leave the shortest gaps."""
        while len(self._kept) > most + 1:
            frames = np.array([0, *map(frame_of, self._kept)])
            discard(self._kept.pop(int((frames[2:] - frames[:-2]).argmin())))

    def _load(self, checkpoint: Path) -> dict[Path, int]:
        """Returns the lengths of the results, or nothing if it is not whole or does not fit."""
        damage = (OSError, EOFError, ValueError, zipfile.BadZipFile)
        with suppress(*damage), open(checkpoint, "rb") as raw, np.load(raw) as file:
            saved = dict(file)
            sizes = {self.folder / n[5:]: int(saved[n]) for n in saved if n.startswith("size ")}
            is_whole = all(path.stat().st_size >= size for path, size in sizes.items())
            if is_whole and self.baking.restore(saved):
                return sizes
        return {}

    def restore(self) -> None:
        """Go on from the last one that this shot would reach too. With none, start afresh."""
        found = set(self.folder.glob(CHECKPOINTS))
        for path in sorted(self.folder.glob("checkpoint *.npz"), key=frame_of):
            if frame_of(path) > self.history.last or path != self._path(frame_of(path)):
                break
            self._kept.append(path)
        sizes: dict[Path, int] = {}
        while self._kept and not (sizes := self._load(self._kept[-1])):
            self._kept.pop()
        # These go first: none may outlast the results that it counts.
        for path in (*found.difference(self._kept), self.folder / FINISHED):
            patiently(partial(path.unlink, missing_ok=True))
        for path in self._results():
            patiently(partial(os.truncate, path, sizes.get(path, 0)))
