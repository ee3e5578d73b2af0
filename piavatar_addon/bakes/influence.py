"""When a bake plays, and how strongly."""

from typing import Any

import bpy

from ..common.fcurves import drive
from .record import Take, holder_of, modifier_of, record_of

# A bake holds for this long past its range, so that motion blur sees no jump.
HOLD = 0.5  # frames
# A custom property, for shape keys; the other outputs have their own.
INFLUENCE = "PIAvatar Influence"


def strength_input(modifier: bpy.types.NodesModifier, name: str = "Strength") -> tuple[Any, str]:
    """Or its input of another `name`."""
    identifier = modifier.node_group.interface.items_tree[name].identifier
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def set_input(modifier: bpy.types.NodesModifier, name: str, value: float) -> None:
    holder, path = strength_input(modifier, name)
    if holder == modifier:
        modifier[path[2:-2]] = value
    else:
        setattr(holder, path, value)


def influence_of(obj: bpy.types.Object) -> tuple[Any, str] | None:
    """The data and property name that fade an object's bake in and out."""
    record = record_of(obj)
    if lead := record.get("lead"):
        return influence_of(lead)
    if "forest" in record and record.get("generated"):
        return influence_of(record["generated"])
    if modifier := modifier_of(obj):
        return strength_input(modifier) if modifier.type == "NODES" else (modifier, "factor")
    if constraint := obj.constraints.get(record.get("constraint", "")):
        return constraint, "influence"
    return (holder_of(obj), f'["{INFLUENCE}"]') if INFLUENCE in holder_of(obj) else None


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
