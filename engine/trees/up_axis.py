"""Guess which way is up: a tree is a bare, upright stem from which all else rises directly."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ..geometry.geodesics import path_costs, path_lengths, spreads_of
from ..geometry.grains import make_grains
from ..geometry.grouping import group_means
from ..shot import Array
from .strays import size_of
from .tree import AXES

GRAIN, MOST_GRAINS = 1 / 36, 3000  # of the size
FOOT, LOW = 0.05, 0.15  # of the height
SLABS = 20
NARROW = 0.35  # of the widest slab


class Signs(NamedTuple):
    """What speaks for an axis. None depends on a turn about it."""

    rise: float  # the mean height over the mean way from the foot, along the cloud
    detour: float  # log of that way over the straight one
    climb: float  # of the last step of each way; twigs spread rather than climb
    upright: float  # how much neighbours lie along the axis
    upright_low: float
    upright_foot: float
    footprint: float  # log of the foot's grains: a trunk ends bluntly, and a twig in a point
    lowest_share: float  # log of the points in the lowest 1.5%
    stem_share: float  # and from 10 to 20% of the height
    bole: float  # the share of the height that is narrow, from the foot on
    roundness: float  # seen from above


# Log odds, as `bench up_axis -- --fit --trees 1500` finds them on grown trees.
WEIGHTS = Signs(4.7, -7.1, -3.0, 8.6, 5.8, 6.3, 0.9, 1.9, -1.0, 4.1, 1.4)
USUAL_ODDS, GROUND_ODDS = 2.0, 9.0
# A mesh has nearly always been stood up by whoever made it. These count against any other axis.
UPSIDE_DOWN_ODDS, STEMLESS_ODDS = 12.0, 6.0
STEM = 0.15  # the least `bole` of one


def upright(up: str) -> Array:
    """(3, 3) the rotation that turns an axis to Z."""
    z = np.array(AXES[up])
    x = np.array([0.0, 0.0, -z[0]] if z[0] else [1.0, 0.0, 0.0])
    return np.array([x, np.cross(z, x), z])


def signs_of(points: Array) -> tuple[Array, Array]:
    """For each of AXES, its `Signs`, and whether it has a narrow foot at all."""
    points = (points - points.mean(axis=0)) / (size_of(points) or 1.0)
    grains = make_grains(points, GRAIN, MOST_GRAINS)
    grains.positions = places = group_means(grains.point_grains, points)
    spans = np.diff(places[grains.links], axis=1)[:, 0] ** 2
    link_middles = places[grains.links].mean(axis=1)
    spans /= spans.sum(axis=1, keepdims=True) + 1e-30
    axes = np.array(list(AXES.values()))
    heights = axes @ places.T
    lows, extents = heights.min(axis=1), np.ptp(heights, axis=1) + 1e-9
    levels = (heights - lows[:, None]) / extents[:, None]
    feet = [np.nonzero(level < FOOT)[0] for level in levels]
    seeds = [
        f[((places[f] - np.median(places[f], axis=0)) ** 2).sum(axis=1).argmin()] for f in feet
    ]
    previous = dijkstra(path_costs(grains), False, seeds, return_predecessors=True)[1]

    signs, has_foot = [], []
    for n, axis in enumerate(axes):
        ways = path_lengths(places, previous[n]).mean() + 1e-9
        straight = np.linalg.norm(places - places[seeds[n]], axis=1).mean() + 1e-9
        steps = places - places[np.where(previous[n] < 0, seeds[n], previous[n])]
        along, link_levels = spans @ axis**2, (link_middles @ axis - lows[n]) / extents[n]
        slabs = np.unique((levels[n] * SLABS).astype(int), return_inverse=True)[1]
        widths = spreads_of(slabs, places * (1 - axis**2))
        is_narrow = widths < NARROW * widths.max()
        point_levels = (points @ axis - lows[n]) / extents[n]
        across = places[:, axis == 0] - places[:, axis == 0].mean(axis=0)
        narrower, wider = np.linalg.eigvalsh(across.T @ across) + 1e-9
        whole, low, foot = (
            (along[link_levels < level].sum() + 1 / 3) / ((link_levels < level).sum() + 1)
            for level in (np.inf, LOW, FOOT)
        )
        signs.append(
            Signs(
                (heights[n].mean() - heights[n, seeds[n]]) / ways,
                np.log(ways / straight),
                (steps @ axis).sum() / (np.linalg.norm(steps, axis=1).sum() + 1e-9),
                whole,
                low,
                foot,
                np.log(len(feet[n])),
                np.log(1 + (point_levels < 0.015).sum()),
                np.log(1 + (np.abs(point_levels - 0.15) < 0.05).sum()),
                np.r_[is_narrow[1:], False].argmin() / SLABS,
                np.log(narrower / wider + 0.01),
            )
        )
        has_foot.append(is_narrow[:3].any())
    return np.array(signs), np.array(has_foot)


def guess_up(points: Array, usual: str, ground: str | None = None, is_mesh: bool = False) -> str:
    """For a few thousand points of a plant, which stands on a `ground` that faces that way, if any.

    It is the usual axis unless another is clearly likelier.
    """
    if usual == ground or len(points) < SLABS:
        return ground or usual
    signs, has_foot = signs_of(points)
    is_usual, is_ground = (np.array([name == up for up in AXES]) for name in (usual, ground))
    odds = signs @ WEIGHTS + USUAL_ODDS * is_usual + GROUND_ODDS * is_ground
    if is_mesh:
        odds -= UPSIDE_DOWN_ODDS * (np.array(list(AXES.values())) @ AXES[usual] < 0)
        odds -= STEMLESS_ODDS * (~is_usual & (Signs(*signs.T).bole < STEM))
    return list(AXES)[np.where(has_foot | is_usual | is_ground, odds, -np.inf).argmax()]
