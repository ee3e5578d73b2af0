"""Add the classes and properties to Blender, and take them away again."""

from typing import Any

import bpy
from bpy.props import PointerProperty

from ..operators import avatar, drag, examples, export, shot, smplx, support, wind
from ..operators.job import JobOperator
from ..panels import bake, body, overlays
from ..panels import shot as shot_panels
from ..panels import wind as wind_panels
from . import (
    cache_files,
    farm,
    live,
    overrides,
    preferences,
    properties,
    scene_properties,
    watching,
)
from .flesh.properties import BONE_STRENGTH
from .setting_kinds import KEYABLE

SETTINGS = (preferences, properties, scene_properties)
OPERATORS = (avatar, shot, smplx, wind, drag, export, examples, support)
PANELS = (shot_panels, body, wind_panels, bake)
register_classes, unregister_classes = bpy.utils.register_classes_factory(
    [kind for module in (*SETTINGS, *OPERATORS, *PANELS) for kind in module.CLASSES]
)
PROPERTIES = {
    ("Object", "piavatar"): PointerProperty(type=properties.ObjectSettings, **KEYABLE),
    ("Object", "piavatar_keeper"): PointerProperty(type=bpy.types.Object, **KEYABLE),
    ("PoseBone", "piavatar_strength"): BONE_STRENGTH,
    ("Scene", "piavatar"): PointerProperty(type=scene_properties.SceneSettings, **KEYABLE),
}
MENU_ENTRIES = (
    ("TOPBAR_MT_file_import", wind.draw_import_entry),
    ("TOPBAR_MT_file_import", smplx.draw_import_entry),
    ("TOPBAR_MT_file_export", export.draw_export_entry),
    ("VIEW3D_MT_add", examples.draw_add_entry),
)
HANDLERS = [
    (getattr(bpy.app.handlers, event), handler)
    for module in (cache_files, live, overrides, watching)
    for event, handler in module.HANDLERS.items()
]
handles: dict[str, Any] = {}


def register() -> None:
    register_classes()
    for (kind, name), declaration in PROPERTIES.items():
        setattr(getattr(bpy.types, kind), name, declaration)
    for menu, entry in MENU_ENTRIES:
        getattr(bpy.types, menu).append(entry)
    for handlers, handler in HANDLERS:
        handlers.append(handler)
    bpy.utils.register_tool(drag.DragBranchTool, separator=True)
    handles["command"] = bpy.utils.register_cli_command("piavatar", farm.main)
    for space, (draw, stage) in overlays.DRAWERS.items():
        handles[space] = getattr(bpy.types, space).draw_handler_add(draw, (), "WINDOW", stage)
    watching.judge_soon()


def unregister() -> None:
    if JobOperator.running:
        JobOperator.running.cancel(bpy.context)
    watching.stop()
    cache_files.delete_replaced_caches()
    for space in overlays.DRAWERS:
        getattr(bpy.types, space).draw_handler_remove(handles.pop(space), "WINDOW")
    overlays.point_shader.cache_clear()  # while Blender still has its graphics context
    bpy.utils.unregister_cli_command(handles.pop("command"))
    bpy.utils.unregister_tool(drag.DragBranchTool)
    for handlers, handler in HANDLERS:
        handlers.remove(handler)
    for menu, entry in MENU_ENTRIES:
        getattr(bpy.types, menu).remove(entry)
    for kind, name in PROPERTIES:
        delattr(getattr(bpy.types, kind), name)
    unregister_classes()
