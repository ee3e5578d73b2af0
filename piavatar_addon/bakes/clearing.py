"""Clear Bake: take away what a record says was added."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..common.extension import NAME
from ..common.fcurves import drivers_on
from ..common.hierarchy import hand_followers_over
from .influence import INFLUENCE
from .migration import refuse_newer
from .record import (
    MUTES,
    VERSION,
    is_generated,
    modifiers_of,
    own_holder,
    record_name,
    record_of,
    records_of,
)

# How an object was before its first bake. With bakes in several scenes, the last to go restores it.
ABSENCES = ("had_animation", "had_keys", "had_key_animation")
CHANGES = ("levels", "was_dynamic", "was_active", "collision_groups")


def remove_drivers(owner: bpy.types.ID, item: Any) -> None:
    if owner.animation_data:
        drivers, path = owner.animation_data.drivers, item.path_from_id()
        for driver in [driver for driver in drivers if driver.data_path.startswith(path)]:
            drivers.remove(driver)


def remove_modifier(obj: bpy.types.Object, modifier: bpy.types.Modifier) -> None:
    remove_drivers(obj, modifier)
    obj.modifiers.remove(modifier)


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


def restore(obj: bpy.types.Object, record: Any) -> None:
    for name, levels in record.get("levels", {}).items():
        if subdivision := obj.modifiers.get(name):
            subdivision.levels = levels
    if record.get("was_dynamic") and obj.rigid_body:
        obj.rigid_body.kinematic = False
    if record.get("was_active") and obj.rigid_body:
        obj.rigid_body.type = "ACTIVE"
    if "collision_groups" in record and obj.rigid_body:
        obj.rigid_body.collision_collections = [*map(bool, record["collision_groups"])]
    for flag, is_ours in record.get("hiding_drivers", {}).items():
        for curve in drivers_on(obj, flag):
            curve.mute = False
        if is_ours:
            obj.driver_remove(flag)
    for name, shown in record.get("particles", {}).items():
        if system := obj.modifiers.get(name):
            system.show_viewport, system.show_render = map(bool, shown)
    if "was_hidden" in record:
        obj.hide_viewport, obj.hide_render = map(bool, record["was_hidden"])
    if not record["had_animation"]:
        remove_unused_animation(obj)


def hand_over(record: Any, heir: Any) -> None:
    for name in ABSENCES:
        heir[name] = bool(heir.get(name, True) and record.get(name, True))
    for name in CHANGES:
        if record.get(name):
            heir[name] = record[name]


def strip_bake(obj: bpy.types.Object, name: str) -> None:
    """Take the bake with that record off an object, leaving the objects that it generated alone."""
    refuse_newer(obj.name, records_of(obj)[name], VERSION)
    holder = own_holder(obj)
    record = holder[name]
    for modifier in modifiers_of(obj, record):
        remove_modifier(obj, modifier)
    if constraint := obj.constraints.get(record.get("constraint", "")):
        remove_drivers(obj, constraint)
        obj.constraints.remove(constraint)
    if "keys" in record and obj.data.shape_keys:
        remove_shape_keys(obj, record)
    if heirs := [other for key, other in records_of(obj).items() if key != name]:
        hand_over(record, heirs[0])
        del holder[name]
    else:
        restore(obj, record)
        del holder[name]
        holder.pop(INFLUENCE, None)
        if holder != obj:
            obj.property_unset("piavatar_keeper")
            remove_with_data(holder)
    obj.update_tag()


def own_modifiers(obj: bpy.types.Object) -> list[bpy.types.NodesModifier]:
    """The Geometry Nodes that we gave an object that we made."""
    modifiers = (m for m in obj.modifiers if m.name.startswith(NAME))
    return [modifier for modifier in modifiers if getattr(modifier, "node_group", None)]


def remove_with_data(obj: bpy.types.Object) -> None:
    """Remove an object that we made, and its mesh, action and nodes if nothing else uses them."""
    keys = getattr(obj.data, "shape_keys", None)
    actions = [data.animation_data.action for data in (obj, keys) if data and data.animation_data]
    data, groups = [obj.data, *actions], [modifier.node_group for modifier in own_modifiers(obj)]
    bpy.data.objects.remove(obj)
    for each in data:  # in turn, since the mesh's keys are a user of their action
        bpy.data.batch_remove([each] if each and each.users == 0 else [])
    for group in groups:
        remove_unused_nodes(group)


def remove_unused_nodes(group: bpy.types.NodeTree) -> None:
    """Remove a node group that we made, and the objects that only it uses."""
    if group.users == 0:
        sources = [node for node in group.nodes if node.type == "OBJECT_INFO"]
        meshes = {node.inputs["Object"].default_value for node in sources}
        bpy.data.node_groups.remove(group)
        for data_mesh in meshes:
            if data_mesh and data_mesh.users == 0:
                remove_with_data(data_mesh)


def all_records() -> Iterator[Any]:
    return (record for obj in bpy.data.objects for record in records_of(obj).values())


def forget_unused_takes() -> None:
    in_use = {record["id"] for record in all_records()}
    for scene in bpy.data.scenes:
        if MUTES in scene and not scene.library:
            scene[MUTES] = {take: mute for take, mute in scene[MUTES].items() if take in in_use}
            if not scene[MUTES]:
                del scene[MUTES]


def clear_bake(obj: bpy.types.Object) -> None:
    """The current scene's. Point caches are left to `cache_files`, since undo may want them."""
    if not (name := record_name(obj)):
        return
    generated, modifiers = record_of(obj).get("generated"), modifiers_of(obj, record_of(obj))
    groups = [getattr(modifier, "node_group", None) for modifier in modifiers]
    strip_bake(obj, name)
    for group in filter(None, groups):
        remove_unused_nodes(group)
    # A duplicate of a baked object shares what was generated for it.
    if generated and not any(record.get("generated") == generated for record in all_records()):
        hand_followers_over(generated, obj)
        if generated.type == "EMPTY" and generated.parent and is_generated(generated.parent):
            remove_with_data(generated.parent)
        remove_with_data(generated)


def clear_bakes(objects: list[bpy.types.Object]) -> None:
    for obj in objects:
        clear_bake(obj)
    forget_unused_takes()
