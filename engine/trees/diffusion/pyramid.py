"""Index tables for sparse convolutions, on voxels and on ever coarser copies of them."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from ...geometry.grains import thin
from ...geometry.grouping import group_means
from ...shot import Array

ENCODER_LEVELS, DENOISER_LEVELS = 5, 4
STENCIL = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


class Pyramid(NamedTuple):
    """Of arrays or of tensors, finest level first. An absent voxel has the index n."""

    neighbours: list[Any]  # (n, 27) of each level but the coarsest, in the order of STENCIL
    children: list[Any]  # (m, 8) of each level but the finest
    slots: list[Any]  # (n,) where each voxel is in those `children`, flattened
    places: Any  # (m, 3) of the coarsest level, as shares of the height


def neighbours_of(cubes: Array) -> Array:
    """For cubes whose coordinates are at least 1."""
    shape = cubes.max(axis=0) + 2
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    numbers, grid = cubes @ strides, np.full(shape.prod(), len(cubes), np.int32)
    grid[numbers] = np.arange(len(cubes))
    return grid[numbers[:, None] + STENCIL @ strides]


def make_pyramid(cubes: Array, places: Array, levels: int) -> tuple[Pyramid, list[Array]]:
    """Also returns the cubes that each table of neighbours is of."""
    neighbours, children, slots, grids = [], [], [], []
    for _ in range(levels - 1):
        chosen, parents = thin(cubes, 2)
        slots.append((8 * parents + cubes % 2 @ (4, 2, 1)).astype(np.int32))
        children.append(np.full((len(chosen), 8), len(cubes), np.int32))
        children[-1].flat[slots[-1]] = np.arange(len(cubes))
        grids.append(cubes.astype(np.int64) - cubes.min(axis=0) + 1)
        neighbours.append(neighbours_of(grids[-1]))
        cubes, places = cubes[chosen] // 2, group_means(parents, places)
    return Pyramid(neighbours, children, slots, places.astype(np.float32)), grids
