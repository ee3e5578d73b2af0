"""Import SMPL-X: a model and a motion become an armature, a skinned mesh and its shape keys."""

from pathlib import Path

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.limits import MOST_FRAMES
from ...engine.shot import Array
from ...models.smplx.body import (
    JOINT_NAMES,
    BodyModel,
    Character,
    animate,
    model_path,
    read_model,
    shape_warning,
)
from ...models.smplx.motion import USUAL_FPS, read_motion
from ..common.bone_keys import key_bones
from ..common.fcurves import drive
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import add_faces, new_points
from ..common.reports import Outcome
from ..common.timeline import fps_of

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])  # to Blender's axes
TIP_LENGTH = 0.04  # m, of a bone that has no child to point at
# The entries of R - I, times half the squared length of the bone's quaternion.
ENTRIES = (
    ("-y*y - z*z", "x*y - z*w", "x*z + y*w"),
    ("x*y + z*w", "-x*x - z*z", "y*z - x*w"),
    ("x*z - y*w", "y*z + x*w", "-x*x - y*y"),
)


def add_armature(
    context: bpy.types.Context, name: str, joints: Array, parents: Array
) -> bpy.types.Object:
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    context.collection.objects.link(rig)
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for obj in context.selected_objects:
        obj.select_set(False)
    rig.select_set(True)
    context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for joint, parent in enumerate(parents):
        bone = rig.data.edit_bones.new(JOINT_NAMES[joint])
        children = joints[parents == joint] - joints[joint]
        onward = joints[joint] - joints[parent] if parent >= 0 else np.array([0.0, 0.0, 1.0])
        along = children[(children @ onward).argmax()] if len(children) else 0 * onward
        if np.linalg.norm(along) < 0.1 * TIP_LENGTH:
            along = TIP_LENGTH * (onward + 1e-9) / np.linalg.norm(onward + 1e-9)
        bone.head, bone.tail = joints[joint], joints[joint] + along
        bone.parent = rig.data.edit_bones[JOINT_NAMES[parent]] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.data.display_type = "STICK"
    return rig


def add_key(body: bpy.types.Object, name: str, positions: Array) -> bpy.types.ShapeKey:
    key = body.shape_key_add(name=name, from_mix=False)
    key.points.foreach_set("co", positions.astype(np.float32).ravel())
    key.slider_min, key.slider_max, key.value = -10.0, 10.0, 0.0
    return key


def add_correctives(
    body: bpy.types.Object, rig: bpy.types.Object, model: BodyModel, vertices: Array, rests: Array
) -> None:
    """Driven by the bones, so they follow any pose that the artist makes."""
    for joint in range(1, len(rests)):
        bone, axes = rig.pose.bones[JOINT_NAMES[joint]], Y_UP[:3, :3].T @ rests[joint, :3, :3]
        shapes = axes.T @ model.correctives[:, :, joint - 1] @ axes  # for the bone's own axes
        sources = {name: (bone, f"rotation_quaternion[{n}]") for n, name in enumerate("wxyz")}
        for row, column in np.argwhere(np.abs(shapes).max(axis=(0, 1)) > 0):
            offsets = shapes[:, :, row, column] @ Y_UP[:3, :3].T
            key = add_key(body, f"{bone.name} {row}{column}", vertices + offsets)
            drive(
                key, "value", f"2 * ({ENTRIES[row][column]}) / (w*w + x*x + y*y + z*z)", **sources
            )


def add_body(
    rig: bpy.types.Object, model: BodyModel, character: Character, rests: Array, frames: Array
) -> None:
    vertices = character.vertices @ Y_UP[:3, :3].T
    body = new_points(f"{rig.name} Body", vertices)
    add_faces(body.data, np.full(len(model.faces), 3), model.faces.ravel())
    if model.corner_uvs is not None and len(body.data.polygons) == len(model.faces):
        body.data.uv_layers.new().uv.foreach_set("vector", model.corner_uvs.astype("f").ravel())
    for name, weights in zip(JOINT_NAMES, model.weights.T, strict=True):
        group = body.vertex_groups.new(name=name)
        for vertex in np.nonzero(weights > 0)[0].tolist():
            group.add([vertex], weights[vertex], "REPLACE")
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = rig
    body.shape_key_add(name="Basis", from_mix=False)
    for number in np.nonzero(character.expressions.any(axis=0))[0]:
        weights = character.expressions[:, number]
        scale = max(np.abs(weights).max() / 10, 1)  # a key's value stops at 10
        offsets = scale * model.expressions[..., number] @ Y_UP[:3, :3].T
        key = add_key(body, f"Expression {number}", vertices + offsets)
        set_keys(new_curve(key.id_data, key.path_from_id("value"), 0), frames, weights / scale)
    add_correctives(body, rig, model, vertices, rests)
    rig.users_collection[0].objects.link(body)


def import_smplx(
    context: bpy.types.Context, model_file: Path, motion_file: Path, up: str, fps: float
) -> Outcome:
    """An `up` of AUTO and an `fps` of 0 are the motion's own."""
    scene, motion = context.scene, read_motion(motion_file)
    step = (fps or motion.fps or USUAL_FPS) / fps_of(scene)
    count = int((len(motion.poses) - 1) / step + 1e-6) + 1
    if count > MOST_FRAMES:
        raise BakeError(
            f"'{motion_file.name}' would last {count} frames, and the limit is {MOST_FRAMES}"
        )
    model_file = model_path(model_file, motion.gender)
    model, warning = read_model(model_file), shape_warning(motion, model_file)
    character = animate(
        model, motion.at(np.minimum(step * np.arange(count), len(motion.poses) - 1))
    )
    is_z_up = motion.is_z_up() if up == "AUTO" else up == "Z"
    skinning = (np.eye(4) if is_z_up else Y_UP) @ character.skinning @ Y_UP.T

    frames = scene.frame_start + np.arange(count)
    rig = add_armature(context, motion.name, character.joints @ Y_UP[:3, :3].T, model.parents)
    rig.scale = [1 / scene.unit_settings.scale_length] * 3
    rests = np.array([rig.data.bones[name].matrix_local for name in JOINT_NAMES])
    key_bones(rig, JOINT_NAMES, rests, skinning, model.parents, frames)
    add_body(rig, model, character, rests, frames)
    scene.frame_end = max(scene.frame_end, int(frames[-1]))
    scene.frame_set(scene.frame_current)
    guess = "" if fps or motion.fps else f". It gives no frame rate, so {USUAL_FPS:g} was taken"
    text = f"Imported '{rig.name}', {count} frames with {'Z' if is_z_up else 'Y'} up{guess}"
    return Outcome(f"{text}. {warning}" if warning else text, is_warning=bool(warning))
