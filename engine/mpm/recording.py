"""Advance the clock, and record the meshes: a few times a frame, and all through an impact."""

import warp as wp

from .bulging import bulge_of, padding_of, rise, skin_vertex
from .centred_skinning import undo_collapse
from .crew import Lane, is_in
from .flesh import is_awake
from .guide import NOW, frame_fraction, place_on_guide
from .imprints import in_part_axes, is_near_any, is_struck, push_out, stop_short
from .skin_state import Recording
from .spatial import at_most
from .state import NO_ROW, PARTS_ROW, SKIN_ROW, WHOLE_ROW, Guide, Model, State
from .surface import local_dent, to_world_axes

INSTANTS = 2**24  # as the substeps in a frame, so that one takes no time: for the first row
HELD = 0.5  # of its limb's radius: skin that is pressed in that far rises half as much
PRESSED = 2e-3  # m: skin that has given way this far can only slide


@wp.kernel
def tick(state: State, recording: Recording) -> None:
    clock = state.clock[0]
    clock.substep += 1
    clock.step += 1
    regular_to_come = (clock.substeps - clock.substep) // clock.record_every + 2
    has_room = clock.rows + regular_to_come < recording.times.shape[0]
    in_impact = clock.step <= clock.impact_until and has_room and clock.substeps < INSTANTS
    clock.recording = NO_ROW
    if clock.substep == clock.substeps or (clock.substeps == INSTANTS and clock.substep == 2):
        clock.recording = WHOLE_ROW
    elif in_impact or clock.substep % clock.skin_every == 0:
        clock.recording = SKIN_ROW
    elif clock.substep % clock.record_every == 0:
        clock.recording = PARTS_ROW
    if clock.frame < 0:  # a pre-roll is never shown
        clock.recording = NO_ROW
    clock.face_pass = 0
    if clock.recording:
        recording.times[clock.rows] = frame_fraction(clock, NOW)
        recording.kinds[clock.rows] = clock.recording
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


@wp.kernel
def record_vertices(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane, kind: int
) -> None:
    """As the skeleton and the flesh carry them.

    Creases and bulges change slowly, and are dear. Between frames, those of the last one serve.
    """
    index = wp.tid()
    if not (state.clock[0].recording == kind and is_in(lane, index)):
        return
    skin, sample = model.vertices[index].skin, model.vertices[index].sample
    bulges, offset = bulge_of(guide, state, skin.body) > 0.0, wp.vec3()
    is_dented = is_awake(model, state, skin.body)
    recording.passes[index] = wp.where(bulges or is_dented, 0, -1)
    if bulges or is_dented or state.departed[skin.body]:
        animated, offset = place_on_guide(guide, state, skin, guide.vertex_residuals, index, NOW)
        is_hit = is_near_any(model, state, sample) and is_struck(model, state, sample)
        if is_dented:
            # Flesh that is scaled down, or away, must not wobble at its full size.
            axes = guide.bones[NOW, skin.bones[0]][:, :3]
            dent = wp.min(wp.sqrt(wp.ddot(axes, axes) / 3.0), 1.0) * dent_of(model, state, index)
            offset += to_world_axes(model, state, model.vertices[index].particles[0], dent)
            if is_hit:
                push = push_out(model, state, sample, animated + offset, 0.0)
                depth = wp.min(wp.length(push), model.vertices[index].reach)
                depth -= wp.dot(dent, model.samples[sample].normal)
                state.vertex_dents[index] = wp.max(state.vertex_dents[index], depth)
        if bulges:
            correction = undo_collapse(guide, state, skin, guide.vertex_residuals, index)
            offset += correction
            if kind == WHOLE_ROW:
                recording.skinned[index] = skin_vertex(model, guide, state, index, correction)
                recording.skinned[index].is_struck = int(is_hit)
            else:
                offset += wp.quat_rotate(state.parts[skin.part].now.animated, state.layers[index])
        recording.unpressed[index] = animated + offset
        recording.risen[index] = animated + offset
        recording.positions[index] = animated + offset
        recording.rises[index] = 0.0
    recording.offsets[state.clock[0].rows - 1, index] = in_part_axes(model, state, index, offset)


@wp.kernel
def raise_vertices(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane
) -> None:
    index = wp.tid()
    if not is_in(lane, index):
        return
    if bulge_of(guide, state, model.vertices[index].skin.body) > 0.0:
        height = rise(model, recording, index)
        recording.rises[index] = recording.rises[index] + height
        recording.risen[index] = recording.risen[index] + height * recording.risings[index]


@wp.kernel
def press_vertices(
    model: Model, guide: Guide, state: State, recording: Recording, lane: Lane, kind: int
) -> None:
    """Out of their own body's creases, and then out of other bodies."""
    index = wp.tid()
    if not (state.clock[0].recording == kind and is_in(lane, index)) or recording.passes[index] < 0:
        return
    bulge = bulge_of(guide, state, model.vertices[index].skin.body)
    sample, position, push = model.vertices[index].sample, recording.risen[index], wp.vec3()
    is_whole = bulge > 0.0 and kind == WHOLE_ROW
    if is_whole:
        push = recording.folds[0, model.membranes[index].twin]
        recording.is_folding[index] = 0
    if is_near_any(model, state, sample):
        # What its padding takes of a seat is in its fold already.
        spent = wp.length(wp.where(is_whole, push, state.layers[index]))
        padding = wp.max(padding_of(model, guide, state, recording, index) - spent, 0.0)
        out = push_out(model, state, sample, position + push, padding)
        push += at_most(out, model.vertices[index].reach)
    if is_whole:
        if sample >= 0 and recording.rises[index] > PRESSED:
            push += stop_short(model, state, sample, recording.unpressed[index], position + push)
        # Skin that is pressed far in would only be pressed further, and slide.
        radius = model.swellings[index].radius
        rising = model.swellings[index].give * recording.skinned[index].outward
        rising /= 1.0 + wp.length_sq(push) / (HELD * HELD * radius * radius)
        recording.risings[index] = rising
        blocked = wp.dot(rising, push) / (wp.length_sq(push) + PRESSED * PRESSED)
        recording.freedoms[index] = rising - blocked * push
    move = position + push - recording.positions[index]
    if wp.length_sq(move) > 0.0:
        recording.positions[index] = position + push
        recording.offsets[state.clock[0].rows - 1, index] += in_part_axes(model, state, index, move)


@wp.kernel
def blend_layers(model: Model, guide: Guide, state: State, recording: Recording) -> None:
    """Ease the frame's earlier rows from the old creases and bulges to the new."""
    index = wp.tid()
    layer = wp.vec3()
    if bulge_of(guide, state, model.vertices[index].skin.body) > 0.0:
        layer = recording.risen[index] - recording.unpressed[index]
        layer += recording.folds[0, model.membranes[index].twin]
        layer = in_part_axes(model, state, index, layer)
    for row in range(state.clock[0].rows - 1):
        if recording.kinds[row] == SKIN_ROW:
            recording.offsets[row, index] += recording.times[row] * (layer - state.layers[index])
    state.layers[index] = layer
