"""Modifiers and materials that make bare points and splats show in a render."""

import bpy

from ..common.nodes import Nodes, Socket
from ..common.splats import COLOUR, OPACITY, ROTATION, SCALE

ELLIPSOID_RADIUS = 1.7  # standard deviations
FAINTEST = 0.15  # opacity; solid ellipsoids would turn fainter splats into clutter


def coloured_material(name: str, is_splat: bool) -> bpy.types.Material:
    """Splats have their lighting in their colour, so they emit it."""
    material = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    material.node_tree.nodes.clear()
    nodes = Nodes(material.node_tree)
    source = "INSTANCER" if is_splat else "GEOMETRY"
    colour = nodes.add(
        "ShaderNodeAttribute", attribute_name=COLOUR, attribute_type=source, location=(-400, 0)
    )["Color"]
    shader = nodes.add(
        "ShaderNodeEmission" if is_splat else "ShaderNodeBsdfDiffuse",
        {"Color": colour},
        location=(-200, 0),
    )
    nodes.add("ShaderNodeOutputMaterial", {"Surface": shader[0]})
    if is_splat and hasattr(material, "cycles"):
        material.cycles.emission_sampling = "NONE"  # or each would be sampled as a lamp
    return material


def attach_display(obj: bpy.types.Object, nodes: Nodes, geometry: Socket, shown: Socket) -> None:
    """The vertices stay beside what is shown, for later modifiers and for scripts."""
    obj.modifiers.new("Display", "NODES").node_group = nodes.finish(nodes.join(shown, geometry))


def with_material(nodes: Nodes, geometry: Socket, material: bpy.types.Material) -> Socket:
    return nodes.add("GeometryNodeSetMaterial", {"Geometry": geometry, "Material": material})[0]


def show_as_points(obj: bpy.types.Object, radius: float) -> None:
    nodes, (geometry, size) = Nodes.new_group(f"{obj.name} Points", Radius="Float")
    socket = nodes.tree.interface.items_tree["Radius"]
    socket.default_value, socket.min_value = radius, 0.0
    points = nodes.add("GeometryNodeMeshToPoints", {"Mesh": geometry, "Radius": size})[0]
    attach_display(
        obj, nodes, geometry, with_material(nodes, points, coloured_material(obj.name, False))
    )


def show_as_ellipsoids(obj: bpy.types.Object) -> None:
    nodes, (geometry,) = Nodes.new_group(f"{obj.name} Ellipsoids")
    ball = nodes.add("GeometryNodeMeshIcoSphere", {"Radius": ELLIPSOID_RADIUS, "Subdivisions": 1})[
        0
    ]
    inputs: dict[int | str, Socket] = {
        "Points": geometry,
        "Selection": nodes.math("GREATER_THAN", nodes.attribute(OPACITY, "FLOAT"), FAINTEST),
        "Instance": with_material(nodes, ball, coloured_material(obj.name, True)),
        "Rotation": nodes.attribute(ROTATION, "QUATERNION"),
        "Scale": nodes.attribute(SCALE),
    }
    attach_display(obj, nodes, geometry, nodes.add("GeometryNodeInstanceOnPoints", inputs)[0])
