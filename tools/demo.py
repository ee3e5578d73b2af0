"""Runs in Blender: bake the README's shots, and leave .blend files and clips in a folder."""

import sys
from collections.abc import Callable
from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.examples.comparing import compare, render_still, save_sheet
from bl_ext.user_default.piavatar.examples.filming import render_clip
from bl_ext.user_default.piavatar.examples.showcase import SHOWCASE

FOLDER = Path(sys.argv[-1])
TREE_FRAMES = 72


def kick() -> None:
    bpy.ops.piavatar.simulate_avatar()


def tree() -> None:
    scene = bpy.context.scene
    bpy.context.object.piavatar.loop_frames = scene.frame_end = TREE_FRAMES
    scene.render.resolution_x, scene.render.use_motion_blur = scene.render.resolution_y, False
    scene.camera.data.lens = 52
    bpy.ops.piavatar.bake_wind()


def start_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.preferences.filepaths.save_version = 0


def finish_file(name: str) -> None:
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / f"{name}.blend"))
    render_clip(FOLDER / f"{name}.mp4")


def make(shot: Callable[[], None]) -> None:
    start_file()
    bpy.ops.piavatar.add_example(example=shot.__name__.upper())
    shot()
    finish_file(shot.__name__)


def make_comparisons() -> None:
    """Each shot beside its skinning, as a clip, and all of them in one picture."""
    stills = []
    for name, build in SHOWCASE.items():
        start_file()
        compare(showing := build())
        stills.append(render_still(showing, FOLDER / f"{name}.png"))
        bpy.context.scene.render.engine = "BLENDER_WORKBENCH"  # Cycles would take half an hour
        bpy.context.scene.render.fps = 24  # the punch is baked at 96, and so plays slowly
        finish_file(name)
    save_sheet(stills, FOLDER / "flesh.webp")


FOLDER.mkdir(parents=True, exist_ok=True)
make_comparisons()
make(kick)
make(tree)
print(f"The demo is in {FOLDER}")
