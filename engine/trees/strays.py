"""Tell a scan's subject from the stray points and clumps around it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grains import cube_numbers, pieces, thin
from ..geometry.grouping import group_means
from ..shot import Array

LINK = 1 / 36  # of the size: the side of the cubes that hold together where they touch
LINKS_IN_SPACING = 2.0  # at least, or a sparse scan falls apart
PEER = 0.2  # of the largest piece's cubes: another plant, however far away
LOWEST_STEM = 0.3  # of the height: anything shorter that stands apart on the ground stays still
SIZE_ROUNDS = 4
NEIGHBOURS = 4
LONELY = 0.012  # of the size, or this many times the usual distance to those neighbours:
LONELIER = 4.0
FURTHEST_CUBE = 100_000


class Body(NamedTuple):
    """Of each point."""

    is_kept: Array  # it holds together with the subject
    pieces: Array


def some_of(points: Array, most: int) -> Array:
    """Evenly through the file, in a way that no scanner's pattern repeats."""
    if len(points) <= most:
        return points
    turns = np.arange(most) * 0.6180339887
    return points.take(((turns - np.floor(turns)) * len(points)).astype(int), axis=0)


def size_of(points: Array) -> float:
    """The greatest distance across, nearly, in whatever way they are turned."""
    end = points[((points - points.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    return float(np.sqrt(((points - end) ** 2).sum(axis=1).max()))


def rough_size(points: Array) -> tuple[Array, float]:
    """The middle and the size of most of them, which a fifth that are strays cannot change."""
    some = some_of(points, 2000)
    middle = np.median(some, axis=0)
    distances = np.linalg.norm(some - middle, axis=1)
    return middle, float(2.5 * np.percentile(distances, 75) or distances.max() or 1.0)


def in_cubes(points: Array, middle: Array, side: float) -> Array:
    """(N, 3) places in sides from the middle, near enough for their cubes to be numbered."""
    return ((points - middle) / side).clip(-FURTHEST_CUBE, FURTHEST_CUBE)


def touching_pieces(places: Array) -> tuple[Array, Array, Array]:
    """One of the places in each unit cube, each place's cube, and each cube's piece."""
    chosen, cubes = thin(places, 1.0)
    search = cKDTree(np.floor(places[chosen]), balanced_tree=False, compact_nodes=False)
    return chosen, cubes, pieces(search.query_pairs(1.8, output_type="ndarray"), len(chosen))


def joined_pieces(places: Array, labels: Array, is_grounded: Array) -> Array:
    """Which pieces are the largest, or its peers, or nearer to those than they are long.

    Beside a plant that reaches the ground, whatever else does is undergrowth unless it is tall.
    """
    counts = np.bincount(labels)
    offsets = places - group_means(labels, places)[labels]
    variances = group_means(labels, offsets**2)
    lengths, heights = np.sqrt(12 * variances.max(axis=1)), np.sqrt(12 * variances[:, 2])
    is_tall = heights > LOWEST_STEM * heights.max()
    largest = counts[~is_grounded | is_tall].max(initial=0)
    is_joined = np.where(is_grounded, is_tall, counts >= PEER * largest)
    is_joined = is_new = is_joined if is_joined.any() else counts == counts.max()
    may_join = ~is_grounded | ~(is_joined & is_grounded).any()
    while (asking := np.nonzero((~is_joined & may_join & (lengths > 1))[labels])[0]).size:
        gaps = cKDTree(places[is_new[labels]], balanced_tree=False).query(places[asking])[0]
        is_new = np.isin(np.arange(len(counts)), labels[asking][gaps < lengths[labels[asking]]])
        if not is_new.any():
            break
        is_joined = is_joined | is_new
    return is_joined


def spacing_of(points: Array) -> float:
    """The usual distance between neighbours, or more if there are over a few thousand."""
    some = some_of(points, 2000)
    gaps = cKDTree(some, balanced_tree=False).query(some_of(some, 200), [min(3, len(some))])[0]
    return float(np.median(gaps) * (len(some) / len(points)) ** 0.5)


def main_body(points: Array, is_low: Array | None = None, size: float = 0.0) -> Body:
    """`is_low` are upright points that are on the ground, and `size` is the least that it has."""
    (middle, rough), least = rough_size(points), LINKS_IN_SPACING * spacing_of(points)
    size = size or rough
    for _ in range(SIZE_ROUNDS):
        places = in_cubes(points, middle, max(LINK * size, least))
        chosen, cubes, labels = touching_pieces(places)
        is_grounded = np.zeros(labels.max() + 1, bool)
        if is_low is not None:
            is_grounded[labels[cubes[is_low]]] = True
        is_kept = joined_pieces(places[chosen], labels, is_grounded)[labels]
        guess, size = size, size_of(points[chosen[is_kept]])
        if size < 1.5 * guess:
            break
    return Body(is_kept[cubes], labels[cubes])


def is_lonely(points: Array, size: float) -> Array:
    """(N,) which points of a thinned cloud have far fewer near them than most do."""
    search, rank = cKDTree(points, balanced_tree=False, compact_nodes=False), [NEIGHBOURS + 1]
    reach = max(LONELY * size, LONELIER * np.median(search.query(some_of(points, 1000), rank)[0]))
    lonely = np.zeros(len(points), bool)
    if np.isfinite(reach):
        numbers = cube_numbers(np.floor(points * 3**0.5 / reach).astype(np.int64))
        _, cubes, crowds = np.unique(numbers, return_inverse=True, return_counts=True)
        doubtful = crowds[cubes] <= NEIGHBOURS
        found = search.query(points[doubtful], rank, distance_upper_bound=reach, workers=-1)[0]
        lonely[doubtful] = np.isinf(found[:, 0])
    return lonely
