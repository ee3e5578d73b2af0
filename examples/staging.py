"""What the example scenes are made of: footballers who can be posed, and simple props."""

from collections.abc import Mapping
from typing import Any

import bpy
from mathutils import Matrix, Quaternion, Vector

from ..engine.shot import Array
from .footballer import RED, add_footballer
from .paint import Colour, paint

Point = tuple[float, float, float]
Aims = Mapping[str, Point]  # the way that each bone points; he faces -Y, with his left at +X
FIST = 1.25  # rad, at each joint of a finger


def both_sides(**aims: Point) -> dict[str, Point]:
    """From those of the left side."""
    sides = (("l", 1), ("r", -1))
    return {
        f"{name}_{side}": (way * x, y, z) for name, (x, y, z) in aims.items() for side, way in sides
    }


STANDING = both_sides(
    upperarm=(0.35, 0.05, -1), lowerarm=(0.25, -0.3, -1), thigh=(0.07, 0, -1), calf=(0.05, 0.12, -1)
)


def set_up(obj: bpy.types.Object, **settings: Any) -> bpy.types.Object:
    for name, value in settings.items():
        setattr(obj.piavatar, name, value)
    return obj


def add_player(
    name: str, place: Point = (0, 0, 0), turn: float = 0.0, shirt: Colour = RED, **settings: Any
) -> tuple[bpy.types.Object, bpy.types.Object]:
    """An avatar, standing. Returns the armature, and the mesh, which is named after it."""
    rig, body = add_footballer(bpy.context.collection, shirt)
    rig.name, body.name = name, f"{name} Body"
    rig.location, rig.rotation_euler.z = place, turn
    pose(rig, STANDING)
    return set_up(rig, role="AVATAR", **settings), body


def pose(rig: bpy.types.Object, aims: Aims, frame: float | None = None) -> None:
    """Turn those bones the shortest way, and key them if there is a frame. Feet stay level."""
    posed: dict[str, Matrix] = {}
    for bone in rig.pose.bones:
        rest, parent = bone.bone.matrix_local, bone.parent
        following = (
            posed[parent.name] @ parent.bone.matrix_local.inverted() @ rest if parent else rest
        )
        axes = following.to_quaternion()
        if bone.name in aims:
            bone.rotation_quaternion = Vector((0, 1, 0)).rotation_difference(
                axes.inverted() @ Vector(aims[bone.name])
            )
        elif bone.name.startswith("foot"):
            bone.rotation_quaternion = axes.inverted() @ rest.to_quaternion()
        if frame is not None and (bone.name in aims or bone.name.startswith("foot")):
            bone.keyframe_insert("rotation_quaternion", frame=frame)
        posed[bone.name] = following @ bone.rotation_quaternion.to_matrix().to_4x4()


def clench(rig: bpy.types.Object) -> None:
    for bone in rig.pose.bones:
        if bone.name.startswith(("index", "middle", "ring", "pinky")):
            bone.rotation_quaternion = Quaternion((1, 0, 0), FIST)
        if bone.name.startswith(("thumb_02", "thumb_03")):
            bone.rotation_quaternion = Quaternion((1, 0, 0), 0.8 * FIST)


def key(item: Any, name: str, values: Mapping[float, Any]) -> None:
    for frame, value in values.items():
        setattr(item, name, value)
        item.keyframe_insert(name, frame=frame)


def finish_prop(name: str, colour: Colour, settings: dict[str, Any]) -> bpy.types.Object:
    obj = bpy.context.object
    obj.name = name
    paint(obj, colour)
    return set_up(obj, **({"role": "PROP"} | settings))


def add_ball(name: str, place: Point, radius: float, **settings: Any) -> bpy.types.Object:
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=radius, location=place)
    bpy.context.object.data.shade_smooth()
    return finish_prop(name, (0.8, 0.45, 0.05), settings)


def add_box(
    name: str, place: Point, sides: Point, colour: Colour = (0.45, 0.3, 0.15), **settings: Any
) -> bpy.types.Object:
    bpy.ops.mesh.primitive_cube_add(size=1, location=place, scale=sides)
    return finish_prop(name, colour, settings)


def simulate(last_frame: int | None = None) -> None:
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, last_frame or scene.frame_end
    bpy.ops.piavatar.simulate_avatar()


def contact_bar() -> float:
    """mm, at the scene's quality."""
    return {"DRAFT": 10.0, "FINAL": 5.0}[bpy.context.scene.piavatar.quality]


def add_quads(name: str, vertices: Array, quads: Array) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices.reshape(-1, 3).tolist(), [], quads.reshape(-1, 4).tolist())
    mesh.shade_smooth()
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(obj)
    return obj
