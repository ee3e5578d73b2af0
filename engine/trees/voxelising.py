"""Voxelise a cloud along its connected structure, and compress any animation of it."""

from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

from ..geometry.grains import (
    RUNG,
    Grains,
    cube_numbers,
    from_top,
    make_grains,
    pieces,
    rung,
    thin,
    unique_links,
)
from ..geometry.grouping import group_best
from ..shot import Array
from .spectrum import CORNERS, FREQUENCIES, RESOLUTION, Voxels, VoxelSpectrum

# A crown so dense that it has more voxels than this gets larger ones: it bounds file size and
# playback.
MOST_VOXELS = 36_000
GRAINS_PER_VOXEL = 4  # along a side
MOST_GRAINS = 120_000
FIT_SMOOTHING = 1e-4  # settles the voxels that too few points see


def voxel_size(points: Array, resolution: int, most: float) -> float:
    size = rung(np.ptp(points, axis=0).max()) / resolution
    some = points[thin(points, size / 2)[0]]
    while True:
        cubes = np.floor(some / size).astype(int)
        cubes -= cubes.min(axis=0) - 1
        occupied = np.zeros(cubes.max(axis=0) + 2, bool)
        occupied[tuple(cubes.T)] = True
        count = ndimage.maximum_filter(occupied, 2).sum()
        if count <= most:
            return size
        size *= rung(max(RUNG, (count / most) ** 0.4))


def find_grains(
    points: Array, resolution: int = RESOLUTION, detail: float = 1.0
) -> tuple[Grains, float]:
    """And the size of the voxels that they suit."""
    shifted = from_top(points)
    size = voxel_size(shifted, resolution, detail * MOST_VOXELS)
    grains = make_grains(shifted, size / GRAINS_PER_VOXEL, int(MOST_GRAINS * detail**0.6))
    return replace(grains, positions=points[grains.points]), size


def cells_of(grains: Grains, size: float) -> tuple[Array, Array]:
    """Each grain's cube, and its connected piece of that cube."""
    cubes = np.floor(from_top(grains.positions) / size).astype(np.int64)
    first, second = cube_numbers(cubes)[grains.links.T]
    return cubes, pieces(grains.links[first == second], len(cubes))


def voxelise(grains: Grains, size: float) -> Voxels:
    cubes, grain_cells = cells_of(grains, size)
    cubes = cubes[group_best(grain_cells, np.zeros(len(cubes)))]
    top = grains.positions[grains.positions[:, 2].argmax()]

    # Cells that are linked share the voxels at their common corners.
    first, second = unique_links(grain_cells[grains.links]).T
    seen_from_second = (cubes[first] - cubes[second])[:, None] + CORNERS
    pair, corner = np.nonzero(((seen_from_second == 0) | (seen_from_second == 1)).all(axis=2))
    theirs = 8 * second[pair] + seen_from_second[pair, corner] @ (4, 2, 1)
    same = np.c_[8 * first[pair] + corner, theirs]
    cells = pieces(same, 8 * len(cubes)).reshape(-1, 8)
    positions = np.empty((cells.max() + 1, 3))
    positions[cells] = top + size * (cubes[:, None] + CORNERS)
    return Voxels(size, positions, cells, grain_cells[grains.point_grains])


def fit_voxels(voxels: Voxels, points: Array, offsets: Array) -> Array:
    """(n, C) values of the voxels that best give the points' (N, C)."""
    spread = voxels.spread(points)
    # Within each cell, penalise any difference between its voxels.
    rows, columns = np.repeat(voxels.cells, 8, axis=1).ravel(), np.tile(voxels.cells, 8).ravel()
    differences = np.tile((np.eye(8) - 1 / 8).ravel(), len(voxels.cells))
    smoothing = sparse.csc_matrix((FIT_SMOOTHING * differences, (rows, columns)))
    factors = splu((spread.T @ spread + smoothing).tocsc(), "MMD_AT_PLUS_A", 0.0)
    return factors.solve(spread.T @ offsets)


def compress(
    points: Array, frames: Array, resolution: int = RESOLUTION
) -> tuple[Voxels, VoxelSpectrum]:
    """One loop of an animation, (T, N, 3) positions, as its strongest frequencies on voxels."""
    voxels = voxelise(*find_grains(points, resolution))
    count = len(frames)
    bins = np.fft.rfft(frames - points, axis=0) / count
    bins[1 : (count + 1) // 2] *= 2  # each stands for its negative frequency too
    strengths = (np.abs(bins[1:]) ** 2).sum(axis=(1, 2))
    cycles = 1 + np.sort(np.argsort(-strengths)[:FREQUENCIES])
    kept = np.ascontiguousarray(bins[np.r_[0, cycles]].transpose(1, 0, 2), complex)
    columns = kept.view(float).reshape(len(points), -1)
    fitted = np.ascontiguousarray(fit_voxels(voxels, points, columns))
    lean, *coefficients = fitted.view(complex).reshape(len(fitted), -1, 3).transpose(1, 0, 2)
    return voxels, VoxelSpectrum(count, cycles, np.array(coefficients), lean.real)
