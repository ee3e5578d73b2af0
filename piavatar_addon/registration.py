"""Add the classes and properties to Blender, and take them away again."""

import bpy

from ..operators import avatar, drag, smplx, wind
from ..operators.job import JobOperator
from ..panels import avatar as avatar_panels
from ..panels import sidebar
from ..panels import wind as wind_panels
from . import properties
from .cache_files import delete_replaced_caches, keep_saved_caches
from .flesh.properties import BONE_STRENGTH

MODULES = (properties, avatar, smplx, wind, drag, avatar_panels, wind_panels, sidebar)
register_classes, unregister_classes = bpy.utils.register_classes_factory(
    [kind for module in MODULES for kind in module.CLASSES]
)


def register() -> None:
    register_classes()
    bpy.types.Object.piavatar = bpy.props.PointerProperty(type=properties.ObjectSettings)
    bpy.types.PoseBone.piavatar_strength = BONE_STRENGTH
    bpy.types.Scene.piavatar = bpy.props.PointerProperty(type=properties.SceneSettings)
    bpy.types.TOPBAR_MT_file_import.append(wind.draw_import_entry)
    bpy.types.TOPBAR_MT_file_import.append(smplx.draw_import_entry)
    bpy.utils.register_tool(drag.DragBranchTool, separator=True)
    bpy.app.handlers.save_post.append(keep_saved_caches)
    bpy.app.handlers.load_pre.append(delete_replaced_caches)


def unregister() -> None:
    if JobOperator.running:
        JobOperator.running.cancel(bpy.context)
    delete_replaced_caches()
    bpy.app.handlers.save_post.remove(keep_saved_caches)
    bpy.app.handlers.load_pre.remove(delete_replaced_caches)
    bpy.utils.unregister_tool(drag.DragBranchTool)
    bpy.types.TOPBAR_MT_file_import.remove(wind.draw_import_entry)
    bpy.types.TOPBAR_MT_file_import.remove(smplx.draw_import_entry)
    del bpy.types.Object.piavatar
    del bpy.types.PoseBone.piavatar_strength
    del bpy.types.Scene.piavatar
    unregister_classes()
