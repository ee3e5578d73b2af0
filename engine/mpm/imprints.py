"""Press what flesh touches into its rendered mesh, more finely than the grid can.

Vertices are pushed out of other bodies. Then faces are pushed clear of the tips and edges that
still jut through them.
"""

import warp as wp

from .crew import Lane, is_in
from .meetings import area_normal, beneath, moved, triangle_from
from .sides import depth_in_seat
from .skin_state import Recording
from .spatial import at_most
from .state import COLLIDER, Facet, Model, State, Touch
from .surface import approach, mesh_pose, nearest_on

PROBE_DEPTH = 2.5  # sample spacings
IN_FRONT = -0.3  # cosine between the normals of a face and of what presses on it
ANOTHER_SIDE = 0.5  # and of two sides of a rim
GRAZING = 0.4  # of its depth under the one, that a point is from the other
TOUCHING = 0.5  # sample spacings
FACE_PASSES = 3
UNSEEN = 2e-4  # m; a face that is no further through than this needs no further pass


@wp.func
def in_part_axes(model: Model, state: State, vertex: int, offset: wp.vec3) -> wp.vec3:
    return wp.quat_rotate_inv(state.parts[model.vertices[vertex].skin.part].now.animated, offset)


@wp.func
def is_pressed_on(model: Model, state: State, sample: int, touch: Touch) -> bool:
    """Not by a floor, nor by what its part began in: that would print the overlap as a dent."""
    step = state.clock[0].step
    if touch.step != step - 1 or touch.floor:
        return False
    return state.buried[model.samples[sample].skin.part, model.shells[touch.target].body] != step


@wp.func
def grazes_rim(model: Model, state: State, facet: Facet, point: wp.vec3, depth: float) -> bool:
    """Whether a point that is deep under a face is only just under another side of that flesh.

    Sides are told by the rest shape, so the flank of a dent is not another.
    """
    body = model.samples[facet.sample].skin.body
    if model.shells[body].mesh == wp.uint64(0):
        return False
    nearest = nearest_on(model, state, body, point, GRAZING * depth)
    if not nearest.found:
        return False
    own, other = wp.mat33(), wp.mat33()
    for k in range(3):
        own[k] = model.vertices[facet.vertices[k]].skin.position
        corner = wp.mesh_get_index(model.shells[body].mesh, 3 * nearest.face + k)
        other[k] = model.samples[model.bodies[body].first_sample + corner].skin.position
    agreement = wp.dot(wp.normalize(area_normal(own)), wp.normalize(area_normal(other)))
    return wp.abs(agreement) < ANOTHER_SIDE


@wp.func
def is_near_any(model: Model, state: State, sample: int) -> bool:
    """A quick test, before its touches are read."""
    if sample < 0:
        return False
    is_listed = state.patch_slots[model.sample_patches[sample]] > 0
    return is_listed and state.sample_clearances[sample] <= 0.0


@wp.func
def is_struck(model: Model, state: State, sample: int) -> bool:
    spacing = model.bodies[model.samples[sample].skin.body].spacing
    for slot in range(state.patch_slots[model.sample_patches[sample]]):
        touch = state.touches[sample, slot]
        if is_pressed_on(model, state, sample, touch) and touch.gap < TOUCHING * spacing:
            return True
    return False


@wp.func(inline=True)
def push_from(
    model: Model, state: State, sample: int, touch: Touch, position: wp.vec3, padding: float
) -> wp.vec3:
    """What takes a point out of one thing that a sample near it touches, m.

    A floor, or a collider that it began in, pushes nothing back. It only flattens the `padding`.
    """
    if touch.step != state.clock[0].step - 1 or touch.is_doubtful:
        return wp.vec3()
    is_firm = is_pressed_on(model, state, sample, touch)
    if model.bodies[model.shells[touch.target].body].kind != COLLIDER:
        padding = 0.0
    if not is_firm and padding == 0.0:
        return wp.vec3()
    spacing = model.bodies[model.samples[sample].skin.body].spacing
    nearest, gap, normal = approach(model, state, touch, position, spacing, spacing)
    if not nearest.found or gap >= 0.0:
        return wp.vec3()
    left = wp.where(is_firm, wp.min(-gap, touch.slack), -gap)
    return normal * (-gap - wp.max(left - padding, 0.0))


@wp.func(inline=True)
def push_out(model: Model, state: State, sample: int, position: wp.vec3, padding: float) -> wp.vec3:
    """Of all that the sample touches, m."""
    push = wp.vec3()
    for slot in range(state.patch_slots[model.sample_patches[sample]]):
        push += push_from(
            model, state, sample, state.touches[sample, slot], position + push, padding
        )
    return push


@wp.func
def is_sunk_in(model: Model, state: State, patch: int, slot: int) -> bool:
    """Whether any of a patch lies on what is in that slot."""
    spacing = model.bodies[model.samples[model.patches[patch].sample].skin.body].spacing
    for place in range(model.patches[patch].first_sample, model.patches[patch].end_sample):
        touch = state.touches[model.patch_samples[place], slot]
        if touch.is_seat and touch.step == state.clock[0].step - 1 and touch.gap < spacing:
            return touch.target == state.patch_targets[patch, slot]
    return False


@wp.func
def lift_off_seats(
    model: Model, state: State, index: int, position: wp.vec3, padding: float
) -> float:
    """How far a vertex must go up to lie on the colliders that it is sunk in, m.

    It looks for itself, since skin in a cleft or a bulge can be far from its sample.
    """
    sample, lift = model.vertices[index].sample, float(0.0)
    patch = model.sample_patches[sample]
    for slot in range(state.patch_slots[patch]):
        own = state.touches[sample, slot]
        if own.step != state.clock[0].step - 1 or own.is_seat:
            if is_sunk_in(model, state, patch, slot):
                part, target = model.vertices[index].skin.part, state.patch_targets[patch, slot]
                lift = wp.max(
                    lift, depth_in_seat(model, state, part, target, position, 3.0 * padding)
                )
    return wp.min(lift, padding)


@wp.func
def stop_short(model: Model, state: State, sample: int, start: wp.vec3, end: wp.vec3) -> wp.vec3:
    """What takes skin back if it has bulged into something that its sample does not touch, m."""
    patch, push = model.sample_patches[sample], wp.vec3()
    for slot in range(state.patch_slots[patch]):
        target = state.patch_targets[patch, slot]
        if target >= 0 and state.touches[sample, slot].step != state.clock[0].step - 1:
            pose, way = mesh_pose(model, state, target), end + push - start
            back = wp.transform_inverse(pose)
            hit = wp.mesh_query_ray(
                model.shells[target].mesh,
                wp.transform_point(back, start),
                wp.transform_vector(back, wp.normalize(way)),
                wp.length(way),
            )
            if hit.result and model.shells[target].body != model.samples[sample].skin.body:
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
    model: Model, state: State, recording: Recording, kind: int, turn: int, lane: Lane
) -> None:
    """An edge or a corner can poke through a face whose vertices are all clear of it."""
    if not (state.clock[0].recording == kind and is_in(lane, wp.tid())):
        return
    facet = model.facets[wp.tid()]
    if not is_near_any(model, state, facet.sample):
        return
    sample = model.samples[facet.sample]
    corners, latest = wp.mat33(), int(-1)
    for k in range(3):
        corners[k] = recording.positions[facet.vertices[k]]
        latest = wp.max(latest, recording.passes[facet.vertices[k]])
    if latest < turn:
        return
    spacing = model.bodies[sample.skin.body].spacing
    tapers = wp.where(facet.thickness > 0.0, facet.tapers, wp.vec3())
    for slot in range(state.patch_slots[model.sample_patches[facet.sample]]):
        touch = state.touches[facet.sample, slot]
        if not is_pressed_on(model, state, facet.sample, touch):
            continue
        if touch.gap > spacing + state.clock[0].margin:
            continue
        limit = wp.min(PROBE_DEPTH * spacing, sample.core)
        facing = wp.dot(wp.normalize(area_normal(corners)), touch.normal)
        if facet.thickness > 0.0 and facing > IN_FRONT:
            limit = wp.min(limit, 0.5 * facet.thickness)  # the rest is for the far side to clear
        is_flipped = facet.thickness == 0.0 and facing > 0.0  # a sheet faces the other body
        outer = wp.where(
            is_flipped, wp.matrix_from_rows(corners[0], corners[2], corners[1]), corners
        )
        mesh, pose = model.shells[touch.target].mesh, mesh_pose(model, state, touch.target)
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
            if grazes_rim(model, state, facet, shares * outer + through * inward, through):
                continue
        through -= touch.slack
        if through > 0.0:
            for k in range(3):
                # The least motion of the three vertices that clears that point.
                own = through * shares[k] / wp.length_sq(shares)
                vertex = facet.vertices[wp.where(is_flipped, (3 - k) % 3, k)]
                wp.atomic_add(recording.face_pushes, lane.index, vertex, own * inward)
                wp.atomic_max(recording.face_depths, lane.index, vertex, own)


@wp.kernel
def clear_faces(model: Model, state: State, recording: Recording, kind: int, turn: int) -> None:
    index = wp.tid()
    if state.clock[0].recording != kind or state.clock[0].face_pass < turn:
        return
    direction, depth = wp.vec3(), float(0.0)
    for lane in range(recording.face_depths.shape[0]):
        if recording.face_depths[lane, index] > 0.0:
            direction += recording.face_pushes[lane, index]
            depth = wp.max(depth, recording.face_depths[lane, index])
            recording.face_pushes[lane, index] = wp.vec3()
            recording.face_depths[lane, index] = 0.0
    if depth > 0.0:
        reach = model.vertices[index].reach / float(turn + 1)
        push = wp.normalize(direction) * wp.min(depth, reach)
        # Clear of one thing must not mean into another.
        if is_near_any(model, state, model.vertices[index].sample):
            position = recording.positions[index] + push
            out = push_out(model, state, model.vertices[index].sample, position, 0.0)
            push += at_most(out, depth)
        row = state.clock[0].rows - 1
        recording.offsets[row, index] += in_part_axes(model, state, index, push)
        recording.positions[index] = recording.positions[index] + push
        if depth > UNSEEN:
            recording.passes[index] = turn + 1
            state.clock[0].face_pass = turn + 1
