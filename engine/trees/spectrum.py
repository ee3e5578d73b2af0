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

    def spread(self, points: Array) -> sparse.csr_matrix:
        """(N, n), which devoxelises: it takes the voxels' offsets to the (N, 3) points'."""
        corners = self.cells[self.point_cells]
        from_centre = (points - self.positions[corners[:, 0]]) / self.sizes[self.point_cells] - 0.5
        weights = 1 / 8 + from_centre @ (CORNERS - 0.5).T / 2
        entries = (weights.ravel(), corners.ravel(), len(CORNERS) * np.arange(len(points) + 1))
        return sparse.csr_matrix(entries, shape=(len(points), len(self.positions)))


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
