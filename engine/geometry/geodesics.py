"""Slice a cloud by the distance along it from its base.

Each connected piece of a slice is a node.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..shot import Array
from .grains import Grains, from_top, graph, pieces
from .grouping import group_best, group_means, group_rows

# A link this many times the usual length is a gap in the scan, which paths avoid if they can.
GAP = 2.5


@dataclass
class Paths:
    distances: Array  # (G,) from the base, m
    previous: Array  # (G,) the grain before on the way there; negative at the base


@dataclass
class Slices:
    """Nodes in an order that has parents first."""

    grain_nodes: Array  # (G,)
    parents: Array  # (J,) -1 at the base
    centres: Array  # (J, 3) m


def path_costs(grains: Grains) -> sparse.csr_matrix:
    lengths = grains.lengths() + 1e-9
    costs = lengths * np.maximum(lengths / (GAP * np.median(lengths)), 1) ** 2
    return graph(grains.links, len(grains.positions), costs)


def path_lengths(positions: Array, previous: Array) -> Array:
    """(G,) by doubling how far back each grain has summed."""
    behind = np.where(previous < 0, np.arange(len(previous)), previous)
    distances = np.linalg.norm(positions - positions[behind], axis=1)
    while (behind != behind[behind]).any():
        distances, behind = distances + distances[behind], behind[behind]
    return distances


def shortest_paths(grains: Grains, seeds: Array) -> Paths:
    options = {"directed": False, "min_only": True, "return_predecessors": True}
    previous = dijkstra(path_costs(grains), indices=seeds, **options)[1]
    return Paths(path_lengths(grains.positions, previous), previous)


def subtree_sums(parents: Array, values: Array) -> Array:
    """Each node's value, plus those of all that grows from it."""
    sums = values.astype(float)
    for node in range(len(parents) - 1, -1, -1):
        if parents[node] >= 0:
            sums[parents[node]] += sums[node]
    return sums


def spreads_of(groups: Array, positions: Array) -> Array:
    """Each group's root mean square distance from its centre."""
    centres = group_means(groups, positions)
    squares = ((positions - centres[groups]) ** 2).sum(axis=1)
    return np.sqrt(np.bincount(groups, squares) / np.bincount(groups))


def slice_up(grains: Grains, paths: Paths, thickness: float, widest: float) -> Slices:
    """A piece that spreads further than `widest` is foliage, and is cut into clumps."""
    # Counted from the far end, slices stay where they are when the ground is found a little higher.
    furthest = paths.distances.max()
    levels = ((furthest - paths.distances) / thickness).astype(np.int64)
    levels = np.minimum(levels, round(furthest / thickness) - 1)
    level_links = grains.links[levels[grains.links[:, 0]] == levels[grains.links[:, 1]]]
    labels = pieces(level_links, len(levels))
    is_wide = spreads_of(labels, grains.positions)[labels] > widest
    clumps = np.floor(from_top(grains.positions) / (2 * widest)).astype(np.int64) * is_wide[:, None]
    labels = group_rows(np.c_[labels, clumps])

    # A node's parent is that of its first grain, which keeps the nodes a tree.
    firsts = group_best(labels, -paths.distances)
    order = np.argsort(paths.distances[firsts], kind="stable")
    nodes = np.argsort(order)[labels]
    previous = paths.previous[firsts[order]]
    parents = np.where(previous < 0, -1, nodes[np.maximum(previous, 0)])
    return Slices(nodes, parents, group_means(nodes, grains.positions))
