"""Measure how far the meshes that are shown go through each other. It knows nothing of contacts.

Each of two measures can be too large, so the lesser counts. From both ends of an edge that crosses
the other mesh, a walk goes from vertex to vertex away from that mesh, and the shorter walk is the
depth; but that takes no account of a way out past a rim. The least shift that parts the meshes
does, but is no measure of a thing that is gripped from both sides. Neither needs an inside.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..geometry.vectors import box_corners
from ..kinematics.skinning import matrices_at
from ..runtime.arrays import table
from .feeding import is_present
from .tracks import TimeSamples

GRAZE = 1e-5  # m; an edge that ends this near a surface only touches it
WAYS_OUT = 29  # both sides of the face that is crossed, and a cube's 27 directions
BISECTIONS = 5
BETTER = 0.9  # of the least shift so far: a way that is still blocked there is given up
LEAST_OVERLAP = 5e-5  # m, that is worth reporting
MOST_STEPS = 200
NEAR = 0.02  # m
FAR = 1e9  # m


@dataclass
class Overlap:
    depth: float  # m
    time: float  # frames since the first
    place: list[float]  # m
    bodies: list[int]


@wp.struct
class Crossing:
    """Of an edge through another mesh, in that one's space."""

    depth: float  # m
    place: wp.vec3  # of that depth, m
    entry: wp.vec3  # where it crosses, m
    normal: wp.vec3  # of the face that is crossed
    is_walked: bool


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
    own: wp.uint64,
    other: wp.uint64,
    pose: wp.transform,
    corner: int,
    is_measured: bool,
    last: Crossing,
) -> Crossing:
    """Near the `last` that was walked from, a walk would only end where that one did."""
    first = wp.mesh_get_point(own, corner)
    second = wp.mesh_get_point(own, corner - corner % 3 + (corner + 1) % 3)
    start, length = wp.transform_point(pose, first), wp.length(second - first)
    way = wp.transform_vector(pose, wp.normalize(second - first))
    entry, found = wp.mesh_query_ray(other, start, way, length), Crossing()
    slope = wp.abs(wp.dot(way, entry.normal))
    if not entry.result or slope * wp.min(entry.t, length - entry.t) < GRAZE:
        return found
    found.depth = GRAZE
    found.normal = entry.normal
    found.entry = start + entry.t * way
    if is_measured:
        leaving = wp.mesh_query_ray(other, start + length * way, -way, length)
        place = start + 0.5 * (entry.t + length - leaving.t) * way
        depth = distance_to(other, place, FAR)
        # One that comes out of a face at an angle to the first has only clipped a corner.
        is_new = wp.length(found.entry - last.entry) >= 2.0 * wp.min(last.depth, NEAR)
        if wp.abs(wp.dot(entry.normal, leaving.normal)) > 0.9 and is_new:
            place, depth = lesser_walk(own, other, pose, first, second)
            found.is_walked = True
        found.depth = depth
        found.place = place
    return found


@wp.func
def cross_meshes(
    own: wp.uint64,
    other: wp.uint64,
    pose: wp.transform,
    middle: wp.vec3,
    half: wp.vec3,
    is_measured: bool,
) -> Crossing:
    """The deepest, or else the first. The other mesh has a box, and `pose` is to its space."""
    back = wp.transform_inverse(pose)
    axes = wp.quat_to_matrix(wp.transform_get_rotation(back))
    reach = wp.vec3(
        wp.dot(wp.abs(axes[0]), half), wp.dot(wp.abs(axes[1]), half), wp.dot(wp.abs(axes[2]), half)
    )
    centre, deepest, face = wp.transform_point(back, middle), Crossing(), int(0)
    last = Crossing()
    query = wp.mesh_query_aabb(own, centre - reach, centre + reach)
    while wp.mesh_query_next(query, face):
        for corner in range(3 * face, 3 * face + 3):
            found = cross_edge(own, other, pose, corner, is_measured, last)
            if found.is_walked:
                last = found
            if found.depth > deepest.depth:
                deepest = found
                if not is_measured:
                    return deepest
    return deepest


@wp.struct
class Placed:
    mesh: wp.uint64
    pose: wp.transform
    middle: wp.vec3  # of a box around it, in its own space, m
    half: wp.vec3  # of that box's sides, m


@wp.func
def cross_bodies(first: Placed, second: Placed, shift: wp.vec3, is_measured: bool) -> Crossing:
    """With the first one shifted. The answer is in the world."""
    own = first
    other = second
    deepest = Crossing()
    own.pose = wp.transform(shift, wp.quat_identity()) * first.pose
    ways = int(2)  # a variable, so that the loop is not unrolled
    for _ in range(ways):
        pose = wp.transform_inverse(other.pose) * own.pose
        found = cross_meshes(own.mesh, other.mesh, pose, other.middle, other.half, is_measured)
        if found.depth > deepest.depth:
            deepest.depth = found.depth
            deepest.place = wp.transform_point(other.pose, found.place)
            deepest.entry = wp.transform_point(other.pose, found.entry)
            deepest.normal = wp.transform_vector(other.pose, found.normal)
            if not is_measured:
                break
        swapped = own
        own = other
        other = swapped
    return deepest


@wp.kernel(enable_backward=False)
def measure_pairs(
    bodies: wp.array[Placed], pairs: wp.array[wp.vec2i], record: float, results: wp.array[Crossing]
) -> None:
    """A depth is exact only if it is more than the `record`."""
    first = bodies[pairs[wp.tid()][0]]
    second = bodies[pairs[wp.tid()][1]]
    deepest = cross_bodies(first, second, wp.vec3(), True)
    walked = deepest.depth
    for n in range(WAYS_OUT):
        if deepest.depth <= record:
            break
        way = deepest.normal * float(2 * n - 1)
        if n >= 2:
            cube = wp.vec3i((n - 2) % 3, (n - 2) // 3 % 3, (n - 2) // 9)
            way = wp.normalize(wp.vec3(cube) - wp.vec3(1.0))
        # From the record upward, doubling until they are free, and then halving the doubt.
        blocked, trial, left = float(0.0), float(record), int(BISECTIONS)
        if n >= 2 and cross_bodies(first, second, BETTER * deepest.depth * way, False).depth > 0.0:
            continue
        while trial < deepest.depth and left > 0 and deepest.depth > record:
            if cross_bodies(first, second, trial * way, False).depth == 0.0:
                deepest.depth = trial
            else:
                blocked = trial
            left -= int(2.0 * blocked >= deepest.depth)
            trial = wp.min(2.0 * blocked, 0.5 * (blocked + deepest.depth))
    if deepest.depth < 0.5 * walked:
        deepest.place = deepest.entry
    results[wp.tid()] = deepest


class Shown:
    """A body's mesh as it plays: its points, and a rigid pose of those."""

    def __init__(self, prepared: Prepared) -> None:
        self.prepared, self.pose = prepared, np.eye(4)
        self.mesh = prepared.mesh.to_warp(wp.get_device("cpu"))
        self.corners = box_corners(prepared.mesh.vertices)

    def go_to(self, frame: int, samples: TimeSamples | None) -> None:
        prepared, animation = self.prepared, self.prepared.animation
        matrices = matrices_at(animation, np.array([frame]))[0]
        if not prepared.deforms:
            self.pose[:3] = samples.values[-1] if samples else matrices[0]
            return
        is_skinned = animation.frames is None
        points = prepared.skin.posed(matrices) if is_skinned else animation.mesh_at(frame)
        shown = self.mesh.points.numpy()
        np.add(points, samples.values[-1] if samples else 0, out=shown, casting="same_kind")
        self.mesh.refit()
        self.corners = box_corners(shown)


class Overlaps:
    """Keeps the deepest, of those at whole frames between any two bodies but two colliders."""

    def __init__(self, bodies: Sequence[Prepared]) -> None:
        self.shown = [Shown(body) for body in bodies] if len(bodies) > 1 else []
        self.deepest: Overlap | None = None

    def measure(self, frame: int, bodies: list[TimeSamples | None]) -> None:
        if not self.shown:
            return
        for shown, samples in zip(self.shown, bodies, strict=True):
            shown.go_to(frame, samples)
        poses = np.array([shown.pose for shown in self.shown])
        corners = np.array([shown.corners for shown in self.shown])
        boxes = corners @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
        reaches = (boxes.min(axis=1)[:, None] <= boxes.max(axis=1)).all(axis=2)
        reaches &= [is_present(shown.prepared, frame) for shown in self.shown]
        moves = np.array([samples is not None for samples in bodies])
        pairs = np.argwhere(np.triu(reaches & reaches.T & (moves[:, None] | moves), 1))
        if not len(pairs):
            return
        placed = table(
            Placed,
            len(poses),
            mesh=[shown.mesh.id for shown in self.shown],
            pose=np.c_[poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()],
            middle=corners.mean(axis=1),
            half=np.ptp(corners, axis=1) / 2 + GRAZE,
        )
        record = self.deepest.depth if self.deepest else LEAST_OVERLAP
        inputs = [
            wp.array(placed, dtype=Placed, device="cpu"),
            wp.array(pairs, dtype=wp.vec2i, device="cpu"),
            record,
            results := wp.zeros(len(pairs), dtype=Crossing, device="cpu"),
        ]
        wp.launch(measure_pairs, len(pairs), inputs, device="cpu")
        found = results.numpy()
        worst = found["depth"].argmax()
        if (depth := float(found["depth"][worst])) > np.float32(record):
            self.deepest = Overlap(
                depth, frame, found["place"][worst].tolist(), pairs[worst].tolist()
            )
