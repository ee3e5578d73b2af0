"""Meshes and point clouds, and their point attributes, as arrays."""

from typing import Any

import bpy
import numpy as np

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array

FIELDS = {"FLOAT_VECTOR": "vector", "FLOAT4": "vector", "FLOAT_COLOR": "color"}
WIDTHS = {"FLOAT_VECTOR": 3, "FLOAT4": 4, "FLOAT_COLOR": 4, "BYTE_COLOR": 4, "QUATERNION": 4}


def values_of(items: Any, name: str, *shape: int, kind: type = np.float32) -> Array:
    """(N, *shape) one property of each item of a collection."""
    values: Array = np.empty((len(items), *shape), kind)
    items.foreach_get(name, values.ravel())
    return values


def point_count(obj: bpy.types.Object) -> int:
    """Those that the artist edits."""
    if hasattr(obj.data, "splines"):
        return sum(len(each.points) + len(each.bezier_points) for each in obj.data.splines)
    return len(obj.data.vertices if obj.type == "MESH" else obj.data.points)


def set_attribute(data: bpy.types.ID, name: str, kind: str, values: Array) -> None:
    attribute = data.attributes.get(name) or data.attributes.new(name, kind, "POINT")
    values = np.ascontiguousarray(values, np.int32 if kind == "INT" else np.float32)
    attribute.data.foreach_set(FIELDS.get(kind, "value"), values.ravel())


def get_attribute(data: bpy.types.ID, name: str, field: str = "") -> Array:
    """(N, 3) or (N, 4) of vectors, or (N,) of numbers."""
    attribute = data.attributes[name]
    kind = attribute.data_type
    field, shape = field or FIELDS.get(kind, "value"), [WIDTHS[kind]] if kind in WIDTHS else []
    return values_of(attribute.data, field, *shape, kind=np.int32 if kind == "INT" else np.float32)


def new_points(name: str, positions: Array) -> bpy.types.Object:
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    set_attribute(mesh, "position", "FLOAT_VECTOR", positions)
    return bpy.data.objects.new(name, mesh)


def add_faces(mesh: bpy.types.Mesh, sizes: Array, vertices: Array) -> None:
    mesh.loops.add(len(vertices))
    mesh.polygons.add(len(sizes))
    mesh.loops.foreach_set("vertex_index", vertices.astype(np.int32))
    mesh.polygons.foreach_set("loop_start", (np.cumsum(sizes) - sizes).astype(np.int32))
    mesh.update(calc_edges=True)
    mesh.validate()
    mesh.shade_smooth()


def matrix_of(matrix: Any) -> Array:
    return np.array(matrix, dtype=float)


def local_positions(mesh: bpy.types.Mesh) -> Array:
    """(V, 3). An empty mesh may have no attribute for them."""
    has_any = "position" in mesh.attributes
    return get_attribute(mesh, "position") if has_any else np.zeros((0, 3), np.float32)


def geometry_of(evaluated: bpy.types.Object) -> bpy.types.ID:
    """Its own, or the mesh that Blender makes of a curve, which lasts until the next evaluation."""
    return evaluated.to_mesh() if isinstance(evaluated.data, bpy.types.Curve) else evaluated.data


def world_positions(evaluated: bpy.types.Object) -> Array:
    """(V, 3) in Blender's units."""
    return transformed(matrix_of(evaluated.matrix_world), local_positions(geometry_of(evaluated)))


def triangles_of(mesh: bpy.types.Mesh) -> Array:
    return values_of(mesh.loop_triangles, "vertices", 3, kind=np.int32)


def topology_of(mesh: bpy.types.Mesh) -> int:
    """A hash that is the same for meshes whose vertices are numbered and joined alike."""
    corners = get_attribute(mesh, ".corner_vert").tobytes() if mesh.loops else b""
    return hash((len(mesh.vertices), len(mesh.polygons), corners))
