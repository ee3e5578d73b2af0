"""Runs in Blender: bake the kick and a tree, and leave .blend files and clips in a folder."""

import sys
from collections.abc import Callable
from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.examples.filming import render_clip

FOLDER = Path(sys.argv[-1])
TREE_FRAMES = 72


def kick() -> None:
    bpy.ops.piavatar.simulate_avatar()


def tree() -> None:
    scene = bpy.context.scene
    bpy.context.object.piavatar.loop_frames = scene.frame_end = TREE_FRAMES
    scene.render.resolution_x, scene.render.use_motion_blur = scene.render.resolution_y, False
    scene.camera.data.lens = 58
    bpy.ops.piavatar.bake_wind()


def make(shot: Callable[[], None]) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.piavatar.add_example(example=shot.__name__.upper())
    shot()
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / f"{shot.__name__}.blend"))
    render_clip(FOLDER / f"{shot.__name__}.mp4")


FOLDER.mkdir(parents=True, exist_ok=True)
make(kick)
make(tree)
print(f"The demo is in {FOLDER}")
