"""The objects that an object instances, and all those that shape or move it. Needs only bpy."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import bpy

from .extension import NAME

TARGETS = ("object", "target", "pole_target", "mirror_object", "offset_object", "origin")


def closure(start: Iterable[Any], more: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """Those, and all that are reached from them, each once."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for item in found:
        for other in more(item):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def nodes_in(modifier: bpy.types.Modifier) -> list[bpy.types.Node]:
    """Of a Geometry Nodes modifier, with those in its groups."""

    def groups(tree: bpy.types.NodeTree) -> Iterator[bpy.types.NodeTree]:
        return (node.node_tree for node in tree.nodes if getattr(node, "node_tree", None))

    root = getattr(modifier, "node_group", None)
    return [node for tree in closure([root] if root else [], groups) for node in tree.nodes]


def node_inputs(modifier: bpy.types.NodesModifier) -> Iterator[Any]:
    """The objects and collections that it is given, or that its nodes name."""
    kinds = ("NodeSocketObject", "NodeSocketCollection")
    for item in modifier.node_group.interface.items_tree:
        if item.item_type == "SOCKET" and item.in_out == "INPUT" and item.socket_type in kinds:
            if hasattr(modifier, "properties"):
                yield getattr(modifier.properties.inputs, item.identifier).value
            else:
                yield modifier.get(item.identifier)
    for node in nodes_in(modifier):
        yield from (socket.default_value for socket in node.inputs if socket.bl_idname in kinds)
        if not node.inputs:
            yield from (getattr(node, name, None) for name in ("object", "collection"))


def instances_children(obj: bpy.types.Object) -> bool:
    return obj.instance_type in {"VERTS", "FACES"}


def data_instanced_by(obj: bpy.types.Object) -> list[bpy.types.ID]:
    """Objects and collections. Geometry Nodes may only read the ones that they name."""
    found = [obj.instance_collection] * (obj.instance_type == "COLLECTION")
    found += obj.children if instances_children(obj) else ()
    for settings in (system.settings for system in obj.particle_systems):
        if settings.render_type in {"OBJECT", "COLLECTION"}:
            found.append(getattr(settings, f"instance_{settings.render_type.lower()}"))
    for modifier in obj.modifiers:
        if modifier.type == "NODES" and modifier.node_group and not modifier.name.startswith(NAME):
            found += node_inputs(modifier)
    return [data for data in found if isinstance(data, bpy.types.Object | bpy.types.Collection)]


def objects_in(data: Iterable[bpy.types.ID]) -> list[bpy.types.Object]:
    return [obj for each in data for obj in getattr(each, "all_objects", [each])]


def instanced_by(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """At any depth."""
    return closure([obj], lambda each: objects_in(data_instanced_by(each)))[1:]


def artists_drivers(obj: bpy.types.Object) -> list[bpy.types.Driver]:
    """The artist's, on the object, its data and its shape keys."""
    owners = (obj, obj.data, getattr(obj.data, "shape_keys", None))
    animations = [found for data in owners if (found := getattr(data, "animation_data", None))]
    return [c.driver for each in animations for c in each.drivers if NAME not in c.data_path]


def sources_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    bones = obj.pose.bones if obj.pose else ()
    stack = [*(each for owner in (obj, *bones) for each in owner.constraints), *obj.modifiers]
    stack = [item for item in stack if not item.name.startswith(NAME)]
    stack += [target for item in stack for target in getattr(item, "targets", ())]
    found = [obj.parent, *(getattr(item, name, None) for item in stack for name in TARGETS)]
    found += [getattr(obj.data, name, None) for name in ("bevel_object", "taper_object")]
    variables = [variable for driver in artists_drivers(obj) for variable in driver.variables]
    found += [target.id for variable in variables for target in variable.targets]
    found += objects_in(data_instanced_by(obj))
    return [source for source in found if isinstance(source, bpy.types.Object)]


def with_sources(objects: Iterable[bpy.types.Object]) -> list[bpy.types.Object]:
    """And their parents, the targets of their stacks and drivers, and what they instance."""
    return closure(objects, sources_of)
