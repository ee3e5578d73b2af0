"""All that a tree's bake depends on, to tell later whether it is stale."""

from typing import Any

import bpy
import numpy as np

from ..bakes.fingerprints import (
    Animated,
    artists,
    digest,
    effects_of,
    modifier_settings,
    motion_of,
    movers_of,
    settings_of,
    shape_of,
    stack_of,
)
from ..bakes.record import baked_in, lead_of, record_of
from ..bakes.staleness import Inputs, differences
from ..common.dependencies import TARGETS, with_sources
from ..common.meshes import get_attribute
from ..common.settings import SETTINGS
from ..common.timeline import fps_of, stretch_of
from .modifier_stack import shaping_count
from .properties import TREE_SETTINGS, WEATHER_SETTINGS
from .selection import blowing, may_scatter, wind_field
from .weather import is_keyed, moves

# A duplicate keeps its wind wherever it is put, so these are not asked of it.
PLACED = ("turn", "arrangement", "root", "pieces")


def unless_moving(objects: list[bpy.types.Object], numbers: Any) -> list[float] | str:
    """Numbers that come from where objects are; or their animation, if the frame has a say."""
    if moves(objects):
        return digest(sorted(digest(motion_of(obj)) for obj in movers_of(objects)))
    return list(np.ravel(numbers).tolist())


def shaping_of(obj: bpy.types.Object) -> str:
    """Its modifiers up to the wind, the objects that they name, and its shape keys' values."""
    modifiers = artists(obj.modifiers)[: shaping_count(obj)]
    modifiers = [modifier for modifier in modifiers if modifier in stack_of(obj)]
    items = [item for modifier in modifiers for item in modifier_settings(obj, modifier)]
    for target in (getattr(modifier, name, None) for modifier in modifiers for name in TARGETS):
        if isinstance(target, bpy.types.Object):
            items += shape_of(target)
    keys = Animated(getattr(obj.data, "shape_keys", None))
    for key in artists(keys.data.key_blocks[1:]) if keys.data else ():
        items += keys.unkeyed(key, ("value", "mute"))
    return digest(items)


def pins_digest(obj: bpy.types.Object, name: str) -> str:
    """A vertex group's weights are part of the shape."""
    attribute = getattr(obj.data, "attributes", {}).get(name)
    is_pins = attribute and (attribute.data_type, attribute.domain) == ("FLOAT", "POINT")
    return digest([get_attribute(obj.data, name) if is_pins else obj.vertex_groups.find(name)])


def weather_inputs(owner: bpy.types.Object, scene: bpy.types.Scene) -> dict[str, Any]:
    field, keyed = wind_field(scene), is_keyed(owner, scene)
    keys = Animated(owner, tuple(f"{SETTINGS}.{name}" for name in WEATHER_SETTINGS))
    return {
        "weather": digest(keys.items),
        "rate": fps_of(scene),
        "start": scene.frame_start,
        "range": keyed and scene.frame_end,
        "stretch": keyed and stretch_of(scene),
        "units": scene.unit_settings.scale_length,
        "field": field and unless_moving([field], blowing(field).xy.normalized()),
        "strength": field and digest(Animated(field).unkeyed(field.field, ["strength"])),
    }


def tree_inputs(
    obj: bpy.types.Object, tree: list[bpy.types.Object], scene: bpy.types.Scene
) -> dict[str, Any]:
    """Of one of a `tree`'s objects, whose first has the settings."""
    lead, settings = tree[0], tree[0].piavatar
    origin = lead.matrix_world.translation
    root = None if settings.use_ground else settings.tree_root
    groups = (settings.pin_group, settings.plant_group)
    spots = [(spot.kind, spot.location[:]) for spot in obj.piavatar.spots]
    return {
        **weather_inputs(lead, scene),
        "shape": digest(shape_of(obj)),
        "settings": digest([*settings_of(obj, TREE_SETTINGS), *spots]),
        "shaping": shaping_of(obj),
        "pins": "".join(pins_digest(obj, name) for name in groups if name),
        "turn": unless_moving([obj], obj.matrix_world.to_3x3()),
        "arrangement": unless_moving([obj, lead], obj.matrix_world.translation - origin)
        if obj != lead
        else None,
        "root": root and unless_moving([root, lead], root.matrix_world.translation - origin),
        "pieces": len(tree) if obj == lead else None,
    }


def scatter_inputs(
    host: bpy.types.Object, lead: bpy.types.Object, scene: bpy.types.Scene
) -> dict[str, Any]:
    """Of one of a forest's hosts, whose `lead` has the settings."""
    are_instances = may_scatter(host)
    sources = with_sources([host])[1:] if are_instances and host == lead else []
    items = [each for obj in sources for each in (*shape_of(obj), *motion_of(obj))]
    wind: dict[str, Any] = {}
    if host == lead:
        wind = {"settings": digest(settings_of(lead, TREE_SETTINGS)), **weather_inputs(lead, scene)}
    return {
        **wind,
        "shape": digest(shape_of(host)) if host == lead or are_instances else None,
        "instances": digest([*items, *effects_of(host), *motion_of(host)]),
    }


def tree_differences(obj: bpy.types.Object, before: Inputs, scene: bpy.types.Scene) -> list[str]:
    bpy.context.view_layer.update()  # a script may just have moved something
    ((name, was),), lead = before.items(), lead_of(obj)
    if "forest" in record_of(obj):
        now = scatter_inputs(obj, lead, scene)
        return differences({obj.name: was}, {obj.name: now})
    baked = baked_in(scene)
    tree = [lead, *(other for other in baked if other != lead and lead_of(other) == lead)]
    now, take = tree_inputs(obj, tree, scene), record_of(obj)["id"]
    if obj.name != name and sum(record_of(other)["id"] == take for other in baked) > 1:
        was = {kind: was[kind] for kind in was if kind not in PLACED}
    elif was.get("pieces") and now["pieces"]:
        now["pieces"] = min(now["pieces"], was["pieces"])  # more are duplicates
    return differences({obj.name: was}, {obj.name: now})
