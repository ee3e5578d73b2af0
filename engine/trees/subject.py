"""Tell what was photographed from what only shows behind it, by where the cameras look."""

from typing import NamedTuple

import numpy as np

from ..shot import Array
from .strays import LINK, in_cubes, touching_pieces
from .terrain import Terrain

CONVERGING = 0.02  # the least mean square of the angles between the cameras, rad²
AROUND = 1.2  # times their distance
FEWEST_BEHIND, LEAST_BEHIND = 300, 0.1  # points, and of the subject's: less passes for strays


class Focus(NamedTuple):
    place: Array  # (3,)
    reach: float  # a little past the cameras


def focus_of(cameras: Array) -> Focus | None:
    """Where the lines of sight of (C, 3, 4) cameras come nearest, if they go round something."""
    forward, places = cameras[:, :, 2], cameras[:, :, 3]
    across = np.eye(3) - forward[:, :, None] * forward[:, None]
    if np.linalg.eigvalsh(across.mean(axis=0))[0] < CONVERGING:
        return None
    place = np.linalg.solve(across.sum(axis=0), np.einsum("cij,cj->i", across, places))
    depth = float(np.median(((place - places) * forward).sum(axis=1)))
    return Focus(place, AROUND * depth) if depth > 0 else None


def surroundings(points: Array, focus: Focus, terrain: Terrain | None) -> Array:
    """(N,) which upright points stand beyond the cameras, and are not joined to what is within."""
    is_standing = np.ones(len(points), bool)
    if terrain:
        is_standing = terrain.clearances(points) > 2 * terrain.thickness + LINK * focus.reach
    is_behind = np.zeros(len(points), bool)
    if len(standing := points[is_standing]):
        _, cubes, labels = touching_pieces(in_cubes(standing, focus.place, LINK * focus.reach))
        is_within = np.linalg.norm((standing - focus.place)[:, :2], axis=1) < focus.reach
        is_behind[is_standing] = (np.bincount(labels[cubes], is_within) == 0)[labels[cubes]]
    count, own = is_behind.sum(), is_standing.sum() - is_behind.sum()
    return is_behind & (own > 0 and count > max(FEWEST_BEHIND, LEAST_BEHIND * own))
