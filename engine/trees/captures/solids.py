"""Tell a solid thing from foliage by all of its points, where no small patch of it looks smooth.

A scan sees only the skin of a rock, a car or a wall, but it sees leaves at every depth.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ...geometry.grains import thin
from ...geometry.grouping import group_means
from ...shot import Array
from ..strays import some_of
from .structures import WIDEST_TRUNK

JUDGED, TRIED = 600, 150  # points; and patches of those
PATCH = 20  # points
SKIN = 0.14  # the most depth of a patch, of its width. Leaves give 0.18 to 0.3
COARSER = (1.3, 1.6, 2.0)  # times the grain
HEADINGS = 120  # of plumb planes, in half a turn
PLANES, SHARP = 8, 4.0  # the most; and how many times fuller one is than the layers beside it
LAYER = 0.04  # m
FACED = 0.7  # the share of a thing that is on such planes
FOOT, BROAD = 0.2, 0.5  # of its height; and the least length of that, of its own
ANNEX, PARTLY_SMOOTH = 0.15, 0.2  # the least shares of a building: under a roof, and smooth
NARROWEST = 0.5  # m: less may be a trunk
SQUAT, TALLEST = 2.0, 3.0  # the most that a rock's or a car's height is: of its length, and in m


def depth_of_skin(points: Array) -> float:
    """The usual distance of (N, 3) points from a curved patch through them, over its width."""
    distances, nearest = cKDTree(points).query(some_of(points, TRIED), PATCH)
    around = points[nearest] - points[nearest].mean(axis=1, keepdims=True)
    around /= distances[:, -1, None, None] + 1e-9
    depth, u, v = (around @ np.linalg.eigh(around.swapaxes(1, 2) @ around)[1]).transpose(2, 0, 1)
    terms = np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=2)
    misses = depth - (terms @ (np.linalg.pinv(terms) @ depth[..., None]))[..., 0]
    # A twig lies in a patch too, but is no wider than it is deep.
    return float(np.median(np.abs(misses).mean(axis=1) / (2 * u.std(axis=1) + 1e-9)))


def share_on_faces(points: Array) -> float:
    """Of (N, 3) points, m: those on a few plumb or level planes that have little beside them."""
    angles = np.pi * np.arange(HEADINGS) / HEADINGS
    normals = np.r_[np.c_[np.cos(angles), np.sin(angles), 0 * angles], [(0, 0, 1)]]
    depths = (points - points.mean(axis=0)) @ normals.T
    layer = max(LAYER, np.ptp(depths) * np.pi / HEADINGS / 4)
    layers = ((depths - depths.min()) / layer).astype(int) + 4
    count = layers.max() + 5
    numbers, is_left = layers + count * np.arange(len(normals)), np.ones(len(points), bool)
    for _ in range(PLANES):
        votes = np.bincount(numbers[is_left].ravel(), minlength=count * len(normals))
        within = ndimage.convolve1d(votes, np.ones(3))
        beside = np.maximum(np.roll(within, 3), np.roll(within, -3))
        best = np.where(within > SHARP * (beside + 1), within, 0).argmax()
        is_left &= np.abs(numbers[:, best // count] - best) > 1
    return float(1 - is_left.mean())


def length_in_plan(points: Array) -> float:
    """m, by the middle half of them, which a few twigs do not change."""
    plan = points[:, :2] - points[:, :2].mean(axis=0)
    return float(2 * np.ptp(np.percentile(plan @ np.linalg.eigh(plan.T @ plan)[1][:, 1], (25, 75))))


def length_of_foot(grains: Array, lifts: Array) -> float:
    return length_in_plan(grains[lifts <= lifts.min() + FOOT * np.ptp(lifts)])


def is_building(grains: Array, lifts: Array, smooth: float, housed: float) -> bool:
    """Whether a tall thing is one, or is part of one. Those shares are smooth, and under a roof.

    A smooth crown has a skin too, but stands on a trunk.
    """
    if len(grains) < 2 * PATCH or lifts.max() < TALLEST or smooth < PARTLY_SMOOTH:
        return False
    is_broad = length_of_foot(grains, lifts) > max(WIDEST_TRUNK, BROAD * length_in_plan(grains))
    return (is_broad or housed > ANNEX) and depth_of_skin(grains) < SKIN


def is_solid(grains: Array, lifts: Array, grain: float) -> bool:
    """Whether a thing is a wall, a car or a rock, for its (G, 3) grains and their (G,) heights, m.

    Above those, it may have taken some of a crown that hangs over it.
    """
    if len(low := grains[lifts < TALLEST]) < max(2 * PATCH, len(grains) / 3):
        return False
    # Bare twigs lie in planes too, but spread from a stem.
    length = length_in_plan(low)
    if length_of_foot(low, lifts[lifts < TALLEST]) < max(NARROWEST, BROAD * length):
        return False
    if length > 2 * NARROWEST and share_on_faces(some_of(low, JUDGED)) > FACED:
        return True
    # A stout trunk has a skin too, but goes on up.
    if np.percentile(lifts[lifts < TALLEST], 85) > min(SQUAT * length, 0.75 * TALLEST):
        return False
    # Coarser grains average the noise out, until corners spoil the patches.
    views = (group_means(thin(low, times * grain)[1], low) for times in COARSER)
    return any(len(each) > PATCH and depth_of_skin(each) < SKIN for each in (low, *views))
