"""Press what flesh touches into its rendered mesh, more finely than the grid can.

Vertices are pushed out of other bodies. Then faces are pushed clear of the tips and edges that
still jut through them.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..collision.arrays import Collision, Touch
from ..collision.queries import approach, cast_ray, mesh_pose, nearest_on
from ..collision.sides import depth_in_seat
from ..geometry.transforms import at_most
from ..geometry.triangles import area_normal, beneath, moved, triangle_from
from ..runtime.threads import Thread, own_item
from .arrays import Facet, Skins

PROBE_DEPTH = 2.5  # sample spacings
IN_FRONT = -0.3  # cosine between the normals of a face and of what presses on it
ANOTHER_SIDE = 0.5  # and of two sides of a rim
GRAZING = 0.4  # of its depth under the one, that a point is from the other
TOUCHING = 0.5  # sample spacings
UNSEEN = 2e-4  # m; a face that is no further through than this needs no further pass


@wp.func
def in_link_axes(bodies: Bodies, skins: Skins, vertex: int, offset: wp.vec3) -> wp.vec3:
    link = skins.vertices[vertex].skin.link
    return wp.quat_rotate_inv(bodies.skeletons.states[link].now.animated, offset)


@wp.func
def record_move(bodies: Bodies, skins: Skins, vertex: int, move: wp.vec3) -> None:
    row = skins.clock[0].recorded - 1
    skins.offsets[row, vertex] += in_link_axes(bodies, skins, vertex, move)


@wp.func
def is_pressed_on(bodies: Bodies, collision: Collision, sample: int, touch: Touch) -> bool:
    """Not by a floor, nor by what its link began in: that would print the overlap as a dent."""
    step = bodies.clock[0].step
    if touch.step != step - 1 or touch.floor:
        return False
    link, other = bodies.samples[sample].skin.link, collision.shapes[touch.target].body
    return collision.buried[link, other] != step


@wp.func
def grazes_rim(
    bodies: Bodies, collision: Collision, skins: Skins, facet: Facet, point: wp.vec3, depth: float
) -> bool:
    """Whether a point that is deep under a face is only just under another side of that flesh.

    Sides are told by the rest shape, so the flank of a dent is not another.
    """
    body = bodies.samples[facet.sample].skin.body
    if collision.shapes[body].mesh == wp.uint64(0):
        return False
    nearest = nearest_on(bodies, collision, body, point, GRAZING * depth)
    if not nearest.found:
        return False
    own, other = wp.mat33(), wp.mat33()
    for k in range(3):
        own[k] = skins.vertices[facet.vertices[k]].skin.position
        corner = wp.mesh_get_index(collision.shapes[body].mesh, 3 * nearest.face + k)
        other[k] = bodies.samples[bodies.traits[body].first_sample + corner].skin.position
    agreement = wp.dot(wp.normalize(area_normal(own)), wp.normalize(area_normal(other)))
    return wp.abs(agreement) < ANOTHER_SIDE


@wp.func
def is_near_any(collision: Collision, sample: int) -> bool:
    """A quick test, before its touches are read."""
    if sample < 0:
        return False
    is_listed = collision.patch_slots[collision.sample_patches[sample]] > 0
    return is_listed and wp.min(collision.sample_clearances[sample]) <= 0.0


@wp.func
def is_struck(bodies: Bodies, collision: Collision, sample: int) -> bool:
    spacing = bodies.traits[bodies.samples[sample].skin.body].spacing
    for slot in range(collision.patch_slots[collision.sample_patches[sample]]):
        touch = collision.touches[sample, slot]
        if is_pressed_on(bodies, collision, sample, touch) and touch.gap < TOUCHING * spacing:
            return True
    return False


@wp.func(inline=True)
def push_from(
    bodies: Bodies,
    collision: Collision,
    sample: int,
    touch: Touch,
    position: wp.vec3,
    padding: float,
) -> wp.vec3:
    """What takes a point out of one thing that a sample near it touches, m.

    A floor, or a collider that it began in, pushes nothing back. It only flattens the `padding`.
    """
    if touch.step != bodies.clock[0].step - 1 or touch.is_doubtful:
        return wp.vec3()
    is_firm = is_pressed_on(bodies, collision, sample, touch)
    if not bodies.traits[collision.shapes[touch.target].body].is_kinematic:
        padding = 0.0
    if not is_firm and padding == 0.0:
        return wp.vec3()
    spacing = bodies.traits[bodies.samples[sample].skin.body].spacing
    nearest, gap, normal = approach(bodies, collision, touch, position, spacing, spacing)
    if not nearest.found or gap >= 0.0:
        return wp.vec3()
    left = wp.where(is_firm, wp.min(-gap, touch.slack), -gap)
    return normal * (-gap - wp.max(left - padding, 0.0))


@wp.func(inline=True)
def push_out(
    bodies: Bodies, collision: Collision, sample: int, position: wp.vec3, padding: float
) -> wp.vec3:
    """Of all that the sample touches, m."""
    push = wp.vec3()
    for slot in range(collision.patch_slots[collision.sample_patches[sample]]):
        touch = collision.touches[sample, slot]
        push += push_from(bodies, collision, sample, touch, position + push, padding)
    return push


@wp.func
def is_sunk_in(bodies: Bodies, collision: Collision, patch: int, slot: int) -> bool:
    """Whether any of a patch lies on what is in that slot."""
    spacing = bodies.traits[bodies.samples[collision.patches[patch].sample].skin.body].spacing
    for place in range(collision.patches[patch].first_sample, collision.patches[patch].end_sample):
        touch = collision.touches[collision.patch_samples[place], slot]
        if touch.is_seat and touch.step == bodies.clock[0].step - 1 and touch.gap < spacing:
            return touch.target == collision.patch_targets[patch, slot]
    return False


@wp.func
def lift_off_seats(
    bodies: Bodies,
    collision: Collision,
    skins: Skins,
    index: int,
    position: wp.vec3,
    padding: float,
) -> float:
    """How far a vertex must go up to lie on the colliders that it is sunk in, m.

    It looks for itself, since skin in a cleft or a bulge can be far from its sample.
    """
    sample, lift = skins.vertices[index].sample, float(0.0)
    patch = collision.sample_patches[sample]
    for slot in range(collision.patch_slots[patch]):
        own = collision.touches[sample, slot]
        if own.step != skins.clock[0].step - 1 or own.is_seat:
            if is_sunk_in(bodies, collision, patch, slot):
                link, target = skins.vertices[index].skin.link, collision.patch_targets[patch, slot]
                depth = depth_in_seat(bodies, collision, link, target, position, 3.0 * padding)
                lift = wp.max(lift, depth)
    return wp.min(lift, padding)


@wp.func
def stop_short(
    bodies: Bodies, collision: Collision, sample: int, start: wp.vec3, end: wp.vec3
) -> wp.vec3:
    """What takes skin back if it has bulged into something that its sample does not touch, m."""
    patch, push = collision.sample_patches[sample], wp.vec3()
    for slot in range(collision.patch_slots[patch]):
        target = collision.patch_targets[patch, slot]
        if target >= 0 and collision.touches[sample, slot].step != bodies.clock[0].step - 1:
            pose, way = mesh_pose(bodies, collision, target), end + push - start
            hit = cast_ray(collision.shapes[target].mesh, pose, start, way)
            if hit.result and collision.shapes[target].body != bodies.samples[sample].skin.body:
                normal = wp.transform_vector(pose, hit.normal)
                push -= normal * wp.dot(normal, way) * (1.0 - hit.t / wp.length(way))
    return push


@wp.func
def deepest_under(
    face: wp.mat33, tapers: wp.vec3, edges: wp.mat33, limit: float
) -> tuple[float, wp.vec3]:
    """How far a triangle's edges go straight under a face, up to `limit`, m, and where on it."""
    outward, shares = wp.normalize(area_normal(face)), wp.mat33()
    depths, deepest, place = wp.vec3(), float(0.0), wp.vec3()
    for k in range(3):
        depths[k] = wp.dot(face[0] - edges[k], outward)
    if wp.max(depths) <= 0.0 or wp.min(depths) >= limit:
        return deepest, place
    for k in range(3):
        under, _outside = beneath(face, edges[k])
        shares[k] = under - depths[k] * tapers
    for k in range(3):
        start, end = shares[k], shares[(k + 1) % 3]
        first, last = float(0.0), float(1.0)
        for side in range(3):
            if start[side] < 0.0 and end[side] < 0.0:
                last = -1.0
            elif start[side] < 0.0:
                first = wp.max(first, start[side] / (start[side] - end[side]))
            elif end[side] < 0.0:
                last = wp.min(last, start[side] / (start[side] - end[side]))
        along = wp.where(depths[k] > depths[(k + 1) % 3], first, last)
        depth = wp.lerp(depths[k], depths[(k + 1) % 3], along)
        if first <= last and depth > deepest and depth < limit:
            deepest, place = depth, wp.lerp(start, end, along) + depth * tapers
    return deepest, place


@wp.kernel
def measure_faces(
    bodies: Bodies, collision: Collision, skins: Skins, thread: Thread, kind: int, turn: int
) -> None:
    """An edge or a corner can poke through a face whose vertices are all clear of it."""
    if skins.clock[0].recording != kind or not skins.face_passes[turn]:
        return
    facet = skins.facets[own_item(thread, wp.tid())]
    if not is_near_any(collision, facet.sample):
        return
    sample = bodies.samples[facet.sample]
    corners, latest = wp.mat33(), int(-1)
    for k in range(3):
        corners[k] = skins.positions[facet.vertices[k]]
        latest = wp.max(latest, skins.passes[facet.vertices[k]])
    if latest < turn:
        return
    spacing = bodies.traits[sample.skin.body].spacing
    tapers = wp.where(facet.thickness > 0.0, facet.tapers, wp.vec3())
    for slot in range(collision.patch_slots[collision.sample_patches[facet.sample]]):
        touch = collision.touches[facet.sample, slot]
        if not is_pressed_on(bodies, collision, facet.sample, touch):
            continue
        if touch.gap > spacing + skins.clock[0].margin:
            continue
        limit = wp.min(PROBE_DEPTH * spacing, sample.core)
        facing = wp.dot(wp.normalize(area_normal(corners)), touch.normal)
        if facet.thickness > 0.0 and facing > IN_FRONT:
            limit = wp.min(limit, 0.5 * facet.thickness)  # the rest is for the far side to clear
        is_flipped = facet.thickness == 0.0 and facing > 0.0  # a sheet faces the other body
        flipped = wp.matrix_from_rows(corners[0], corners[2], corners[1])
        outer = wp.where(is_flipped, flipped, corners)
        mesh, pose = collision.shapes[touch.target].mesh, mesh_pose(bodies, collision, touch.target)
        face = moved(wp.transform_inverse(pose), outer)
        middle = wp.transform_point(wp.transform_inverse(pose), facet.shares * corners)
        low = wp.max(wp.min(wp.min(face[0], face[1]), face[2]), middle - wp.vec3(2.0 * spacing))
        high = wp.min(wp.max(wp.max(face[0], face[1]), face[2]), middle + wp.vec3(2.0 * spacing))
        down = -limit * wp.normalize(area_normal(face))
        query = wp.mesh_query_aabb(mesh, wp.min(low, low + down), wp.max(high, high + down))
        through, shares, other = float(0.0), wp.vec3(), int(0)
        while wp.mesh_query_next(query, other):
            depth, place = deepest_under(face, tapers, triangle_from(mesh, 3 * other), limit)
            if depth > through:
                through, shares = depth, place
        inward = -wp.normalize(area_normal(outer))
        if through > UNSEEN:
            if grazes_rim(
                bodies, collision, skins, facet, shares * outer + through * inward, through
            ):
                continue
        through -= touch.slack
        if through > 0.0:
            for k in range(3):
                # The least motion of the three vertices that clears that point.
                own = through * shares[k] / wp.length_sq(shares)
                vertex = facet.vertices[wp.where(is_flipped, (3 - k) % 3, k)]
                wp.atomic_add(skins.face_pushes, thread.index, vertex, own * inward)
                wp.atomic_max(skins.face_depths, thread.index, vertex, own)


@wp.func
def collect_pushes(skins: Skins, vertex: int) -> tuple[wp.vec3, float, float]:
    """The sum of what its faces ask, m, and the greatest and the sum of the threads' depths."""
    push, greatest, total = wp.vec3(), float(0.0), float(0.0)
    for row in range(skins.face_depths.shape[0]):
        depth = skins.face_depths[row, vertex]
        if depth > 0.0:
            push += skins.face_pushes[row, vertex]
            greatest, total = wp.max(greatest, depth), total + depth
            skins.face_pushes[row, vertex] = wp.vec3()
            skins.face_depths[row, vertex] = 0.0
    return push, greatest, total


@wp.kernel
def clear_faces(
    bodies: Bodies, collision: Collision, skins: Skins, thread: Thread, kind: int, turn: int
) -> None:
    index = own_item(thread, wp.tid())
    if skins.clock[0].recording != kind or not skins.face_passes[turn]:
        return
    direction, depth, _total = collect_pushes(skins, index)
    if depth > 0.0:
        reach = skins.vertices[index].reach / float(turn + 1)
        push = wp.normalize(direction) * wp.min(depth, reach)
        # Clear of one thing must not mean into another.
        if is_near_any(collision, skins.vertices[index].sample):
            position = skins.positions[index] + push
            out = push_out(bodies, collision, skins.vertices[index].sample, position, 0.0)
            push += at_most(out, depth)
        record_move(bodies, skins, index, push)
        skins.positions[index] = skins.positions[index] + push
        if depth > UNSEEN:
            skins.passes[index] = turn + 1
            skins.face_passes[turn + 1] = 1
