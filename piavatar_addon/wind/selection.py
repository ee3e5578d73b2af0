"""Which objects the wind's panel and operators mean. Quick enough to call while drawing."""

from typing import Any

import bpy

from ..bake_record import lead_of, nodes_of, original_of, record_of

KINDS = {"MESH", "POINTCLOUD"}
ORIGIN = "piavatar_file_origin"  # on an imported scan: the file's coordinates of its origin
WIND = "wind"  # in a bake's record: what was found
BRANCHES = "branches"  # and their ends, in the lead's own space


def settings_owner(context: bpy.types.Context) -> bpy.types.Object:
    """The active object if it can be part of a tree, or the first selected that can, or None."""
    selected = context.selected_objects
    candidates = [obj for obj in (context.object, *selected) if obj in selected]
    candidates += [
        child for obj in selected if obj.type == "EMPTY" for child in obj.children_recursive
    ]
    return next((original_of(obj) for obj in candidates if obj.type in KINDS), None)


def wind_field(scene: bpy.types.Scene) -> bpy.types.Object | None:
    return next((obj for obj in scene.objects if obj.field and obj.field.type == "WIND"), None)


def draggable(context: bpy.types.Context) -> bpy.types.Object | None:
    owner = settings_owner(context)
    return owner if owner and nodes_of(owner) else None


def findings(obj: bpy.types.Object) -> dict[str, Any]:
    """What the last bake guessed and measured."""
    return dict(record_of(lead_of(obj)).get(WIND, {}))
