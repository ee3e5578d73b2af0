"""Read an armature's bones."""

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.shot import Array
from ..bakes.evaluation import Evaluator
from ..common.hierarchy import parent_bone
from ..common.meshes import matrix_of, values_of
from ..common.vertex_groups import GroupWeights
from .units import Space

COPYING = ("COPY_TRANSFORMS", "COPY_ROTATION")


def bone_matrices(bones: bpy.types.bpy_prop_collection, name: str) -> Array:
    return values_of(bones, name, 4, 4).transpose(0, 2, 1).astype(float)


def bone_scales(evaluated: bpy.types.Object) -> Array:
    """(B + 1,) how large each deforming bone is in the world, and then the object itself."""
    axes = np.eye(3)[None]
    if evaluated.pose:
        deforms = [bone.bone.use_deform for bone in evaluated.pose.bones]
        axes = np.r_[bone_matrices(evaluated.pose.bones, "matrix")[deforms, :3, :3], axes]
    return np.abs(np.cbrt(np.linalg.det(matrix_of(evaluated.matrix_world)[:3, :3] @ axes)))


class Skeleton:
    """An armature's bones, and after them one for the object itself, which carries all the rest."""

    def __init__(self, evaluator: Evaluator, root: bpy.types.Object, space: Space) -> None:
        """`root` is the armature, or a mesh that has none."""
        self.evaluator, self.root, self.space = evaluator, root, space
        self.bones = list(root.pose.bones) if root.pose else []
        self.indices = {bone.name: index for index, bone in enumerate(self.bones)}
        rest = np.array([*(bone.bone.matrix_local for bone in self.bones), np.eye(4)])
        # Rest space is the armature's, as it lies in the world now.
        placed = self._world() @ rest
        self.heads = placed[:, :3, 3]
        self._from_rest = np.linalg.pinv(placed)
        self._followers = self._find_followers()

    def _world(self) -> Array:
        return self.space.matrix @ matrix_of(self.evaluator.evaluated(self.root).matrix_world)

    def matrices(self) -> Array:
        """(B, 3, 4) rest space to the world, now."""
        posed = np.eye(4)[None]
        if self.bones:
            bones = self.evaluator.evaluated(self.root).pose.bones
            posed = np.concatenate([bone_matrices(bones, "matrix"), posed])
        return (self._world() @ posed @ self._from_rest)[:, :3]

    def parents_among(self, used: Array) -> Array:
        places = {
            self.bones[bone]: place for place, bone in enumerate(used) if bone < len(self.bones)
        }
        parents = np.full(len(used), -1)
        for bone, place in places.items():
            parents[place] = next((places[up] for up in bone.parent_recursive if up in places), -1)
        return parents

    def _find_followers(self) -> list[list[int]]:
        """By bone: its children, and the bones that copy it, as a control's deform bones do."""
        followers: list[list[int]] = [[] for _ in range(len(self.bones) + 1)]
        for index, bone in enumerate(self.bones):
            copies = (each for each in bone.constraints if each.type in COPYING and each.enabled)
            names = [
                each.subtarget for each in copies if each.target == self.root and each.influence
            ]
            for name in (*names, bone.parent and bone.parent.name):
                if name in self.indices:
                    followers[self.indices[name]].append(index)
        return followers

    def _led_by(self, bone: int) -> list[int]:
        """That bone too."""
        led, seen = [bone], {bone}
        for leader in led:
            led += (fresh := [each for each in self._followers[leader] if each not in seen])
            seen.update(fresh)
        return led

    def pose_strengths(self, used: Array) -> Array:
        """Of the bones that carry skin, now. A bone's own multiplies that of all that it leads."""
        rig = self.evaluator.evaluated(self.root)
        strengths = np.full(len(self.bones) + 1, rig.piavatar.pose_strength, np.float32)
        for bone in rig.pose.bones:
            if (share := bone.piavatar_strength) < 1:
                if not np.isin(led := self._led_by(self.indices[bone.name]), used).any():
                    raise BakeError(
                        f"The bone '{bone.name}' of '{rig.name}' has a Pose Strength below 1, but "
                        "no skin follows it as a child or a copy. Set it back to 1, and weaken the "
                        "bones that deform the mesh"
                    )
                strengths[led] *= share
        return strengths[used]

    def weights(self, groups: GroupWeights) -> tuple[Array, Array]:
        """(V, 4) each vertex's heaviest bones, and their weights."""
        deforming = {}
        if groups.rig == self.root:
            deforming = {
                name: n for name, n in self.indices.items() if self.bones[n].bone.use_deform
            }
        return groups.heaviest(
            deforming, self.indices.get(parent_bone(groups.obj), len(self.bones))
        )
