"""The record of what a bake added to an object, so that Clear Bake can take exactly that away.

It is a custom property, so it is saved, copied and undone with the object. Blender drops those from
a library override, so there a hidden local object, the keeper, has it. An object in several scenes
can have a record for each: see `scene_sharing`.
"""

from dataclasses import dataclass
from typing import Any

import bpy

from ...engine.errors import BakeError
from ..common.hierarchy import rig_of, whole_of
from .migration import migrated

RECORD = "piavatar_bake"
VERSION = 2  # see `migration`
POSE = "pose"  # the tracked skeleton, in the record of an avatar's lead mesh
# A scene's custom property. By id: 0 for a bake that was made there, 1 for one that is muted there.
MUTES = "piavatar_mutes"


@dataclass
class Take:
    """What all the records of one bake share."""

    frames: range
    id: str
    inputs: str  # see `staleness`
    stretch: float = 1.0  # see `stretch_of`


def holder_of(obj: bpy.types.Object) -> bpy.types.Object:
    return obj.piavatar_keeper or obj


def own_holder(obj: bpy.types.Object) -> bpy.types.Object:
    """One that may be changed: a duplicate starts out with its original's keeper."""
    keeper = obj.piavatar_keeper
    if keeper and keeper.users > 1:
        obj.piavatar_keeper = keeper.copy()
    elif obj.override_library and not keeper:
        obj.piavatar_keeper = bpy.data.objects.new(f".{obj.name} Bake", None)
    return holder_of(obj)


def records_of(obj: bpy.types.Object) -> dict[str, Any]:
    """By property name, for all scenes."""
    stored = holder_of(obj).items()
    return {name: migrated(record) for name, record in stored if name.startswith(RECORD)}


def record_name(obj: bpy.types.Object) -> str | None:
    """Of the one that plays in the current scene."""
    mutes, records = bpy.context.scene.get(MUTES, {}), records_of(obj)
    return next((name for name in records if not mutes.get(records[name]["id"])), None)


def record_of(obj: bpy.types.Object) -> Any:
    """Empty if it has no bake in the current scene."""
    return holder_of(obj)[name] if (name := record_name(obj)) else {}


def start_record(obj: bpy.types.Object, take: Take) -> Any:
    holder = own_holder(obj)
    name = f"{RECORD} {take.id}" if RECORD in holder else RECORD
    holder[name] = {
        "version": VERSION,
        "id": take.id,
        "frames": (take.frames[0], take.frames[-1]),
        "inputs": take.inputs,
        "stretch": take.stretch,
        "had_animation": obj.animation_data is not None,
    }
    return holder[name]


def baked_frames(obj: bpy.types.Object) -> range:
    first, last = record_of(obj)["frames"]
    return range(first, last + 1)


def local_copy(obj: bpy.types.Object) -> bpy.types.Object:
    """In no collection: Blender puts a rigid body's copy in its world, where the two collide."""
    copy = obj.copy()
    for collection in copy.users_collection if copy.rigid_body else ():
        collection.objects.unlink(copy)
    return copy.make_local(clear_liboverride=True) if copy.override_library else copy


def adopt(
    obj: bpy.types.Object, generated: bpy.types.Object, scene: bpy.types.Scene, take: Take
) -> None:
    """Put an object that a bake made beside the baked one, to be removed with the bake."""
    homes = [home for home in obj.users_collection if not (home.library or home.override_library)]
    homes = [home for home in homes if home in scene.collection.children_recursive]
    (homes[0] if homes else scene.collection).objects.link(generated)
    record_of(obj)["generated"] = generated
    start_record(generated, take)["original"] = obj


def is_generated(obj: bpy.types.Object) -> bool:
    return "original" in obj.get(RECORD, ())


def original_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The artist's object, for one that a bake made."""
    return (is_generated(obj) and obj[RECORD]["original"]) or obj


def shown_for(obj: bpy.types.Object) -> bpy.types.Object:
    """The object, or the generated copy that a bake shows in its place."""
    record = record_of(obj)
    return ("was_hidden" in record and record.get("generated")) or obj


def modifier_of(obj: bpy.types.Object) -> bpy.types.Modifier | None:
    """The one that plays its bake."""
    return obj.modifiers.get(record_of(obj).get("modifier", ""))


def modifiers_of(obj: bpy.types.Object, record: Any) -> list[bpy.types.Modifier]:
    """All that a record added."""
    kinds = ("modifier", "simplified_modifier", "clearing_modifier")
    names = (record.get(kind, "") for kind in kinds)
    return [obj.modifiers[name] for name in names if name in obj.modifiers]


def nodes_of(obj: bpy.types.Object) -> bpy.types.NodeTree | None:
    """The node group that plays an object's wind."""
    return getattr(modifier_of(obj), "node_group", None)


def lead_of(obj: bpy.types.Object) -> bpy.types.Object:
    """Of the objects that were baked as one body, the one that has the influence."""
    return record_of(obj).get("lead") or obj


def baked_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if record_of(obj) and not is_generated(obj)]


def baked_objects(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Those with a bake, of the body that an object belongs to."""
    obj = original_of(obj)
    obj = obj if record_of(obj) else whole_of(obj)
    rig, lead = rig_of(obj), lead_of(obj)
    baked = [other for other in bpy.data.objects if record_of(other) and not is_generated(other)]
    return [other for other in baked if lead_of(other) == lead or (rig and rig_of(other) == rig)]


def check_takes_bake(obj: bpy.types.Object) -> None:
    if obj.library:
        raise BakeError(
            f"'{obj.name}' is linked and cannot take a bake: make a library override of it"
        )
    if obj.override_library and records_of(obj.override_library.reference):
        raise BakeError(f"'{obj.name}' has a bake in its library's file: clear it there")
