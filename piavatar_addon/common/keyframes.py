"""Write keyframes from arrays."""

import bpy
import numpy as np

from ...engine.shot import Array
from .fcurves import curves_of as curves_of

LINEAR = 1  # Keyframe.interpolation, as foreach_set takes it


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
