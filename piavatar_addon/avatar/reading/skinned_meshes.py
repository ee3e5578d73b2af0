"""Read one skinned or soft mesh: the cage that takes its bake, and the surface that touches."""

from copy import copy

import bpy
import numpy as np

from ....engine.errors import BakeError
from ....engine.geometry.vectors import transformed
from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...bakes.record import shown_for
from ...common.hierarchy import binders_of, deforming_rig, is_loose, with_cages
from ...common.meshes import local_positions, matrix_of, topology_of, triangles_of
from ...common.vertex_groups import GroupWeights
from .reshaping import CLOSE, last_to_follow, stands_out
from .surface_binding import Binding

MOSTLY = 0.9  # of the vertices


def nearest_bones(points: Array, ends: Array) -> Array:
    """(E, 3) each a point, a bone and a weight, for bones with these (B, 2, 3) ends."""
    gaps = np.empty((len(points), len(ends)))
    for bone, (head, tail) in enumerate(ends):
        along = ((points - head) @ (tail - head) / ((tail - head) @ (tail - head) or 1)).clip(0, 1)
        gaps[:, bone] = np.linalg.norm(points - head - along[:, None] * (tail - head), axis=1)
    weights = ((gaps.min(axis=1, keepdims=True) + 1e-9) / (gaps + 1e-9)) ** 8
    return np.c_[np.argwhere(weights > 0.05), weights[weights > 0.05]]


class MeshReader:
    """Its vertices are those of each cage, and then those of the surface if that is another."""

    def __init__(self, evaluator: Evaluator, obj: bpy.types.Object, has_flesh: bool) -> None:
        self.evaluator, self.obj = evaluator, obj
        # A loose garment is only carried along, for Cloth to be pinned to.
        self.is_solid = not (has_flesh and is_loose(obj))
        self.after = last_to_follow(evaluator, obj) if has_flesh and self.is_solid else ""
        # What has weights, if it has none of its own: its cage, or itself before it is reshaped.
        self.skinned = next(filter(deforming_rig, with_cages(obj)), None)
        if self.skinned == obj:
            self.skinned = evaluator.guide(obj) if self.after else None
        evaluator.after[obj] = self.after
        self.caps = evaluator.level_caps(obj) if has_flesh else [None]
        self.cages = [
            evaluator.guide(obj, cap) if has_flesh else shown_for(obj) for cap in self.caps
        ]
        self.surface = (has_flesh and evaluator.subdivided_guide(obj)) or self.cages[0]
        # What the bake has to come before, such as a Remesh, may still give the surface.
        reshaped = has_flesh and self.is_solid and evaluator.reshaped(obj)
        self.is_reshaped = bool(reshaped) and stands_out(evaluator, self.surface, reshaped)
        if self.is_reshaped:
            self.surface = reshaped
        elif reshaped:
            evaluator.retire(reshaped)

    def plain_base(self, frame: int) -> Array | None:
        """(V, 3) local, where the bake enters, if no more than plain skinning comes after that."""
        evaluator, entry = self.evaluator, self.evaluator.entry(self.obj)
        cage, later = self.cages[0], self.cages[0].modifiers[entry:]
        is_linear = all(m.type == "ARMATURE" and not m.use_deform_preserve_volume for m in later)
        if self.after or binders_of(self.obj) or len(self.caps) > 1 or later[1:] or not is_linear:
            return None
        if not (entry or cage.data.shape_keys):
            return local_positions(cage.data)
        base = evaluator.base(self.obj)
        evaluator.go_to(frame)
        positions = local_positions(self._mesh(base))
        evaluator.retire(base)
        return positions

    @property
    def copies(self) -> list[bpy.types.Object]:
        return list(dict.fromkeys([*self.cages, self.surface]))

    def _mesh(self, each: bpy.types.Object) -> bpy.types.Mesh:
        return self.evaluator.evaluated(each).data

    def vertex_count(self) -> int:
        return sum(len(self._mesh(each).vertices) for each in self.copies)

    def start(self) -> None:
        """Read all that does not change, in the pose that it has now."""
        self.counts = [len(self._mesh(each).vertices) for each in self.copies]
        starts = np.cumsum([0, *self.counts])
        self.slices = [slice(*starts[n : n + 2]) for n in range(len(self.cages))]
        first = starts[self.copies.index(self.surface)]
        triangles = triangles_of(self._mesh(self.surface)) + first
        self.triangles = triangles if self.is_solid else triangles[:0]
        self.is_firm = np.zeros(starts[-1], bool)  # of each vertex: whether it cannot show a dent
        if self.is_reshaped:
            skin = self.evaluator.world_positions(self.surface)
            cage, faces = self.evaluator.surface(self.cages[0])
            self.topology = topology_of(self._mesh(self.surface))
            self.on_cage = Binding.to_nearest(skin, cage, faces)
            self.carried = Binding(skin, cage, self.on_cage.corners)
            gaps = np.linalg.norm(skin - self.on_cage.positions(cage), axis=1)
            self.is_firm[first:] = gaps > CLOSE * np.ptp(cage, axis=0).max()

    def positions(self) -> Array:
        """(V, 3) in Blender's world, now."""
        copies = self.cages if self.is_reshaped else self.copies
        pieces = [self.evaluator.world_positions(each) for each in copies]
        if [len(piece) for piece in pieces] != self.counts[: len(pieces)]:
            raise BakeError(
                f"'{self.obj.name}' changes its number of vertices at frame "
                f"{self.evaluator.scene.frame_current}, so it cannot be followed"
            )
        if self.is_reshaped:
            # A remeshed surface has new faces at each frame, so its first ones go with the cage.
            skin = self.evaluator.world_positions(self.surface)
            if topology_of(self._mesh(self.surface)) != self.topology:
                skin = self.carried.positions(pieces[0])
            pieces.append(skin)
        return np.concatenate(pieces)

    def groups(self) -> list[GroupWeights]:
        """Of each of its copies."""
        copies = self.cages if self.is_reshaped else self.copies
        groups = [GroupWeights(each, self._mesh(each)) for each in copies]
        for own in groups if self.skinned else ():
            if not own.rig or np.mean(own.total(own.rig.pose.bones) > 0) < MOSTLY:
                own.take_bones_of(self._weights_from(self.skinned, own))
        if self.is_reshaped:
            groups.append(groups[0].resampled(self.on_cage.corners, self.on_cage.shares))
        return groups

    def _weights_from(self, cage: bpy.types.Object, own: GroupWeights) -> GroupWeights:
        """For the same points: a cage's where it is nearest, or for a lattice its nearest bones."""
        points = self.evaluator.world_positions(own.obj)
        if cage.type == "MESH":
            binding = Binding.to_nearest(points, *self.evaluator.surface(cage))
            return GroupWeights(cage, self._mesh(cage)).resampled(binding.corners, binding.shares)
        groups = copy(own)
        groups.rig = deforming_rig(cage)
        rig = self.evaluator.evaluated(groups.rig)
        bones = [bone for bone in rig.pose.bones if bone.bone.use_deform]
        bones = [bone for bone in bones if bone.name in cage.vertex_groups] or bones
        ends = transformed(matrix_of(rig.matrix_world), np.array([(b.head, b.tail) for b in bones]))
        groups.names = [bone.name for bone in bones]
        groups.set_entries(nearest_bones(points, ends))
        return groups
