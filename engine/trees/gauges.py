"""Measure how far a motion moves and stretches a tree, on a sample of its points."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..shot import Array
from .rigging import TreeRig
from .tree import Tree

PAIRS = 8000  # of each kind
PROBES = 3000
NEIGHBOURS = 4
PERCENTILE = 99


class Gauges:
    def __init__(self, rig: TreeRig, tree: Tree) -> None:
        self.rig = rig
        rng = np.random.default_rng(0)
        free = rig.free_points()
        some = rng.choice(free, PAIRS // NEIGHBOURS)
        ranks = np.minimum(np.arange(2, NEIGHBOURS + 2), len(free))
        search = cKDTree(tree.points[free], balanced_tree=False, compact_nodes=False)
        nearest = free[search.query(tree.points[some], ranks)[1].ravel()]
        pairs = np.c_[np.repeat(some, NEIGHBOURS), nearest]
        # In a cloud, neighbours are all that is known to be joined. A mesh has its edges.
        joined = np.ones(len(pairs), bool)
        triangles = np.zeros((0, 3), int) if tree.triangles is None else tree.triangles
        if len(triangles := triangles[np.isin(triangles, free).any(axis=1)]):
            edges = rng.permuted(rng.choice(triangles, PAIRS), axis=1)[:, :2]
            pairs, joined = np.r_[pairs, edges], np.r_[~joined, np.ones(PAIRS, bool)]
        points = rig.stance.place(tree.points[pairs])
        spans = points[:, 1] - points[:, 0]
        apart = np.linalg.norm(spans, axis=1) > 1e-5 * rig.stance.height
        kept = rng.permutation(np.nonzero(apart)[0])
        self.spans, self.joined = spans[kept].astype(np.float32), joined[kept]
        self.probes = points[kept[:PROBES], 0]  # (PROBES, 3) rig space, m
        voxels = replace(rig.voxels, point_cells=rig.voxels.point_cells[pairs[kept].ravel()])
        spread = voxels.spread(points[kept].reshape(-1, 3))
        self._used = np.unique(spread.indices)
        self._spread = spread[:, self._used]

    def offsets(self, motions: Array) -> Array:
        """(C, PROBES, 3) of the probes, for (C, J, 6) motions of the nodes."""
        return self._apply(self._spread[: 2 * PROBES : 2], motions)

    def changes(self, motions: Array) -> Array:
        """(C, pairs, 3) of the vector between each pair."""
        return self._apply(self._spread[1::2] - self._spread[::2], motions)

    def _apply(self, rows: sparse.csr_matrix, motions: Array) -> Array:
        offsets = self.rig.voxel_offsets(motions.astype(np.complex64), self._used)
        values = rows @ offsets.transpose(1, 0, 2).reshape(len(self._used), -1)
        return values.reshape(-1, len(motions), 3).transpose(1, 0, 2).astype(np.complex64)

    def stretch(self, changes: Array, joined: bool = False) -> float:
        """What nearly all pairs stay within, as a share of their distance."""
        moved = self.spans + changes
        ratios = np.sqrt(np.einsum("cpi,cpi->cp", moved, moved) / (self.spans**2).sum(axis=1))
        worst = np.abs(ratios - 1).max(axis=0)
        kinds = [worst[self.joined]] if joined else [worst[self.joined], worst[~self.joined]]
        worst = [float(np.percentile(kind, PERCENTILE)) for kind in kinds if len(kind)]
        return max(worst, default=0.0)
