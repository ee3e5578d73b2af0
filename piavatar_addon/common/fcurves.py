"""Find a setting's keys and driver, and give it a driver. Needs only bpy.

Drivers keep a bake out of the artist's actions, and simple expressions need no Python.
"""

from typing import Any

import bpy


def curves_of(action: bpy.types.Action) -> list[bpy.types.FCurve]:
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags for curve in bag.fcurves]


def path_to(item: Any, name: str) -> str:
    """Of a property or a ["custom property"], from the data-block that it is in."""
    if item == item.id_data:
        return name
    return f"{item.path_from_id()}{'' if name.startswith('[') else '.'}{name}"


def keys_of(data: bpy.types.ID) -> list[bpy.types.FCurve]:
    """In its action and in its NLA strips."""
    if not (animation := getattr(data, "animation_data", None)):
        return []
    strips = [strip for track in animation.nla_tracks if not track.mute for strip in track.strips]
    actions = {each.action for each in (animation, *strips)} - {None}
    return [curve for action in actions for curve in curves_of(action) if not curve.mute]


def drivers_of(data: bpy.types.ID) -> list[bpy.types.FCurve]:
    """Muted ones too."""
    return list(getattr(getattr(data, "animation_data", None), "drivers", ()))


def keys_on(item: Any, name: str) -> list[bpy.types.FCurve]:
    return [curve for curve in keys_of(item.id_data) if curve.data_path == path_to(item, name)]


def drivers_on(item: Any, name: str) -> list[bpy.types.FCurve]:
    return [curve for curve in drivers_of(item.id_data) if curve.data_path == path_to(item, name)]


def is_animated(item: Any, name: str) -> bool:
    return bool(keys_on(item, name)) or any(not curve.mute for curve in drivers_on(item, name))


def is_any_animated(item: Any) -> bool:
    """Any setting of a modifier or the like."""
    curves = (*keys_of(item.id_data), *drivers_of(item.id_data))
    return any(curve.data_path.startswith(item.path_from_id()) for curve in curves)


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
