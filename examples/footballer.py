"""A rigged footballer in his kit, and his kick with the right foot. He faces -Y.

footballer.npz is MakeHuman's mesh and rig (CC0), made by tools/make_demo_character.py.
"""

from math import radians
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from ..engine.shot import Array
from .paint import Colour, paint

SKIN: Colour = (0.52, 0.29, 0.19)
RED: Colour = (0.55, 0.02, 0.02)
BLUE: Colour = (0.02, 0.1, 0.5)
LAST_FRAME = 48
# Each bone's turn from its rest pose, in degrees about the world's X, Y and Z, at these frames.
# The left foot stays planted, and carries the rest.
FRAMES = (1, 5, 15, 18, 20, 22, 27, 36, 45)
KICK: dict[str, tuple[Any, Any, Any]] = {
    "thigh_l": ((0, 0, -8, -18, -20, -14, -4, -6, 0), (3, 3, 7, 9, 10, 10, 9, 7, 3), 0),
    "calf_l": ((0, 0, 12, 12, 12, 10, 8, 8, 0), (5, 5, 9, 11, 12, 12, 11, 9, 5), 0),
    "foot_l": (0, 0, 0),
    "pelvis": ((0, 0, 12, 5, -4, -9, -12, -4, 0), (0, 0, 6, 9, 10, 10, 8, 4, 0), (0, 0, -16, -10, 0, 8, 16, 6, 0)),
    "spine_02": ((0, 0, 4, 4, 4, 6, 6, 2, 0), (0, 0, 5, 7, 8, 7, 5, 2, 0), (0, 0, 0, 0, 0, -4, -8, -3, 0)),
    "spine_03": ((2, 2, 0, 5, 10, 14, 14, 5, 2), (0, 0, 2, 3, 4, 3, 2, 1, 0), (0, 0, 14, 8, -2, -14, -22, -8, 0)),
    "head": ((14, 18, 22, 26, 26, 20, 4, -6, -6), 0, 0),
    "thigh_r": ((4, 2, 36, 8, -22, -48, -72, -34, -14), (-3, -3, 6, 9, 10, 6, -6, -3, -3), 0),
    "calf_r": ((34, 38, 122, 98, 26, -38, -64, 8, -6), (-5, -5, 4, 9, 12, 6, -8, -4, -5), 0),
    "foot_r": ((22, 26, 152, 130, 52, -12, -40, 8, 2), (0, 0, 4, 9, 14, 8, -4, 0, 0), 0),
    "upperarm_l": ((0, 0, 5, 0, -15, -35, -45, -15, 0), (23, 23, -35, -35, -20, 5, 22, 25, 23), 0),
    "lowerarm_l": ((22, 22, 10, 5, -10, -35, -50, 0, 22), (23, 23, -35, -35, -15, 20, 50, 30, 23), 0),
    "upperarm_r": ((0, 0, -25, -10, 10, 28, 40, 12, 0), (-23, -23, -18, -12, -8, -5, -5, -20, -23), 0),
    "lowerarm_r": ((22, 22, -25, -5, 20, 42, 52, 30, 22), (-23, -23, -22, -15, -10, -8, -8, -22, -23), 0),
}  # fmt: skip


def build_armature(data: Any, collection: bpy.types.Collection) -> bpy.types.Object:
    rig = bpy.data.objects.new("Footballer", bpy.data.armatures.new("Footballer"))
    collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(name) for name in data["names"]]
    for bone, parent, head, tail in zip(
        bones, data["parents"], data["heads"], data["tails"], strict=True
    ):
        bone.head, bone.tail = head, tail
        bone.parent = bones[parent] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.data.display_type = "STICK"
    return rig


def dress(body: bpy.types.Object, vertices: Array, shirt: Colour) -> None:
    x, y, z = np.abs(vertices[:, 0]), vertices[:, 1], vertices[:, 2]

    def within(*margins: Array) -> Array:
        return np.minimum.reduce(margins)

    sleeve = 0.14 - (0.66 * (x - 0.19) - 0.75 * (z - 1.44))
    collar = np.maximum(np.hypot(x, y + 0.02) - 0.078, 1.49 - z)
    eye = np.hypot(x - 0.032, z - 1.682)
    paint(
        body,
        SKIN,
        [
            (shirt, within(z - 1.0, 1.56 - z, collar, np.maximum(sleeve, 0.2 - x))),
            ((0.75, 0.75, 0.75), within(z - 0.66, 1.0 - z, 0.3 - x)),
            (shirt, 0.46 - z),
            ((0.02, 0.02, 0.025), 0.085 + 0.1 * y - z),
            (
                (0.03, 0.018, 0.01),
                z - np.interp(y, (-0.13, -0.06, -0.01, 0.05), (1.75, 1.71, 1.68, 1.62)),
            ),
            ((0.03, 0.02, 0.015), within(0.007 - eye, -0.08 - y)),
        ],
    )
    body.active_material.diffuse_color = (*shirt, 1.0)  # Solid view shows no layers


def animate_kick(rig: bpy.types.Object) -> None:
    for key, frame in enumerate(FRAMES):
        posed: dict[str, Matrix] = {}
        for bone in rig.pose.bones:
            rest = bone.bone.matrix_local
            parent = bone.parent
            following = (
                posed[parent.name] @ parent.bone.matrix_local.inverted() @ rest if parent else rest
            )
            if bone.name in KICK:
                angles = [
                    radians(np.broadcast_to(axis, len(FRAMES))[key]) for axis in KICK[bone.name]
                ]
                turned = Euler(angles).to_quaternion() @ rest.to_quaternion()
                turn = following.to_quaternion().inverted() @ turned
                turn.make_compatible(bone.rotation_quaternion)
                bone.rotation_quaternion = turn
                bone.keyframe_insert("rotation_quaternion", frame=frame)
                following = following @ turn.to_matrix().to_4x4()
            posed[bone.name] = following
    plant_left_foot(rig)


def plant_left_foot(rig: bpy.types.Object) -> None:
    scene, foot, root = bpy.context.scene, rig.pose.bones["foot_l"], rig.pose.bones["Root"]
    spot = Vector((0.13, 0.0, foot.bone.head_local.z))
    shifts = []
    for frame in range(1, LAST_FRAME + 1):
        scene.frame_set(frame)
        shifts.append(root.bone.matrix_local.to_3x3().inverted() @ (spot - foot.head))
    for frame, shift in enumerate(shifts, start=1):
        root.location = shift
        root.keyframe_insert("location", frame=frame)


def add_footballer(
    collection: bpy.types.Collection, shirt: Colour = RED
) -> tuple[bpy.types.Object, bpy.types.Object]:
    """In his rest pose. Returns the armature and the mesh."""
    with np.load(Path(__file__).with_suffix(".npz")) as file:
        data = dict(file)
    rig = build_armature(data, collection)
    vertices = data["vertices_in_tenth_mm"] / 1e4
    mesh = bpy.data.meshes.new("Body")
    mesh.from_pydata(vertices.tolist(), [], data["faces"].tolist())
    mesh.shade_smooth()
    body = bpy.data.objects.new("Body", mesh)
    collection.objects.link(body)
    body.parent = rig
    body.modifiers.new("Armature", "ARMATURE").object = rig
    groups = [body.vertex_groups.new(name=name) for name in data["names"]]
    for vertex, slot in np.argwhere(data["weights"]).tolist():
        groups[data["bones"][vertex, slot]].add(
            [vertex], data["weights"][vertex, slot] / 255, "ADD"
        )
    dress(body, vertices, shirt)
    return rig, body
