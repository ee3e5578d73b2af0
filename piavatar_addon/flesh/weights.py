"""A mesh's vertex groups as arrays."""

from collections.abc import Collection

import bpy
import numpy as np

from ...engine.grouping import group_heaviest
from ...engine.shot import BONES_PER_VERTEX, Array


class GroupWeights:
    def __init__(self, obj: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
        """`mesh` is the object's, as evaluated."""
        self.obj, self.count, self.names = obj, len(mesh.vertices), obj.vertex_groups.keys()
        vertices = enumerate(mesh.vertices if self.names else ())
        entries = np.array([(n, g.group, g.weight) for n, v in vertices for g in v.groups])
        entries = entries.reshape(-1, 3)
        entries = entries[(entries[:, 2] > 0) & (entries[:, 1] < len(self.names))]
        (self.vertices, self.groups), self.weights = entries[:, :2].T.astype(int), entries[:, 2]

    def in_use(self) -> set[str]:
        return {self.names[group] for group in np.unique(self.groups)}

    def total(self, names: Collection[str]) -> Array:
        """(V,) the sum of those groups."""
        is_wanted = np.array([name in names for name in self.names], bool)[self.groups]
        return np.bincount(self.vertices, self.weights * is_wanted, self.count)

    def heaviest(self, bones: dict[str, int], otherwise: int) -> tuple[Array, Array]:
        """(V, 4) of these bones, and their weights. A vertex with none follows `otherwise`."""
        found = np.array([bones.get(name, -1) for name in self.names], int)[self.groups]
        rows, shape = found >= 0, (self.count, BONES_PER_VERTEX)
        weights = self.weights[rows].astype(np.float32)
        return group_heaviest(self.vertices[rows], found[rows], weights, shape, otherwise)
