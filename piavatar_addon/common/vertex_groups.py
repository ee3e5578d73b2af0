"""A mesh's vertex groups as arrays."""

from collections.abc import Collection
from copy import copy

import bpy
import numpy as np

from ...engine.geometry.grouping import group_heaviest
from ...engine.shot import BONES_PER_VERTEX, Array
from .hierarchy import deforming_rig


class GroupWeights:
    def __init__(self, obj: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
        """`mesh` is the object's, as evaluated."""
        self.obj, self.count, self.names = obj, len(mesh.vertices), obj.vertex_groups.keys()
        self.rig = deforming_rig(obj)  # whose bones the groups are named after
        vertices = enumerate(mesh.vertices if self.names else ())
        entries = np.array([(n, g.group, g.weight) for n, v in vertices for g in v.groups])
        entries = entries.reshape(-1, 3)
        self.set_entries(entries[(entries[:, 2] > 0) & (entries[:, 1] < len(self.names))])

    def set_entries(self, entries: Array) -> None:
        """(E, 3) each a vertex, a group and a weight."""
        (self.vertices, self.groups), self.weights = entries[:, :2].T.astype(int), entries[:, 2]

    def in_use(self) -> set[str]:
        return {self.names[group] for group in np.unique(self.groups)}

    def total(self, names: Collection[str]) -> Array:
        """(V,) the sum of those groups."""
        return np.bincount(self.vertices, self.weights * self._is_in(names), self.count)

    def _is_in(self, names: Collection[str]) -> Array:
        return np.array([name in names for name in self.names], bool)[self.groups]

    def resampled(self, corners: Array, shares: Array) -> "GroupWeights":
        """For other points, each a mean of (N, K) of these vertices with (N, K) shares."""
        other, entries = copy(self), [np.zeros((0, 3))]
        for group in np.unique(self.groups):
            weights = (self.total([self.names[group]])[corners] * shares).sum(axis=1)
            (points,) = np.nonzero(weights > 0)
            entries.append(np.c_[points, np.full(len(points), group), weights[points]])
        other.count = len(corners)
        other.set_entries(np.concatenate(entries))
        return other

    def take_bones_of(self, other: "GroupWeights") -> None:
        """In place of its own groups of those names. Both are of the same points."""
        assert other.rig
        bones = set(other.rig.pose.bones.keys()) & set(other.names)
        own, taken = self._entries(set(self.names) - bones), other._entries(bones)
        taken[:, 1] += len(self.names)
        self.names, self.rig = [*self.names, *other.names], other.rig
        self.set_entries(np.r_[own, taken])

    def _entries(self, names: Collection[str]) -> Array:
        return np.c_[self.vertices, self.groups, self.weights][self._is_in(names)]

    def heaviest(self, bones: dict[str, int], otherwise: int) -> tuple[Array, Array]:
        """(V, 4) of these bones, and their weights. A vertex with none follows `otherwise`."""
        found = np.array([bones.get(name, -1) for name in self.names], int)[self.groups]
        rows, shape = found >= 0, (self.count, BONES_PER_VERTEX)
        weights = self.weights[rows].astype(np.float32)
        return group_heaviest(self.vertices[rows], found[rows], weights, shape, otherwise)
