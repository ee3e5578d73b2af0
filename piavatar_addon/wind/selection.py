"""Which objects the wind's panel and operators mean. Quick enough to call while drawing."""

from typing import Any

import bpy

from ..bakes.record import lead_of, nodes_of, original_of, record_of

TESSELLATED = {"CURVE", "SURFACE", "FONT"}  # types of object that Blender makes a mesh of
KINDS = {"MESH", "POINTCLOUD", "CURVES", *TESSELLATED}
ORIGIN = "piavatar_file_origin"  # on an imported scan: the file's coordinates of its origin
WIND = "wind"  # in a bake's record: what was found
BRANCHES = "branches"  # and their ends, in the lead's own space


def can_sway(obj: bpy.types.Object) -> bool:
    """A curve with no thickness is only a guide."""
    if obj.type != "CURVE":
        return obj.type in KINDS
    data = obj.data
    is_filled = data.dimensions == "2D" and data.fill_mode != "NONE"
    return bool(data.bevel_depth or data.extrude or data.bevel_object or is_filled or obj.modifiers)


def settings_owner(context: bpy.types.Context) -> bpy.types.Object:
    """The active object if it can be part of a tree, or the first selected that can, or None."""
    selected = context.selected_objects
    candidates = [obj for obj in (context.object, *selected) if obj in selected]
    candidates += [
        child for obj in selected if obj.type == "EMPTY" for child in obj.children_recursive
    ]
    return next((original_of(obj) for obj in candidates if can_sway(obj)), None)


def draggable(context: bpy.types.Context) -> bpy.types.Object | None:
    owner = settings_owner(context)
    return owner if owner and nodes_of(owner) else None


def findings(obj: bpy.types.Object) -> dict[str, Any]:
    """What the last bake guessed and measured."""
    return dict(record_of(lead_of(obj)).get(WIND, {}))
