"""Measure how far a motion stretches a tree, on a sample of its points."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..shot import Array
from .bending import Pose, voxel_motion
from .leaves import Leaves
from .rigging import TreeRig
from .tree import Tree

PAIRS = 4000  # of each kind
NEIGHBOURS = 4
PERCENTILE = 99
INSTANTS = 48  # of the loop


class Gauges:
    def __init__(self, rig: TreeRig, tree: Tree, cycles: Array, leaves: Leaves | None) -> None:
        self.rig, self.has_leaves = rig, leaves is not None
        instants = np.arange(INSTANTS) * 0.618034 % 1  # on no bin's own beat
        self.phases = np.exp(2j * np.pi * np.outer(instants, cycles)).astype(np.complex64)
        rng = np.random.default_rng(0)
        free = rig.free_points()
        if (
            leaves and (leaves.owners[free] < 0).any()
        ):  # leaves pass each other, and keep their shape
            free = free[leaves.owners[free] < 0]
        some = rng.choice(free, PAIRS // NEIGHBOURS)
        ranks = np.minimum(np.arange(2, NEIGHBOURS + 2), len(free))
        search = cKDTree(tree.points[free], balanced_tree=False, compact_nodes=False)
        nearest = free[search.query(tree.points[some], ranks)[1].ravel()]
        pairs = np.c_[np.repeat(some, NEIGHBOURS), nearest]
        is_edge = np.zeros(len(pairs), bool)
        triangles = np.zeros((0, 3), int) if tree.triangles is None else tree.triangles
        if len(triangles := triangles[np.isin(triangles, free).any(axis=1)]):
            edges = rng.permuted(rng.choice(triangles, PAIRS), axis=1)[:, :2]
            pairs, is_edge = np.r_[pairs, edges], np.r_[is_edge, np.ones(PAIRS, bool)]
        points = rig.stance.place(tree.points[pairs])
        spans = points[:, 1] - points[:, 0]
        apart = np.linalg.norm(spans, axis=1) > 1e-5 * rig.stance.height
        self.spans, self.is_edge = spans[apart].astype(np.float32), is_edge[apart]
        voxels = replace(rig.voxels, point_cells=rig.voxels.point_cells[pairs[apart].ravel()])
        spread = voxels.spread(points[apart].reshape(-1, 3))
        self._used = np.unique(spread.indices)
        self._differences = (spread[1::2] - spread[::2])[:, self._used].astype(np.float32)

    def stretches(self, pose: Pose, motions: Array) -> tuple[float, float]:
        """What nearly all neighbours stay within, and then a mesh's edges, of their length.

        For (K, J, 6) motions about a pose.
        """
        lean, offsets = voxel_motion(self.rig, pose, motions, self._used)
        columns = offsets.transpose(1, 0, 2).reshape(len(lean), -1)
        changes = (self._differences @ columns).reshape(-1, len(motions), 3)
        moved = np.tensordot(self.phases, changes, (1, 1)).real
        moved = moved + (self.spans + self._differences @ lean.astype(np.float32))
        ratios = np.sqrt(np.einsum("cpi,cpi->cp", moved, moved) / (self.spans**2).sum(axis=1))
        worst = np.abs(ratios - 1).max(axis=0)
        neighbours, edges = (
            float(np.percentile(kind, PERCENTILE)) if len(kind) else 0.0
            for kind in (worst[~self.is_edge], worst[self.is_edge])
        )
        return neighbours, edges
