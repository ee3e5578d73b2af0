"""Between a tree's baked wind and a shot: its body going in, and its bends coming out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from ..shot import Array, TreeBody
from .rigging import TreeRig
from .wind_bake import WindBake

MOST_POINTS = 40_000  # of its own, that show where a plant's foliage is
WINDOW = 72  # frames that share their shapes; in a longer one each frame would need too many
TOLERANCE = 1e-3  # of a plant's size, that no node strays from the solver by
WIDEST_TOLERANCE = 0.003  # m


def node_means(rig: TreeRig) -> sparse.csr_matrix:
    """(J, n), which takes the voxels' offsets to the nodes'. A fixed node stays where it is."""
    weights = rig.weights.T.tocsr()
    shares = (rig.branches.parents >= 0) / np.maximum(weights.sum(axis=1).A1, 1e-12)
    return (sparse.diags(shares) @ weights).astype(np.float32)


def heaviest_nodes(rig: TreeRig) -> Array:
    """(m,) the node that carries each cell most, or -1 for one that is still."""
    cells = rig.voxels.cells
    starts = cells.shape[1] * np.arange(len(cells) + 1)
    shape = (len(cells), rig.weights.shape[0])
    held = sparse.csr_matrix((np.ones(cells.size, np.float32), cells.ravel(), starts), shape)
    held = held @ rig.weights
    rows, counts = np.nonzero(np.diff(held.indptr))[0], np.diff(held.indptr)
    most = np.repeat(np.maximum.reduceat(held.data, held.indptr[rows]), counts[rows])
    nodes, is_most = np.full(len(cells), -1), (held.data == most) & (most > 0)
    nodes[np.repeat(np.arange(len(cells)), counts)[is_most]] = held.indices[is_most]
    return nodes


def node_starts(bake: WindBake) -> Array:
    return bake.plants.node_starts if bake.plants else np.array([0, len(bake.rig.branches.parents)])


def tree_body(
    name: str, bake: WindBake, to_world: Array, points: Array, cells: Array, wind: Array
) -> TreeBody:
    """Its (N, 3) `points` in rig space follow those `cells`. `wind` is that of `node_means`."""
    rig, plants, timing, starts = bake.rig, bake.plants, bake.timing, node_starts(bake)
    voxels, branches = rig.voxels, rig.branches
    step = 1 + len(points) // (MOST_POINTS * min(len(starts) - 1, 10))
    # Cells fill a coarse mesh's faces, and points reach out to leaves that hang from a cell.
    centres = voxels.positions[voxels.cells[:, 0]] + 0.5 * voxels.sizes
    points = np.r_[centres, points[::step]].astype(np.float32)
    nodes = heaviest_nodes(rig)[np.r_[np.arange(len(centres)), cells[::step]]]
    played = plants.frequencies * plants.speed_ups if plants else timing.frequency * timing.speed_up
    return TreeBody(
        name,
        to_world,
        *(branches.positions, branches.parents, branches.radii, branches.overhangs),
        *(branches.leaf_areas, branches.pins, branches.touching, branches.touch_widths),
        starts,
        np.atleast_1d(played),
        points[nodes >= 0],
        nodes[nodes >= 0].astype(np.int32),
        wind,
    )


@dataclass
class Bend:
    """A plant's departure from its wind over some frames, as a sum of a few shapes."""

    frames: Array  # (T,) since the first, one after another
    weights: Array  # (T, r), within ±1
    shapes: Array  # (r, v, 3) offsets of the `voxels_of` its plant, in rig space, m


def voxels_of(rig: TreeRig, nodes: slice) -> Array:
    """Those that the nodes of one plant move."""
    return np.nonzero(rig.weights[:, nodes].getnnz(axis=1))[0]


def fewest_shapes(rows: Array, tolerance: float) -> tuple[Array, Array]:
    """(T, r) weights within ±1, and (r, C) shapes that give the (T, C) rows to that tolerance."""
    mixes = np.linalg.eigh((rows @ rows.T).astype(float))[1][:, ::-1].astype(rows.dtype)
    shapes, left, count = mixes.T @ rows, rows.copy(), 0
    while count < len(rows) and np.abs(left).max() > tolerance:
        left -= np.outer(mixes[:, count], shapes[count])
        count += 1
    peaks = np.abs(mixes[:, :count]).max(axis=0)
    return mixes[:, :count] / peaks, peaks[:, None] * shapes[:count]


def bends_of(
    rig: TreeRig, nodes: slice, to_world: Array, frames: Array, motions: Array
) -> Iterator[Bend]:
    """From the (T, J, 7) motions of one plant's nodes at those frames: see `Baking.bends`.

    Each node carries its voxels rigidly. That is linear in its affine map, so the maps are
    condensed first, and only the few that are left are spread over the voxels.
    """
    voxels, rest = voxels_of(rig, nodes), rig.branches.positions[nodes]
    weights, places = rig.weights[voxels][:, nodes], rig.voxels.positions[voxels]
    axes, back = to_world[:3, :3], np.linalg.inv(to_world[:3, :3])
    size = float(np.ptp(places, axis=0).max())
    tolerance = min(TOLERANCE * size, WIDEST_TOLERANCE / np.cbrt(abs(np.linalg.det(axes))))
    lever = size / 50  # about as far as a node carries its voxels
    for run in np.split(np.arange(len(frames)), np.nonzero(np.diff(frames) > 1)[0] + 1):
        for rows in np.array_split(run, -(-len(run) // WINDOW)):
            own = motions[rows].reshape(-1, 7)
            turns = back @ (Rotation.from_quat(own[:, 3:]).as_matrix() - np.eye(3)) @ axes
            maps = np.c_[own[:, :3] @ back.T, lever * turns.reshape(-1, 9)].astype(np.float32)
            mixes, maps = fewest_shapes(maps.reshape(len(rows), -1), tolerance)
            shapes = np.zeros((len(maps), len(voxels), 3), np.float32)
            for shape, each in zip(shapes, maps.reshape(len(maps), len(rest), 12), strict=True):
                turns = each[:, 3:].reshape(-1, 3, 3) / lever
                shape += weights @ (each[:, :3] - np.einsum("jab,jb->ja", turns, rest))
                blended = (weights @ turns.reshape(-1, 9)).reshape(-1, 3, 3)
                shape += np.einsum("nab,nb->na", blended, places)
            if len(shapes):
                yield Bend(frames[rows], mixes, shapes)
