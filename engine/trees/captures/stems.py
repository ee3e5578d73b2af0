"""Give each grain to the foot that it is most easily reached from, and gather feet into plants.

Ways run up stems more cheaply than across them, and avoid gaps, so crowns that touch come apart
where their branches end.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from ...geometry.geodesics import spreads_of
from ...geometry.grains import pieces, unique_links
from ...geometry.grouping import group_best, group_means
from ...shot import Array
from ..standing import span
from ..strays import some_of, touching_pieces
from .structures import Neighbourhoods

STILL = -1
LINKS = 9  # to each grain's nearest
UPWARD = 0.4  # of the cost of a step across
GAP, LONGEST_LINK = 2.2, 9.0  # grains: a longer link costs more than its length, or is none
BUILT_COST = 2.5  # of the tallest plant's height: a structure keeps what no plant reaches for less
FOOT = 2.5  # grains above the ground's top
FURTHEST_FRAGMENT = 0.15  # of the tallest plant's height, from what it is taken to belong to

# Stems are of one plant if they touch low down, stand close, and are about as tall.
LOW_CONTACT, CLOSE, AS_TALL = 0.25, 1.0, 0.3  # of the shorter's height; m; of the taller's height
STOOL = 0.45  # m: stems that are this close need not touch
TRUNK = 0.02  # of its height: within this of a stem, a foot that leads nowhere is its bark

# Where there is no ground, trees are told by trunks that stand apart.
LOWEST_TREE, APART = 3.0, 0.75  # m; the side of the columns that join trunks where they touch
BOLES, STOUT = (0.02, 0.12), 0.25  # of the height; of the points of the fullest trunk there
WIDEST_WILLOW = 1.4  # of its height
ONE_SIDED = 0.5  # the length of the mean direction from a column to the crown over it


@dataclass
class Network:
    links: Array  # (E, 2) grains
    lengths: Array  # (E,) m
    costs: Array  # (E,) m


def network_of(grains: Array, around: Neighbourhoods, grain: float) -> Network:
    rows, columns = np.nonzero(around.distances[:, :LINKS] < LONGEST_LINK * grain)
    links = unique_links(np.c_[rows, around.nearest[rows, columns]])
    spans = grains[links[:, 0]] - grains[links[:, 1]]
    lengths = np.linalg.norm(spans, axis=1)
    costs = np.linalg.norm(spans * (1, 1, UPWARD), axis=1) + 1e-9
    return Network(links, lengths, costs * np.maximum(lengths / (GAP * grain), 1) ** 2)


def catchments(network: Network, is_foot: Array, is_built: Array, tallest: float) -> Array:
    """(G,) the foot that each grain is reached from; STILL, or less if there is no way to it."""
    count, built = len(is_foot), is_built[network.links]
    is_open, is_edge = ~built.any(axis=1), built[:, 0] != built[:, 1]
    # All structures are one more node, which no way leads through.
    beside, first = np.unique(network.links[is_edge][~built[is_edge]], return_index=True)
    links = np.r_[network.links[is_open], np.c_[np.full(len(beside), count), beside]]
    costs = np.r_[network.costs[is_open], BUILT_COST * tallest + network.costs[is_edge][first]]
    graph = sparse.csr_matrix((costs, links.T), shape=(count + 1, count + 1))
    starts = np.r_[np.nonzero(is_foot & ~is_built)[0], count]
    feet = dijkstra(graph, False, starts, return_predecessors=True, min_only=True)[2][:count]
    return np.where(is_built | (feet == count), STILL, feet)


def with_fragments(owners: Array, grains: Array, network: Network, tallest: float) -> Array:
    """What no way reaches goes, piece by piece, with what is nearest to it."""
    owners, is_loose = owners.copy(), owners < STILL
    labels = pieces(network.links[is_loose[network.links].all(axis=1)], len(grains))
    for reach in FURTHEST_FRAGMENT * tallest * np.array([0.25, 0.25, 0.5, 1.0]):
        (loose,), (known,) = np.nonzero(owners < STILL), np.nonzero(owners >= STILL)
        if not (len(loose) and len(known)):
            break
        search = cKDTree(grains[known] * (1, 1, UPWARD), balanced_tree=False, compact_nodes=False)
        gaps, nearest = search.query(grains[loose] * (1, 1, UPWARD), distance_upper_bound=reach)
        own = np.unique(labels[loose], return_inverse=True)[1]
        best = group_best(own, -gaps)[own]
        is_found = np.isfinite(gaps[best])
        owners[loose[is_found]] = owners[known[nearest[best[is_found]]]]
    return np.maximum(owners, STILL)


def heights_of(owners: Array, clearances: Array, count: int) -> Array:
    """(count,) m."""
    heights, order = np.zeros(count + 1), np.argsort(clearances)
    heights[owners[order]] = clearances[order]
    return heights[:count]


def borders(owners: Array, network: Network) -> tuple[Array, Array]:
    """(B, 2) the links between two owners' grains, and (B, 2) those owners."""
    ends = owners[network.links]
    is_border = (ends[:, 0] != ends[:, 1]) & (ends >= 0).all(axis=1)
    return network.links[is_border], ends[is_border]


def gather_feet(
    feet: Array, ties: Array, grains: Array, clearances: Array, network: Network, grain: float
) -> Array:
    """(G,) the plant that each grain is of, from its foot. (T, 2) `ties` are feet of one plant."""
    heights = heights_of(feet, clearances, len(grains))
    links, pairs = borders(feet, network)
    pairs = np.take_along_axis(pairs, heights[pairs].argsort(axis=1), axis=1)
    shorter, taller = heights[pairs].T
    apart = np.linalg.norm(np.diff(grains[pairs, :2], axis=1)[:, 0], axis=1)
    is_low = clearances[links[:, 0]] < LOW_CONTACT * shorter + clearances[pairs[:, 0]] + 2 * grain
    # Bark is settled first, or it would join its stem to the undergrowth.
    is_bark = apart < TRUNK * taller + 2 * grain
    bark, whose = np.unique(pairs[is_bark, 0], return_inverse=True)
    joins = pairs[is_bark][group_best(whose, taller[is_bark])] if len(bark) else pairs[:0]
    is_peer = is_low & (apart < max(CLOSE, 4 * grain))
    # A shrub's stems may leave the ground together and never touch again.
    (tall,) = np.nonzero(heights > 2 * FOOT * grain + STOOL)
    stools = tall[cKDTree(grains[tall, :2]).query_pairs(STOOL, output_type="ndarray")]
    # Each is held against its whole stem, or undergrowth would chain tall trees together.
    stems, peers = pieces(joins, len(grains)), np.r_[pairs[is_peer], stools]
    tops = heights_of(stems, heights, len(grains))[stems]
    peers = peers[heights[peers].min(axis=1) > AS_TALL * tops[peers].max(axis=1)]
    plants = pieces(np.r_[joins, peers, ties], len(grains))
    return renumbered(np.where(feet >= 0, plants[feet], STILL))


def has_several_trunks(points: Array) -> bool:
    """Whether all that is low in (N, 3) upright points, m, is two or more trunks."""
    low, high = span(points[:, 2])
    levels = (points[:, 2] - low) / max(high - low, LOWEST_TREE)
    boles = points[(levels > BOLES[0]) & (levels < BOLES[1])] * (1, 1, 0)
    if high - low < LOWEST_TREE or not len(boles):
        return False
    _, cubes, labels = touching_pieces(boles / APART)
    counts = np.bincount(trunks := labels[cubes])
    is_trunk = (counts > STOUT * counts.max()) & (spreads_of(trunks, boles) < APART)
    if not (is_trunk.sum() > 1 and counts[is_trunk].sum() > 0.6 * len(boles)):
        return False
    # A willow's strands are columns too, but hang at the edge of the crown.
    offsets = (
        some_of(points[levels > 0.5], 4000)[:, :2] - group_means(trunks, boles)[is_trunk, None, :2]
    )
    gaps = np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9
    is_over = (gaps > 0.05 * (high - low)) & (gaps < 0.25 * (high - low))
    biases = np.linalg.norm((is_over * offsets / gaps).sum(axis=1), axis=1)
    is_crowned = biases < ONE_SIDED * is_over.sum(axis=(1, 2))
    is_wide = np.ptp(offsets[0], axis=0).max() > WIDEST_WILLOW * (high - low)
    return bool(is_wide or is_crowned.mean() > 0.7)


def renumbered(owners: Array) -> Array:
    """From 0, with no gaps."""
    return np.unique(np.r_[STILL, owners], return_inverse=True)[1][1:] - 1
