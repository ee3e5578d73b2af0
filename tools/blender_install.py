"""Runs in Blender: install the zip that is named last on the command line, as an artist would."""

import sys

import bpy

outcome = bpy.ops.extensions.package_install_files(
    filepath=sys.argv[-1], repo="user_default", enable_on_install=True
)
if outcome != {"FINISHED"} or not hasattr(bpy.types.Object, "piavatar"):
    raise RuntimeError(f"Blender did not install {sys.argv[-1]}")
bpy.context.preferences.view.show_splash = False
bpy.ops.wm.save_userpref()
