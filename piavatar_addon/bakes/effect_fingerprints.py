"""Digests of what makes an object as it is shown, beyond its own points and keys."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..common.dependencies import drivers_of
from .fingerprints import Animated, artists, digest, own_settings, plain_names

INSTANCING = (
    "instance_type",
    "use_instance_vertices_rotation",
    "use_instance_faces_scale",
    "instance_faces_scale",
)
PLAIN_SOCKETS = {"VALUE", "INT", "BOOLEAN", "VECTOR", "ROTATION", "RGBA", "STRING", "MENU"}


def nodes_digest(tree: bpy.types.NodeTree) -> str:
    animated = Animated(tree)
    ends = [(link.from_socket, link.to_socket) for link in tree.links if not link.is_muted]
    items: list[Any] = [
        sorted((a.node.name, a.identifier, b.node.name, b.identifier) for a, b in ends)
    ]
    for node in sorted(tree.nodes, key=lambda node: node.name):
        if any(socket.is_linked for socket in node.outputs):
            items += [node.bl_idname, node.mute, *own_settings(animated, node, bpy.types.Node)]
            for socket in (*node.inputs, *(() if node.inputs else node.outputs)):
                if socket.type in PLAIN_SOCKETS:
                    items += animated.unkeyed(socket, ["default_value"])
            items += [nodes_digest(group)] if (group := getattr(node, "node_tree", None)) else []
    return digest([*animated.items, *items])


def node_settings(obj: bpy.types.Object, modifier: bpy.types.Modifier) -> Iterator[Any]:
    """The inputs and the nodes of a Geometry Nodes modifier."""
    if not (group := getattr(modifier, "node_group", None)):
        return
    yield nodes_digest(group)
    animated = Animated(obj)
    for item in group.interface.items_tree:
        if item.item_type == "SOCKET" and item.in_out == "INPUT" and is_plain(item):
            if hasattr(modifier, "properties"):
                own = getattr(modifier.properties.inputs, item.identifier)
                yield from animated.unkeyed(own, ["value"])
            elif item.identifier in modifier:
                yield from animated.unkeyed(modifier, [f'["{item.identifier}"]'])


def is_plain(item: bpy.types.NodeTreeInterfaceSocket) -> bool:
    default = item.bl_rna.properties.get("default_value")
    return bool(default and default.type != "POINTER")


def modifier_settings(obj: bpy.types.Object, modifier: bpy.types.Modifier) -> Iterator[Any]:
    yield modifier.type
    yield from Animated(obj).unkeyed(modifier, ("show_render", *plain_names(modifier)))
    yield from node_settings(obj, modifier)


def effects_of(obj: bpy.types.Object) -> Iterator[Any]:
    """What else makes it as it is shown: nodes, instances, drivers and Blender's own physics."""
    animated = Animated(obj)
    yield from animated.unkeyed(obj, INSTANCING)
    if obj.instance_collection:
        yield obj.instance_collection.instance_offset[:]
    for driver in drivers_of(obj):
        yield [(t.data_path, t.transform_type) for each in driver.variables for t in each.targets]
    for modifier in artists(obj.modifiers):
        yield from node_settings(obj, modifier)
        if modifier.type in {"CLOTH", "SOFT_BODY"} and obj.piavatar.tissue != "LOOSE":
            yield from animated.unkeyed(modifier.settings, plain_names(modifier.settings))
    for system in obj.particle_systems:
        yield system.seed, *own_settings(Animated(system.settings), system.settings, bpy.types.ID)
    if obj.rigid_body and obj.piavatar.role != "PROP":
        yield from animated.unkeyed(obj.rigid_body, plain_names(obj.rigid_body))
