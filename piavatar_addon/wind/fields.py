"""The scene's Wind force fields. Quick enough to call while drawing."""

import bpy
from mathutils import Vector

from ..bakes.visibility import in_rendered_collections, is_rendered
from ..common.fcurves import is_animated, keys_on

LEAST_LEVEL = 0.17  # the sine of 10°: a field that points nearer to up or down bends no tree


def strength_of(obj: bpy.types.Object) -> float:
    """If it is keyed, at its strongest."""
    keyed = [key.co.y for curve in keys_on(obj.field, "strength") for key in curve.keyframe_points]
    return float(max(keyed or [obj.field.strength], key=abs))


def blowing(obj: bpy.types.Object) -> Vector:
    return obj.matrix_world.col[2].xyz.normalized() * strength_of(obj)


def wind_field(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """The strongest that is not hidden, and blows across the ground."""
    fields = [obj for obj in scene.objects if obj.field and obj.field.type == "WIND"]
    shown = in_rendered_collections(scene) if fields else ()
    fields = [
        obj
        for obj in fields
        if obj in shown and is_rendered(obj)
        if obj.visible_get() or is_animated(obj, "hide_viewport")
        if blowing(obj).xy.length > LEAST_LEVEL * blowing(obj).length
    ]
    return max(fields, key=lambda obj: blowing(obj).xy.length, default=None)
