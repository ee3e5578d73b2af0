"""Runs in Blender: bake the kick and a tree, and leave .blend files and clips in a folder."""

import sys
from collections.abc import Callable
from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.examples.kick import add_pitch, build_kick
from bl_ext.user_default.piavatar.examples.tree import build_tree
from filming import render_clip, stage

FOLDER = Path(sys.argv[-1])
TREE_FRAMES = 72


def kick() -> None:
    build_kick()
    stage(camera=(-4.6, -0.4, 1.1), target=(0.0, -1.25, 0.9), lens=32)
    bpy.ops.piavatar.simulate_avatar()


def tree() -> None:
    add_pitch()
    build_tree()[0].piavatar.loop_frames = bpy.context.scene.frame_end = TREE_FRAMES
    stage(camera=(0.0, -11.0, 1.7), target=(0.0, 0.0, 2.7), lens=58)
    render = bpy.context.scene.render
    render.resolution_x, render.use_motion_blur = render.resolution_y, False
    bpy.ops.piavatar.bake_wind()


def make(shot: Callable[[], None]) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / f"{shot.__name__}.blend"))
    shot()
    bpy.ops.wm.save_mainfile()
    render_clip(FOLDER / f"{shot.__name__}.mp4")


FOLDER.mkdir(parents=True, exist_ok=True)
make(kick)
make(tree)
print(f"The demo is in {FOLDER}")
