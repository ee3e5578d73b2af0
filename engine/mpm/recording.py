"""Advance the clock, and record the meshes: a few times a frame, and all through an impact."""

import warp as wp

from .bulging import bulge_of, crease, rise, skin_vertex
from .centred_skinning import undo_collapse
from .crew import Lane, is_in
from .flesh import is_awake
from .guide import NOW, frame_fraction, place_on_guide
from .imprints import in_part_axes, is_near_any, is_struck, push_out
from .spatial import at_most
from .state import Guide, Model, Recording, State
from .surface import local_dent, to_world_axes

SLIGHT = 5e-5  # m, as a rise
PRESSED = 2e-3  # m: skin that has given way this far can only slide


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


@wp.func
def dent_of(model: Model, state: State, index: int) -> wp.vec3:
    """In the guide's axes, m."""
    dent, count = wp.vec3(), int(8)
    for k in range(count):
        particle, lever = model.vertices[index].particles[k], model.vertices[index].levers[k]
        dent += model.vertices[index].particle_weights[k] * local_dent(state, particle, lever)
    return at_most(dent, model.vertices[index].reach)


@wp.func
def press(
    model: Model, guide: Guide, state: State, recording: Recording, index: int, position: wp.vec3
) -> wp.vec3:
    """What takes a vertex out of its own creases, and then out of other bodies, m."""
    body, push = model.vertices[index].skin.body, wp.vec3()
    bulge = bulge_of(guide, state, body)
    if bulge > 0.0:
        push = crease(model, guide, state, recording, index, position)
    if is_near_any(model, state, model.vertices[index].sample):
        sample, padding = model.vertices[index].sample, bulge * model.vertices[index].padding
        out = push_out(model, state, sample, position + push, padding)
        push += at_most(out, model.vertices[index].reach)
    if bulge > 0.0:
        rising = model.swellings[index].give * recording.skinned[index].outward
        blocked = wp.dot(rising, push) / (wp.length_sq(push) + PRESSED * PRESSED)
        recording.freedoms[index] = rising - blocked * push
    return push


@wp.kernel
def record_vertices(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane
) -> None:
    index = wp.tid()
    if not (state.clock[0].recording and is_in(lane, index)):
        return
    skin, sample = model.vertices[index].skin, model.vertices[index].sample
    bulges, offset = bulge_of(guide, state, skin.body) > 0.0, wp.vec3()
    is_dented = is_awake(model, state, skin.body)
    recording.passes[index] = -1
    if bulges or is_dented or state.departed[skin.body]:
        animated, offset = place_on_guide(guide, state, skin, guide.vertex_residuals, index, NOW)
        dent = wp.vec3()
        if is_dented:
            dent = dent_of(model, state, index)
            offset += to_world_axes(model, state, model.vertices[index].particles[0], dent)
        if bulges:
            correction = undo_collapse(guide, state, skin, guide.vertex_residuals, index)
            recording.skinned[index] = skin_vertex(model, guide, state, index, correction)
            offset += correction
        if bulges or is_dented:
            recording.unpressed[index] = animated + offset
            recording.rises[index] = 0.0
            push = press(model, guide, state, recording, index, animated + offset)
            offset += push
            recording.positions[index] = animated + offset
            recording.passes[index] = 0
            if is_near_any(model, state, sample) and is_struck(model, state, sample):
                depth = wp.length(push) - wp.dot(dent, model.samples[sample].normal)
                state.vertex_dents[index] = wp.max(state.vertex_dents[index], depth)
    recording.offsets[state.clock[0].rows - 1, index] = in_part_axes(model, state, index, offset)


@wp.kernel
def bulge_vertices(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane
) -> None:
    index = wp.tid()
    if not (state.clock[0].recording and is_in(lane, index)):
        return
    if bulge_of(guide, state, model.vertices[index].skin.body) == 0.0:
        return
    height = rise(model, recording, index)
    if wp.abs(height) > SLIGHT:
        height += recording.rises[index]
        position = recording.unpressed[index] + height * recording.skinned[index].outward
        position += press(model, guide, state, recording, index, position)
        move = position - recording.positions[index]
        recording.rises[index] = height
        recording.positions[index] = position
        recording.offsets[state.clock[0].rows - 1, index] += in_part_axes(model, state, index, move)
