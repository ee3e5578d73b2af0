"""Turn a touch between two surfaces into contacts: between their flesh, and their skeletons."""

import warp as wp

from ..shot import BONES_PER_VERTEX
from .crew import lane_of
from .floors import LEVEL
from .guide import keyed_value
from .spatial import keyed_travel, velocity_at
from .state import (
    AVATAR,
    COLLIDER,
    CONTACTS,
    RIGID,
    SOFT,
    BodyModel,
    Contact,
    Guide,
    Model,
    Side,
    State,
)
from .surface import Nearest, Placed, guide_travel, place_sample

OVERLAP_RECOVERY = 0.4  # the share of an overlap that one substep undoes
GREATEST_RECOVERY_SPEED = 2.0  # m/s
SLOWEST_IMPACT = 0.3  # m/s; slower touches do not bounce
FLESH_BOUNCE = 0.75  # of a prop's bounce off something hard
IMPACT_MEMORY = 0.2  # s
SELF_FRICTION = 0.2  # of a body's own: limbs that are keyed to rub should not drag each other
FLESH_SPEED = 4.0  # m/s, that skin may gain over its skeleton in a substep
SAME_SKIN = 0.04  # of the body's size: this near at rest, its surfaces only meet if they face
FACING = -0.3  # cosine between their normals
SINKING = 0.6  # of the padding
SHARED_WEIGHT = 0.02
# An impact is recorded at every substep, from just before it until this many after.
IMPACT_SUBSTEPS = 3


@wp.struct
class Surface:
    """One of the two surfaces at a contact."""

    side: Side
    travel: wp.vec3  # by its guide in this substep, m
    correction: wp.vec3  # m
    dent: wp.vec3  # m
    squash: float  # m
    sinking: float  # how far its skin gives way before its flesh feels anything, m


@wp.func
def is_one_flesh(model: Model, first: int, second: int) -> bool:
    """Whether two samples of one body are on the same stretch of skin, or in the same crease."""
    one, other = model.samples[first], model.samples[second]
    shared = float(0.0)
    for k in range(BONES_PER_VERTEX):
        for n in range(BONES_PER_VERTEX):
            if model.bone_parts[one.skin.bones[k]] == model.bone_parts[other.skin.bones[n]]:
                shared += one.skin.weights[k] * other.skin.weights[n]
    apart = wp.length(one.skin.position - other.skin.position) / model.bodies[one.skin.body].size
    is_alongside = apart < SAME_SKIN and wp.dot(one.normal, other.normal) > FACING
    return is_alongside or shared > SHARED_WEIGHT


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
        surface.correction = placed.correction
        surface.dent = placed.dent
        surface.squash = sample.squash
    return surface


@wp.func
def seated(model: Model, guide: Guide, state: State, surface: Surface, push: wp.vec3) -> Surface:
    """Skin on a seat sinks in by its padding, and by the volume that the animator never saw.

    The rendered skin takes most of that, and spreads it at the rim. The grid would lose it in the
    whole body.
    """
    if surface.side.sample >= 0 and wp.dot(push, model.up) > LEVEL:
        sample = model.samples[surface.side.sample]
        share = keyed_value(guide.bulges, state.clock[0], sample.skin.body)
        share *= 1.0 - state.parts[sample.skin.part].limpness
        added = wp.max(-wp.dot(surface.correction, push), 0.0)
        surface.squash += share * (wp.max(sample.padding - surface.squash, 0.0) + added)
        surface.sinking = share * (SINKING * sample.padding + added)
    return surface


@wp.func
def target_surface(
    model: Model, guide: Guide, state: State, body: int, nearest: Nearest
) -> Surface:
    if model.bodies[body].mesh_deforms:
        placed = place_sample(model, guide, state, nearest.sample)
        travel, _departure = guide_travel(model, guide, state, nearest.sample, placed)
        return sample_surface(model, state, nearest.sample, placed, travel)
    part = model.bodies[body].first_part
    surface = Surface()
    surface.side.part = part
    surface.side.lever = nearest.position - state.parts[part].origin
    surface.side.sample = -1
    surface.travel = keyed_travel(state, part, nearest.position)
    return surface


@wp.func
def pair_bounce(source: BodyModel, target: BodyModel) -> float:
    """Rigid props bounce by rule. Soft ones do so by their own elasticity."""
    if source.kind == RIGID and target.kind == RIGID:
        return 0.5 * (source.bounce + target.bounce)
    if source.kind != RIGID and target.kind != RIGID:
        return 0.0
    bounce = wp.where(source.kind == RIGID, source.bounce, target.bounce)
    return wp.where(source.kind == AVATAR or target.kind == AVATAR, FLESH_BOUNCE * bounce, bounce)


@wp.func
def least_speed(gap: float, dt: float) -> float:
    """The normal speed that just closes a gap, or gently undoes an overlap."""
    if gap >= 0.0:
        return -gap / dt
    return wp.min(-OVERLAP_RECOVERY * gap / dt, GREATEST_RECOVERY_SPEED)


@wp.func
def add_contact(state: State, lane: int, contact: Contact, fastest: float) -> None:
    """Unless its gap is too wide to close at that speed, m/s."""
    if contact.least_speed > -fastest or contact.welded:
        index = wp.atomic_add(state.contact_counts, lane, 1)
        if index < state.contacts.shape[1]:
            state.contacts[lane, index] = contact
        else:
            wp.atomic_max(state.shortages, CONTACTS, index + 1)


@wp.func
def add_contacts(
    model: Model, state: State, sample: int, slot: int, source: Surface, target: Surface, gap: float
) -> None:
    """Flesh takes the load first. At the greatest squash, or to bounce, the skeletons do."""
    clock = state.clock[0]
    source_body = model.bodies[model.parts[source.side.part].body]
    target_body = model.bodies[model.parts[target.side.part].body]
    lane = lane_of(model.sample_patches[sample], state.contacts.shape[0])
    contact = Contact()
    contact.source = source.side
    contact.target = target.side
    contact.normal = state.touches[sample, slot].normal
    contact.drift = (source.travel - target.travel) / clock.dt
    contact.friction = wp.sqrt(source_body.friction * target_body.friction)
    velocity = contact.drift + velocity_at(state, source.side.part, source.side.lever)
    velocity -= velocity_at(state, target.side.part, target.side.lever)
    fastest = clock.margin / clock.dt + FLESH_SPEED
    if source_body.first_part == target_body.first_part:
        contact.friction *= SELF_FRICTION
        fastest = 2.0 * wp.length(velocity) + FLESH_SPEED
    contact.least_speed = least_speed(gap + source.sinking + target.sinking, clock.dt)
    # Nothing moves a collider, so the animation is taken to lean on it on purpose.
    contact.blow = 1.0
    if target_body.kind == COLLIDER:
        contact.blow -= state.parts[source.side.part].strength
    elif source_body.kind == COLLIDER:
        contact.blow -= state.parts[target.side.part].strength
    if source.side.sample >= 0 or target.side.sample >= 0:
        # Shape preservation moves skin too, and would make it creep over what it rests on.
        drift = contact.drift
        contact.drift -= source_body.flesh.shape_rate * source.dent
        contact.drift += target_body.flesh.shape_rate * target.dent
        contact.welded = model.single_field != 0 and gap < source_body.spacing
        add_contact(state, lane, contact, fastest)
        contact.welded = False
        if source.side.sample >= 0 and target.side.sample >= 0 and source_body.kind == AVATAR:
            # Once its own flesh is fully squashed, its bone presses on the other's.
            contact.source.sample = -1
            contact.drift = drift + target_body.flesh.shape_rate * target.dent
            own_gap = gap - wp.dot(source.dent, contact.normal) + source.squash
            contact.least_speed = least_speed(own_gap, clock.dt)
            add_contact(state, lane, contact, fastest)
        contact.drift = drift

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
    impact = state.touches[sample, slot].impact_speed * (1.0 - clock.dt / IMPACT_MEMORY)
    if bone_gap > 0.25 * source_body.spacing:
        impact = 0.0
    if closing > SLOWEST_IMPACT and bone_gap < closing * clock.dt:
        impact = wp.max(impact, closing)
    if impact > 0.0 and closing < 0.15 * impact:
        rebound = pair_bounce(source_body, target_body) * impact
        contact.least_speed = wp.max(contact.least_speed, rebound)
        impact = 0.0
    state.touches[sample, slot].impact_speed = impact
    add_contact(state, lane, contact, fastest)
