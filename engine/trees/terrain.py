"""Find the wide ground in a scan, as a smooth surface with a roughness."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.grains import thin
from ..geometry.vectors import unit
from ..shot import Array
from .strays import in_cubes, rough_size, some_of

FEWEST_POINTS = 30
EVEN_CUBE = 1 / 20  # of the size
TRIED_PLANES, VOTERS, FITTED = 400, 300, 1200
LEAST_SHARE = 0.25  # of the evened points, that a plane is judged on
THIN = 0.04  # the greatest half thickness of those, over their spread
STEEPEST = np.cos(np.radians(42))
KNOTS = 6  # along each side
FLATTENING = 0.02  # against hills that few points call for
FITS = 6
DEVIATIONS = 3.2  # of the ground's points from its surface, in half its thickness
ROUGHEST = 0.3  # half thickness, over the spread


@dataclass
class Terrain:
    """Heights over the XY plane of points that have been turned upright."""

    middle: Array  # (3,) on its plane
    slopes: Array  # (2,)
    spread: float  # the deviation of its points along the ground
    hills: Array  # (KNOTS, KNOTS) heights of the bumps on that plane
    thickness: float  # its points lie this far above and below

    def bumps(self, points: Array) -> Array:
        """(2, N, KNOTS) along X and Y."""
        places = (points[:, :2] - self.middle[:2]).T[..., None] * (KNOTS - 1) / (3.6 * self.spread)
        knots = np.arange(KNOTS, dtype=np.float32) - (KNOTS - 1) / 2
        return np.exp(-0.5 * (places.astype(np.float32).clip(-8, 8) - knots) ** 2)

    def clearances(self, points: Array) -> Array:
        """(N,) how far above it they are."""
        along_x, along_y = self.bumps(points)
        hills = np.einsum("ni,ni->n", along_x @ self.hills.astype(np.float32), along_y)
        return (points - self.middle) @ np.r_[-self.slopes, 1] - hills


def evened(points: Array) -> Array:
    """One point of each cube, so that a dense trunk counts for no more than sparse ground."""
    if len(points) < FEWEST_POINTS:
        return points
    middle, size = rough_size(points)
    # The first of each cube in a file's own order would lie at one side of it.
    points = some_of(points, len(points) - 1)
    return some_of(points[thin(in_cubes(points, middle, EVEN_CUBE * size), 1.0)[0]], FITTED)


def thin_planes(points: Array, axes: list[int]) -> Iterator[tuple[int, Array]]:
    """For each axis, the evened points on the thinnest plane that faces it, if it is thin."""
    if len(points) < FEWEST_POINTS:
        return
    middle, size = rough_size(points)
    places = ((points - middle) / size).clip(-1e6, 1e6).astype(np.float32)
    voters = some_of(places, VOTERS)
    a, b, c = np.random.default_rng(0).choice(voters, (3, TRIED_PLANES))
    normals = unit(np.cross(b - a, c - a)).astype(np.float32)
    levels = (normals * a).sum(axis=1)
    rank = max(int(LEAST_SHARE * len(voters)), min(FEWEST_POINTS // 2, len(voters) - 1))
    thicknesses = np.partition(np.abs(normals @ voters.T - levels[:, None]), rank)[:, rank]
    for axis in axes:
        best = np.where(np.abs(normals[:, axis]) > STEEPEST, thicknesses, np.inf).argmin()
        is_on = np.abs(places @ normals[best] - levels[best]) <= thicknesses[best] + 1e-6
        if abs(normals[best, axis]) > STEEPEST and is_on.sum() >= FEWEST_POINTS // 2:
            narrower = np.linalg.eigvalsh(np.cov(places[is_on].T))[1]
            if thicknesses[best] ** 2 < THIN**2 * narrower:
                yield axis, points[is_on]


def fit_terrain(points: Array, seeds: Array) -> Terrain | None:
    """Grow a surface through evened, upright `points`, from `seeds` that are known to be ground."""
    for _ in range(FITS):
        if len(seeds) < FEWEST_POINTS // 2:
            return None
        middle = seeds.mean(axis=0)
        across, heights = (seeds - middle)[:, :2], seeds[:, 2] - middle[2]
        slopes = np.linalg.lstsq(across, heights, rcond=None)[0]
        terrain = Terrain(middle, slopes, float(across.std()) or 1.0, np.zeros((KNOTS,) * 2), 0.0)
        basis = np.einsum("ni,nj->nij", *terrain.bumps(seeds), dtype=float).reshape(len(seeds), -1)
        normal = basis.T @ basis + FLATTENING * np.eye(KNOTS**2)
        hills = np.linalg.solve(normal, (heights - across @ slopes) @ basis)
        terrain.hills = hills.reshape(KNOTS, KNOTS)
        usual = np.percentile(np.abs(terrain.clearances(seeds)), 68)
        freedom = max(1 - KNOTS**2 / 2 / len(seeds), 0.3)
        terrain.thickness = float(max(DEVIATIONS * usual / freedom**0.5, 1e-5 * terrain.spread))
        count = len(seeds)
        seeds = points[np.abs(terrain.clearances(points)) < 1.3 * terrain.thickness]
        if count <= len(seeds) < 1.01 * count:
            break
    return terrain if terrain.thickness < ROUGHEST * terrain.spread else None
