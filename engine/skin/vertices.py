"""Record the rendered vertices in a time sample, and press them out of what they touch."""

import warp as wp

from ..bodies.arrays import Bodies
from ..collision.arrays import Collision
from ..flesh.mpm import is_awake
from ..flesh.particles import local_dent, to_world_axes
from ..geometry.transforms import at_most
from ..kinematics.centred_skinning import undo_collapse
from ..kinematics.clock import NOW, RECORD_ALL, RECORD_SKIN
from ..kinematics.guide import bulge_of, place_on_guide
from ..runtime.threads import Thread, own_item
from .arrays import FACE_PASSES, Skins
from .bulging import padding_of, rise, skin_vertex, vertex_bulge
from .imprints import in_link_axes, is_near_any, is_struck, push_out, record_move, stop_short

HELD = 0.5  # of its limb's radius: skin that is pressed in that far rises half as much
PRESSED = 2e-3  # m: skin that has given way this far can only slide


@wp.func
def dent_of(bodies: Bodies, skins: Skins, index: int) -> wp.vec3:
    """In the guide's axes, m."""
    dent = wp.vec3()
    if skins.vertices[index].particle_weights[0] > 0.0:
        for k in range(8):
            own = local_dent(
                bodies.flesh, skins.vertices[index].particles[k], skins.vertices[index].levers[k]
            )
            dent += skins.vertices[index].particle_weights[k] * own
    return at_most(dent, skins.vertices[index].reach)


@wp.kernel
def record_vertices(
    bodies: Bodies, collision: Collision, skins: Skins, thread: Thread, kind: int
) -> None:
    """As the skeleton and the flesh carry them.

    Creases and bulges change slowly, and are dear. Between frames, those of the last one serve.
    """
    index = own_item(thread, wp.tid())
    if skins.clock[0].recording != kind:
        return
    if index == 0:
        for turn in range(FACE_PASSES):
            skins.face_passes[turn] = int(turn == 0)
    if skins.twins[index] != index:
        skins.passes[index] = -1
        return
    skin = skins.vertices[index].skin
    sample = skins.vertices[index].sample
    bulges, offset = bulge_of(bodies.guide, skin.body) > 0.0, wp.vec3()
    is_dented = is_awake(bodies.flesh, skin.body)
    skins.passes[index] = wp.where(bulges or is_dented, 0, -1)
    if bulges or is_dented or bodies.skeletons.statuses[skin.body].has_departed:
        animated, offset = place_on_guide(bodies.guide, skin, skins.residuals, index, NOW)
        is_hit = is_near_any(collision, sample) and is_struck(bodies, collision, sample)
        if is_dented:
            # Flesh that is scaled down, or away, must not wobble at its full size.
            axes = bodies.guide.bones[NOW, skin.bones[0]][:, :3]
            dent = wp.min(wp.sqrt(wp.ddot(axes, axes) / 3.0), 1.0) * dent_of(bodies, skins, index)
            particle = skins.vertices[index].particles[0]
            offset += to_world_axes(bodies.skeletons, bodies.flesh, particle, dent)
            if is_hit:
                push = push_out(bodies, collision, sample, animated + offset, 0.0)
                depth = wp.min(wp.length(push), skins.vertices[index].reach)
                depth -= wp.dot(dent, bodies.samples[sample].normal)
                skins.vertex_dents[index] = wp.max(skins.vertex_dents[index], depth)
        if bulges:
            correction = undo_collapse(bodies.guide, skin, skins.residuals, index)
            offset += correction
            if kind == RECORD_ALL:
                skins.skinned[index] = skin_vertex(bodies, skins, index, animated, correction)
                skins.skinned[index].is_struck = int(is_hit)
                skins.clear_rises[index] = wp.vec2()
            else:
                axes_now = bodies.skeletons.states[skin.link].now.animated
                offset += wp.quat_rotate(axes_now, skins.layers[index])
        skins.unpressed[index] = animated + offset
        skins.risen[index] = animated + offset
        skins.positions[index] = animated + offset
        skins.rises[index] = 0.0
    skins.offsets[skins.clock[0].recorded - 1, index] = in_link_axes(bodies, skins, index, offset)


@wp.kernel
def raise_vertices(bodies: Bodies, skins: Skins, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    if skins.twins[index] == index and vertex_bulge(bodies, skins, index) > 0.0:
        height = rise(skins, index)
        skins.rises[index] = skins.rises[index] + height
        skins.risen[index] = skins.risen[index] + height * skins.risings[index]


@wp.kernel
def press_vertices(
    bodies: Bodies, collision: Collision, skins: Skins, thread: Thread, kind: int
) -> None:
    """Out of their own body's creases, and then out of other bodies."""
    index = own_item(thread, wp.tid())
    if skins.clock[0].recording != kind or skins.passes[index] < 0:
        return
    bulge = vertex_bulge(bodies, skins, index)
    sample, position, push = skins.vertices[index].sample, skins.risen[index], wp.vec3()
    is_whole = bulge > 0.0 and kind == RECORD_ALL
    if is_whole:
        push = skins.folds[0, skins.membranes[index].twin]
        skins.is_folding[index] = 0
    if is_near_any(collision, sample):
        # What its padding takes of a seat is in its fold already.
        spent = wp.length(wp.where(is_whole, push, skins.layers[index]))
        padding = wp.max(padding_of(bodies, skins, index) - spent, 0.0)
        out = push_out(bodies, collision, sample, position + push, padding)
        push += at_most(out, skins.vertices[index].reach)
    if is_whole:
        if sample >= 0 and skins.rises[index] > PRESSED:
            push += stop_short(bodies, collision, sample, skins.unpressed[index], position + push)
        # Skin that is pressed far in would only be pressed further, and slide.
        radius = skins.swellings[index].radius
        rising = skins.swellings[index].give * skins.skinned[index].outward
        rising /= 1.0 + wp.length_sq(push) / (HELD * HELD * radius * radius)
        skins.risings[index] = rising
        blocked = wp.dot(rising, push) / (wp.length_sq(push) + PRESSED * PRESSED)
        skins.freedoms[index] = rising - blocked * push
    move = position + push - skins.positions[index]
    if wp.length_sq(move) > 0.0:
        skins.positions[index] = position + push
        record_move(bodies, skins, index, move)


@wp.kernel
def blend_layers(bodies: Bodies, skins: Skins, thread: Thread) -> None:
    """Ease the frame's earlier time samples from the old creases and bulges to the new."""
    index = own_item(thread, wp.tid())
    if skins.twins[index] != index:
        return
    layer = wp.vec3()
    if vertex_bulge(bodies, skins, index) > 0.0:
        layer = skins.risen[index] - skins.unpressed[index]
        layer += skins.folds[0, skins.membranes[index].twin]
        layer = in_link_axes(bodies, skins, index, layer)
    for row in range(skins.clock[0].recorded - 1):
        if bodies.guide.record_kinds[row] == RECORD_SKIN:
            share = bodies.guide.record_times[row]
            skins.offsets[row, index] += share * (layer - skins.layers[index])
    skins.layers[index] = layer
