"""Thin a capture to grains, and keep those that stand on its ground."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.grains import thin
from ...geometry.grouping import group_means
from ...shot import Array
from ..strays import is_lonely, spacing_of
from .ground import Ground
from .modelled import BUILT, MARKED, PLANT

MOST_GRAINS, FEWEST_STANDING = 1_500_000, 50
FLOATING = 0.05  # of its height: the furthest that a stray follows a plant from


@dataclass
class Thinned:
    grains: Array  # (G, 3) m
    grain: float  # m
    point_grains: Array  # (N,)
    is_stray: Array  # (G,)


@dataclass
class Upstanding:
    """All that is above the ground's top, and is not already known to be built."""

    ground: Ground
    grain: float  # m
    grains: Array  # (G, 3) m
    clearances: Array  # (G,) m
    is_marked: Array  # (G,) whatever has one of these is a plant, however smooth or straight
    is_grown: Array  # (G,) on a piece of a mesh that is a trunk, a crown or a leaf
    still_spots: Array  # grains, each of a thing that stays still
    numbers: Array  # (N,) of its points, among all
    points: Array  # (N, 3) m
    point_grains: Array  # (N,)
    built: Array  # (B, 3) grains of what is known to be, m


def thinned(points: Array, grain: float, height: float) -> Thinned:
    """Grains are larger than that, m, if the points are sparse or very many."""
    grain = max(grain, min(0.8 * spacing_of(points), 2 * grain))
    while (point_grains := thin(points, grain)[1]).max() >= MOST_GRAINS:
        grain *= 1.1 * np.sqrt(point_grains.max() / MOST_GRAINS)
    grains = group_means(point_grains, points)
    return Thinned(grains, grain, point_grains, is_lonely(grains, 3 * height))


def upstanding(
    points: Array, cloud: Thinned, ground: Ground, verdicts: Array, spots: Array, height: float
) -> Upstanding | None:
    """None if there is next to nothing. `spots` are the numbers of points that stay still."""
    grains, is_open = cloud.grains, verdicts != BUILT
    is_any_open = np.bincount(cloud.point_grains, is_open) > 0
    clearances = ground.clearances(grains)
    is_above = clearances > ground.top
    (standing,) = np.nonzero(is_above & is_any_open & ~cloud.is_stray)
    if len(standing) < FEWEST_STANDING:
        return None
    numbers = np.full(len(grains), -1)
    numbers[standing] = np.arange(len(standing))
    # A stray has no say in any shape, but goes with what it is near.
    (strays,) = np.nonzero(cloud.is_stray & is_above)
    search, reach = cKDTree(grains[standing], balanced_tree=False), FLOATING * height
    gaps, nearest = search.query(grains[strays], distance_upper_bound=reach)
    numbers[strays] = np.where(gaps < reach, nearest, -1)
    (above,) = np.nonzero(is_open & ((owners := numbers[cloud.point_grains]) >= 0))
    return Upstanding(
        ground,
        cloud.grain,
        grains[standing],
        clearances[standing],
        np.bincount(owners[above], verdicts[above] == MARKED) > 0,
        np.bincount(owners[above], verdicts[above] == PLANT) > 0,
        owners[spots][owners[spots] >= 0],
        above,
        points[above],
        owners[above],
        grains[is_above & ~is_any_open],
    )
