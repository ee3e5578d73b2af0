"""Pose the footballer's hands around a prop, and measure how it slips in them."""

from collections.abc import Mapping

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from ..engine.shot import Array
from .measuring import go_to, on_bones
from .staging import Point, key, pose


def palm_axes(rig: bpy.types.Object, side: str) -> Matrix:
    """At rest. Its columns point to his left, back to the wrist, and up, once the hand grips."""
    wrist, index, middle, pinky = (
        rig.data.bones[f"{name}_{side}"].head_local
        for name in ("hand", "index_01", "middle_01", "pinky_01")
    )
    back = (wrist - middle).normalized()
    left = back.cross(index - pinky).normalized()
    return Matrix((left, back, left.cross(back))).transposed()


def right_palm(rig: bpy.types.Object, frame: float) -> Matrix:
    """At the middle knuckle. X points out of the palm, Y to the wrist, and Z to the thumb."""
    go_to(frame)
    hand = rig.pose.bones["hand_r"]
    rest = Matrix.LocRotScale(rig.data.bones["middle_01_r"].head_local, palm_axes(rig, "r"), None)
    return rig.matrix_world @ hand.matrix @ hand.bone.matrix_local.inverted() @ rest


def reach(rig: bpy.types.Object, upper: Point, lower: Point, palm: Point, frame: float) -> None:
    """Key the right arm. Its three bones share the roll that turns the palm that way."""
    aims = {"upperarm_r": upper, "lowerarm_r": lower, "hand_r": lower}
    pose(rig, aims, frame)
    facing = right_palm(rig, frame).to_3x3().inverted() @ rig.matrix_world.to_3x3() @ Vector(palm)
    roll = Quaternion((0, 1, 0), np.arctan2(facing.z, facing.x) / len(aims))
    for name in aims:
        bone = rig.pose.bones[name]
        key(bone, "rotation_quaternion", {frame: bone.rotation_quaternion @ roll})


def curl(rig: bpy.types.Object, angles: Mapping[float, float]) -> None:
    """Key each joint of the right hand's fingers, rad."""
    for bone in rig.pose.bones["hand_r"].children_recursive:
        share = {"thumb_01_r": 0.0}.get(bone.name, 0.7 if "thumb" in bone.name else 1.0)
        turns = {frame: Quaternion((1, 0, 0), share * angle) for frame, angle in angles.items()}
        key(bone, "rotation_quaternion", turns)


def flatten_hand(rig: bpy.types.Object, side: str) -> None:
    """Lay the fingers and the thumb in the plane of the palm."""
    across, turns = palm_axes(rig, side).col[0], {}
    for bone in rig.data.bones[f"hand_{side}"].children_recursive:
        aim, rest = bone.tail_local - bone.head_local, bone.matrix_local.to_quaternion()
        turns[bone] = aim.rotation_difference(aim - aim.project(across))
        own = turns.get(bone.parent, Quaternion()).inverted() @ turns[bone]
        rig.pose.bones[bone.name].rotation_quaternion = rest.inverted() @ own @ rest


def on_hand(rig: bpy.types.Object, body: bpy.types.Object, side: str) -> Array:
    hand = rig.data.bones[f"hand_{side}"]
    return on_bones(body, *(bone.name for bone in (hand, *hand.children_recursive)))


def slip(hands: Array, points: Array) -> float:
    """The furthest that a point moves against the hands, m. Both are (frames, N, 3)."""
    middles = hands.mean(axis=1, keepdims=True)
    hands, points = hands - middles, points - middles
    left, _, right = np.linalg.svd(hands.swapaxes(1, 2) @ hands[0])
    return float(np.linalg.norm(points @ left @ right - points[0], axis=2).max())
