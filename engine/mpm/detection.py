"""The narrow phase for flesh: samples and spikes against the shells that are near them.

A sample knows its side of a surface from the substep before, so open meshes collide as well as
closed ones, and whatever overlaps at the first frame is never pushed apart.
"""

import warp as wp

from .crew import Lane, is_in, lane_of
from .culling import clearance_left, search_radius
from .floors import LEVEL, STILL_SPEED, is_at_floor_level
from .guide import keyed_value
from .sides import (
    can_prick,
    depth_in_seat,
    facing_of,
    is_behind,
    is_doubtful,
    is_in_flesh,
    is_lost,
    side_at_start,
    tangles,
)
from .state import (
    AVATAR,
    COLLIDER,
    Guide,
    Model,
    State,
    Touch,
)
from .surface import (
    Nearest,
    Placed,
    approach,
    guide_travel,
    nearest_on,
    place_sample,
    signed_gap,
)
from .touching import add_contacts, is_one_flesh, sample_surface, seated, target_surface

LOOK_AHEAD = 1.5  # sample spacings; a wider search costs more than it saves
BURIED = 0.5  # sample spacings
TANGLED = 0.015  # of the body's size
FLOOR_SEARCH = 0.15  # of the body's size
PLANTED_GAP = 0.012  # of the body's size
PLANTED_SPEED = 1.2  # body sizes a second; a faster foot only skims the floor


@wp.func(inline=True)
def meet(
    model: Model, guide: Guide, state: State, index: int, placed: Placed, slot: int, target: int
) -> float:
    """Update what a sample knows of one shell, and add their contacts. Returns its clearance, m."""
    sample = model.samples[index]
    body, part = sample.skin.body, sample.skin.part
    step = state.clock[0].step
    touch = state.touches[index, slot]
    owner = model.shells[target].body
    if guide.cuts[body] or guide.cuts[owner]:
        return 0.0
    patch = model.sample_patches[index]
    is_first = step == state.clock[0].first_step
    known = not is_first and touch.step == step - 1 and touch.target == target
    spacing, reach = model.bodies[body].spacing, search_radius(model, state, body)
    nearest, gap, normal = Nearest(), float(0.0), wp.vec3()
    if known and not touch.floor:
        nearest, gap, normal = approach(model, state, touch, placed.position, spacing, reach)
        if not nearest.found:
            return 0.0
    elif known:  # a floor, whose side is never in doubt
        sunk = wp.max(-touch.gap, 0.0)  # from above, since a slab's underside may be nearer
        nearest = nearest_on(
            model, state, target, placed.position + sunk * touch.normal, reach + sunk
        )
        if not nearest.found:
            return 0.0
        gap, normal = signed_gap(nearest, placed.position, touch.normal)
    else:
        touch = Touch()
        touch.target = target
        if is_first and owner != body:
            reach += state.patch_depths[patch]
        nearest = nearest_on(model, state, target, placed.position, reach + LOOK_AHEAD * spacing)
        if not nearest.found:
            return LOOK_AHEAD * spacing
        distance = wp.length(nearest.position - placed.position)
        if distance > reach:
            return distance - reach
    is_sunk = bool(False)
    if is_first and model.bodies[owner].kind == COLLIDER and sample.padding > 0.0:
        deepest = 2.0 * sample.padding + wp.length(placed.correction)
        sunk = depth_in_seat(model, state, part, target, placed.position, deepest)
        if sunk > 0.0:
            is_sunk = True
            nearest = nearest_on(model, state, target, placed.position + sunk * model.up, reach)
    if owner == body:
        if is_one_flesh(model, index, nearest.sample):
            return 0.5 * spacing

    other = target_surface(model, guide, state, owner, nearest)
    touch.floor = int(
        model.bodies[body].kind == AVATAR
        and model.bodies[owner].kind == COLLIDER
        and state.parts[part].limpness < 0.5
        and wp.length(other.travel) < STILL_SPEED * state.clock[0].dt
        and wp.abs(wp.dot(nearest.face_normal, model.up)) > LEVEL
        and is_at_floor_level(model, guide, state, body, nearest.position)
    )
    lane = lane_of(patch, state.floor_heights.shape[0])
    if touch.floor:
        wp.atomic_min(state.floor_heights, lane, body, wp.dot(nearest.position, model.up))
    are_avatars = model.bodies[body].kind == AVATAR and model.bodies[owner].kind == AVATAR
    are_avatars = are_avatars and owner != body
    is_tangled = bool(False)
    if are_avatars and not is_first:
        other_part = model.samples[nearest.sample].skin.part
        is_tangled = tangles(model, state, part, owner) or tangles(model, state, other_part, body)
    outside = touch.normal
    if is_tangled:
        outside = nearest.face_normal
    elif touch.floor or is_sunk:
        outside = model.up
    elif model.patches[patch].is_spike and not known:
        outside = nearest.face_normal
        if not can_prick(model, guide, state, index, placed, nearest, owner):
            return 0.0
    elif not known:
        outside = placed.position - nearest.position
        if is_first and owner != body:
            outside = side_at_start(model, state, index, target, placed.position, nearest)
    if is_tangled or touch.floor or not known:
        gap, normal = signed_gap(nearest, placed.position, outside)
    if owner == body and wp.dot(normal, nearest.face_normal) < -0.5:
        # A limb's shell is open at its joints. What has got in there is let out again.
        gap, normal, known = -wp.abs(gap), wp.vec3(nearest.face_normal), False
    elif known and is_in_flesh(model, state, owner, nearest, normal):
        gap, normal = -wp.abs(gap), -normal
    if owner == body and not known and gap < -spacing:
        return 0.0
    touch.step = step
    touch.face = nearest.face
    touch.place = nearest.place
    touch.normal = normal
    touch.gap = gap
    depth = wp.max(-gap, 0.0)
    touch.slack = wp.where(
        known and not (touch.floor or is_tangled), wp.min(touch.slack, depth), depth
    )
    facing = facing_of(model, state, index, normal)
    touch.is_doubtful = int(is_doubtful(facing, gap, spacing))
    touch.is_seat = int(model.bodies[owner].kind == COLLIDER and wp.dot(normal, model.up) > LEVEL)
    state.touches[index, slot] = touch
    is_buried = touch.slack > BURIED * spacing and not touch.floor
    if is_buried or is_tangled:
        state.buried[part, owner] = step + 1
    is_deep = is_first and are_avatars and depth > TANGLED * model.bodies[body].size
    if is_deep or (is_buried and is_tangled):
        state.tangled[(step + 1) % 2, part, owner] = step + 1
    if depth > 0.0 and not is_first:
        wp.atomic_max(state.patch_depths, patch, depth)
    if is_tangled or (touch.floor and not state.is_astray[body]):
        return 0.0
    sinks_in = touch.is_seat != 0 and keyed_value(guide.bulges, state.clock[0], body) > 0.0
    if not sinks_in and is_lost(sample, touch, facing, spacing):
        state.touches[index, slot].step = step - 1
        return 0.0
    if is_behind(sample, facing, spacing):
        return 0.0

    travel, departure = guide_travel(model, guide, state, index, placed)
    if touch.floor:
        # The animation already walks on this floor: only the departure meets it, or slides on it.
        size = model.bodies[body].size
        is_down = gap - wp.dot(departure + placed.dent, normal) < PLANTED_GAP * size
        if is_down and wp.length(travel) < PLANTED_SPEED * size * state.clock[0].dt:
            state.parts[part].planted = step
            friction = wp.sqrt(model.bodies[body].friction * model.bodies[owner].friction)
            wp.atomic_max(state.floor_frictions, lane, part, friction)
        gap = wp.max(gap + wp.dot(travel, normal), wp.dot(departure + placed.dent, normal))
        travel = wp.vec3()
    else:
        gap += touch.slack
    own = sample_surface(model, state, index, placed, travel)
    if touch.is_seat and not touch.floor:
        own = seated(model, guide, state, own, normal)
    elif model.bodies[body].kind == COLLIDER:  # the edge of a seat
        other = seated(model, guide, state, other, -normal)
        other.sinking = 0.0  # a spike that sank in would lose its side
    add_contacts(model, state, index, slot, own, other, gap)
    return 0.0


@wp.func
def only_stands(model: Model, state: State, index: int, patch: int) -> bool:
    """Whether a sample is near nothing but a floor, which it need not look at again until a row
    is recorded, since its skeleton is on its animation.
    """
    body, clock = model.samples[index].skin.body, state.clock[0]
    is_due = (clock.substep + 1) % clock.skin_every == 0 or clock.substep + 1 == clock.substeps
    if state.is_astray[body] or is_due or clock.step < clock.impact_until:
        return False
    # The last slot is never empty.
    slot = state.patch_slots[patch] - 1
    for other in range(slot):
        if state.patch_targets[patch, other] >= 0:
            return False
    touch = state.touches[index, slot]
    is_known = touch.step == clock.step - 1 and touch.target == state.patch_targets[patch, slot]
    if not (touch.floor and is_known):
        return False
    state.touches[index, slot].step = clock.step
    state.touches[index, slot].gap = touch.gap - 0.5 * clock.margin  # as deep as it can have gone
    wp.atomic_max(
        state.patch_depths, patch, wp.min(-touch.gap, FLOOR_SEARCH * model.bodies[body].size)
    )
    return True


@wp.func(inline=True)
def look_around(model: Model, guide: Guide, state: State, index: int, patch: int) -> None:
    body = model.samples[index].skin.body
    clearance = clearance_left(model, state, body, state.sample_clearances[index])
    if clearance <= 0.0 or state.patch_changes[patch] == state.clock[0].step:
        placed = place_sample(model, guide, state, index)
        clearance = LOOK_AHEAD * model.bodies[body].spacing
        for slot in range(state.patch_slots[patch]):
            target = state.patch_targets[patch, slot]
            if target >= 0:
                found = meet(model, guide, state, index, placed, slot, target)
                clearance = wp.min(clearance, found)
    state.sample_clearances[index] = clearance


@wp.kernel
def find_contacts(model: Model, guide: Guide, state: State, lane: Lane, threads: int) -> None:
    """That many threads share a patch."""
    patch, thread = wp.tid()
    if is_in(lane, patch) and state.patch_slots[patch] > 0:
        first, end = model.patches[patch].first_sample, model.patches[patch].end_sample
        for place in range(first + thread, end, threads):
            if not only_stands(model, state, model.patch_samples[place], patch):
                look_around(model, guide, state, model.patch_samples[place], patch)
