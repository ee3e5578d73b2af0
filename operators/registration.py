"""Add the operators, their menu entries and the viewport's tool to Blender."""

from contextlib import ExitStack

import bpy

from ..piavatar_addon.common.extension import classes_in, register_classes
from ..piavatar_addon.live import running
from . import avatar, drag, examples, export, live, marking, shot, support, wind
from .job import JobOperator

MENU_ENTRIES = (
    ("TOPBAR_MT_file_import", wind.draw_import_entry),
    ("TOPBAR_MT_file_import", avatar.draw_import_entry),
    ("TOPBAR_MT_file_export", export.draw_export_entry),
    ("VIEW3D_MT_add", examples.draw_add_entry),
)


def register(undo: ExitStack) -> None:
    for module in (avatar, shot, live, wind, marking, drag, export, examples, support):
        register_classes(undo, classes_in(module))
    for menu, entry in MENU_ENTRIES:
        getattr(bpy.types, menu).append(entry)
        undo.callback(getattr(bpy.types, menu).remove, entry)
    bpy.utils.register_tool(drag.DragBranchTool, separator=True)
    undo.callback(bpy.utils.unregister_tool, drag.DragBranchTool)
    undo.callback(JobOperator.cancel_any)
    for event, handler in running.HANDLERS.items():
        getattr(bpy.app.handlers, event).append(handler)
        undo.callback(getattr(bpy.app.handlers, event).remove, handler)
    undo.callback(running.unregister)
