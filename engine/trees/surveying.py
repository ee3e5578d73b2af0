"""Survey a scan from a sample: which way is up, where its plant is, and the ground under that."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.grouping import group_best
from ..shot import Array
from .standing import OUTLIERS
from .strays import main_body, size_of, some_of
from .terrain import Terrain, evened, fit_terrain, thin_planes
from .up_axis import guess_up, upright

SURVEYED, PLANT_POINTS, FEWEST_STANDING = 20_000, 5000, 20
MOST_SEARCHED = 200_000  # for a small plant on dense ground
BURIED = 0.3  # the most that may be under the ground, of what stands on it
WIDE = 0.06  # the least spread of the ground, of the plant's size
FOOT, WIDER = 0.03, 2.5  # and times the half width of that lowest share of it
PATCH = 0.15  # of the height: a small patch of ground is looked for below this
GROUNDED = 0.6  # of its size: the most that may be missing between a plant and its ground
COLUMNS, SMOOTHER = 10, 3.0  # along a plot's side; times


@dataclass
class Site:
    up: str
    plant: Array  # (n, 3) some of its points, turned upright
    thinning: float  # how many it has for each of those
    terrain: Terrain | None  # under them


def opposite(up: str) -> str:
    return up[1:] if up.startswith("-") else f"-{up}"


def body_of(points: Array) -> Array:
    return points[main_body(points).is_kept] if len(points) else points


def site_on(points: Array, among: Array, seeds: Array, up: str) -> Site | None:
    """If the `seeds` grow through `among` into ground, on one side of which a plant stands."""
    turn = upright(up)
    if not (terrain := fit_terrain(among @ turn.T, seeds @ turn.T)):
        return None
    for most in (SURVEYED, MOST_SEARCHED):
        some = some_of(points, most) @ turn.T
        clearances = terrain.clearances(some)
        is_off = np.abs(clearances) > 1.3 * terrain.thickness
        if is_off.sum() > PLANT_POINTS or most >= len(points):
            break
    over, under = (body_of(some[is_off & side]) for side in (clearances > 0, clearances < 0))
    if BURIED * len(under) > len(over):
        return site_on(points, among, seeds, opposite(up))
    if len(over) < FEWEST_STANDING or len(under) > BURIED * len(over):
        return None
    size, clearances = size_of(over), terrain.clearances(over)
    foot = over[clearances < clearances.min() + FOOT * size, :2]
    # The flat underside of a crown reaches no further than what is on it.
    foot_width = np.median(np.abs(foot - np.median(foot, axis=0)))
    is_wide = terrain.spread > max(WIDE * size, WIDER * foot_width)
    is_on_it = is_wide and clearances.min() < GROUNDED * size
    return Site(up, over, len(points) / len(some), terrain) if is_on_it else None


def sites_in(points: Array, group: Array, ups: list[str]) -> Iterator[Site]:
    """Those whose ground is much of a `group` of the points."""
    axes, among = {"XYZ".index(name[-1]): name for name in ups}, evened(group)
    for axis, seeds in thin_planes(among, list(axes)):
        if site := site_on(points, among, seeds, axes[axis]):
            yield site


def up_of_plot(points: Array, usual: str) -> str | None:
    """A plot is wider than it is tall, and far smoother beneath than on top."""
    extents = np.ptp(points, axis=0)
    axis = int(extents.argmin())
    if len(points) < PLANT_POINTS or np.sort(extents)[1] <= 1.3 * extents[axis]:
        return None
    across = np.delete((points - points.min(axis=0)) / (1.001 * extents.clip(1e-30)), axis, axis=1)
    columns = np.unique((COLUMNS * across).astype(int) @ (COLUMNS, 1), return_inverse=True)[1]
    roughness = {}
    for name, side in (("XYZ"[axis], -1), (f"-{'XYZ'[axis]}", 1)):
        ends = group_best(columns, side * points[:, axis])
        x, y = 2 * across[ends].T - 1
        terms = np.polynomial.legendre.legvander2d(x, y, [3, 3])
        misses = points[ends, axis] - terms @ np.linalg.lstsq(terms, points[ends, axis], None)[0]
        roughness[name] = np.abs(misses).mean()
    up, down = sorted(roughness, key=lambda name: roughness[name])
    # A flat crown with no ground is smooth too, but does not fill its box.
    is_likely = up == usual or len(ends) > 0.9 * COLUMNS**2
    return up if is_likely and roughness[down] > SMOOTHER * roughness[up] else None


def survey(
    points: Array,
    usual: str = "Z",
    up: str | None = None,
    has_ground: bool = True,
    is_mesh: bool = False,
) -> Site:
    """An `up` axis is taken as it is; without one, the `usual` axis needs less evidence."""
    some = some_of(points, SURVEYED)
    is_body = main_body(some).is_kept
    up = up or (up_of_plot(some[is_body], usual) if has_ground else None)
    body, ups = some[is_body], [up] if up else [usual, *(n for n in "ZYX" if n != usual[-1])]
    # Wide ground is much of the largest piece, unless it is so sparse that it passes for strays.
    for group in (body, some[~is_body]) if has_ground else ():
        for site in sites_in(points, group, ups):
            plant = some_of(site.plant, PLANT_POINTS) @ upright(site.up)
            if site.up == (up or guess_up(plant, usual, site.up, is_mesh)):
                return site
    up = up or guess_up(some_of(body, PLANT_POINTS), usual, None, is_mesh)
    bare = Site(up, body @ upright(up).T, len(points) / len(some), None)
    heights = bare.plant[:, 2] - bare.plant[:, 2].min()
    for site in sites_in(points, body[heights < PATCH * heights.max()], [up]) if has_ground else ():
        # A whorl of low branches is as flat, but the trunk goes on below it.
        if site.up == up and (terrain := site.terrain):
            depth = -np.percentile(terrain.clearances(bare.plant), OUTLIERS) - terrain.thickness
            if depth < FOOT * heights.max():
                return site
    return bare
