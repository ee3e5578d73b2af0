"""Turn a touch between two surfaces into contacts: between their flesh, and their skeletons."""

import warp as wp

from ..articulation.links import keyed_travel, velocity_at
from ..bodies.arrays import Bodies
from ..bodies.response import BodyPoint, body_of
from ..bodies.surface import Placed, guide_travel, place_sample
from ..contact.arrays import Contact, Contacts, add_contact
from ..contact.laws import least_speed, pair_bounce
from ..contact.tuning import IMPACT_MEMORY, IMPACT_SUBSTEPS, SLOWEST_IMPACT
from ..flesh.shape_preservation import preserving_velocity
from ..kinematics.guide import bulge_of
from ..shot import BONES_PER_VERTEX
from .arrays import Collision
from .queries import Nearest
from .tuning import (
    FACING,
    FLESH_SPEED,
    FOLD,
    LEVEL,
    PRESSED,
    SAME_SKIN,
    SELF_FRICTION,
    SHARED_WEIGHT,
    SINKING,
    STILL_PRESSED,
)


@wp.struct
class Surface:
    """One of the two surfaces at a contact."""

    point: BodyPoint
    travel: wp.vec3  # by its guide in this substep, m
    correction: wp.vec3  # m
    dent: wp.vec3  # m
    squash: float  # m
    sinking: float  # how far its skin gives way before its flesh feels anything, m


@wp.func
def is_one_flesh(bodies: Bodies, first: int, second: int) -> bool:
    """Whether two samples of one body are on the same stretch of skin, or in the same crease."""
    one, other = bodies.samples[first], bodies.samples[second]
    links, shared = bodies.skeletons.bone_links, float(0.0)
    for k in range(BONES_PER_VERTEX):
        for n in range(BONES_PER_VERTEX):
            if links[one.skin.bones[k]] == links[other.skin.bones[n]]:
                shared += one.skin.weights[k] * other.skin.weights[n]
    apart = wp.length(one.skin.position - other.skin.position) / bodies.traits[one.skin.body].size
    is_alongside = apart < SAME_SKIN and wp.dot(one.normal, other.normal) > FACING
    return is_alongside or shared > SHARED_WEIGHT


@wp.func
def is_in_fold(bodies: Bodies, own: BodyPoint, other: BodyPoint) -> bool:
    """Skinning presses an armpit shut in any pose, but no limb can go through another there."""
    if own.sample < 0 or other.sample < 0:
        return False
    skin = bodies.samples[own.sample].skin
    apart = wp.length(skin.position - bodies.samples[other.sample].skin.position)
    return wp.max(apart, wp.length(own.lever)) < FOLD * bodies.traits[skin.body].size


@wp.func
def surface_at(bodies: Bodies, index: int, placed: Placed, travel: wp.vec3) -> Surface:
    sample = bodies.samples[index]
    surface = Surface()
    surface.point.link = sample.skin.link
    surface.point.lever = placed.position - bodies.skeletons.states[sample.skin.link].origin
    surface.point.sample = wp.where(sample.particle >= 0, index, -1)
    surface.travel = travel
    if bodies.traits[sample.skin.body].is_driven:
        surface.correction = placed.correction
        surface.dent = placed.dent
        surface.squash = sample.squash
    return surface


@wp.func
def seated(bodies: Bodies, surface: Surface, push: wp.vec3) -> Surface:
    """Skin on a seat sinks in by its padding, and by the volume that the animator never saw.

    The rendered skin takes most of that, and spreads it at the rim. The grid would lose it in the
    whole body.
    """
    if surface.point.sample >= 0 and wp.dot(push, bodies.up) > LEVEL:
        sample = bodies.samples[surface.point.sample]
        share = bulge_of(bodies.guide, sample.skin.body)
        share *= 1.0 - bodies.skeletons.states[sample.skin.link].ragdoll
        added = wp.max(-wp.dot(surface.correction, push), 0.0)
        surface.squash += share * (wp.max(sample.padding - surface.squash, 0.0) + added)
        surface.sinking = share * (SINKING * sample.padding + added)
    return surface


@wp.func
def target_surface(bodies: Bodies, body: int, nearest: Nearest) -> Surface:
    if bodies.traits[body].mesh_deforms:
        placed = place_sample(bodies, nearest.sample)
        travel, _departure = guide_travel(bodies, nearest.sample, placed)
        return surface_at(bodies, nearest.sample, placed, travel)
    link = bodies.traits[body].first_link
    surface = Surface()
    surface.point.link = link
    surface.point.lever = nearest.position - bodies.skeletons.states[link].origin
    surface.point.sample = -1
    surface.travel = keyed_travel(bodies.skeletons, link, nearest.position)
    return surface


@wp.func
def add_contacts(
    bodies: Bodies,
    contacts: Contacts,
    collision: Collision,
    thread: int,
    sample: int,
    slot: int,
    source: Surface,
    target: Surface,
    gap: float,
) -> None:
    """Flesh takes the load first. At the greatest squash, or to bounce, the skeletons do."""
    clock = bodies.clock[0]
    first, second = body_of(bodies, source.point), body_of(bodies, target.point)
    source_body, target_body = bodies.traits[first], bodies.traits[second]
    contact = Contact()
    contact.source = source.point
    contact.target = target.point
    contact.normal = collision.touches[sample, slot].normal
    contact.drift = (source.travel - target.travel) / clock.dt
    contact.friction = wp.sqrt(source_body.friction * target_body.friction)
    velocity = contact.drift + velocity_at(bodies.skeletons, source.point.link, source.point.lever)
    velocity -= velocity_at(bodies.skeletons, target.point.link, target.point.lever)
    fastest = clock.margin / clock.dt + FLESH_SPEED
    span = float(clock.dt)  # until this contact is made again, s
    if first == second:
        span *= float(clock.limb_skips + 1)
        is_driven = bodies.skeletons.states[source.point.link].ragdoll < 0.5
        depth = wp.where(clock.step < clock.limbs_pressed_until, STILL_PRESSED, PRESSED)
        is_pressed = is_driven and gap < -depth * source_body.spacing
        if is_pressed and not is_in_fold(bodies, source.point, target.point):
            bodies.clock[0].limbs_pressed_until = clock.step + 2 * clock.substeps
        contact.friction *= SELF_FRICTION
        fastest = 2.0 * wp.length(velocity) + FLESH_SPEED
    contact.least_speed = least_speed(gap + source.sinking + target.sinking, span)
    # Nothing moves a collider, so the animation is taken to lean on it on purpose.
    contact.blow = 1.0
    if target_body.is_kinematic:
        contact.blow -= bodies.skeletons.states[source.point.link].strength
    elif source_body.is_kinematic:
        contact.blow -= bodies.skeletons.states[target.point.link].strength
    if source.point.sample >= 0 or target.point.sample >= 0:
        # Shape preservation moves skin too, and would make it creep over what it rests on.
        drift = contact.drift
        contact.drift += preserving_velocity(bodies.flesh.materials[first], source.dent)
        contact.drift -= preserving_velocity(bodies.flesh.materials[second], target.dent)
        contact.welded = collision.single_field != 0 and gap < source_body.spacing
        add_contact(contacts, thread, contact, fastest)
        contact.welded = False
        if source.point.sample >= 0 and target.point.sample >= 0 and source_body.is_driven:
            # Once its own flesh is fully squashed, its bone presses on the other's.
            contact.source.sample = -1
            contact.drift = drift - preserving_velocity(bodies.flesh.materials[second], target.dent)
            own_gap = gap - wp.dot(source.dent, contact.normal) + source.squash
            contact.least_speed = least_speed(own_gap, span)
            add_contact(contacts, thread, contact, fastest)
        contact.drift = drift

    closing = -wp.dot(velocity, contact.normal)
    # A ragdoll lands part by part, for many frames, and nothing of it bounces.
    is_landing = (
        target_body.is_kinematic and bodies.skeletons.states[source.point.link].ragdoll > 0.5
    )
    is_noted = span == clock.dt and not is_landing
    if is_noted and closing > SLOWEST_IMPACT and gap < 2.0 * closing * clock.dt:
        bodies.clock[0].impact_until = clock.step + IMPACT_SUBSTEPS
    if source_body.is_soft or target_body.is_soft:
        return

    bone_gap = gap - wp.dot(source.dent - target.dent, contact.normal)
    contact.source.sample = -1
    contact.target.sample = -1
    contact.least_speed = least_speed(bone_gap + source.squash + target.squash, span)
    # Newton's restitution: once the two have stopped closing, they part at a share of that speed.
    impact = collision.touches[sample, slot].impact_speed * (1.0 - span / IMPACT_MEMORY)
    if bone_gap > 0.25 * source_body.spacing:
        impact = 0.0
    if closing > SLOWEST_IMPACT and bone_gap < closing * span:
        impact = wp.max(impact, closing)
    if impact > 0.0 and closing < 0.15 * impact:
        rebound = pair_bounce(source_body, target_body) * impact
        contact.least_speed = wp.max(contact.least_speed, rebound)
        impact = 0.0
    collision.touches[sample, slot].impact_speed = impact
    add_contact(contacts, thread, contact, fastest)
