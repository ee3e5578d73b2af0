"""Add the classes and properties to Blender, and take them away again."""

import bpy

from ..operators import avatar as avatar_operators
from ..operators.job import JobOperator
from ..panels import avatar as avatar_panels
from . import properties

register_classes, unregister_classes = bpy.utils.register_classes_factory(
    (*properties.CLASSES, *avatar_operators.CLASSES, *avatar_panels.CLASSES)
)


def register() -> None:
    register_classes()
    bpy.types.Object.piavatar = bpy.props.PointerProperty(type=properties.ObjectSettings)
    bpy.types.Scene.piavatar = bpy.props.PointerProperty(type=properties.SceneSettings)


def unregister() -> None:
    if JobOperator.running:
        JobOperator.running.cancel(bpy.context)
    del bpy.types.Object.piavatar
    del bpy.types.Scene.piavatar
    unregister_classes()
