"""Digests of what the artist has made. They ignore names, the current frame, and our own bakes."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from ..common.dependencies import artists_drivers
from ..common.extension import NAME
from ..common.fcurves import curves_of
from ..common.hierarchy import CLOTH_MODIFIERS, is_loose
from ..common.meshes import values_of
from .modifier_stack import PHYSICS
from .record import record_of

TRANSFORM = (
    "location", "rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle",
    "scale",
)  # fmt: skip
PLACEMENT = (*TRANSFORM, "delta_location", "delta_rotation_euler", "delta_scale", "parent_bone")
STRIP = (
    "frame_start", "frame_end", "action_frame_start", "action_frame_end", "scale", "repeat",
    "blend_type", "blend_in", "blend_out", "extrapolation", "use_reverse",
)  # fmt: skip
# These change nothing that is baked.
COSMETIC = ("name", "show_", "is_", "active", "levels", "use_pin_to_last", "open_")
EDITING = ("texspace_", "use_auto_texspace", "display_", "eval_time", "edit_", "warning_")
OUTLINED = {"CURVE", "SURFACE", "FONT", "META", "LATTICE"}  # types of object
WEIGHTS_READ = 2000  # vertices of a mesh; reading all of them would stall the interface
INSTANCING = (
    "instance_type",
    "use_instance_vertices_rotation",
    "use_instance_faces_scale",
    "instance_faces_scale",
)
PLAIN_SOCKETS = {"VALUE", "INT", "BOOLEAN", "VECTOR", "ROTATION", "RGBA", "STRING", "MENU"}


def digest(items: Iterable[Any]) -> str:
    hashed = hashlib.sha256()
    for item in items:
        hashed.update(item.tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    return hashed.hexdigest()[:12]


def plain_names(struct: Any) -> list[str]:
    """Of its settings that are numbers, choices or text."""
    return [
        prop.identifier
        for prop in struct.bl_rna.properties
        if not (prop.is_readonly or prop.type in {"POINTER", "COLLECTION"})
        if not prop.identifier.startswith(COSMETIC)
    ]


def artists(items: Iterable[Any]) -> list[Any]:
    """Modifiers, constraints or shape keys."""
    return [item for item in items if not item.name.startswith(NAME)]


class Animated:
    """The animation of an object, its shape keys or other data; or only that of some `paths`."""

    def __init__(self, data: bpy.types.ID | None, paths: tuple[str, ...] = ("",)) -> None:
        self.data, self.items, self.channels = data, [], set()
        if not (animation := data and data.animation_data):
            return
        tracks = [track for track in animation.nla_tracks if animation.use_nla and not track.mute]
        strips = [strip for track in tracks for strip in track.strips if not strip.mute]
        self.items += [getattr(strip, name) for strip in strips for name in STRIP]
        actions = [each.action for each in (animation, *strips) if each.action]
        curves = [curve for action in actions for curve in curves_of(action) if not curve.mute]
        # To hide an object, a bake adds a driver of its own, or else mutes the artist's.
        is_object = isinstance(data, bpy.types.Object)
        is_ours = dict(record_of(data).get("hiding_drivers", {})) if is_object else {}
        curves += [c for c in animation.drivers if not is_ours.get(c.data_path, c.mute)]
        for curve in curves:
            if NAME not in curve.data_path and curve.data_path.startswith(paths):
                self.channels.add((curve.data_path, curve.array_index))
                self.items += self._shape_of(curve)

    def _shape_of(self, curve: bpy.types.FCurve) -> Iterator[Any]:
        yield curve.data_path, curve.array_index, curve.extrapolation
        yield curve.driver and curve.driver.expression
        for name in ("co", "handle_left", "handle_right"):
            yield values_of(curve.keyframe_points, name, 2)
        yield values_of(curve.keyframe_points, "interpolation", kind=np.int32)
        yield [[getattr(m, name) for name in ("type", "mute")] for m in curve.modifiers]

    def unkeyed(self, struct: Any, names: Iterable[str]) -> Iterator[Any]:
        """The values of those settings that do not change with the frame."""
        start = "" if struct == self.data else struct.path_from_id()
        for name in names:
            is_custom = name.startswith("[")
            value = struct.path_resolve(name) if is_custom else getattr(struct, name)
            path = start + ("" if is_custom or not start else ".") + name
            parts = [sorted(value)] if isinstance(value, set) else np.ravel(value).tolist()
            yield [part for n, part in enumerate(parts) if (path, n) not in self.channels]


def custom_numbers(struct: Any) -> list[str]:
    """Such as a rig's switches between IK and FK."""
    names = [name for name, value in struct.items() if isinstance(value, int | float)]
    own = (NAME, NAME.lower())
    return [f'["{bpy.utils.escape_identifier(n)}"]' for n in sorted(names) if not n.startswith(own)]


def stack_of(obj: bpy.types.Object) -> list[Any]:
    bones = obj.pose.bones if obj.pose else ()
    constraints = [constraint for owner in (obj, *bones) for constraint in owner.constraints]
    return artists([*constraints, *(m for m in obj.modifiers if m.type not in PHYSICS)])


def movers_of(objects: list[bpy.types.Object]) -> list[bpy.types.Object]:
    """And all the objects that move them: parents, and the targets of modifiers and constraints."""
    found = list(objects)
    for obj in found:
        names = ("object", "target", "pole_target")
        targets = [getattr(item, name, None) for item in stack_of(obj) for name in names]
        for source in (obj.parent, *targets):
            if isinstance(source, bpy.types.Object) and source not in found:
                found.append(source)
    return found


def motion_of(obj: bpy.types.Object) -> Iterator[Any]:
    animated, keys = Animated(obj), Animated(getattr(obj.data, "shape_keys", None))
    yield from (*animated.items, *keys.items)
    yield from animated.unkeyed(obj, (*PLACEMENT, *custom_numbers(obj)))
    for bone in obj.pose.bones if obj.pose else ():
        yield from animated.unkeyed(bone, (*TRANSFORM, "piavatar_strength", *custom_numbers(bone)))
    for key in artists(keys.data.key_blocks[1:]) if keys.data else ():
        yield from keys.unkeyed(key, ("value", "mute"))
    for item in stack_of(obj):
        yield from animated.unkeyed(item, ("show_render",) * hasattr(item, "show_render"))
        yield from animated.unkeyed(item, plain_names(item))


def own_settings(animated: Animated, struct: Any, base: Any) -> Iterator[Any]:
    """Less the ones that every `base` has."""
    common = base.bl_rna.properties
    names = [name for name in plain_names(struct) if name not in common]
    return animated.unkeyed(struct, [name for name in names if not name.startswith(EDITING)])


def outline_of(data: bpy.types.ID) -> Iterator[Any]:
    """Of a curve, a text, a metaball or a lattice."""
    animated = Animated(data)
    yield from (*animated.items, *own_settings(animated, data, bpy.types.ID))
    for element in getattr(data, "elements", ()):
        yield from animated.unkeyed(element, ("type", "co", "radius", "rotation", "stiffness"))
    if animated.channels:  # its points may be among them
        return
    if hasattr(data, "points"):
        yield values_of(data.points, "co_deform", 3)
    for spline in getattr(data, "splines", ()):
        yield spline.type, spline.use_cyclic_u, spline.resolution_u
        yield values_of(spline.points, "co", 4)
        for name in ("co", "handle_left", "handle_right"):
            yield values_of(spline.bezier_points, name, 3)
        for points in (spline.points, spline.bezier_points):
            yield from (values_of(points, name, 1) for name in ("radius", "tilt"))


def shape_of(obj: bpy.types.Object) -> Iterator[Any]:
    data = obj.data
    if obj.type == "ARMATURE":
        yield values_of(data.bones, "matrix_local", 16)
        yield data.pose_position
        return
    if not hasattr(data, "attributes"):
        yield from outline_of(data) if data and obj.type in OUTLINED else ()
        return
    if "position" in data.attributes:
        yield values_of(data.attributes["position"].data, "vector", 3)
    if obj.type == "MESH":
        yield len(data.loops), len(data.polygons)
        for key in artists(data.shape_keys.key_blocks[1:]) if data.shape_keys else ():
            yield values_of(key.points, "co", 3)
        count = len(data.vertices) if obj.vertex_groups else 0
        for index in range(0, count, count // WEIGHTS_READ + 1):
            yield [(each.group, each.weight) for each in data.vertices[index].groups]


def settings_of(obj: bpy.types.Object, names: Iterable[str]) -> Iterator[Any]:
    """Only those that were changed, so that an update which adds one leaves bakes fresh."""
    settings, animated = obj.piavatar, Animated(obj)
    for name in sorted(names):
        prop = settings.bl_rna.properties[name]
        if prop.type != "POINTER":
            usual = prop.default_array[:] if getattr(prop, "is_array", False) else [prop.default]
            (values,) = animated.unkeyed(settings, [name])
            if values != list(usual):
                yield name, values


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
    for driver in artists_drivers(obj):
        yield [(t.data_path, t.transform_type) for each in driver.variables for t in each.targets]
    for modifier in artists(obj.modifiers):
        yield from node_settings(obj, modifier)
        if modifier.type in CLOTH_MODIFIERS and not is_loose(obj):
            yield from animated.unkeyed(modifier.settings, plain_names(modifier.settings))
    for system in obj.particle_systems:
        yield system.seed, *own_settings(Animated(system.settings), system.settings, bpy.types.ID)
    if obj.rigid_body and obj.piavatar.role != "PROP":
        yield from animated.unkeyed(obj.rigid_body, plain_names(obj.rigid_body))
