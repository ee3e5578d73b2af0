"""Add the panels and the overlays to Blender."""

from contextlib import ExitStack

import bpy

from ..piavatar_addon.common.extension import classes_in, register_classes
from . import bake, body, overlays, shot, wind


def register(undo: ExitStack) -> None:
    for module in (shot, body, wind, bake):
        register_classes(undo, classes_in(module))
    undo.callback(overlays.point_shader.cache_clear)  # while Blender still has its graphics context
    for space, draw, stage in (
        (bpy.types.SpaceView3D, overlays.draw_in_viewport, "POST_VIEW"),
        (bpy.types.SpaceDopeSheetEditor, overlays.draw_in_timeline, "POST_PIXEL"),
    ):
        handle = space.draw_handler_add(draw, (), "WINDOW", stage)
        undo.callback(space.draw_handler_remove, handle, "WINDOW")
