"""Find contacts: each body's surface samples, swept over a substep, against nearby shells.

A sample knows its side of a surface from the substep before, so open meshes collide as well as
closed ones, and whatever overlaps at the first frame is never pushed apart.
"""

import warp as wp

from .crew import Lane, is_in, lane_of
from .culling import clearance_left, search_radius
from .floors import is_at_floor_level
from .state import (
    AVATAR,
    COLLIDER,
    SOFT,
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
    lies_between,
    nearest_on,
    place_sample,
    signed_gap,
    skin_normal,
)
from .touching import add_contacts, is_one_flesh, sample_surface, target_surface

LOOK_AHEAD = 1.5  # sample spacings; a wider search costs more than it saves
BURIED = 0.5  # sample spacings
TANGLED = 0.015  # of the body's size
ABOVE = 0.01  # sample spacings: what is just as much over a surface as under it is over it
BEHIND = 0.3  # cosine between a push and the normal of the skin, past which it would be a pull
ASIDE, LOST = -0.5, 1.5  # past that cosine, skin is let go once it is so many spacings through
LEVEL = 0.7  # cosine of the steepest floor
STILL_SPEED = 0.01  # m/s, of a floor
PLANTED_GAP = 0.012  # of the body's size
PLANTED_SPEED = 1.2  # body sizes a second; a faster foot only skims the floor


@wp.func
def side_at_start(
    model: Model, state: State, part: int, target: int, position: wp.vec3, nearest: Nearest
) -> wp.vec3:
    """Roughly the direction from a surface to the side that the sample's body is on."""
    inside = wp.transform_point(state.parts[part].now.tracked, model.parts[part].inside)
    inside += ABOVE * model.bodies[model.parts[part].body].spacing * model.up
    owner = model.bodies[model.shells[target].body]
    if owner.kind == AVATAR:  # a room may hold what begins in it, but flesh must let it out
        across = owner.size * wp.vec3(0.8, 0.5, 0.3)
        if lies_between(model, state, target, inside, inside + across):
            if lies_between(model, state, target, inside, inside - across):
                return nearest.face_normal
    away = position - nearest.position
    if wp.length(away) < 1e-3 * wp.length(inside - position):  # resting on it
        return nearest.face_normal * wp.dot(inside - position, nearest.face_normal)
    return wp.where(lies_between(model, state, target, inside, position), -away, away)


@wp.func
def can_prick(
    model: Model, guide: Guide, state: State, index: int, placed: Placed, near: Nearest, owner: int
) -> bool:
    """A spike comes from outside. A still one by an avatar's feet is floor, which it walks on."""
    if wp.dot(placed.position - near.position, near.face_normal) <= 0.0:
        return False
    travel, _departure = guide_travel(model, guide, state, index, placed)
    return not (
        model.bodies[owner].kind == AVATAR
        and model.bodies[model.samples[index].skin.body].kind == COLLIDER
        and state.parts[model.bodies[owner].first_part].limpness < 0.5
        and wp.length(travel) < STILL_SPEED * state.clock[0].dt
        and is_at_floor_level(model, guide, state, owner, placed.position)
    )


@wp.func
def is_in_flesh(model: Model, state: State, owner: int, nearest: Nearest, normal: wp.vec3) -> bool:
    """Whether a sample meets a body's skin from within, as it can after a crease has closed."""
    if model.bodies[owner].kind > SOFT or wp.dot(normal, nearest.face_normal) > -0.9:
        return False
    is_thick = model.samples[nearest.sample].thickness > model.bodies[owner].spacing
    return is_thick and wp.dot(normal, skin_normal(model, state, nearest.sample)) < -0.7


@wp.func
def tangles(model: Model, state: State, part: int, other: int) -> bool:
    """Avatars that begin deep in each other would hook. So those parts pass freely until they are
    out, and so do the parts that hang from them.
    """
    step, parent = state.clock[0].step, model.parts[part].parent
    if parent >= 0 and state.tangled[step % 2, parent, other] == step:
        return True
    return state.tangled[step % 2, part, other] == step


@wp.func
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
        nearest = nearest_on(model, state, target, placed.position, reach + wp.max(-touch.gap, 0.0))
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
    if owner == body:
        if is_one_flesh(model, index, nearest.sample):
            return 0.5 * model.bodies[body].spacing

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
    elif touch.floor:
        outside = model.up
    elif model.patches[patch].is_spike and not known:
        outside = nearest.face_normal
        if not can_prick(model, guide, state, index, placed, nearest, owner):
            return 0.0
    elif not known:
        outside = placed.position - nearest.position
        if is_first and owner != body:
            outside = side_at_start(model, state, part, target, placed.position, nearest)
    if is_tangled or touch.floor or not known:
        gap, normal = signed_gap(nearest, placed.position, outside)
    if owner == body and wp.dot(normal, nearest.face_normal) < -0.5:
        # A limb's shell is open at its joints. What has got in there is let out again.
        gap, normal, known = -wp.abs(gap), wp.vec3(nearest.face_normal), False
    elif known and is_in_flesh(model, state, owner, nearest, normal):
        gap, normal = -wp.abs(gap), -normal
    if owner == body and not known and gap < -model.bodies[body].spacing:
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
    state.touches[index, slot] = touch
    is_buried = touch.slack > BURIED * model.bodies[body].spacing and not touch.floor
    if is_buried or is_tangled:
        state.buried[part, owner] = step + 1
    is_deep = is_first and are_avatars and depth > TANGLED * model.bodies[body].size
    if is_deep or (is_buried and is_tangled):
        state.tangled[(step + 1) % 2, part, owner] = step + 1
    if depth > 0.0 and not is_first:
        wp.atomic_max(state.patch_depths, patch, depth)
    if is_tangled or (touch.floor and not state.departed[body]):
        return 0.0
    if sample.thickness > 0.0:
        # A surface that skin has got past could only pull it. If the skin is through, it lets go.
        facing = wp.dot(skin_normal(model, state, index), normal)
        is_behind = facing > BEHIND and sample.thickness > spacing
        if (
            depth - touch.slack > wp.where(is_behind and touch.slack == 0.0, 0.0, LOST * spacing)
            and facing > ASIDE
        ):
            state.touches[index, slot].step = step - 1
            return 0.0
        if is_behind:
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
    add_contacts(
        model, state, index, slot, sample_surface(model, state, index, placed, travel), other, gap
    )
    return 0.0


@wp.kernel
def find_contacts(model: Model, guide: Guide, state: State, lane: Lane) -> None:
    index = wp.tid()
    patch = model.sample_patches[index]
    if patch < 0 or not is_in(lane, patch):
        return
    if state.patch_slots[patch] == 0:
        return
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
