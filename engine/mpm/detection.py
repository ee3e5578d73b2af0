"""Find contacts: each body's surface samples, swept over a substep, against shells.

Those are the meshes of later bodies and of all other avatars, and with self-contact its own limbs.

A sample knows its side of a surface from the substep before, so open meshes collide as well as
closed ones, and whatever overlaps at the first frame is never pushed apart.
"""

import warp as wp

from .state import (
    AVATAR,
    COLLIDER,
    TARGETS_PER_PATCH,
    Guide,
    Model,
    State,
    Targets,
    Touch,
)
from .surface import (
    Nearest,
    Placed,
    guide_travel,
    lies_between,
    nearest_on,
    place_sample,
    signed_gap,
)
from .touching import add_contacts, is_one_flesh, sample_surface, target_surface

LEVEL = 0.7  # cosine of the steepest floor
FIRST_LIMB_SLOT = 3  # so that its own limbs never crowd out a floor
PLANTED_GAP = 0.012  # of the body's size
PLANTED_SPEED = 1.2  # body sizes a second; a faster foot only skims the floor


@wp.func
def search_radius(model: Model, state: State, body: int) -> float:
    return state.clock[0].margin + model.bodies[body].spacing


@wp.func
def with_target(
    model: Model, state: State, targets: Targets, target: int, position: wp.vec3, reach: float
) -> Targets:
    """With that one in a free slot, if it is near and not yet listed."""
    free = int(-1)
    is_limb = target >= model.bodies.shape[0]
    for slot in range(TARGETS_PER_PATCH):
        if targets[slot] == target:
            return targets
        if targets[slot] < 0 and free < 0 and (slot >= FIRST_LIMB_SLOT or not is_limb):
            free = slot
    if free >= 0:
        if nearest_on(model, state, target, position, reach).found:
            targets[free] = target
    return targets


@wp.kernel
def cull_patches(model: Model, guide: Guide, state: State) -> None:
    """List the shells near each patch. One that stays near keeps its slot, and so its touches."""
    index = wp.tid()
    if index == 0:
        state.contact_count[0] = 0
    patch = model.patches[index]
    body = model.samples[patch.sample].skin.body
    position = place_sample(model, guide, state, patch.sample).position
    reach = patch.radius + search_radius(model, state, body) + state.patch_depths[index]
    if state.clock[0].step > 0:
        state.patch_depths[index] = 0.0
    targets = state.patch_targets[index]
    for slot in range(TARGETS_PER_PATCH):
        if targets[slot] >= 0:
            if not nearest_on(model, state, targets[slot], position, reach).found:
                targets[slot] = -1
    for target in range(model.bodies.shape[0]):
        if target > body or (target < body and model.bodies[body].kind == AVATAR):
            targets = with_target(model, state, targets, target, position, reach)
    for limb in range(patch.first_limb, patch.end_limb):
        targets = with_target(model, state, targets, model.patch_limbs[limb], position, reach)
    state.patch_targets[index] = targets


@wp.func
def side_at_start(
    model: Model, state: State, part: int, target: int, position: wp.vec3, nearest: Nearest
) -> wp.vec3:
    """Roughly the direction from a surface to the side that the sample's body is on."""
    inside = wp.transform_point(state.parts[part].now.tracked, model.parts[part].inside)
    away = position - nearest.position
    if wp.length(away) < 1e-3 * wp.length(inside - position):  # resting on it
        return nearest.face_normal * wp.dot(inside - position, nearest.face_normal)
    return wp.where(lies_between(model, state, target, inside, position), -away, away)


@wp.func
def meet(
    model: Model, guide: Guide, state: State, index: int, placed: Placed, slot: int, target: int
) -> None:
    """Update what a sample knows of one nearby shell, and add their contacts."""
    sample = model.samples[index]
    body = sample.skin.body
    step = state.clock[0].step
    touch_index = TARGETS_PER_PATCH * index + slot
    touch = state.touches[touch_index]
    owner = model.shells[target].body
    known = step > 0 and touch.step == step - 1 and touch.target == target
    if not known:
        touch = Touch()
        touch.target = target
        if step == 0 and owner != body:
            touch.depth = state.patch_depths[sample.patch]
    reach = search_radius(model, state, body) + touch.depth
    nearest = nearest_on(model, state, target, placed.position, reach)
    if not nearest.found:
        return

    if owner == body:
        if is_one_flesh(model, index, nearest.sample):
            return
    other = target_surface(model, guide, state, owner, nearest)
    touch.floor = int(
        model.bodies[body].kind == AVATAR
        and model.bodies[owner].kind == COLLIDER
        and state.parts[sample.skin.part].limpness < 0.5
        and wp.length(other.travel) < 0.01 * state.clock[0].dt
        and wp.abs(wp.dot(nearest.face_normal, model.up)) > LEVEL
        and wp.dot(nearest.position, model.up) < guide.floor_levels[body]
    )
    outside = touch.normal
    if touch.floor:
        outside = model.up
    elif not known:
        outside = placed.position - nearest.position
        if step == 0 and owner != body:
            outside = side_at_start(
                model, state, sample.skin.part, target, placed.position, nearest
            )
    gap, normal = signed_gap(nearest, placed.position, outside)
    if owner == body and wp.dot(normal, nearest.face_normal) < -0.5:
        # A limb's shell is open at its joints. What has got in there is let out again.
        gap, normal, known = -wp.abs(gap), wp.vec3(nearest.face_normal), False
    if owner == body and not known and gap < -model.bodies[body].spacing:
        return
    touch.step = step
    touch.normal = normal
    touch.depth = wp.max(-gap, 0.0)
    touch.slack = wp.where(known and not touch.floor, wp.min(touch.slack, touch.depth), touch.depth)
    state.touches[touch_index] = touch
    if touch.depth > 0.0 and step > 0:
        wp.atomic_max(state.patch_depths, sample.patch, touch.depth)
    if touch.floor and not state.departed[body]:
        return

    travel, departure = guide_travel(model, guide, state, index, placed)
    if touch.floor:
        # The animation already walks on this floor: only the departure meets it, or slides on it.
        size, part = model.bodies[body].size, sample.skin.part
        is_down = gap - wp.dot(departure + placed.dent, normal) < PLANTED_GAP * size
        if is_down and wp.length(travel) < PLANTED_SPEED * size * state.clock[0].dt:
            state.parts[part].planted = step
            friction = wp.sqrt(model.bodies[body].friction * model.bodies[owner].friction)
            state.parts[part].floor_friction = friction
        gap = wp.max(gap + wp.dot(travel, normal), wp.dot(departure + placed.dent, normal))
        travel = wp.vec3()
    else:
        gap += touch.slack
    add_contacts(
        model, state, touch_index, sample_surface(model, state, index, placed, travel), other, gap
    )


@wp.kernel
def find_contacts(model: Model, guide: Guide, state: State) -> None:
    index = wp.tid()
    if model.samples[index].patch < 0:
        return
    targets = state.patch_targets[model.samples[index].patch]
    if wp.max(targets) < 0:
        return
    placed = place_sample(model, guide, state, index)
    slots = int(TARGETS_PER_PATCH)  # a variable, so that the loop is not unrolled
    for slot in range(slots):
        if targets[slot] >= 0:
            meet(model, guide, state, index, placed, slot, targets[slot])
