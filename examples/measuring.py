"""Measure a baked scene as Blender plays it."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from scipy.spatial import cKDTree

from ..engine.shot import Array
from ..piavatar_addon.bakes.record import lead_of
from ..piavatar_addon.common.meshes import triangles_of, world_positions
from ..piavatar_addon.common.vertex_groups import GroupWeights

NEAR = 0.04  # m; no gap or overlap is measured beyond this
RAYS = [Vector(ray) for ray in ((1, 0.3, 0.2), (-0.6, 1, 0.1), (-0.3, -0.7, 1), (-0.2, -0.4, -1))]


@dataclass
class Figure:
    """What an example must show."""

    name: str
    value: float
    least: float = -inf
    most: float = inf

    @property
    def holds(self) -> bool:
        return bool(self.least <= self.value <= self.most)

    def __str__(self) -> str:
        verdict = "holds" if self.holds else "FAILS"
        return f"{self.name}: {self.value:.3g} ({verdict}, from {self.least:g} to {self.most:g})"


def go_to(frame: float) -> None:
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def positions(obj: bpy.types.Object, frame: float) -> Array:
    """(V, 3) evaluated, in the world."""
    go_to(frame)
    return world_positions(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))


def track(obj: bpy.types.Object, frames: Iterable[float]) -> Array:
    return np.array([positions(obj, frame) for frame in frames])


def offsets(obj: bpy.types.Object, frames: Iterable[float]) -> Array:
    """(frames, V, 3) that a point cache adds to the animation."""
    frames, cache = list(frames), lead_of(obj).modifiers["PIAvatar"]
    baked, cache.factor = track(obj, frames), 0.0
    animated, cache.factor = track(obj, frames), 1.0
    return baked - animated


def furthest(first: Array, second: Array | float = 0.0) -> float:
    return float(np.linalg.norm(first - second, axis=-1).max())


def on_bones(obj: bpy.types.Object, *names: str, least: float = 0.5) -> Array:
    """(V,) which vertices those bones carry."""
    return GroupWeights(obj, obj.data).total(names) > least


def misfit(points: Array, others: Array) -> float:
    """The greatest distance that is left after the best rigid fit, m."""
    points, others = points - points.mean(axis=0), others - others.mean(axis=0)
    left, _, right = np.linalg.svd(others.T @ points)
    return furthest(points, others @ left @ right)


def gap(points: Array, other: bpy.types.Object, frame: float, among: Array | None = None) -> float:
    """From points to a mesh, or to its faces `among` some vertices, m. Inside, it is negative."""
    vertices, faces = positions(other, frame), triangles_of(other.data)
    faces = faces if among is None else faces[among[faces].all(axis=1)]
    surface, least = BVHTree.FromPolygons(vertices.tolist(), faces.tolist()), NEAR
    reach = NEAR + np.ptp(vertices[faces], axis=1).max()
    for point in points[cKDTree(vertices[np.unique(faces)]).query(points)[0] < reach].tolist():
        place, normal, _, distance = surface.find_nearest(point, NEAR)
        if place is not None and -distance < least:
            is_inside = normal.dot(Vector(point) - place) < 0
            # At a crease the nearest face can mislead, but no ray from inside meets a front.
            for ray in RAYS if is_inside else ():
                met = surface.ray_cast(point, ray)[1]
                is_inside &= met.dot(ray) > 0 if met else among is not None
            least = min(least, -distance if is_inside else distance)
    return least


def closest(first: bpy.types.Object, second: bpy.types.Object, frames: Iterable[float]) -> float:
    """The least gap between two meshes over those frames, m."""
    pairs = ((first, second), (second, first))
    return min(gap(positions(a, frame), b, frame) for frame in frames for a, b in pairs)
