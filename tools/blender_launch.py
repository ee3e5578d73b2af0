"""Runs in Blender: enable the add-on, then run the script that follows `--`, with its arguments."""

import runpy
import sys
from pathlib import Path

import bpy

import addon_utils  # isort: skip  (with the bpy wheel, it is on the path only after bpy)

ADDON = "bl_ext.user_default.piavatar"


@bpy.app.handlers.persistent
def enable_addon(*_: object) -> None:
    """Again after each file load, since scripts often start by reading the factory settings."""
    if not hasattr(bpy.types.Object, "piavatar") and not addon_utils.enable(
        ADDON, default_set=True
    ):
        raise RuntimeError(f"{ADDON} could not be enabled")


@bpy.app.handlers.persistent
def forget_takes(*_: object) -> None:
    """Or a bake that a script times could be a retake of an earlier one."""
    bpy.ops.piavatar.forget_takes()


for handler in (enable_addon, forget_takes):
    handler()
    bpy.app.handlers.load_post.append(handler)
script, *arguments = sys.argv[sys.argv.index("--") + 1 :]
sys.argv = [script, "--", *arguments]  # where scripts for Blender look for their arguments
sys.path.insert(0, str(Path(script).parent))
runpy.run_path(script, run_name="__main__")
