"""A character's meshes as one skin, for the benchmarks that measure flesh."""

import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.engine.geometry.grouping import group_best, group_rows
from bl_ext.user_default.piavatar.examples.measuring import go_to
from bl_ext.user_default.piavatar.piavatar_addon.bakes.record import lead_of
from bl_ext.user_default.piavatar.piavatar_addon.common.hierarchy import parent_bone
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import triangles_of, world_positions
from bl_ext.user_default.piavatar.piavatar_addon.common.vertex_groups import GroupWeights

sys.path.append(str(Path(__file__).parent.parent / "tests" / "engine"))
import skin_measures as measures


class Skin:
    def __init__(self, rig: bpy.types.Object, meshes: list[bpy.types.Object]) -> None:
        self.rig, self.meshes = rig, meshes
        rig.data.pose_position = "REST"
        self.rest = self.at(1)
        self.to_rest = np.linalg.pinv(self._bones())
        rig.data.pose_position = "POSE"
        starts = np.cumsum([0, *(len(mesh.data.vertices) for mesh in meshes)])
        numbers = {bone.name: number for number, bone in enumerate(rig.pose.bones)}
        weights = (
            GroupWeights(mesh, mesh.data).heaviest(numbers, numbers.get(parent_bone(mesh), 0))
            for mesh in meshes
        )
        self.bones, self.weights = map(np.concatenate, zip(*weights, strict=True))
        self.size = float(np.ptp(self.rest, axis=0).max())
        # glTF splits vertices along seams.
        marks = np.c_[1e5 * self.rest / self.size, self.bones[:, 0], 100 * self.weights]
        seams = group_rows(marks.round().astype(int))
        faces = [
            triangles_of(mesh.data) + start for mesh, start in zip(meshes, starts, strict=False)
        ]
        self.triangles = group_best(seams, 0 * seams)[seams][np.concatenate(faces)]

    def _bones(self) -> np.ndarray:
        return np.array([self.rig.matrix_world @ bone.matrix for bone in self.rig.pose.bones])

    def at(self, frame: float) -> np.ndarray:
        go_to(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        return np.concatenate([world_positions(mesh.evaluated_get(graph)) for mesh in self.meshes])

    def offsets(self, frames: range) -> np.ndarray:
        """(frames, V, 3) that a point cache adds to the animation."""
        cache = lead_of(self.meshes[0]).modifiers["PIAvatar"]
        baked, cache.factor = np.array([self.at(frame) for frame in frames]), 0.0
        animated, cache.factor = np.array([self.at(frame) for frame in frames]), 1.0
        return baked - animated

    def on(self, *bones: bpy.types.PoseBone) -> np.ndarray:
        """(V,) the weight that those bones have."""
        numbers = [self.rig.pose.bones.find(bone.name) for bone in bones]
        return (np.isin(self.bones, numbers) * self.weights).sum(axis=1)

    def inversions(self, frame: int, moved: np.ndarray) -> int:
        """The faces that the bake, which has `moved` the vertices, turns over."""
        ours, skin = self.at(frame), (self.triangles, self.bones, self.weights)
        poses = self._bones() @ self.to_rest
        return int(measures.inversions(*skin, poses, self.rest, ours - moved, ours).sum())
