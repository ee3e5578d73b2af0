"""The scenes of Add Example: lit, framed and marked, but not yet baked."""

from collections.abc import Callable
from dataclasses import dataclass

import bpy
from mathutils import Vector

from .bush import build_bush
from .filming import stage
from .forest import build_forest
from .kick import add_pitch, build_kick
from .meeting import build_punch
from .staging import Point
from .tree import build_tree

TREE_FRAMES = 192


@dataclass
class Starter:
    build: Callable[[], object]
    camera: Point
    target: Point
    lens: float  # mm


def build_marked_kick() -> None:
    build_kick().piavatar.role = "AVATAR"


def build_orchard() -> None:
    add_pitch().piavatar.role = "NONE"
    build_tree()[0].piavatar.loop_frames = bpy.context.scene.frame_end = TREE_FRAMES


STARTERS = {
    "KICK": Starter(build_marked_kick, (-4.6, -0.4, 1.1), (0.0, -1.25, 0.9), 32),
    "PUNCH": Starter(build_punch, (-2.4, -0.1, 1.4), (0.0, -0.4, 1.25), 40),
    "TREE": Starter(build_orchard, (0.0, -11.0, 1.7), (0.0, 0.0, 3.1), 32),
    "FOREST": Starter(build_forest, (0.0, -36.0, 5.0), (0.0, -8.0, 3.0), 40),
    "BUSH": Starter(build_bush, (-2.6, -4.6, 1.4), (0.1, -0.3, 0.95), 40),
}


def show_scene(context: bpy.types.Context, scene: bpy.types.Scene) -> None:
    # Blender 4 can give `context.window` a freed scene as its owner, which setting it writes to.
    window = next(each for each in context.window_manager.windows if each == context.window)
    window.scene = scene


def open_starter(context: bpy.types.Context, name: str) -> bpy.types.Scene:
    """In a new scene, which the window then shows."""
    starter = STARTERS[name]
    show_scene(context, scene := bpy.data.scenes.new(f"{name.title()} Example"))
    starter.build()
    stage(starter.camera, starter.target, starter.lens)
    for obj in scene.objects:
        obj.hide_set(obj.type in {"CAMERA", "LIGHT"})
    for area in context.window.screen.areas:
        if area.type == "VIEW_3D":
            view = area.spaces.active.region_3d
            view.view_perspective, view.view_location = "PERSP", starter.target
            view.view_rotation = scene.camera.rotation_euler.to_quaternion()
            view.view_distance = 1.2 * (Vector(starter.camera) - Vector(starter.target)).length
    return scene
