"""Few morph targets whose weighted sums give every frame of a motion."""

from collections.abc import Iterator

import numpy as np

from ..geometry.products import product
from ..shot import Array

MOST_TARGETS = 512  # for one mesh
BATCH = 32  # frames


class Morphs:
    """Gram-Schmidt as the frames come: what the targets so far cannot show becomes a new one."""

    def __init__(self, shape: tuple[int, ...], tolerance: float, most: float = np.inf) -> None:
        """For (V, 3) offsets, of which no coordinate will be further off than `tolerance`.

        That holds until it has the `most` targets.
        """
        self.shape, self.tolerance, self.most, self.count = shape, tolerance, most, 0
        self._basis = np.empty((1, int(np.prod(shape))), np.float32)
        self._weights: list[Array] = []

    def _project(self, left: Array, first: int) -> Array:
        """Takes the targets from the `first` on out of (F, 3 V). Returns (F, count) weights."""
        basis, weights = self._basis[first : self.count], np.zeros((len(left), self.count))
        for _ in range(2 if len(basis) else 0):  # once is not orthogonal enough in single precision
            along = product(left, basis.T)
            weights[:, first:] += along
            left -= product(along, basis)
        return weights

    def add(self, frames: Array) -> None:
        """(F, V, 3). It is fastest with a batch at a time, which reads the targets only once."""
        left, known = np.array(frames, np.float32).reshape(len(frames), -1), self.count
        for own, earlier in zip(left, self._project(left, 0), strict=True):
            weights = self._project(own[None], known)[0]
            weights[:known] = earlier
            if self.count < self.most and max(own.max(), -own.min()) > self.tolerance:
                if self.count == len(self._basis):
                    self._basis = np.concatenate([self._basis, np.empty_like(self._basis)])
                length = np.linalg.norm(own)
                self._basis[self.count], weights = own / length, np.r_[weights, length]
                self.count += 1
            self._weights.append(weights)
        if 0 < known < self.count:  # rounding has left some of the earlier targets in the new ones
            old, new = self._basis[:known], self._basis[known : self.count]
            new -= product(overlaps := product(new, old.T), old)
            for weights in self._weights[-len(left) :]:
                weights[:known] += weights[known:] @ overlaps[: len(weights) - known]

    def _table(self, frames: slice = slice(None)) -> Array:
        """(F, count) weights."""
        return np.array([np.pad(row, (0, self.count - len(row))) for row in self._weights[frames]])

    def offsets(self, frames: slice) -> Array:
        """(F, V, 3) as the targets show those frames."""
        shown = product(self._table(frames).astype(np.float32), self._basis[: self.count])
        return shown.reshape(-1, *self.shape)

    def targets(self) -> Iterator[tuple[Array, Array]]:
        """Each one's (V, 3) offsets, and its (frames,) weights.

        Some programs clamp weights to between 0 and 1. So each starts from its least, and one more
        target, which is always on, holds all of those.
        """
        table = self._table()
        basis, least = self._basis[: self.count], table.min(axis=0, initial=0)
        for direction, weights in zip(basis, (table - least).T, strict=True):
            if peak := weights.max():
                yield peak * direction.reshape(self.shape), weights / peak
        if least.any():
            yield (
                product(least[None].astype(np.float32), basis).reshape(self.shape),
                np.ones(len(table)),
            )
