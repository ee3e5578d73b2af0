"""Key the bones of an armature that we made, from their skinning matrices."""

from collections.abc import Sequence

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from ...engine.geometry.vectors import without_sign_flips
from ...engine.shot import Array
from .keyframes import new_curve, set_keys


def key_bones(
    rig: bpy.types.Object,
    names: Sequence[str],
    rests: Array,
    skinning: Array,
    parents: Array,
    frames: Array,
) -> None:
    """`skinning` is (T, joints, 4, 4), in the armature's space."""
    for joint, parent in enumerate(parents):
        own = skinning[:, joint]
        if parent >= 0:
            own = np.linalg.solve(skinning[:, parent], own)
        bases = np.linalg.inv(rests[joint]) @ own @ rests[joint]
        turns = without_sign_flips(Rotation.from_matrix(bases[:, :3, :3]).as_quat())[
            :, [3, 0, 1, 2]
        ]
        bone = rig.pose.bones[names[joint]]
        for name, values in (("location", bases[:, :3, 3]), ("rotation_quaternion", turns)):
            for index, column in enumerate(values.T if np.abs(values).max() > 1e-6 else ()):
                set_keys(new_curve(rig, bone.path_from_id(name), index), frames, column)
