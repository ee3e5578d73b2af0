"""Bind splats, or any points, to the faces of an avatar, as it is shown now."""

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ...engine.errors import BakeError
from ...engine.shot import Array
from ..bakes.clearing import remove_unused_nodes
from ..bakes.evaluation import Evaluator
from ..bakes.record import shown_for
from ..common.hierarchy import FOLLOW, SURFACE, is_loose
from ..common.meshes import (
    local_positions,
    matrix_of,
    new_points,
    set_attribute,
    triangles_of,
    world_positions,
)
from ..common.nodes import Nodes, Socket
from ..common.splats import carry_splats, harmonic_count, has_splats
from .cast import meshes_of

FACE, MESH, CORNER, BACK = "face", "mesh", "corner_{}", "back_{}"
CANDIDATES = 6  # faces that are compared for each point
SLIVER = 0.03  # a face's height over its length; a thinner one would fling its points about
FURTHEST = 0.25  # of the avatar's size, for the middle one of the points


def face_frames(corners: Array) -> Array:
    """(F, 4, 4) from each face's own space, for (F, 3, 3) corners: two edges and its normal."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normals = np.cross(first, second)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    frames = np.tile(np.eye(4), (len(corners), 1, 1))
    frames[:, :3] = np.stack([first, second, normals, corners[:, 0]], axis=2)
    return frames


def nearest_faces(points: Array, corners: Array) -> tuple[Array, Array]:
    """(N,) faces, and about how far each point is from its own."""
    ranks = np.arange(1, min(CANDIDATES, len(corners)) + 1)
    near = cKDTree(corners.mean(axis=1)).query(points, ranks, workers=-1)[1].T
    backs, distances = np.linalg.inv(face_frames(corners))[:, :2], []
    for faces in near:
        along = np.einsum("nij,nj->ni", backs[faces, :, :3], points) + backs[faces, :, 3]
        shares = np.c_[1 - along.sum(axis=1), along].clip(0)
        on_face = np.einsum(
            "nk,nki->ni", shares / shares.sum(axis=1, keepdims=True), corners[faces]
        )
        distances.append(np.linalg.norm(points - on_face, axis=1))
    return near[np.argmin(distances, axis=0), np.arange(len(points))], np.min(distances, axis=0)


def surface_of(
    context: bpy.types.Context, meshes: list[bpy.types.Object]
) -> tuple[Array, Array, Array]:
    """Each face's mesh, its (F, 3) vertices, and their (F, 3, 3) places in the world.

    They are faces of the cage, whose vertices keep their numbers at any level of subdivision.
    """
    with Evaluator(context.scene, context.view_layer) as evaluator:
        cages = [evaluator.guide(obj) for obj in meshes]
        evaluator.go_to(context.scene.frame_current)
        faces = [triangles_of(evaluator.evaluated(cage).data) for cage in cages]
    depsgraph, corners = context.evaluated_depsgraph_get(), []
    for obj, triangles in zip(meshes, faces, strict=True):
        shown = world_positions(shown_for(obj).evaluated_get(depsgraph))
        if triangles.max(initial=-1) >= len(shown):
            raise BakeError(
                f"'{obj.name}' has a modifier that removes vertices: nothing can follow it"
            )
        corners.append(shown[triangles])
    owners = np.repeat(np.arange(len(meshes)), [len(each) for each in faces])
    places = np.concatenate(corners)
    edges = places - np.roll(places, 1, axis=1)
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    is_sound = areas > SLIVER * (edges**2).sum(axis=2).max(axis=1)
    return owners[is_sound], np.concatenate(faces)[is_sound], places[is_sound]


def face_transforms(nodes: Nodes, meshes: list[bpy.types.Object]) -> Socket:
    """On the data mesh of the faces: each one's affine map, from how it lay when it was bound."""
    position, terms = nodes.position(), []
    for number, obj in enumerate(meshes):
        surface = nodes.add(
            "GeometryNodeObjectInfo", {"Object": obj}, transform_space="RELATIVE", label=SURFACE
        )
        is_own = nodes.math("COMPARE", nodes.attribute(MESH, "INT"), number, 0.5)
        indices = [nodes.attribute(CORNER.format(k), "INT") for k in range(3)]
        terms.append([(nodes.sample(surface["Geometry"], position, n), is_own) for n in indices])
    origin, *others = (nodes.weighted_sum(*corner) for corner in zip(*terms, strict=True))
    first, second = (nodes.vector("SUBTRACT", corner, origin) for corner in others)
    normal = nodes.vector("NORMALIZE", nodes.vector("CROSS_PRODUCT", first, second))
    now = nodes.matrix([nodes.split(column) for column in (first, second, normal, origin)])
    back = nodes.matrix([nodes.split(nodes.attribute(BACK.format(k))) for k in range(4)])
    return nodes.product(now, back)


def unbind(obj: bpy.types.Object) -> None:
    if modifier := obj.modifiers.get(FOLLOW):
        group = modifier.node_group
        obj.modifiers.remove(modifier)
        if group:
            remove_unused_nodes(group)


def body_under(
    context: bpy.types.Context, obj: bpy.types.Object, rig: bpy.types.Object
) -> list[bpy.types.Object]:
    """An avatar's other meshes. Under splats, they may all be hidden from the render."""
    for with_hidden in (False, True):
        meshes = meshes_of(rig, context.scene, with_hidden)
        if body := [m for m in meshes if m != obj and m.data.polygons and not is_loose(m)]:
            break
    return body


def bind(context: bpy.types.Context, obj: bpy.types.Object, rig: bpy.types.Object) -> None:
    meshes = body_under(context, obj, rig)
    world, points = matrix_of(obj.matrix_world), local_positions(obj.data)
    if not (meshes and len(points) and np.linalg.det(world)):
        raise BakeError(f"'{obj.name}' needs points, and '{rig.name}' a mesh for them to follow")
    owners, vertices, corners = surface_of(context, meshes)
    if not len(corners):
        raise BakeError(f"'{rig.name}' has no faces for '{obj.name}' to follow")
    corners = (corners - world[:3, 3]) @ np.linalg.inv(world[:3, :3]).T
    faces, distances = nearest_faces(points, corners)
    if np.median(distances) > FURTHEST * np.ptp(corners, axis=(0, 1)).max():
        raise BakeError(f"'{obj.name}' is not on '{rig.name}': line them up, in the same pose")
    used, faces = np.unique(faces, return_inverse=True)

    unbind(obj)
    # The artist's mesh is never altered, so the binding is kept on hidden data meshes.
    of_points = new_points(f".{obj.name} Points", np.zeros((len(faces), 3)))
    set_attribute(of_points.data, FACE, "INT", faces)
    of_faces = new_points(f".{obj.name} Faces", np.zeros((len(used), 3)))
    set_attribute(of_faces.data, MESH, "INT", owners[used])
    for k, column in enumerate(vertices[used].T):
        set_attribute(of_faces.data, CORNER.format(k), "INT", column)
    for k, column in enumerate(np.linalg.inv(face_frames(corners[used]))[:, :3].transpose(2, 0, 1)):
        set_attribute(of_faces.data, BACK.format(k), "FLOAT_VECTOR", column)

    nodes, (geometry,) = Nodes.new_group(f"{obj.name} Follow")
    index = nodes.index()
    face = nodes.sample(
        nodes.geometry_of(of_points, "Points"), nodes.attribute(FACE, "INT"), index, "INT"
    )
    transforms = face_transforms(nodes, [shown_for(mesh) for mesh in meshes])
    transform = nodes.sample(nodes.geometry_of(of_faces, "Faces"), transforms, face, "FLOAT4X4")
    if has_splats(obj):
        geometry = carry_splats(nodes, geometry, transform, harmonic_count(obj.data))
    obj.modifiers.new(FOLLOW, "NODES").node_group = nodes.finish(nodes.moved(geometry, transform))
    obj.modifiers.move(obj.modifiers.find(FOLLOW), 0)
