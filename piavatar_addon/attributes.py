"""Meshes and point clouds, and their point attributes, as arrays."""

import bpy
import numpy as np

from ..engine.shot import Array

FIELDS = {"FLOAT_VECTOR": "vector", "FLOAT4": "vector", "FLOAT_COLOR": "color"}
WIDTHS = {"FLOAT_VECTOR": 3, "FLOAT4": 4, "FLOAT_COLOR": 4, "BYTE_COLOR": 4, "QUATERNION": 4}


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
    count, kind = len(attribute.data), attribute.data_type
    shape = (count, WIDTHS[kind]) if kind in WIDTHS else (count,)
    values = np.empty(shape, np.int32 if kind == "INT" else np.float32)
    attribute.data.foreach_get(field or FIELDS.get(kind, "value"), values.ravel())
    return values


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
