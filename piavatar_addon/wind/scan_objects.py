"""A scan's points, splats or faces as an object that renders."""

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ...engine.io.scans.scan import Scan, Splats
from ...engine.shot import Array
from ...engine.trees.strays import size_of, some_of
from ...engine.trees.surveying import Site
from ..common.meshes import add_faces, new_points, set_attribute
from ..common.nodes import Nodes, Socket
from ..common.splats import BASE, COLOUR, HARMONIC, OPACITY, ROTATION, SCALE

BARK = (0.3, 0.25, 0.19)  # sRGB, for a scan with no colours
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
    kind = "ShaderNodeEmission" if is_splat else "ShaderNodeBsdfDiffuse"
    shader = nodes.add(kind, {"Color": colour}, location=(-200, 0))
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
    inputs = {
        "Points": geometry,
        "Selection": nodes.math("GREATER_THAN", nodes.attribute(OPACITY, "FLOAT"), FAINTEST),
        "Instance": with_material(nodes, ball, coloured_material(obj.name, True)),
        "Rotation": nodes.attribute(ROTATION, "QUATERNION"),
        "Scale": nodes.attribute(SCALE),
    }
    attach_display(obj, nodes, geometry, nodes.add("GeometryNodeInstanceOnPoints", inputs)[0])


def set_colours(data: bpy.types.ID, count: int, colours: Array | None) -> None:
    srgb = np.ones((count, 4), np.float32)
    srgb[:, :3] = BARK if colours is None else colours
    attribute = data.attributes.new(COLOUR, "BYTE_COLOR", "POINT")
    attribute.data.foreach_set("color_srgb", srgb.ravel())


def new_splats(name: str, points: Array, splats: Splats, colours: Array | None) -> bpy.types.Object:
    if "type" in bpy.types.PointCloud.bl_rna.properties:
        cloud = bpy.data.pointclouds.new(name)
        cloud.resize(len(points))
        cloud.type = "GAUSSIAN_SPLAT"
        set_attribute(cloud, "position", "FLOAT_VECTOR", points)
        set_attribute(cloud, BASE, "FLOAT4", np.c_[splats.base, splats.opacities])
        obj = bpy.data.objects.new(name, cloud)
    else:
        obj = new_points(name, points)
        set_colours(obj.data, len(points), colours)
        set_attribute(obj.data, BASE, "FLOAT_VECTOR", splats.base)
        set_attribute(obj.data, OPACITY, "FLOAT", splats.opacities)
        show_as_ellipsoids(obj)
    set_attribute(obj.data, SCALE, "FLOAT_VECTOR", splats.scales)
    set_attribute(obj.data, ROTATION, "QUATERNION", splats.rotations)
    for index in range(splats.harmonics.shape[1]):
        set_attribute(obj.data, HARMONIC.format(index), "FLOAT_VECTOR", splats.harmonics[:, index])
    return obj


def point_radius(site: Site) -> float:
    """Enough for neighbours on the plant to touch, judged on some of its points."""
    some = some_of(site.plant, 10_000)
    gaps = cKDTree(some, balanced_tree=False).query(some_of(some, 1000), [min(3, len(some))])[0]
    thinning = site.thinning * len(site.plant) / len(some)
    return float(max(0.7 * np.percentile(gaps, 85) / np.sqrt(thinning), 2e-4 * size_of(some)))


def new_object(name: str, points: Array, scan: Scan, site: Site) -> bpy.types.Object:
    if scan.splats is not None:
        return new_splats(name, points, scan.splats, scan.colours)
    obj = new_points(name, points)
    set_colours(obj.data, len(points), scan.colours)
    if scan.face_sizes is None or scan.face_vertices is None:
        show_as_points(obj, point_radius(site))
    else:
        add_faces(obj.data, scan.face_sizes, scan.face_vertices)
        obj.data.materials.append(coloured_material(name, False))
    return obj
