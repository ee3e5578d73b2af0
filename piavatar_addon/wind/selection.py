"""The tree and the Wind field that the panel and operators mean. Quick enough for drawing."""

from collections import Counter
from typing import Any

import bpy
from mathutils import Vector

from ..bakes.record import lead_of, nodes_of, original_of, record_of
from ..bakes.shown_fields import shown_fields
from ..common.dependencies import nodes_in
from ..common.extension import NAME
from ..common.fcurves import keys_on

TESSELLATED = {"CURVE", "SURFACE", "FONT"}  # types of object that Blender makes a mesh of
KINDS = {"MESH", "POINTCLOUD", "CURVES", *TESSELLATED}
ORIGIN = "piavatar_file_origin"  # on an imported scan: the file's coordinates of its origin
WIND = "wind"  # in a bake's record: what was found
BRANCHES = "branches"  # and their ends, in the lead's own space
PLANTS, STILL = "plants", "still"  # of a capture: each one's first branch; dots on what is built
LEAST_LEVEL = 0.17  # the sine of 10°: a field that points nearer to up or down bends no tree


def can_sway(obj: bpy.types.Object) -> bool:
    """A curve with no thickness is only a guide."""
    if obj.type != "CURVE":
        return obj.type in KINDS
    data = obj.data
    is_filled = data.dimensions == "2D" and data.fill_mode != "NONE"
    return bool(data.bevel_depth or data.extrude or data.bevel_object or is_filled or obj.modifiers)


def instances_collection(obj: bpy.types.Object) -> bool:
    return obj.instance_type == "COLLECTION" and obj.instance_collection is not None


def scatters_particles(modifier: bpy.types.Modifier) -> bool:
    is_system = modifier.type == "PARTICLE_SYSTEM"
    return is_system and modifier.particle_system.settings.render_type in {"OBJECT", "COLLECTION"}


def may_scatter(obj: bpy.types.Object) -> bool:
    """The nodes on an imported scan only show its points."""
    nodes = (n for m in obj.modifiers if not m.name.startswith(NAME) for n in nodes_in(m))
    has_instances = ORIGIN not in obj and any("Instance" in node.bl_idname for node in nodes)
    return has_instances or instances_collection(obj) or any(map(scatters_particles, obj.modifiers))


def sway_objects(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selected ones that can be part of a tree, with the active one first."""
    selected = context.selected_objects
    candidates = [context.object] * (context.object in selected) + selected
    candidates += [
        child for obj in selected if obj.type == "EMPTY" for child in obj.children_recursive
    ]
    fit = (obj for obj in candidates if can_sway(obj) or instances_collection(obj))
    return list(dict.fromkeys(map(original_of, fit)))


def settings_owner(context: bpy.types.Context) -> bpy.types.Object:
    """The first of those, or None."""
    return next(iter(sway_objects(context)), None)


def hosts_of(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selected objects that are, or may have, instances, if the one with the settings is one.

    A forest that is baked again brings all of its own.
    """
    owner = settings_owner(context)
    if owner is None:
        return []
    selected = list(dict.fromkeys([owner, *map(original_of, context.selected_objects)]))
    forests = [record_of(obj)["generated"] for obj in selected if "forest" in record_of(obj)]
    selected += [
        obj
        for obj in (context.scene.objects if forests else ())
        if record_of(obj).get("generated") in forests and obj not in selected
    ]
    if may_scatter(owner):
        return list(filter(may_scatter, selected))
    selected = list(filter(can_sway, selected))
    users = Counter(obj.data for obj in selected)
    return selected if min(users.values(), default=0) > 1 else []


def draggable(context: bpy.types.Context) -> bpy.types.Object | None:
    owner = settings_owner(context)
    return owner if owner and nodes_of(owner) else None


def findings(obj: bpy.types.Object) -> dict[str, Any]:
    """What the last bake guessed and measured."""
    record = record_of(lead_of(obj))
    if WIND not in record:
        return {}
    counts = {PLANTS: len(record[PLANTS]) // 4, "forest": record.get("forest", 0)}
    return {**record[WIND], "generator": record["generator"], **counts}


def strength_of(obj: bpy.types.Object) -> float:
    """If it is keyed, at its strongest."""
    keyed = [key.co.y for curve in keys_on(obj.field, "strength") for key in curve.keyframe_points]
    return float(max(keyed or [obj.field.strength], key=abs))


def blowing(obj: bpy.types.Object) -> Vector:
    return obj.matrix_world.col[2].xyz.normalized() * strength_of(obj)


def wind_field(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """The strongest that is not hidden, and blows across the ground."""
    fields = [
        obj
        for obj in shown_fields(scene)
        if obj.field.type == "WIND"
        if blowing(obj).xy.length > LEAST_LEVEL * blowing(obj).length
    ]
    return max(fields, key=lambda obj: blowing(obj).xy.length, default=None)
