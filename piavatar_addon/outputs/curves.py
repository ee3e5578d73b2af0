"""F-curves and drivers. Drivers keep a bake out of the artist's actions, and need no Python."""

from typing import Any

import bpy
import numpy as np

from ...engine.shot import Array
from ..bake_record import Take, influence_of, record_of
from ..keying import curves_of as curves_of
from ..keying import path_to

LINEAR = 1  # Keyframe.interpolation, as foreach_set takes it
# A bake holds for this long past its range, so that motion blur sees no jump.
HOLD = 0.5  # frames


def set_keys(curve: bpy.types.FCurve, frames: Array, values: Array) -> None:
    points = curve.keyframe_points
    points.add(len(frames))
    places = np.column_stack([frames, values]).astype(np.float32)
    if curve.id_data.override_library:  # where foreach_set does nothing, silently
        for point, place in zip(points, places, strict=True):
            point.co, point.interpolation = place, "LINEAR"
    else:
        points.foreach_set("co", places.ravel())
        points.foreach_set("interpolation", [LINEAR] * len(frames))
    points.handles_recalc()  # not FCurve.update, which merges keys within a hundredth of a frame


def new_curve(owner: bpy.types.ID, path: str, index: int) -> bpy.types.FCurve:
    """In an action of the owner's, made if need be. Only for data that we made."""
    animation = owner.animation_data_create()
    action = animation.action = animation.action or bpy.data.actions.new(owner.name)
    if hasattr(action, "fcurve_ensure_for_datablock"):
        return action.fcurve_ensure_for_datablock(owner, path, index=index)
    return action.fcurves.new(path, index=index)


def drive(item: Any, name: str, expression: str, **sources: tuple[Any, str]) -> bpy.types.FCurve:
    """`sources` are the expression's variables, as data and property name."""
    curve = item.id_data.driver_add(path_to(item, name))
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.extrapolation = "CONSTANT"
    for variable_name, (data, source) in sources.items():
        variable = curve.driver.variables.new()
        variable.name = variable_name
        variable.targets[0].id = data.id_data
        variable.targets[0].data_path = path_to(data, source)
    curve.driver.expression = expression
    return curve


def follow_lead(obj: bpy.types.Object, lead: bpy.types.Object) -> None:
    """Tie a baked object's influence to that of the `lead`, which is baked already."""
    own, leading = influence_of(obj), influence_of(lead)
    if lead != obj and leading:
        record_of(obj)["lead"] = lead
        if own:
            drive(*own, "influence", influence=leading)


def within(take: Take) -> str:
    first, last = take.stretch * (take.frames[0] - HOLD), take.stretch * (take.frames[-1] + HOLD)
    return f"({first:.6f} <= frame <= {last:.6f})"
