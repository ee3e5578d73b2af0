"""Find what a ray from the mouse meets first, on a mesh's faces or in a cloud."""

import bpy
import numpy as np
from mathutils import Vector

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ..common import meshes
from .modifier_stack import shaping_count

BEAM = 0.006  # rad, or a share of an orthographic view: a ray would pass between a cloud's points
WIDEST_BEAM = 4  # times that, if it meets nothing


def first_hit(
    obj: bpy.types.Object, origin: Vector, way: Vector, view_size: float
) -> tuple[float, Array] | None:
    """How far along the ray it is, and where that is in the world when the wind is taken away."""
    now = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points, data = meshes.world_positions(now), meshes.geometry_of(now)
    if isinstance(data, bpy.types.Mesh) and data.polygons and obj.type == "MESH":
        back = now.matrix_world.inverted_safe()
        is_hit, place, _, face = now.ray_cast(back @ origin, back.to_3x3() @ way)
        if not is_hit:
            return None
        place, corners = np.array(now.matrix_world @ place), list(data.polygons[face].vertices)
        nearest = corners[np.linalg.norm(points[corners] - place, axis=1).argmin()]
    else:
        depths = (offsets := points - origin) @ way
        misses = np.linalg.norm(np.cross(offsets, way), axis=1) / (view_size or depths.clip(1e-9))
        if (least := misses.min(initial=np.inf)) > WIDEST_BEAM * BEAM:
            return None
        nearest = np.where(misses <= max(BEAM, least), depths, np.inf).argmin()
        place = points[nearest]
    depth = float((place - origin) @ way)
    if obj.type != "CURVE" and not shaping_count(obj) and len(points) == meshes.point_count(obj):
        rest = meshes.local_positions(obj.data)[[nearest]]
        place = place + transformed(meshes.matrix_of(now.matrix_world), rest)[0] - points[nearest]
    return depth, place


def pick_place(
    objects: list[bpy.types.Object], origin: Vector, way: Vector, view_size: float = 0.0
) -> Vector | None:
    """Along a unit vector. `view_size` is the width of an orthographic view, and otherwise 0."""
    hits = [hit for obj in objects if obj.data and (hit := first_hit(obj, origin, way, view_size))]
    return Vector(min(hits, key=lambda hit: hit[0])[1]) if hits else None
