"""Thin a cloud to one point in each small cube, and link each of those grains to its neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..shot import Array
from .grouping import group_best

NEIGHBOURS = 8
SPARSEST_TABLE = 20  # cubes for each point: up to this, a table of them is quicker than sorting
WELD = 4e-6  # of a mesh's size. Exporters split its vertices at every seam and flat face
RUNG = 1.09  # times, from one size of grid to the next


@dataclass
class Grains:
    positions: Array  # (G, 3), each one of the points
    points: Array  # (G,) which one
    point_grains: Array  # (N,)
    links: Array  # (E, 2); they join all grains into one piece

    def lengths(self) -> Array:
        starts, ends = self.positions[self.links.T]
        return np.linalg.norm(starts - ends, axis=1)


def rung(size: float) -> float:
    """The nearest on a fixed ladder, so that a scan that differs a little gets the same grid."""
    return float(RUNG ** np.round(np.log(size) / np.log(RUNG)))


def from_top(points: Array) -> Array:
    """Grids start at the highest point, which no ground can change."""
    return points - points[points[:, 2].argmax()]


def heading_of(points: Array) -> Array:
    """(3, 3) the turn about Z that lays the longest span of the upper half along X.

    Branches are found on a grid. One that turns with the plant finds the same ones at any turn.
    """
    upper = points[points[:, 2] >= points[:, 2].max() - np.ptp(points[:, 2]) / 2, :2]
    end = upper[((upper - upper.mean(axis=0)) ** 2).sum(axis=1).argmax()]
    x, y = end - upper[((upper - end) ** 2).sum(axis=1).argmax()]
    cosine, sine = np.cos(angle := np.arctan2(y, x)), np.sin(angle)
    return np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])


def cube_numbers(cubes: Array) -> Array:
    """(N,) one integer for each distinct row of (N, 3) integers."""
    x, y, z = (column.astype(np.int64) - column.min() for column in cubes.T)
    return (x * (y.max() + 1) + y) * (z.max() + 1) + z


def thin(points: Array, size: float) -> tuple[Array, Array]:
    """One point of each occupied cube, and each point's cube."""
    numbers = cube_numbers(np.floor(points / size).astype(np.int64))
    if numbers.max() > SPARSEST_TABLE * len(numbers):
        _, chosen, point_grains = np.unique(numbers, return_index=True, return_inverse=True)
        return chosen, point_grains
    table = np.full(numbers.max() + 1, -1, np.int32)
    table[numbers[::-1]] = np.arange(len(numbers), dtype=np.int32)[::-1]
    occupied = np.flatnonzero(table >= 0)
    chosen, table[occupied] = table[occupied].astype(np.intp), np.arange(len(occupied))
    return chosen, table[numbers].astype(np.intp)


def graph(links: Array, count: int, weights: Array | None = None) -> sparse.csr_matrix:
    weights = np.ones(len(links)) if weights is None else weights
    return sparse.csr_matrix((weights, (links[:, 0], links[:, 1])), shape=(count, count))


def pieces(links: Array, count: int) -> Array:
    """(count,) the connected piece that each node is in."""
    return connected_components(graph(links, count), directed=False)[1]


def welded_pieces(points: Array, triangles: Array) -> Array:
    """(N,) the piece of a mesh that each vertex is in."""
    places = thin(points, WELD * (np.ptp(points, axis=0).max() or 1))[1]
    corners = places[triangles]
    return pieces(np.r_[corners[:, :2], corners[:, 1:]], places.max() + 1)[places]


def unique_links(links: Array) -> Array:
    low, high = np.minimum(*links.T).astype(np.int64), np.maximum(*links.T)
    count = high.max(initial=0) + 1
    numbers = np.sort((low * count + high)[low != high])
    return np.column_stack(np.divmod(numbers[np.diff(numbers, prepend=-1) > 0], count))


def bridge_gaps(positions: Array, links: Array) -> Array:
    """Join each fragment to the nearest other, until a scan's gaps leave none behind (Borůvka)."""
    while (labels := pieces(links, len(positions))).max() > 0:
        loose = np.nonzero(labels != np.bincount(labels).argmax())[0]
        distances, targets = np.full(len(loose), np.inf), np.zeros(len(loose), int)
        # Any two labels differ in some bit, so these searches cover all other fragments.
        for bit in range(int(labels.max()).bit_length()):
            for side in (0, 1):
                others = np.nonzero((labels >> bit & 1) != side)[0]
                asking = np.nonzero((labels[loose] >> bit & 1) == side)[0]
                tree = cKDTree(positions[others], balanced_tree=False, compact_nodes=False)
                found, nearest = tree.query(positions[loose[asking]], eps=0.5, workers=-1)
                nearer = found < distances[asking]
                distances[asking[nearer]] = found[nearer]
                targets[asking[nearer]] = others[nearest[nearer]]
        best = group_best(np.unique(labels[loose], return_inverse=True)[1], -distances)
        links = np.r_[links, unique_links(np.c_[loose[best], targets[best]])]
    return links


def make_grains(points: Array, size: float, most: int) -> Grains:
    """Cubes double in `size` until there are at most `most`."""
    chosen, point_grains = thin(points, size)
    while len(chosen) > most:
        size *= 2
        fewer, merged = thin(points[chosen], size)
        chosen, point_grains = chosen[fewer], merged[point_grains]
    positions = points[chosen]
    ranks = list(range(1, min(NEIGHBOURS + 1, len(chosen)) + 1))
    nearest = cKDTree(positions, balanced_tree=False).query(positions, ranks, workers=-1)[1]
    links = np.c_[np.repeat(np.arange(len(chosen)), len(ranks)), nearest.ravel()]
    return Grains(positions, chosen, point_grains, bridge_gaps(positions, unique_links(links)))
