"""The sparse voxel spectrum: a looping motion as a few frequencies on a few voxels."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..shot import Array

RESOLUTION = 128  # voxels along the tree's longest side
FREQUENCIES = 16
CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))  # of a cell, in voxels
# (4, 8) from the values at those corners: that at the centre, and its rise along each axis.
AFFINE_FIT = np.r_[np.full((1, len(CORNERS)), 1 / len(CORNERS)), (CORNERS - 0.5).T / 2]


@dataclass
class Voxels:
    """The occupied voxels, and how points follow them.

    A cell is the cube between eight voxel centres, and moves its points by the affine map that fits
    those eight. Branches that pass through one cube without touching have cells and voxels of their
    own, so motion spreads only along connected structure.
    """

    size: Any  # of a voxel; or (m,) by cell, where plants of different sizes share a spectrum
    positions: Array  # (n, 3) centres
    cells: Array  # (m, 8) voxels, in the order of CORNERS
    point_cells: Array  # (N,)

    @property
    def sizes(self) -> Array:
        """(m, 1) of each cell."""
        return np.broadcast_to(self.size, len(self.cells))[:, None]

    def from_centres(self, points: Array) -> Array:
        """(N, 3) points, from the centres of their cells, in those cells' sizes."""
        firsts = self.positions[self.cells[self.point_cells, 0]]
        return (points - firsts) / self.sizes[self.point_cells] - 0.5

    def spread(self, points: Array) -> sparse.csr_matrix:
        """(N, n), which devoxelises: it takes the voxels' offsets to the (N, 3) points'."""
        weights = AFFINE_FIT[0] + self.from_centres(points) @ AFFINE_FIT[1:]
        return by_rows(weights, self.cells[self.point_cells], len(self.positions))

    def cell_maps(self) -> sparse.csr_matrix:
        """(4 m, n), which takes the voxels' offsets to the four parts of each cell's affine map."""
        weights = np.tile(AFFINE_FIT, (len(self.cells), 1))
        return by_rows(weights, np.repeat(self.cells, 4, axis=0), len(self.positions))


def by_rows(weights: Array, columns: Array, width: int) -> sparse.csr_matrix:
    """(N, width), from the (N, k) entries of each row."""
    starts = weights.shape[1] * np.arange(len(weights) + 1)
    return sparse.csr_matrix((weights.ravel(), columns.ravel(), starts), (len(weights), width))


@dataclass
class VoxelSpectrum:
    """offsets(t) = lean + Re Σₖ coefficients[k] exp(2πi cycles[k] t / loop_frames)."""

    loop_frames: int
    cycles: Array  # (K,) whole cycles in a loop, rising
    coefficients: Array  # (K, n, 3) complex
    lean: Array  # (n, 3) the mean

    def offsets(self, frame: float) -> Array:
        """(n, 3) by the inverse Fourier transform, at any time."""
        turns = np.exp(2j * np.pi * self.cycles * frame / self.loop_frames)
        return self.lean + np.tensordot(turns, self.coefficients, 1).real
