"""Guess how a scan stands: which way is up, and what is ground or pot."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ..shot import Array
from .geodesics import shortest_paths, spreads_of
from .grains import Grains, cube_numbers, graph, make_grains, pieces
from .tree import AXES

OUTLIERS = 0.05  # per cent of the points, at each end, that may be floaters
CLEAR_TRUNK, NO_TRUNK = 4.0, 2.0  # how many times wider than its trunk a crown is
GROUND_GRAIN, SLAB = 1 / 200, 1 / 70  # of the height
BASE_LAYER = 1 / 300  # of the height
MOST_GROUND_GRAINS = 60_000
FAR_NEARER = 3.0  # times
NECK = 0.3  # a trunk is at most this wide, of the ground or pot that it stands in
ABRUPT = 0.045  # of the height: a trunk that narrows more slowly is only tapering
LOW_GROUND = 0.12  # of the height
HIGHEST_POT = 0.5  # of the height
LOWEST_STEM = 0.3  # of the height: anything shorter that stands apart on the ground stays still


@dataclass
class Footing:
    is_ground: Array  # (N,)
    is_base: Array  # (N,) where stems leave the ground


def span(heights: Array) -> tuple[float, float]:
    low, high = np.percentile(heights, (OUTLIERS, 100 - OUTLIERS))
    return float(low), float(high)


def trunk_score(points: Array, up: Array) -> float:
    """How many times wider than its lower end a tree is; 0 if that end is a cone, as tops are."""
    heights = points @ up
    low, high = span(heights)
    flat = points - heights[:, None] * up

    def width(start: float, end: float) -> float:
        band = flat[(heights >= low + start * (high - low)) & (heights <= low + end * (high - low))]
        return float(np.linalg.norm(band.std(axis=0))) if len(band) > 3 else np.nan

    lower, upper = width(0.05, 0.12), width(0.15, 0.22)
    return width(0.4, 1.0) / max(lower, upper) if 0 < upper < 1.4 * lower else 0.0


def guess_up(points: Array, usual: str = "Z") -> str:
    """The usual axis, unless it shows no trunk and another clearly does."""
    some = points[:: len(points) // 30_000 + 1]
    scores = {name: np.nan_to_num(trunk_score(some, np.array(axis))) for name, axis in AXES.items()}
    best = max(scores, key=lambda name: scores[name])
    return best if scores[usual] < NO_TRUNK and scores[best] > CLEAR_TRUNK else usual


def upright(up: str) -> Array:
    """(3, 3) the rotation that turns an axis to Z."""
    z = np.array(AXES[up])
    x = np.array([0.0, 0.0, -z[0]] if z[0] else [1.0, 0.0, 0.0])
    return np.array([x, np.cross(z, x), z])


def lowest_layer(heights: Array, among: Array, thickness: float) -> Array:
    return among & (heights <= np.percentile(heights[among], OUTLIERS) + thickness)


def footing_above(points: Array, level: float, height: float) -> Footing:
    is_ground = points[:, 2] < level
    return Footing(is_ground, lowest_layer(points[:, 2], ~is_ground, BASE_LAYER * height))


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


def find_neck(positions: Array, way: Array, labels: Array, height: float) -> int:
    """The step of the way at which it first narrows, or 0.

    What is wide only higher up is a crown.
    """
    widths, heights = spreads_of(labels, positions)[labels[way]], positions[way, 2]
    is_recent = np.tril(heights[:, None] - heights < ABRUPT * height)
    wide = np.minimum(
        (widths * is_recent).max(axis=1), widths[heights < LOW_GROUND * height].max(initial=0)
    )
    return int(((widths < NECK * wide) & (heights < HIGHEST_POT * height)).argmax())


def distances_from(grains: Grains, sources: Array, among: Array) -> Array:
    """(G,) m along the cloud; infinite for grains that cannot be reached within `among`."""
    kept = among[grains.links].all(axis=1)
    network = graph(grains.links[kept], len(among), grains.lengths()[kept] + 1e-9)
    return dijkstra(network, directed=False, indices=np.nonzero(sources)[0], min_only=True)


def find_footing(points: Array, height: float, root: Array | None) -> Footing:
    """Follow the cloud from its lowest points to its crown: ground ends where that way narrows.

    The points are upright, from 0 to `height`. A `root` says where that is.
    """
    grains = make_grains(points, GROUND_GRAIN * height, MOST_GROUND_GRAINS)
    positions, layer = grains.positions, BASE_LAYER * height
    heights, everywhere = positions[:, 2], np.ones(len(positions), bool)
    slabs, labels = slab_pieces(positions, SLAB * height)
    if root is None:
        way = way_down(grains, np.nonzero(lowest_layer(heights, everywhere, layer))[0], height)
        way = way[(neck := find_neck(positions, way, labels, height)) :]
    else:
        way = way_down(grains, np.linalg.norm(positions - root, axis=1).argmin(), height)
    is_above = slabs >= slabs[way[0]]
    if (root is None and neck == 0) or is_above.all():
        return footing_above(points, -np.inf, height)

    # Above the neck, a pot's rim and undergrowth belong to the ground that they are far nearer to.
    is_stem = labels == labels[way[0]]
    is_base = lowest_layer(heights, is_stem, 2 * layer)
    is_stem[way] = True
    to_stem, to_ground = (
        distances_from(grains, is_stem, is_above),
        distances_from(grains, ~is_above, everywhere),
    )
    is_ground = ~is_above | (FAR_NEARER * to_ground < to_stem)
    apart = is_above & np.isinf(to_stem)
    stems = pieces(grains.links[apart[grains.links].all(axis=1)], len(apart))
    for stem in np.unique(stems[apart & (heights > heights[way[0]] + LOWEST_STEM * height)]):
        is_ground[stems == stem] = False
        is_base |= lowest_layer(heights, stems == stem, layer)
    return Footing(is_ground[grains.point_grains], is_base[grains.point_grains])
