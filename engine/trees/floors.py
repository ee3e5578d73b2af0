"""Find a scan's ground at any tilt, by RANSAC, where walls and a background mislead."""

from typing import NamedTuple

import numpy as np

from ..geometry.vectors import unit
from ..shot import Array
from .strays import rough_size, some_of

VOTERS, TRIED_PLANES = 2000, 1000
THICKNESS = 0.008  # of the scan's size, to each side
LEAST_ON, LEAST_OVER = 0.2, 0.1  # of the points
MOST_UNDER = 0.1  # of those that are over it
CLEAR = 4.0  # thicknesses, past which a point is over or under it
NARROWEST = 0.1  # its deviation across, of the scan's size


class Floor(NamedTuple):
    normal: Array  # (3,) toward what stands on it
    share: float  # of the points, that lie on it
    standing: Array  # (n, 3) some of the rest
    clearances: Array  # (n,) theirs


def find_floor(points: Array) -> Floor | None:
    """The plane with the most points, if it is wide and nearly all others are on one side."""
    if len(points) < VOTERS:
        return None
    (middle, size), some = rough_size(points), some_of(points, VOTERS)
    places = ((some - middle) / size).clip(-1e6, 1e6).astype(np.float32)
    a, b, c = np.random.default_rng(0).choice(places, (3, TRIED_PLANES))
    normals = unit(np.cross(b - a, c - a)).astype(np.float32)
    is_on = np.abs(normals @ places.T - (normals * a).sum(axis=1)[:, None]) < THICKNESS
    on = places[is_on[is_on.sum(axis=1).argmax()]].astype(float)
    if len(on) < LEAST_ON * VOTERS:
        return None
    variances, axes = np.linalg.eigh(np.cov(on.T))
    heights = (places - on.mean(axis=0)) @ axes[:, 0]
    side = np.copysign(1, np.sign(heights[np.abs(heights) > CLEAR * THICKNESS]).sum())
    is_over, is_under = (way * heights > CLEAR * THICKNESS for way in (side, -side))
    is_clear = is_over.mean() > LEAST_OVER and is_under.sum() < MOST_UNDER * is_over.sum()
    if not is_clear or variances[1] < NARROWEST**2:
        return None
    return Floor(side * axes[:, 0], len(on) / VOTERS, some[is_over], size * side * heights[is_over])
