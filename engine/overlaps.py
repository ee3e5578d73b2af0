"""Measure how far the meshes that are shown go through each other. It knows nothing of contacts.

From both ends of an edge that crosses another mesh, a walk goes from vertex to vertex away from
that mesh. The one that ends nearer to it has found the depth. That needs no inside, so it holds for
sheets, and for meshes that are wound any way.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from .bodies.guide_frames import is_present
from .bodies.prepared import Prepared
from .bodies.skinning import matrices_at
from .geometry import box_corners, transformed
from .shot import Array
from .tracks import Rows

GRAZE = 1e-5  # m; an edge that ends this near a surface only touches it
RIM_STEP = 1e-3  # m past an edge, to see whether its surface goes on
MOST_STEPS = 200
FAR = 1e9  # m


@dataclass
class Overlap:
    depth: float  # m
    time: float  # frames since the first
    place: list[float]  # m
    bodies: list[int]


@wp.struct
class Crossings:
    """Of one mesh's edges through another mesh. Places are in the other's space."""

    clipped: float  # the deepest that an edge is between going in and coming out, m
    through: float  # the deepest walk from an edge that goes in, m
    skewered: float  # the same, from an edge that goes right through a plate, m
    place: wp.vec3  # of the deepest
    has_rim: int  # whether a border or a sharp edge crosses
    rim: wp.vec3  # where one does


@wp.func
def distance_to(mesh: wp.uint64, point: wp.vec3, reach: float) -> float:
    query = wp.mesh_query_point_no_sign(mesh, point, reach)
    if not query.result:
        return reach
    return wp.length(point - wp.mesh_eval_position(mesh, query.face, query.u, query.v))


@wp.func
def step_away(
    own: wp.uint64, other: wp.uint64, pose: wp.transform, vertex: wp.vec3, depth: float
) -> tuple[wp.vec3, float]:
    """To the neighbour that is furthest from the other mesh, on the same side of it."""
    best, start, face = wp.vec3(vertex), wp.transform_point(pose, vertex), int(0)
    deepest = float(depth)
    query = wp.mesh_query_sphere(own, vertex, GRAZE)
    while wp.mesh_query_next(query, face):
        for k in range(3):
            point = wp.mesh_get_point(own, 3 * face + k)
            way = wp.transform_point(pose, point) - start
            distance = distance_to(other, start + way, FAR)
            if distance > deepest and not wp.mesh_query_ray_anyhit(
                other, start, wp.normalize(way), wp.length(way)
            ):
                best, deepest = point, distance
    return best, deepest


@wp.func
def lesser_walk(
    own: wp.uint64, other: wp.uint64, pose: wp.transform, start: wp.vec3, end: wp.vec3
) -> tuple[wp.vec3, float]:
    ends = wp.matrix_from_rows(start, end, wp.vec3())
    depths = wp.vec2(
        distance_to(other, wp.transform_point(pose, start), FAR),
        distance_to(other, wp.transform_point(pose, end), FAR),
    )
    nearer = int(0)
    for _ in range(MOST_STEPS):
        nearer = int(wp.argmin(depths))
        vertex, depth = step_away(own, other, pose, ends[nearer], depths[nearer])
        if depth <= depths[nearer]:
            break
        ends[nearer] = vertex
        depths[nearer] = depth
    return wp.transform_point(pose, ends[nearer]), depths[nearer]


@wp.func
def cross_edge(
    own: wp.uint64, other: wp.uint64, pose: wp.transform, corner: int, found: Crossings
) -> Crossings:
    first = wp.mesh_get_point(own, corner)
    second = wp.mesh_get_point(own, corner - corner % 3 + (corner + 1) % 3)
    start, length = wp.transform_point(pose, first), wp.length(second - first)
    way = wp.transform_vector(pose, wp.normalize(second - first))
    entry = wp.mesh_query_ray(other, start, way, length)
    if not entry.result:
        return found
    slope = wp.abs(wp.dot(way, entry.normal))
    if slope * wp.min(entry.t, length - entry.t) < GRAZE:
        return found
    result, place, depth = found, start + entry.t * way, float(0.0)
    deepest = wp.max(found.clipped, found.through)
    outward = wp.cross(wp.normalize(second - first), wp.mesh_eval_face_normal(own, corner // 3))
    beyond = wp.lerp(first, second, entry.t / length) + RIM_STEP * outward
    if distance_to(own, beyond, RIM_STEP) > 0.8 * RIM_STEP:
        result.has_rim = 1
        result.rim = place
    leaving = wp.mesh_query_ray(other, start + length * way, -way, length)
    span = length - leaving.t - entry.t
    facing = wp.dot(entry.normal, leaving.normal)
    is_inside = leaving.face == entry.face or (span * slope < GRAZE and facing > 0.99)
    if not is_inside:
        place += 0.5 * span * way
        depth = distance_to(other, place, FAR)
        result.clipped = wp.max(found.clipped, depth)
    if is_inside or (wp.abs(facing) > 0.9 and depth > 0.45 * span * slope):
        end, walked = lesser_walk(own, other, pose, first, second)
        if is_inside:
            place, depth = end, walked
            result.through = wp.max(found.through, walked)
        else:
            result.skewered = wp.max(found.skewered, walked)
    if depth > deepest:
        result.place = place
    return result


@wp.kernel(enable_backward=False)
def find_crossings(
    meshes: wp.array2d[wp.uint64],
    poses: wp.array[wp.transform],
    boxes: wp.array2d[wp.vec3],
    results: wp.array[Crossings],
) -> None:
    """For each pair: the second mesh's box is in the first's space, and the pose goes back."""
    pair, face = wp.tid(), int(0)
    found = Crossings()
    query = wp.mesh_query_aabb(meshes[pair, 0], boxes[pair, 0], boxes[pair, 1])
    while wp.mesh_query_next(query, face):
        for corner in range(3 * face, 3 * face + 3):
            found = cross_edge(meshes[pair, 0], meshes[pair, 1], poses[pair], corner, found)
    results[pair] = found


def deepest_of(
    meshes: Array, poses: Array, corners: Array, pairs: Array
) -> tuple[int, float, Array]:
    """Which of (N, 2) pairs overlaps most, how far, m, and where.

    By body: its mesh's id, its (4, 4) pose, and the (8, 3) corners of a box around it in its space.
    """
    own, other = np.r_[pairs, pairs[:, ::-1]].T
    relative = np.linalg.inv(poses[other]) @ poses[own]
    boxes = (corners[other] - relative[:, None, :3, 3]) @ relative[:, :3, :3]
    turns = Rotation.from_matrix(relative[:, :3, :3]).as_quat()
    inputs = [
        wp.array(meshes[np.c_[own, other]], dtype=wp.uint64, device="cpu"),
        wp.array(np.c_[relative[:, :3, 3], turns], dtype=wp.transform, device="cpu"),
        wp.array(np.stack([boxes.min(axis=1), boxes.max(axis=1)], 1), dtype=wp.vec3, device="cpu"),
        results := wp.zeros(len(own), dtype=Crossings, device="cpu"),
    ]
    wp.launch(find_crossings, len(own), inputs, device="cpu")
    found = results.numpy()
    reverse = np.roll(found, len(pairs))
    # A walk takes a surface to be endless. Where its rim is in the other mesh, that is a way out.
    of_reverse = np.maximum(reverse["clipped"], reverse["through"])
    through = np.minimum(found["through"], np.where(reverse["has_rim"], of_reverse, np.inf))
    rims = np.einsum("nij,nj->ni", poses[other, :3, :3], found["rim"]) + poses[other, :3, 3]
    apart = np.linalg.norm(rims - np.roll(rims, len(pairs), axis=0), axis=1)
    through = np.minimum(through, np.where(found["has_rim"] & reverse["has_rim"], apart, np.inf))
    depths = np.max([found["clipped"], through, found["skewered"] * (of_reverse == 0)], axis=0)
    worst = int(depths.argmax())
    place = transformed(poses[other[worst]], found["place"][worst])
    return worst % len(pairs), float(depths[worst]), place


class Shown:
    """A body's mesh as it plays: its points, and a rigid pose of those."""

    def __init__(self, prepared: Prepared) -> None:
        self.prepared, self.pose = prepared, np.eye(4)
        self.mesh = prepared.mesh.to_warp(wp.get_device("cpu"))
        self.corners = box_corners(prepared.mesh.vertices)

    def go_to(self, frame: int, rows: Rows | None) -> None:
        prepared, animation = self.prepared, self.prepared.animation
        matrices = matrices_at(animation, np.array([frame]))[0]
        if not prepared.deforms:
            self.pose[:3] = rows.values[-1] if rows else matrices[0]
            return
        is_skinned = animation.frames is None
        points = prepared.skin.posed(matrices) if is_skinned else animation.mesh_at(frame)
        shown = self.mesh.points.numpy()
        np.add(points, rows.values[-1] if rows else 0, out=shown, casting="same_kind")
        self.mesh.refit()
        self.corners = box_corners(shown)


class Overlaps:
    """Keeps the deepest, of those at whole frames between any two bodies but two colliders."""

    def __init__(self, bodies: Sequence[Prepared]) -> None:
        self.shown = [Shown(body) for body in bodies] if len(bodies) > 1 else []
        self.deepest: Overlap | None = None

    def measure(self, frame: int, bodies: list[Rows | None]) -> None:
        if not self.shown:
            return
        for shown, rows in zip(self.shown, bodies, strict=True):
            shown.go_to(frame, rows)
        poses = np.array([shown.pose for shown in self.shown])
        corners = np.array([shown.corners for shown in self.shown])
        boxes = corners @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
        reaches = (boxes.min(axis=1)[:, None] <= boxes.max(axis=1)).all(axis=2)
        reaches &= [is_present(shown.prepared, frame) for shown in self.shown]
        moves = np.array([rows is not None for rows in bodies])
        pairs = np.argwhere(np.triu(reaches & reaches.T & (moves[:, None] | moves), 1))
        if len(pairs):
            meshes = np.array([shown.mesh.id for shown in self.shown], np.uint64)
            pair, depth, place = deepest_of(meshes, poses, corners, pairs)
            if depth > (self.deepest.depth if self.deepest else 0):
                self.deepest = Overlap(depth, frame, place.tolist(), pairs[pair].tolist())
