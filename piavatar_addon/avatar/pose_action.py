"""Bake Pose to Action: the tracked skeleton, as keys in a layer above the artist's animation."""

import zlib
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.errors import BakeError
from ...engine.shot import Array
from ..bakes.evaluation import Evaluator
from ..bakes.influence import INFLUENCE, influence_of
from ..bakes.record import POSE, baked_frames, record_of
from ..common.fcurves import curves_of
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import matrix_of
from ..common.timeline import stretch_of
from .skeleton import bone_matrices

UNCHANGED = 2e-5  # a channel that stays this near its animation gets no keys
ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}

Keys = dict[str, Array]  # by data path, (frames, channels)


def pose_record(names: list[str], departures: Array, to_engine: Array) -> dict[str, Any]:
    """From the engine's (frames after the first, B, 3, 4). Kept as changes, in Blender's world."""
    changes = np.zeros((len(departures) + 1, len(names), 4, 4))
    changes[1:, :, :3] = departures - np.eye(3, 4)
    changes = (np.linalg.inv(to_engine) @ changes @ to_engine).astype("<f4")
    return {"bones": names, "changes": zlib.compress(changes.tobytes())}


def departures_of(rig: bpy.types.Object, pose: Any) -> Array:
    """(frames, all bones, 4, 4). A bone that moves no flesh goes with its parent."""
    names = list(pose["bones"])
    if missing := [name for name in names if name and name not in rig.pose.bones]:
        raise BakeError(f"'{rig.name}' has lost the bone '{missing[0]}' since its bake: bake again")
    changes = np.frombuffer(zlib.decompress(pose["changes"]), "<f4").reshape(-1, len(names), 4, 4)
    columns = []
    for bone in rig.pose.bones:
        kin = (each.name for each in (bone, *bone.parent_recursive))
        columns.append(next((names.index(name) for name in kin if name in names), len(names)))
    return np.eye(4) + np.concatenate([changes, 0 * changes[:, :1]], axis=1)[:, columns]


def channels_of(bone: bpy.types.PoseBone, bases: list[Matrix]) -> Keys:
    locations, turns, scales = zip(*(basis.decompose() for basis in bases), strict=True)
    rotations: list[Any] = []
    for turn in turns:
        if bone.rotation_mode in ROTATIONS:
            turn.make_compatible(rotations[-1] if rotations else turn)
            rotations.append(turn.normalized())
        else:
            rotations.append(turn.to_euler(bone.rotation_mode, *rotations[-1:]))
    if bone.rotation_mode == "AXIS_ANGLE":
        rotations = [(turn.angle, *turn.axis) for turn in rotations]
    names = ("location", ROTATIONS.get(bone.rotation_mode, "rotation_euler"), "scale")
    return {
        bone.path_from_id(name): np.array(values)
        for name, values in zip(names, (locations, rotations, scales), strict=True)
    }


def tracked_keys(
    context: bpy.types.Context, rig: bpy.types.Object, pose: Any, frames: Array
) -> Keys:
    """`frames` are those of the keys, which Time Stretching sets apart from the scene's."""
    bones = list(rig.pose.bones)
    keyed, tracked = [], []
    with Evaluator(context.scene, context.view_layer) as evaluator:
        for frame, departures in zip(frames, departures_of(rig, pose), strict=True):
            evaluator.go_to(frame / stretch_of(context.scene))
            now = evaluator.evaluated(rig)
            world = matrix_of(now.matrix_world)
            moved = (
                np.linalg.inv(world) @ departures @ world @ bone_matrices(now.pose.bones, "matrix")
            )
            tracked.append({b.name: Matrix(m.tolist()) for b, m in zip(bones, moved, strict=True)})
            keyed.append([bone.matrix_basis.copy() for bone in now.pose.bones])

    keys: Keys = {}
    for number, bone in enumerate(bones):
        bases = []
        for matrices in tracked:
            parent = bone.parent
            above = parent and {
                "parent_matrix": matrices[parent.name],
                "parent_matrix_local": parent.bone.matrix_local,
            }
            bases.append(
                bone.bone.convert_local_to_pose(
                    matrices[bone.name], bone.bone.matrix_local, invert=True, **(above or {})
                )
            )
        before = channels_of(bone, [each[number] for each in keyed])
        for path, values in channels_of(bone, bases).items():
            if np.abs(values - before[path]).max() > UNCHANGED:
                keys[path] = values
        # The keys hold all that the constraints did.
        for constraint in bone.constraints:
            keys[constraint.path_from_id("enabled")] = np.zeros((len(frames), 1))
    return keys


def push_down(rig: bpy.types.Object) -> bpy.types.NlaTrack:
    """The active action becomes the top strip, and plays as it did."""
    animation = rig.animation_data
    action, track = animation.action, animation.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, int(action.frame_range[0]), action)
    if hasattr(strip, "action_slot"):
        strip.action_slot = animation.action_slot
    strip.frame_start_ui = action.frame_range[0]
    strip.blend_type = animation.action_blend_type
    strip.extrapolation = animation.action_extrapolation
    if animation.action_influence < 1:
        strip.influence, strip.use_animated_influence = animation.action_influence, True
    animation.action = None
    animation.action_blend_type, animation.action_influence = "REPLACE", 1.0
    return track


def add_action(rig: bpy.types.Object, name: str, frames: Array, keys: Keys) -> bpy.types.Action:
    rig.animation_data.action = action = bpy.data.actions.new(name)
    for path, values in keys.items():
        for index, column in enumerate(values.T):
            set_keys(new_curve(rig, path, index), frames, column)
    return action


def bake_pose_to_action(
    context: bpy.types.Context, rig: bpy.types.Object, lead: bpy.types.Object
) -> bpy.types.Action:
    """`lead` has the avatar's bake, which is faded out: it would move the mesh a second time."""
    record, animation = record_of(lead), rig.animation_data
    if rig.library or (animation and animation.use_tweak_mode):
        raise BakeError(
            f"'{rig.name}' cannot take a new action while it is linked, or tweaked in the NLA"
        )
    frames = np.array(baked_frames(lead)) * record["stretch"]
    keys = tracked_keys(context, rig, record[POSE], frames)
    if not keys:
        raise BakeError(f"'{rig.name}' never leaves its animation, so there is no pose to bake")

    animation = rig.animation_data_create()
    if animation.action:
        push_down(rig)
    strips = [strip for track in animation.nla_tracks if not track.mute for strip in track.strips]
    animated = {c.data_path for strip in strips if strip.action for c in curves_of(strip.action)}
    # Under the NLA, a channel with no keys would lose the value that the artist left it at.
    if unkeyed := {
        p: np.array(rig.path_resolve(p), float).reshape(1, -1) for p in keys if p not in animated
    }:
        animation.action_extrapolation = "HOLD"
        add_action(rig, f"{rig.name} Unkeyed Pose", frames[:1], unkeyed)
        push_down(rig)
    action = add_action(rig, f"{rig.name} Simulated Pose", frames, keys)
    animation.use_nla, animation.action_extrapolation = True, "NOTHING"
    del record[POSE]
    if influence := influence_of(lead):
        data, name = influence
        if name.startswith("["):
            data[INFLUENCE] = 0.0
        else:
            setattr(data, name, 0.0)
        lead.update_tag()
    return action
