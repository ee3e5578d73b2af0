"""Find where a plant leaves its pot, or the patch of ground that it was cut out with."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ..geometry.geodesics import shortest_paths, spreads_of
from ..geometry.grains import Grains, cube_numbers, from_top, graph, make_grains, pieces, rung
from ..geometry.grouping import group_means
from ..shot import Array
from .strays import LOWEST_STEM

OUTLIERS = 0.05  # per cent of the points, at each end, that may be floaters
GROUND_GRAIN, SLAB = 1 / 200, 1 / 70  # of the height
UNJOINED = 2 * SLAB
BASE_LAYER = 1 / 300  # of the height
ASLANT = 0.35  # of its radius
MOST_GROUND_GRAINS = 60_000
FAR_NEARER = 3.0  # times
NECK = 0.3  # a trunk is at most this wide, of the ground or pot that it stands in
ABRUPT = 0.045  # of the height: a trunk that narrows more slowly is only tapering
LOW_GROUND = 0.055  # of the height
AT_RIM, WIDE_AGAIN = 0.8, 0.7  # of the width of what is below
TALLEST_WALL = 0.25  # of the height
HIGHEST_POT = 0.5  # of the height


@dataclass
class Footing:
    is_ground: Array  # (N,)
    is_base: Array  # (N,) where stems leave the ground


def span(heights: Array) -> tuple[float, float]:
    low, high = np.percentile(heights, (OUTLIERS, 100 - OUTLIERS))
    return float(low), float(high)


def lowest_layer(heights: Array, among: Array, thickness: float) -> Array:
    return among & (heights <= np.percentile(heights[among], OUTLIERS) + thickness)


def base_of(points: Array, among: Array, height: float) -> Array:
    """The lowest layer, thick enough to hold a stout trunk's rim that is a little aslant."""
    foot = points[lowest_layer(points[:, 2], among, SLAB * height), :2]
    slant = ASLANT * np.linalg.norm(foot.std(axis=0))
    thickness = np.clip(slant, BASE_LAYER * height, SLAB * height)
    return lowest_layer(points[:, 2], among, thickness)


def footing_above(points: Array, level: float, height: float) -> Footing:
    is_ground = points[:, 2] < level
    if is_ground.all():
        return Footing(is_ground, ~is_ground)
    return Footing(is_ground, base_of(points, ~is_ground, height))


def slab_pieces(positions: Array, thickness: float) -> tuple[Array, Array]:
    """Each grain's horizontal slab, and its connected piece of that slab."""
    cubes = np.floor(positions / thickness).astype(np.int64)
    slabs = cubes[:, 2]
    _, firsts, cube_of = np.unique(cube_numbers(cubes), return_index=True, return_inverse=True)
    # Cubes are joined across a gap of one, within a slab only.
    links = cKDTree(cubes[firsts] * (1, 1, 10)).query_pairs(2.3, output_type="ndarray")
    return slabs, pieces(links, len(firsts))[cube_of]


def way_down(grains: Grains, seeds: Array, height: float) -> Array:
    """The grains on the shortest path from the seeds to the middle of the crown."""
    crown = np.median(grains.positions[grains.positions[:, 2] > HIGHEST_POT * height], axis=0)
    previous = shortest_paths(grains, seeds).previous
    way = [int(np.linalg.norm(grains.positions - crown, axis=1).argmin())]
    while previous[way[-1]] >= 0:
        way.append(previous[way[-1]])
    return np.array(way[::-1])


def find_neck(grains: Grains, way: Array, labels: Array, height: float) -> int:
    """The step of the way at which it first narrows, or 0.

    What is wide only higher up is a crown. What is narrow at the rim, and soon wide again, is
    a fragment of a pot's wall.
    """
    positions, ends = grains.positions, grains.links.ravel()
    widths, heights = spreads_of(labels, positions)[labels[way]], positions[way, 2]
    # Where points are further apart than a slab can join, each alone would pass for a neck.
    gaps = np.bincount(ends, np.repeat(grains.lengths(), 2))[way] / np.bincount(ends)[way]
    widths = np.maximum(widths, gaps * (gaps > UNJOINED * height))
    is_recent = np.tril(heights[:, None] - heights < ABRUPT * height)
    widest_low = widths[heights < LOW_GROUND * height].max(initial=0)
    wide = np.minimum((widths * is_recent).max(axis=1), widest_low)
    centres = group_means(labels, positions)[labels[way], :2]
    asides = np.linalg.norm(centres - centres[(widths * is_recent).argmax(axis=1)], axis=1)
    is_next = np.triu(heights - heights[:, None] < TALLEST_WALL * height)
    is_wall = (asides > AT_RIM * wide) & ((widths * is_next).max(axis=1) > WIDE_AGAIN * wide)
    is_close = np.triu(heights - heights[:, None] < SLAB * height)
    is_narrow = np.maximum((widths * is_close).max(axis=1), np.r_[widths[1:], 0]) < NECK * wide
    return int((is_narrow & ~is_wall & (heights < HIGHEST_POT * height)).argmax())


def distances_from(grains: Grains, sources: Array, among: Array) -> Array:
    """(G,) m along the cloud; infinite for grains that cannot be reached within `among`."""
    kept = among[grains.links].all(axis=1)
    network = graph(grains.links[kept], len(among), grains.lengths()[kept] + 1e-9)
    return dijkstra(network, directed=False, indices=np.nonzero(sources)[0], min_only=True)


def find_footing(points: Array, height: float, root: Array | None) -> Footing:
    """Follow the cloud from its lowest points to its crown: ground ends where that way narrows.

    The points are upright, from 0 to `height`. A `root` says where that is.
    """
    grains = make_grains(from_top(points), GROUND_GRAIN * rung(height), MOST_GROUND_GRAINS)
    grains.positions = points[grains.points]
    positions, layer = grains.positions, BASE_LAYER * height
    heights, everywhere = positions[:, 2], np.ones(len(positions), bool)
    slabs, labels = slab_pieces(from_top(points)[grains.points], SLAB * rung(height))
    if root is None:
        way = way_down(grains, np.nonzero(lowest_layer(heights, everywhere, layer))[0], height)
        way = way[(neck := find_neck(grains, way, labels, height)) :]
    else:
        way = way_down(grains, np.linalg.norm(positions - root, axis=1).argmin(), height)
    is_above = slabs >= slabs[way[0]]
    if (root is None and neck == 0) or is_above.all():
        return footing_above(points, -np.inf, height)

    # Above the neck, a pot's rim and undergrowth belong to the ground that they are far nearer to.
    is_stem = labels == labels[way[0]]
    is_base = lowest_layer(heights, is_stem, 2 * layer) | base_of(positions, is_stem, height)
    is_stem[way] = True
    to_stem = distances_from(grains, is_stem, is_above)
    to_ground = distances_from(grains, ~is_above, everywhere)
    is_ground = ~is_above | (FAR_NEARER * to_ground < to_stem)
    apart = is_above & np.isinf(to_stem)
    stems = pieces(grains.links[apart[grains.links].all(axis=1)], len(apart))
    for stem in np.unique(stems[apart & (heights > heights[way[0]] + LOWEST_STEM * height)]):
        is_ground[stems == stem] = False
        is_base |= lowest_layer(heights, stems == stem, layer)
    return Footing(is_ground[grains.point_grains], is_base[grains.point_grains])
