"""Advance the clock, and record the meshes: a few times a frame, and all through an impact."""

import warp as wp

from .crew import Lane, is_in
from .guide import NOW, frame_fraction, place_on_guide
from .imprints import in_part_axes, is_dented, is_near_any, push_out
from .spatial import at_most
from .state import Guide, Model, Recording, State
from .surface import local_dent, to_world_axes


@wp.kernel
def tick(state: State, recording: Recording) -> None:
    clock = state.clock[0]
    clock.substep += 1
    clock.step += 1
    regular_to_come = (clock.substeps - clock.substep) // clock.record_every + 1
    has_room = clock.rows + regular_to_come < recording.times.shape[0]
    in_impact = clock.step <= clock.impact_until and has_room
    clock.recording = int(clock.substep % clock.record_every == 0 or in_impact)
    clock.face_pass = 0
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
            recording.passes[index] = 0
    recording.offsets[state.clock[0].rows - 1, index] = in_part_axes(model, state, index, offset)
