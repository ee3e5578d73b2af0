"""Advance the clock, and record the meshes: a few times a frame, and all through an impact."""

import warp as wp

from .flesh import is_awake
from .guide import NOW, frame_fraction, place_on_guide
from .state import TARGETS_PER_PATCH, Guide, Model, State, Vertex
from .surface import local_dent, nearest_on, signed_gap, to_world_axes


@wp.struct
class Recording:
    """The rows of the current frame."""

    times: wp.array[float]  # (rows,) fractions of the frame
    offsets: wp.array2d[wp.vec3]  # (rows, vertices) from the animation, in its parts' axes, m
    animated: wp.array2d[wp.quat]  # (rows, parts) those axes
    departures: wp.array2d[wp.transform]  # (rows, parts)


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
def push_out(model: Model, state: State, vertex: Vertex, position: wp.vec3) -> wp.vec3:
    """Press the shape of what a vertex touches into it, finer than the grid can, m."""
    push = wp.vec3()
    slots = int(TARGETS_PER_PATCH)  # a variable, so that the loop is not unrolled
    for slot in range(slots):
        touch = state.touches[TARGETS_PER_PATCH * vertex.sample + slot]
        if touch.step == state.clock[0].step - 1 and not touch.floor:
            reach = touch.depth + state.clock[0].margin + model.bodies[vertex.skin.body].spacing
            nearest = nearest_on(model, state, touch.target, position + push, reach)
            if nearest.found:
                gap, normal = signed_gap(nearest, position + push, touch.normal)
                push += normal * wp.max(-gap - touch.slack, 0.0)
    return push


@wp.kernel
def record_vertices(model: Model, guide: Guide, state: State, recording: Recording) -> None:
    if not state.clock[0].recording:
        return
    index = wp.tid()
    vertex = model.vertices[index]
    body = vertex.skin.body
    offset = wp.vec3()
    if state.departed[body] or not model.sleeping:
        animated, offset = place_on_guide(
            model, guide, state, vertex.skin, guide.vertex_residuals, index, NOW
        )
        if is_awake(model, state, body):
            dent = wp.vec3()
            for k in range(8):
                carried = local_dent(model, state, vertex.particles[k], vertex.skin.position)
                dent += vertex.particle_weights[k] * carried
            offset += to_world_axes(model, state, vertex.particles[0], dent)
            if vertex.sample >= 0:
                offset += push_out(model, state, vertex, animated + offset)
    axes = state.parts[vertex.skin.part].now.animated
    recording.offsets[state.clock[0].rows - 1, index] = wp.quat_rotate_inv(axes, offset)
