"""Few morph targets whose weighted sums give every frame of a motion. Needs only numpy."""

from collections.abc import Iterator

import numpy as np

from ..shot import Array

MOST_TARGETS = 512  # for one mesh


class Morphs:
    """Gram-Schmidt as the frames come: what the targets so far cannot show becomes a new one."""

    def __init__(self, shape: tuple[int, ...], tolerance: float) -> None:
        """For (V, 3) offsets, of which no coordinate will be further off than `tolerance`."""
        self.shape, self.tolerance, self.count = shape, tolerance, 0
        self._basis = np.empty((1, int(np.prod(shape))), np.float32)
        self._weights: list[Array] = []

    def add(self, offsets: Array) -> None:
        basis, left = self._basis[: self.count], offsets.astype(np.float32).ravel()
        weights = np.zeros(self.count)
        for _ in range(2):  # once is not orthogonal enough in single precision
            along = basis @ left
            weights, left = weights + along, left - along @ basis
        if np.abs(left).max() > self.tolerance:
            if self.count == len(self._basis):
                self._basis = np.concatenate([self._basis, np.empty_like(self._basis)])
            length = np.linalg.norm(left)
            self._basis[self.count], weights = left / length, np.r_[weights, length]
            self.count += 1
        self._weights.append(weights)

    def offsets(self, frame: int) -> Array:
        """(V, 3) as the targets show the frame of that number."""
        weights = self._weights[frame].astype(np.float32)
        return (weights @ self._basis[: len(weights)]).reshape(self.shape)

    def targets(self) -> Iterator[tuple[Array, Array]]:
        """Each one's (V, 3) offsets, and its (frames,) weights.

        Some programs clamp weights to between 0 and 1. So each starts from its least, and one more
        target, which is always on, holds all of those.
        """
        table = np.array([np.pad(row, (0, self.count - len(row))) for row in self._weights])
        basis, least = self._basis[: self.count], table.min(axis=0, initial=0)
        for direction, weights in zip(basis, (table - least).T, strict=True):
            if peak := weights.max():
                yield peak * direction.reshape(self.shape), weights / peak
        if least.any():
            yield (least @ basis).reshape(self.shape), np.ones(len(table))
