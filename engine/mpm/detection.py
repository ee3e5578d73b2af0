"""Find contacts: each body's surface samples, swept over a substep, against later bodies' meshes.

A sample knows its side of a surface from the substep before, so open meshes collide as well as
closed ones, and whatever overlaps at the first frame is never pushed apart.
"""

import warp as wp

from .skeleton import velocity_at
from .state import (
    AVATAR,
    COLLIDER,
    RIGID,
    SOFT,
    TARGETS_PER_PATCH,
    BodyModel,
    Contact,
    Guide,
    Model,
    Side,
    State,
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

LEVEL = 0.7  # cosine of the steepest floor
OVERLAP_RECOVERY = 0.4  # the share of an overlap that one substep undoes
GREATEST_RECOVERY_SPEED = 2.0  # m/s
SLOWEST_IMPACT = 0.3  # m/s; slower touches do not bounce
FLESH_BOUNCE = 0.75  # of a prop's bounce off something hard
IMPACT_MEMORY = 0.2  # s
# An impact is recorded at every substep, from just before it until this many after.
IMPACT_SUBSTEPS = 3


@wp.struct
class Surface:
    """One of the two surfaces at a contact."""

    side: Side
    travel: wp.vec3  # by its guide in this substep, m
    dent: wp.vec3  # m
    squash: float  # m


@wp.func
def search_radius(model: Model, state: State, body: int) -> float:
    return state.clock[0].margin + model.bodies[body].spacing


@wp.kernel
def cull_patches(model: Model, guide: Guide, state: State) -> None:
    """List the bodies near each patch. One that stays near keeps its slot, and so its touches."""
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
    for target in range(body + 1, model.bodies.shape[0]):
        free = int(-1)
        listed = bool(False)
        for slot in range(TARGETS_PER_PATCH):
            listed = listed or targets[slot] == target
            if targets[slot] < 0:
                free = slot
        if free >= 0 and not listed:
            if nearest_on(model, state, target, position, reach).found:
                targets[free] = target
    state.patch_targets[index] = targets


@wp.func
def sample_surface(
    model: Model, state: State, index: int, placed: Placed, travel: wp.vec3
) -> Surface:
    sample = model.samples[index]
    surface = Surface()
    surface.side.part = sample.skin.part
    surface.side.lever = placed.position - state.parts[sample.skin.part].origin
    surface.side.sample = wp.where(sample.particle >= 0, index, -1)
    surface.travel = travel
    if model.bodies[sample.skin.body].kind == AVATAR:
        surface.dent = placed.dent
        surface.squash = sample.squash
    return surface


@wp.func
def target_surface(
    model: Model, guide: Guide, state: State, target: int, nearest: Nearest
) -> Surface:
    if model.bodies[target].mesh_deforms:
        placed = place_sample(model, guide, state, nearest.sample)
        travel, _departure = guide_travel(model, guide, state, nearest.sample, placed)
        return sample_surface(model, state, nearest.sample, placed, travel)
    part = model.bodies[target].first_part
    local = wp.transform_point(
        wp.transform_inverse(state.parts[part].now.tracked), nearest.position
    )
    surface = Surface()
    surface.side.part = part
    surface.side.lever = nearest.position - state.parts[part].origin
    surface.side.sample = -1
    surface.travel = wp.transform_point(state.parts[part].next.tracked, local)
    surface.travel -= wp.transform_point(state.parts[part].now.tracked, local)
    return surface


@wp.func
def pair_bounce(source: BodyModel, target: BodyModel) -> float:
    """Rigid props bounce by rule. Soft ones do so by their own elasticity."""
    if source.kind == AVATAR and target.kind == RIGID:
        return FLESH_BOUNCE * target.bounce
    if source.kind == RIGID:
        return wp.where(target.kind == RIGID, 0.5 * (source.bounce + target.bounce), source.bounce)
    return 0.0


@wp.func
def least_speed(gap: float, dt: float) -> float:
    """The normal speed that just closes a gap, or gently undoes an overlap."""
    if gap >= 0.0:
        return -gap / dt
    return wp.min(-OVERLAP_RECOVERY * gap / dt, GREATEST_RECOVERY_SPEED)


@wp.func
def add_contact(state: State, contact: Contact) -> None:
    index = wp.atomic_add(state.contact_count, 0, 1)
    if index < state.contacts.shape[0]:
        state.contacts[index] = contact


@wp.func
def add_contacts(
    model: Model, state: State, touch: int, source: Surface, target: Surface, gap: float
) -> None:
    """Flesh takes the load first. At the greatest squash, or to bounce, the skeletons do."""
    clock = state.clock[0]
    source_body = model.bodies[model.parts[source.side.part].body]
    target_body = model.bodies[model.parts[target.side.part].body]
    contact = Contact()
    contact.source = source.side
    contact.target = target.side
    contact.normal = state.touches[touch].normal
    contact.drift = (source.travel - target.travel) / clock.dt
    contact.friction = wp.sqrt(source_body.friction * target_body.friction)
    contact.least_speed = least_speed(gap, clock.dt)
    if source.side.sample >= 0 or target.side.sample >= 0:
        contact.welded = model.single_field != 0 and gap < source_body.spacing
        add_contact(state, contact)
        contact.welded = False

    velocity = contact.drift + velocity_at(state, source.side.part, source.side.lever)
    velocity -= velocity_at(state, target.side.part, target.side.lever)
    closing = -wp.dot(velocity, contact.normal)
    if closing > SLOWEST_IMPACT and gap < 2.0 * closing * clock.dt:
        state.clock[0].impact_until = clock.step + IMPACT_SUBSTEPS
    if source_body.kind == SOFT or target_body.kind == SOFT:
        return

    bone_gap = gap - wp.dot(source.dent - target.dent, contact.normal)
    contact.source.sample = -1
    contact.target.sample = -1
    contact.least_speed = least_speed(bone_gap + source.squash + target.squash, clock.dt)
    # Newton's restitution: once the two have stopped closing, they part at a share of that speed.
    impact = state.touches[touch].impact_speed * (1.0 - clock.dt / IMPACT_MEMORY)
    if bone_gap > 0.25 * source_body.spacing:
        impact = 0.0
    if closing > SLOWEST_IMPACT and bone_gap < closing * clock.dt:
        impact = wp.max(impact, closing)
    if impact > 0.0 and closing < 0.15 * impact:
        rebound = pair_bounce(source_body, target_body) * impact
        contact.least_speed = wp.max(contact.least_speed, rebound)
        impact = 0.0
    state.touches[touch].impact_speed = impact
    add_contact(state, contact)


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
    """Update what a sample knows of one nearby body, and add their contacts."""
    sample = model.samples[index]
    body = sample.skin.body
    step = state.clock[0].step
    touch_index = TARGETS_PER_PATCH * index + slot
    touch = state.touches[touch_index]
    known = step > 0 and touch.step == step - 1 and touch.target == target
    if not known:
        touch = Touch()
        touch.target = target
        if step == 0:
            touch.depth = state.patch_depths[sample.patch]
    reach = search_radius(model, state, body) + touch.depth
    nearest = nearest_on(model, state, target, placed.position, reach)
    if not nearest.found:
        return

    other = target_surface(model, guide, state, target, nearest)
    touch.floor = int(
        model.bodies[body].kind == AVATAR
        and model.bodies[target].kind == COLLIDER
        and wp.length(other.travel) < 0.01 * state.clock[0].dt
        and wp.abs(wp.dot(nearest.face_normal, model.up)) > LEVEL
        and wp.dot(nearest.position, model.up) < guide.floor_levels[body]
    )
    outside = touch.normal
    if touch.floor:
        outside = model.up
    elif not known:
        outside = placed.position - nearest.position
        if step == 0:
            outside = side_at_start(
                model, state, sample.skin.part, target, placed.position, nearest
            )
    gap, normal = signed_gap(nearest, placed.position, outside)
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
