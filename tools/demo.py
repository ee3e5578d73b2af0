"""Runs in Blender: bake the kick, and leave a .blend file and a clip in the given folder."""

import sys
from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.examples.kick import build_kick
from staging import render_clip, stage

folder = Path(sys.argv[-1])
folder.mkdir(parents=True, exist_ok=True)
bpy.data.batch_remove(bpy.data.objects)
bpy.context.preferences.filepaths.save_version = 0

build_kick()
stage(camera=(-4.6, -0.4, 1.1), target=(0.0, -1.25, 0.9), lens=32)
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "kick.blend"))
bpy.ops.piavatar.simulate_avatar()
bpy.ops.wm.save_mainfile()
render_clip(folder / "kick.mp4")
print(f"The demo is in {folder}")
