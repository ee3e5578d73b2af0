"""Advance the clock, and record the meshes: a few times a frame, and all through an impact."""

import warp as wp

from .crew import Lane, is_in
from .flesh import is_awake
from .guide import NOW, frame_fraction, place_on_guide
from .spatial import at_most
from .state import AVATAR, Guide, Model, State, Touch
from .surface import approach, local_dent, nearest_on, to_world_axes

PROBE_DEPTH = 2.5  # sample spacings


@wp.struct
class Recording:
    """The rows of the current frame."""

    times: wp.array[float]  # (rows,) fractions of the frame
    offsets: wp.array2d[wp.vec3]  # (rows, vertices) from the animation, in its parts' axes, m
    animated: wp.array2d[wp.quat]  # (rows, parts) those axes
    departures: wp.array2d[wp.transform]  # (rows, parts)
    # Of the row that is being recorded, by vertex
    positions: wp.array[wp.vec3]  # m
    face_pushes: wp.array2d[wp.vec3]  # by lane: the sum of what its faces need, m
    face_depths: wp.array2d[float]  # by lane: the most that any needs, m


@wp.kernel
def tick(state: State, recording: Recording) -> None:
    clock = state.clock[0]
    clock.substep += 1
    clock.step += 1
    regular_to_come = (clock.substeps - clock.substep) // clock.record_every + 1
    has_room = clock.rows + regular_to_come < recording.times.shape[0]
    in_impact = clock.step <= clock.impact_until and has_room
    clock.recording = int(clock.substep % clock.record_every == 0 or in_impact)
    if clock.recording:
        recording.times[clock.rows] = frame_fraction(clock, NOW)
        clock.rows += 1
    state.clock[0] = clock


@wp.kernel
def record_parts(state: State, recording: Recording) -> None:
    part = wp.tid()
    if state.clock[0].recording:
        row = state.clock[0].rows - 1
        recording.animated[row, part] = state.parts[part].now.animated
        recording.departures[row, part] = state.parts[part].now.departure


@wp.func
def is_pressed_on(model: Model, state: State, sample: int, touch: Touch) -> bool:
    """Not by a floor, nor by what its part began in: that would print the overlap as a dent."""
    step = state.clock[0].step
    if touch.step != step - 1 or touch.floor:
        return False
    return state.buried[model.samples[sample].skin.part, model.shells[touch.target].body] != step


@wp.func
def is_near_any(model: Model, state: State, sample: int) -> bool:
    """A quick test, before its touches are read."""
    if sample < 0:
        return False
    is_listed = state.patch_slots[model.sample_patches[sample]] > 0
    return is_listed and state.sample_clearances[sample] <= 0.0


@wp.func
def push_out(model: Model, state: State, sample: int, position: wp.vec3) -> wp.vec3:
    """What takes a point out of all that a sample near it touches, m.

    This presses their shape into the mesh more finely than the grid can.
    """
    push = wp.vec3()
    for slot in range(state.patch_slots[model.sample_patches[sample]]):
        touch = state.touches[sample, slot]
        if is_pressed_on(model, state, sample, touch):
            spacing = model.bodies[model.samples[sample].skin.body].spacing
            nearest, gap, normal = approach(model, state, touch, position + push, spacing, spacing)
            if nearest.found:
                push += normal * wp.max(-gap - touch.slack, 0.0)
    return push


@wp.func
def is_dented(model: Model, state: State, body: int) -> bool:
    return (state.departed[body] or not model.sleeping) and is_awake(model, state, body)


@wp.func
def in_part_axes(model: Model, state: State, vertex: int, offset: wp.vec3) -> wp.vec3:
    return wp.quat_rotate_inv(state.parts[model.vertices[vertex].skin.part].now.animated, offset)


@wp.kernel
def record_vertices(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane
) -> None:
    index = wp.tid()
    if not (state.clock[0].recording and is_in(lane, index)):
        return
    vertex = model.vertices[index]
    body = vertex.skin.body
    offset = wp.vec3()
    if state.departed[body] or not model.sleeping:
        animated, offset = place_on_guide(
            guide, state, vertex.skin, guide.vertex_residuals, index, NOW
        )
        if is_dented(model, state, body):
            dent = wp.vec3()
            for k in range(8):
                carried = local_dent(state, vertex.particles[k], vertex.levers[k])
                dent += vertex.particle_weights[k] * carried
            dent = at_most(dent, vertex.reach)
            offset += to_world_axes(model, state, vertex.particles[0], dent)
            if is_near_any(model, state, vertex.sample):
                push = push_out(model, state, vertex.sample, animated + offset)
                push = at_most(push, vertex.reach)
                offset += push
                depth = wp.length(push) - wp.dot(dent, model.samples[vertex.sample].normal)
                state.vertex_dents[index] = wp.max(state.vertex_dents[index], depth)
            recording.positions[index] = animated + offset
    recording.offsets[state.clock[0].rows - 1, index] = in_part_axes(model, state, index, offset)


@wp.func
def shares_near(corners: wp.mat33, point: wp.vec3) -> wp.vec3:
    """Barycentric, of a place on a triangle that is near a point."""
    a, b, c = corners[0] - point, corners[1] - point, corners[2] - point
    areas = wp.matrix_from_rows(wp.cross(b, c), wp.cross(c, a), wp.cross(a, b)) * wp.cross(
        b - a, c - a
    )
    shares = wp.max(areas, wp.vec3()) + wp.vec3(1e-30)
    return shares / (shares[0] + shares[1] + shares[2])


@wp.kernel
def measure_faces(model: Model, state: State, recording: Recording, lane: Lane) -> None:
    """An edge or a corner can poke through a face whose vertices are all clear of it."""
    if not (state.clock[0].recording and is_in(lane, wp.tid())):
        return
    facet = model.facets[wp.tid()]
    if not is_near_any(model, state, facet.sample):
        return
    body = model.samples[facet.sample].skin.body
    if not is_dented(model, state, body):
        return
    for slot in range(state.patch_slots[model.sample_patches[facet.sample]]):
        touch = state.touches[facet.sample, slot]
        if is_pressed_on(model, state, facet.sample, touch):
            corners = wp.mat33()
            for k in range(3):
                corners[k] = recording.positions[facet.vertices[k]]
            inward = wp.normalize(wp.cross(corners[1] - corners[0], corners[2] - corners[0]))
            facing = wp.dot(inward, touch.normal)
            if model.bodies[model.shells[touch.target].body].kind == AVATAR:
                facing = -1.0  # fingers and creases face every way, but flesh has an outside
            inward *= wp.sign(facing)
            # Seen from inside the flesh, the nearest point of the other body is what juts in most.
            depth = wp.min(
                PROBE_DEPTH * model.bodies[body].spacing, model.samples[facet.sample].core
            )
            nearest = nearest_on(
                model, state, touch.target, facet.shares * corners + depth * inward, depth
            )
            if nearest.found and wp.abs(facing) > 0.3:
                shares = shares_near(corners, nearest.position)
                beneath = nearest.position - shares * corners
                through = wp.dot(beneath, inward)
                through -= wp.length(beneath - through * inward) + touch.slack
                for k in range(3):
                    # The least motion of the three vertices that clears that point.
                    own = through * shares[k] / wp.length_sq(shares)
                    if own > 0.0:
                        wp.atomic_add(
                            recording.face_pushes, lane.index, facet.vertices[k], own * inward
                        )
                        wp.atomic_max(recording.face_depths, lane.index, facet.vertices[k], own)


@wp.kernel
def clear_faces(model: Model, state: State, recording: Recording) -> None:
    index = wp.tid()
    if not state.clock[0].recording:
        return
    direction, depth = wp.vec3(), float(0.0)
    for lane in range(recording.face_depths.shape[0]):
        if recording.face_depths[lane, index] > 0.0:
            direction += recording.face_pushes[lane, index]
            depth = wp.max(depth, recording.face_depths[lane, index])
            recording.face_pushes[lane, index] = wp.vec3()
            recording.face_depths[lane, index] = 0.0
    if depth > 0.0:
        push = wp.normalize(direction) * wp.min(depth, model.vertices[index].reach)
        # Clear of one thing must not mean into another.
        if is_near_any(model, state, model.vertices[index].sample):
            position = recording.positions[index] + push
            push += at_most(push_out(model, state, model.vertices[index].sample, position), depth)
        row = state.clock[0].rows - 1
        recording.offsets[row, index] += in_part_axes(model, state, index, push)
