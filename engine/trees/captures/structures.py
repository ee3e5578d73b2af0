"""Find what does not sway: walls, roofs, cars and rocks are smooth over metres, and posts straight.

A plant is neither. Its trunk is smooth but narrow, and its leaves are flat but small.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.grains import pieces, thin
from ...geometry.grouping import group_best, group_means, group_sums
from ...shot import Array
from .ground import FLOOR_SLACK

NEIGHBOURS = 12
FEWEST_POINTS = 200
BATCH = 100_000  # grains, which bounds the memory
# Variances of a neighbourhood, from the least up. A twig is thin too, but it is also narrow.
THIN, BROAD = 0.06, 0.2  # the first over the second, and the second over the third
SPARSEST = 6.0  # times the width of the densest neighbourhoods
SAME_FACE = np.cos(np.radians(14))  # between neighbours' normals
NARROWEST = 0.9  # m, of a face that stands on the ground
WIDEST_TRUNK = 2.2  # m: an upright face that curves right round, and is no wider, is one
ROOF = 6.0  # m²: no leaf is that large, so it needs no wall under it
FITTING = 0.12  # m², of a face that is part of a structure if it joins one
THICKEST_HEDGE = 1.5  # m: a mark on one side of it counts for the other too
EDGE = 2.2  # grains: edges and corners are not smooth, but are this near to what is
HIDDEN, MOST_PLANES = 1.2, 300  # m, that a flat face may go on under leaves
GLANCE, WALL = 1 / 40, 2.5  # of its size, the grain of a quick look; m², more than any buttress


@dataclass
class Neighbourhoods:
    """Of each grain."""

    nearest: Array  # (G, NEIGHBOURS), itself first
    distances: Array  # (G, NEIGHBOURS) m
    normals: Array  # (G, 3)
    is_smooth: Array  # (G,)


def neighbourhoods_of(grains: Array) -> Neighbourhoods:
    ranks = np.minimum(np.arange(1, NEIGHBOURS + 1), len(grains))
    distances, nearest = cKDTree(grains, balanced_tree=False).query(grains, ranks, workers=-1)
    variances, normals = np.empty((2, len(grains), 3), np.float32)
    for start in range(0, len(grains), BATCH):
        around = grains[nearest[rows := slice(start, start + BATCH)]]
        around = (around - around.mean(axis=1, keepdims=True)).astype(np.float32)
        variances[rows], axes = np.linalg.eigh(around.swapaxes(1, 2) @ around)
        normals[rows] = axes[:, :, 0]
    least, middle, most = variances.T
    # Stray points over rough ground lie in a plane too, but far apart.
    is_dense = distances[:, -1] < SPARSEST * np.percentile(distances[:, -1], 5)
    is_smooth = is_dense & (least < THIN * middle) & (middle > BROAD * most)
    return Neighbourhoods(nearest.astype(np.int32), distances.astype("f"), normals, is_smooth)


def spreads_in(groups: Array, points: Array) -> Array:
    """(groups, D, D) the covariance of each group's (N, D) points."""
    offsets = points - group_means(groups, points)[groups]
    products = group_sums(groups, offsets[:, :, None] * offsets[:, None])
    return products / np.bincount(groups).clip(1)[:, None, None]


def widths_of(groups: Array, points: Array) -> Array:
    """(groups, D) along their principal axes, from the least up, m."""
    return np.sqrt(12 * np.linalg.eigvalsh(spreads_in(groups, points)).clip(0))


def smooth_faces(around: Neighbourhoods) -> Array:
    """(G,) the face that each grain is on. One that is not smooth is a face by itself."""
    (own,) = np.nonzero(around.is_smooth)
    others = around.nearest[own]
    agreement = np.abs(np.einsum("ni,nki->nk", around.normals[own], around.normals[others]))
    rows, columns = np.nonzero((agreement > SAME_FACE) & around.is_smooth[others])
    return pieces(np.c_[own[rows], others[rows, columns]], len(around.nearest))


def find_structures(
    grains: Array,
    clearances: Array,
    around: Neighbourhoods,
    is_marked: Array,
    slack: float,
    only_flat: bool = False,
) -> tuple[Array, list[Array]]:
    """(G,) which grains are of one, and the (N, 3) grains of each of its flat faces.

    A face stands on the ground if it comes within `slack` of it, m.
    """
    faces, (smooth,) = smooth_faces(around), np.nonzero(around.is_smooth)
    is_built = np.zeros(len(grains), bool)
    if not len(smooth):
        return is_built, []
    faces, points = np.unique(faces[smooth], return_inverse=True)[1], grains[smooth]
    reaches = around.distances[smooth, -1]
    areas = np.bincount(faces, np.pi * reaches**2 / NEIGHBOURS)
    widths, plan = widths_of(faces, points), widths_of(faces, points[:, :2])
    uprightness = 1 - np.bincount(faces, around.normals[smooth, 2] ** 2) / np.bincount(faces)
    is_round = (plan[:, 0] > 0.25 * plan[:, 1]) & (plan[:, 1] < WIDEST_TRUNK)
    is_trunk = is_round & (uprightness > 0.8)
    is_wide = (widths[:, 1] > NARROWEST) & (areas > 0.3 * widths[:, 1] * widths[:, 2]) & ~is_trunk
    is_low = clearances[smooth][group_best(faces, -clearances[smooth])] < slack
    is_flat = widths[:, 0] < 0.05 * widths[:, 1]
    may_be = np.bincount(faces, is_marked[around.nearest[smooth]].any(axis=1)) == 0
    if not may_be.all():
        search = cKDTree(points[~may_be[faces]], balanced_tree=False)
        is_beside = search.query(points, distance_upper_bound=THICKEST_HEDGE)[0] < np.inf
        may_be = np.bincount(faces, is_beside) < 0.8 * np.bincount(faces)
    is_wide &= is_flat | (not only_flat)
    is_face = may_be & is_wide & (is_low | (is_flat & (areas > ROOF)))

    edge = EDGE * np.median(reaches) / np.sqrt(NEIGHBOURS / np.pi)
    for is_last in (False, False, True) if is_face.any() else ():
        search = cKDTree(points[is_face[faces]], balanced_tree=False)
        gaps = search.query(grains, distance_upper_bound=2 * edge, workers=-1)[0]
        is_built = gaps < edge
        if not is_last:
            joins = np.bincount(faces, np.isfinite(gaps[smooth])) > 0
            is_face |= may_be & joins & (areas > FITTING) & ~(is_trunk & is_low)
    for _ in range(2 * is_face.any()):  # the top of a wall, between its two sides
        is_built |= np.isfinite(gaps) & (is_built[around.nearest].mean(axis=1) > 0.3)
    planes = np.nonzero(is_face & (widths[:, 0] < 0.2 * widths[:, 1]) & (areas > 2 * FITTING))[0]
    planes = planes[np.argsort(-areas[planes])][:MOST_PLANES]
    return is_built & ~is_marked, [points[faces == face] for face in planes]


def has_walls(points: Array) -> bool:
    """Whether a quick look at (N, 3) upright points finds a face that is flat, plumb and low."""
    if len(points) < FEWEST_POINTS:
        return False
    size = np.ptp(np.percentile(points, (1, 99), axis=0), axis=0).max()
    grains = group_means(thin(points, grain := GLANCE * size or 1.0)[1], points)
    faces = np.unique(smooth_faces(around := neighbourhoods_of(grains)), return_inverse=True)[1]
    counts, (thickness, width, length) = np.bincount(faces), widths_of(faces, grains).T
    is_plumb = np.bincount(faces, np.abs(around.normals[:, 2])) < 0.1 * counts
    is_large = (counts > 2 * NEIGHBOURS) & (width > NARROWEST) & (width * length > WALL)
    is_whole = counts * grain**2 > 0.6 * width * length  # as a curtain of strands is not
    lifts = (grains[:, 2] - grains[:, 2].min()) / (np.ptp(grains[:, 2]) or 1.0)
    is_large &= np.bincount(faces, lifts < FLOOR_SLACK) > 0
    return bool((is_plumb & is_large & is_whole & (thickness < 0.1 * width)).any())


def on_planes(points: Array, planes: list[Array], grain: float) -> Array:
    """(N,) which carry a flat face on, where leaves hide how smooth it is."""
    is_on = np.zeros(len(points), bool)
    for face in planes:
        middle, (variances, axes) = face.mean(axis=0), np.linalg.eigh(np.cov(face.T))
        tolerance = max(3 * np.sqrt(max(variances[0], 0)), 0.25 * grain)
        (near,) = np.nonzero(np.abs((points - middle) @ axes[:, 0]) < min(tolerance, grain))
        search = cKDTree(face, balanced_tree=False)
        gaps = search.query(points[near], distance_upper_bound=HIDDEN)[0]
        is_on[near[np.isfinite(gaps)]] = True
    return is_on
