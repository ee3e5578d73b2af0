"""From a scan to a rig: its voxels, its branch graph, and how the one follows the other."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..errors import BakeError
from ..geometry.geodesics import shortest_paths
from ..geometry.grouping import group_means
from ..shot import Array
from .beams import PINNED
from .branches import MOST_NODES, Branches, find_branches
from .planting import FEWEST_POINTS, Plant, Stance
from .sparse_scans import unseen_cover
from .spectrum import CORNERS, Voxels
from .tree import Tree
from .voxelising import cells_of, find_grains, voxelise

SMOOTHING_PASSES = 6  # each spreads a node's hold by about 0.7 voxel
FAINTEST_WEIGHT = 0.004
STILL_BASE = (0.05, 0.13)  # of the height along the stem: none of its motion shows, then all
LEAF_COVER = 0.5  # of a cell's side, as an area that faces the wind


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


def smooth_weights(
    voxels: Voxels, grain_cells: Array, nodes: Array, holds: Array
) -> sparse.csr_matrix:
    """Spread each node's hold through shared voxels.

    `holds`, (m,), is 0 for cells that stay still.
    """
    cells, corners = voxels.cells, len(CORNERS)
    eighths = np.full(cells.size, 1 / corners, np.float32)
    to_cells = sparse.csr_matrix((eighths, cells.ravel(), corners * np.arange(len(cells) + 1)))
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


def with_still_cell(voxels: Voxels, numbers: Array, count: int) -> Voxels:
    """Cells for `count` points, given first those of the ones with these `numbers`.

    The rest share one that is still.
    """
    point_cells = np.full(count, len(voxels.cells))
    point_cells[numbers] = voxels.point_cells[: len(numbers)]
    cells = np.r_[voxels.cells, [len(voxels.positions) + np.arange(len(CORNERS))]]
    positions = np.r_[voxels.positions, voxels.size * CORNERS]
    return Voxels(voxels.size, positions, cells.astype(np.int32), point_cells.astype(np.int32))


def rig_plant(
    tree: Tree, plant: Plant, detail: float = 1.0, foliage: Array | None = None
) -> TreeRig:
    """With that share of the most voxels, and any (M,) m² of leaves that its points stand for.

    Its floaters are still: see `attach_floaters`.
    """
    height, points, pins = plant.stance.height, plant.points, plant.pins
    stuck = BakeError(f"Nothing of '{tree.name}' can move: all of it is ground, or is pinned")
    if len(points) < FEWEST_POINTS:
        raise stuck
    grains, size = find_grains(points @ plant.heading.T, detail=detail)
    seeds = np.unique(grains.point_grains[plant.is_base])
    paths, own_cells = shortest_paths(grains, seeds), cells_of(grains, size)[1]
    areas = LEAF_COVER * size**2 / np.bincount(own_cells)[own_cells]
    most = int(MOST_NODES * detail**0.6)
    borne: Array = np.bincount(grains.point_grains, 0 * pins if foliage is None else foliage)
    cells = group_means(own_cells, grains.positions) / size
    borne += areas * unseen_cover(cells)[own_cells]
    branches, nodes = find_branches(grains, paths, height, areas + borne, pins[grains.points], most)
    branches.leaf_areas = np.maximum(branches.leaf_areas, np.bincount(nodes, borne))
    # Back from the plant's own heading to rig space.
    branches.positions, grains.positions = branches.positions @ plant.heading, points[grains.points]
    voxels = voxelise(grains, size)
    grain_cells = voxels.point_cells[grains.points]
    if not ((branches.parents >= 0) & (branches.pins < PINNED)).any():
        raise stuck

    holds = np.ones(len(voxels.cells))
    rising = np.interp(paths.distances / np.ptp(grains.positions[:, 2]), STILL_BASE, (0, 1))
    np.minimum.at(holds, grain_cells, rising**2 * (3 - 2 * rising))
    holds[voxels.point_cells[pins >= PINNED]] = 0
    weights = smooth_weights(voxels, grain_cells, nodes, holds)
    voxels = with_still_cell(voxels, plant.numbers, len(tree.points))
    weights.resize(len(voxels.positions), weights.shape[1])

    stance = replace(plant.stance, root=grains.positions[seeds].mean(axis=0))
    rig = TreeRig(stance, voxels, branches, (weights.data, weights.indices, weights.indptr))
    if not len(rig.free_points()):
        raise stuck
    return rig


def attach_floaters(rig: TreeRig, tree: Tree, plant: Plant) -> None:
    """Each takes the cell of the nearest point of the plant."""
    if len(plant.floaters):
        search = cKDTree(tree.points[plant.numbers], balanced_tree=False, compact_nodes=False)
        nearest = plant.numbers[search.query(tree.points[plant.floaters], eps=0.2)[1]]
        rig.voxels.point_cells[plant.floaters] = rig.voxels.point_cells[nearest]
