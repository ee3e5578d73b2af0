"""From a scan to a rig: its voxels, its branch graph, and how the one follows the other."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ..errors import BakeError
from ..shot import Array
from ..sizes import TALLEST_TREE, plausible_size
from .beams import PINNED
from .branches import Branches, find_branches
from .geodesics import shortest_paths
from .spectrum import CORNERS, Voxels
from .standing import find_footing, footing_above, guess_up, span, upright
from .tree import Tree
from .voxelising import voxelise

FEWEST_POINTS = 20
SURFACE_SAMPLES = 50_000  # that a mesh is filled up to, to show its structure
SMOOTHING_PASSES = 6  # each spreads a node's hold by about 0.7 voxel
FAINTEST_WEIGHT = 0.004
STILL_BASE = (0.05, 0.13)  # of the height along the stem: none of its motion shows, then all
LEAF_COVER = 0.5  # of a cell's side, as an area that faces the wind


@dataclass
class Stance:
    """What was guessed or given.

    Rig space is upright, in metres, and starts at the lowest point.
    """

    up: str
    height: float  # m
    to_rig: Array  # (4, 4) from the tree's own space
    root: Array = field(default_factory=lambda: np.zeros(3))  # rig space, m

    def place(self, points: Array) -> Array:
        """(..., 3) points of the tree's own space, in rig space."""
        return points @ self.to_rig[:3, :3].T + self.to_rig[:3, 3]


@dataclass
class TreeRig:
    stance: Stance
    voxels: Voxels  # rig space
    branches: Branches
    weight_rows: tuple[Array, Array, Array]  # `weights`, as data, indices and row starts

    @cached_property
    def weights(self) -> sparse.csr_matrix:
        """(n, J). Near the ground, a voxel's sum to less than 1."""
        shape = (len(self.voxels.positions), len(self.branches.parents))
        return sparse.csr_matrix(tuple(self.weight_rows), shape=shape)

    def free_points(self) -> Array:
        """The numbers of those that are neither ground nor pinned."""
        is_free = self.weights.sum(axis=1).A1[self.voxels.cells].any(axis=1)
        return np.nonzero(is_free[self.voxels.point_cells])[0]

    def voxel_offsets(self, motions: Array, chosen: Array | slice = slice(None)) -> Array:
        """(C, n, 3) for (C, J, 6) motions of the nodes."""
        places = self.voxels.positions[chosen]
        return carried(self.weights[chosen], self.branches.positions, places, motions)


def carried(weights: sparse.csr_matrix, nodes: Array, places: Array, motions: Array) -> Array:
    """(C, n, 3) offsets of (n, 3) places that (J, 3) nodes carry rigidly, by (n, J) weights."""
    turns = motions[..., 3:]
    at_origin = motions[..., :3] - np.cross(turns, nodes)
    columns = np.concatenate([at_origin, turns], axis=2).astype(motions.dtype).transpose(1, 2, 0)
    blended = (weights @ columns.reshape(len(columns), -1)).reshape(-1, 2, 3, len(motions))
    levers = places[:, :, None].astype(np.float32)
    return (blended[:, 0] + np.cross(blended[:, 1], levers, axis=1)).transpose(2, 0, 1)


def with_surface_samples(tree: Tree) -> tuple[Array, Array]:
    """The points and their pins, and after them more from across a coarse mesh's faces."""
    pins = np.zeros(len(tree.points)) if tree.pins is None else tree.pins
    if tree.triangles is None or not len(tree.triangles):
        return tree.points, pins
    values = np.c_[tree.points, pins]
    a, b, c = tree.points[tree.triangles].transpose(1, 0, 2)
    # By area alone, thin branches would get too few samples to hold together.
    areas, sides = (
        np.linalg.norm(np.cross(b - a, c - a), axis=1),
        np.linalg.norm(b - a, axis=1) + np.linalg.norm(c - a, axis=1),
    )
    shares = areas / (areas.sum() or 1) + sides / (sides.sum() or 1)
    faces = np.searchsorted(
        np.cumsum(shares), np.linspace(0, shares.sum(), SURFACE_SAMPLES, endpoint=False)
    )
    # An evenly spread sequence leaves no holes, as random places would.
    u, v = (np.arange(SURFACE_SAMPLES) * np.array([[0.7548777], [0.5698403]])) % 1
    u, v = np.where(u + v > 1, (1 - u, 1 - v), (u, v))
    samples = np.einsum("kn,nki->ni", [1 - u - v, u, v], values[tree.triangles[faces]])
    values = np.r_[values, samples]
    return values[:, :3], values[:, 3]


def stand_up(tree: Tree, points: Array) -> Stance:
    up = tree.up or guess_up(points)
    turn = upright(up)
    low, high = span(points @ turn[2])
    if high - low <= 1e-4 * np.ptp(points, axis=0).max():
        raise BakeError(f"'{tree.name}' is flat: it has no height along its up axis, {up}")
    height = tree.height or plausible_size(high - low, TALLEST_TREE)
    to_rig = np.eye(4)
    to_rig[:3, :3] = turn * height / (high - low)
    to_rig[:3, 3] = -height / (high - low) * np.r_[turn[:2] @ np.median(points[::16], axis=0), low]
    return Stance(up, height, to_rig)


def smooth_weights(
    voxels: Voxels, grain_cells: Array, nodes: Array, holds: Array
) -> sparse.csr_matrix:
    """Spread each node's hold through shared voxels.

    `holds`, (m,), is 0 for cells that stay still.
    """
    cells, corners = voxels.cells, len(CORNERS)
    to_cells = sparse.csr_matrix(
        (
            np.full(cells.size, 1 / corners, np.float32),
            cells.ravel(),
            corners * np.arange(len(cells) + 1),
        )
    )
    counts = np.bincount(cells.ravel())
    to_voxels = (sparse.diags(corners / counts, dtype=np.float32) @ to_cells.T).tocsr()
    shares = 1 / np.bincount(grain_cells)[grain_cells]
    weights = to_voxels @ sparse.csr_matrix((shares.astype(np.float32), (grain_cells, nodes)))
    blur = to_voxels @ to_cells
    for _ in range(SMOOTHING_PASSES):
        weights = blur @ weights
        weights.data[weights.data < FAINTEST_WEIGHT] = 0
        weights.eliminate_zeros()
    freedom = np.ones(len(counts))
    np.minimum.at(freedom, cells, holds[:, None])
    for _ in range(SMOOTHING_PASSES):
        freedom = np.minimum(freedom, blur @ freedom)
    return (sparse.diags(freedom / weights.sum(axis=1).A1) @ weights).astype(np.float32).tocsr()


def with_still_cell(voxels: Voxels, is_moving: Array) -> Voxels:
    """Cells for all the points, given those for the moving ones.

    The rest share one that is still.
    """
    point_cells = np.full(len(is_moving), len(voxels.cells))
    point_cells[is_moving] = voxels.point_cells
    cells = np.r_[voxels.cells, [len(voxels.positions) + np.arange(len(CORNERS))]]
    positions = np.r_[voxels.positions, voxels.size * CORNERS]
    return Voxels(voxels.size, positions, cells.astype(np.int32), point_cells.astype(np.int32))


def rig_tree(tree: Tree) -> tuple[TreeRig, Array]:
    """The rig, and the (M, 3) points of all that stands above the ground, in rig space."""
    if not np.isfinite(tree.points).all():
        raise BakeError(f"'{tree.name}' has a point that is not a finite number")
    points, pins = with_surface_samples(tree)
    if len(points) < FEWEST_POINTS:
        raise BakeError(f"'{tree.name}' has only {len(points)} points, too few to show a tree")
    stance = stand_up(tree, points)
    points, height = stance.place(points), stance.height
    if tree.ground is None:
        root = None if tree.root is None else stance.place(np.array(tree.root))
        footing = find_footing(points, height, root)
    else:
        footing = footing_above(points, tree.ground * height, height)
    is_moving = ~footing.is_ground

    stuck = BakeError(f"Nothing of '{tree.name}' can move: all of it is ground, or is pinned")
    if is_moving.sum() < FEWEST_POINTS:
        raise stuck
    voxels, grains = voxelise(points[is_moving])
    grain_cells, grain_pins = voxels.point_cells[grains.points], pins[is_moving][grains.points]
    seeds = np.unique(grains.point_grains[footing.is_base[is_moving]])
    paths = shortest_paths(grains, seeds)
    areas = LEAF_COVER * voxels.size**2 / np.bincount(grain_cells)[grain_cells]
    branches, nodes = find_branches(grains, paths, height, areas, grain_pins)
    if not ((branches.parents >= 0) & (branches.pins < PINNED)).any():
        raise stuck

    holds = np.ones(len(voxels.cells))
    rising = np.interp(paths.distances / np.ptp(grains.positions[:, 2]), STILL_BASE, (0, 1))
    np.minimum.at(holds, grain_cells, rising**2 * (3 - 2 * rising))
    holds[voxels.point_cells[pins[is_moving] >= PINNED]] = 0
    weights = smooth_weights(voxels, grain_cells, nodes, holds)
    voxels = with_still_cell(voxels, is_moving)
    voxels.point_cells = voxels.point_cells[: len(tree.points)]
    weights.resize(len(voxels.positions), weights.shape[1])

    stance.root = grains.positions[seeds].mean(axis=0)
    rig = TreeRig(stance, voxels, branches, (weights.data, weights.indices, weights.indptr))
    if not len(rig.free_points()):
        raise stuck
    return rig, points[is_moving]
