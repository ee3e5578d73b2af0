"""What a bake added to an object, so that Clear Bake can take exactly that away.

It is a custom property, so it is saved, copied and undone with the object.
"""

from typing import Any

import bpy

from ..engine.errors import BakeError
from .flesh.followers import hand_followers_over

RECORD = "piavatar_bake"
VERSION = 1
POSE = "pose"  # the tracked skeleton, in the record of an avatar's lead mesh
# A custom property, for shape keys; the other outputs have their own.
INFLUENCE = "PIAvatar Influence"
KEY_PREFIX = "PIAvatar "


def record_of(obj: bpy.types.Object) -> Any:
    return obj.get(RECORD)


def start_record(obj: bpy.types.Object, frames: range) -> Any:
    obj[RECORD] = {
        "version": VERSION,
        "frames": (frames[0], frames[-1]),
        "had_animation": obj.animation_data is not None,
    }
    return obj[RECORD]


def adopt(
    obj: bpy.types.Object, generated: bpy.types.Object, scene: bpy.types.Scene, frames: range
) -> None:
    """Put an object that a bake made beside the baked one, to be removed with the bake."""
    homes = [home for home in obj.users_collection if not (home.library or home.override_library)]
    (homes[0] if homes else scene.collection).objects.link(generated)
    obj[RECORD]["generated"] = generated
    start_record(generated, frames)["original"] = obj


def is_generated(obj: bpy.types.Object) -> bool:
    return "original" in obj.get(RECORD, ())


def original_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The artist's object, for one that a bake made."""
    return (is_generated(obj) and obj[RECORD]["original"]) or obj


def shown_for(obj: bpy.types.Object) -> bpy.types.Object:
    """The object, or the generated copy that a bake shows in its place."""
    return ("was_hidden" in obj.get(RECORD, ()) and obj[RECORD].get("generated")) or obj


def is_rendered(obj: bpy.types.Object) -> bool:
    """As the artist left it: a bake hides an object behind its generated copy."""
    return not obj.get(RECORD, {}).get("was_hidden", (False, obj.hide_render))[1]


def strength_input(modifier: bpy.types.NodesModifier) -> tuple[Any, str]:
    identifier = modifier.node_group.interface.items_tree["Strength"].identifier
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def influence_of(obj: bpy.types.Object) -> tuple[Any, str] | None:
    """The data and property name that fade an object's bake in and out."""
    record = obj.get(RECORD, {})
    if lead := record.get("lead"):
        return influence_of(lead)
    if modifier := obj.modifiers.get(record.get("modifier", "")):
        return strength_input(modifier) if modifier.type == "NODES" else (modifier, "factor")
    if constraint := obj.constraints.get(record.get("constraint", "")):
        return constraint, "influence"
    return (obj, f'["{INFLUENCE}"]') if INFLUENCE in obj else None


def lead_of(obj: bpy.types.Object) -> bpy.types.Object:
    """Of the objects that were baked as one body, the one that has the influence."""
    return obj.get(RECORD, {}).get("lead") or obj


def remove_drivers(owner: bpy.types.ID, item: Any) -> None:
    if owner.animation_data:
        drivers, path = owner.animation_data.drivers, item.path_from_id()
        for driver in [driver for driver in drivers if driver.data_path.startswith(path)]:
            drivers.remove(driver)


def remove_unused_animation(owner: bpy.types.ID) -> None:
    animation = owner.animation_data
    if animation and not (animation.action or animation.drivers or animation.nla_tracks):
        owner.animation_data_clear()


def remove_shape_keys(obj: bpy.types.Object, record: Any) -> None:
    keys = obj.data.shape_keys
    active = obj.active_shape_key_index
    for name in reversed(list(record["keys"])):
        if block := keys.key_blocks.get(name):
            remove_drivers(keys, block)
            obj.shape_key_remove(block)
    if not record["had_key_animation"]:
        remove_unused_animation(keys)
    if not record["had_keys"] and len(keys.key_blocks) == 1:
        obj.shape_key_clear()
    obj.active_shape_key_index = min(active, len(keys.key_blocks) - 1) if obj.data.shape_keys else 0


def strip_bake(obj: bpy.types.Object) -> None:
    """Take a bake off an object, leaving the objects that it generated alone."""
    record = record_of(obj)
    if record is None:
        return
    if record["version"] > VERSION:
        raise BakeError(f"'{obj.name}' was baked by a newer PIAvatar: update the add-on")
    if modifier := obj.modifiers.get(record.get("modifier", "")):
        remove_drivers(obj, modifier)
        obj.modifiers.remove(modifier)
    for name, levels in record.get("levels", {}).items():
        if subdivision := obj.modifiers.get(name):
            subdivision.levels = levels
    if constraint := obj.constraints.get(record.get("constraint", "")):
        remove_drivers(obj, constraint)
        obj.constraints.remove(constraint)
    if "keys" in record and obj.data.shape_keys:
        remove_shape_keys(obj, record)
    if "was_dynamic" in record and obj.rigid_body:
        obj.rigid_body.kinematic = False
    if "was_hidden" in record:
        obj.hide_viewport, obj.hide_render = map(bool, record["was_hidden"])
    if not record["had_animation"]:
        remove_unused_animation(obj)
    obj.pop(INFLUENCE, None)
    del obj[RECORD]
    obj.update_tag()


def remove_with_data(obj: bpy.types.Object) -> None:
    """Remove an object that we made, and its mesh or action if nothing else uses them."""
    keys = getattr(obj.data, "shape_keys", None)
    actions = [data.animation_data.action for data in (obj, keys) if data and data.animation_data]
    mesh = obj.data
    bpy.data.objects.remove(obj)
    if mesh and mesh.users == 0:
        bpy.data.meshes.remove(mesh)
    bpy.data.batch_remove([action for action in actions if action and action.users == 0])


def remove_unused_nodes(group: bpy.types.NodeTree) -> None:
    """Remove a node group that we made, and the objects that only it uses."""
    if group.users == 0:
        carriers = {
            node.inputs["Object"].default_value
            for node in group.nodes
            if node.type == "OBJECT_INFO"
        }
        bpy.data.node_groups.remove(group)
        for carrier in carriers:
            if carrier and carrier.users == 0:
                remove_with_data(carrier)


def nodes_of(obj: bpy.types.Object) -> bpy.types.NodeTree | None:
    """The node group that plays an object's wind."""
    return getattr(obj.modifiers.get(obj.get(RECORD, {}).get("modifier", "")), "node_group", None)


def clear_bake(obj: bpy.types.Object) -> None:
    """Point cache files are left to `cache_files`, since undo may want them back."""
    generated = obj.get(RECORD, {}).get("generated")
    group = nodes_of(obj)
    strip_bake(obj)
    if group:
        remove_unused_nodes(group)
    # A duplicate of a baked object shares what was generated for it.
    if generated and not any(
        other.get(RECORD, {}).get("generated") == generated for other in bpy.data.objects
    ):
        hand_followers_over(generated, obj)
        remove_with_data(generated)
