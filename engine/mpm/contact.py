"""Multi-field contact: equal and opposite impulses along one shared normal, with Coulomb friction.

It reads vᵏ + w and changes only the departure. All contacts are solved at once (Jacobi); those
that share a node or a body split its mass between them, each by its urgency, so that together
they never overshoot.
"""

import warp as wp

from .skeleton import is_jointed, respond
from .spatial import at_most, impulse_at, point_mobility, velocity_at
from .state import AVATAR, RIGID, Contact, Model, Side, State

STENCIL = 27
NEGLIGIBLE_SPEED = 1e-5  # m/s
BRACED = 0.7  # cosine between a push on a prop and the push back on it


@wp.func
def side_velocity(model: Model, state: State, side: Side) -> wp.vec3:
    velocity = velocity_at(state, side.part, side.lever)
    if side.sample >= 0:
        cell = model.footprints[side.sample].cell
        for k in range(STENCIL):
            weight = model.footprints[side.sample].weights[k]
            velocity += weight * state.node_velocities[model.stencils[cell, k]]
    return velocity


@wp.func
def side_mobility(model: Model, state: State, side: Side, urgency: float) -> wp.mat33:
    """Velocity per impulse, 1/kg: with the mass that `urgency` claims, or all of it for 0."""
    if side.sample >= 0:
        cell = model.footprints[side.sample].cell
        mobility = model.footprints[side.sample].mobility
        if urgency > 0.0:
            mobility = float(0.0)
            for k in range(STENCIL):
                node = model.stencils[cell, k]
                weight = wp.abs(model.footprints[side.sample].weights[k])
                mobility += weight * state.node_urgencies[node] * model.node_inverse_masses[node]
            mobility /= urgency
        return mobility * wp.identity(3, float)
    if side.is_braced:
        return wp.mat33()
    whole = point_mobility(state, side.part, side.lever)
    if urgency > 0.0:
        return whole * (state.body_urgencies[model.parts[side.part].body] / urgency)
    return whole


@wp.func
def claim(model: Model, state: State, side: Side, urgency: float) -> None:
    if side.sample >= 0:
        cell = model.footprints[side.sample].cell
        for k in range(STENCIL):
            weight = wp.abs(model.footprints[side.sample].weights[k])
            wp.atomic_add(state.node_urgencies, model.stencils[cell, k], weight * urgency)
    elif not side.is_braced:
        wp.atomic_add(state.body_urgencies, model.parts[side.part].body, urgency)


@wp.func
def push(model: Model, state: State, side: Side, impulse: wp.vec3, blow: float) -> None:
    body = model.parts[side.part].body
    state.departed[body] = 1
    if model.bodies[body].kind != AVATAR:
        state.falling[body] = 1
    if side.sample >= 0:
        state.stirred[body] = state.clock[0].step
        state.recoveries[body].contact = state.clock[0].step
        wp.atomic_add(state.blows, body, blow)
        cell = model.footprints[side.sample].cell
        for k in range(STENCIL):
            node = model.stencils[cell, k]
            share = model.footprints[side.sample].weights[k] * model.node_inverse_masses[node]
            wp.atomic_add(state.node_velocities, node, share * impulse)
    elif is_jointed(model.bodies[body]) and not side.is_braced:
        wp.atomic_add(state.part_impulses, side.part, impulse_at(side.lever, impulse))


@wp.func
def coulomb(contact: Contact, mobility: wp.mat33) -> wp.vec3:
    """The change of impulse that stops a contact closing, and sliding as far as friction can."""
    if contact.welded:
        return -wp.inverse(mobility) * contact.velocity
    normal = contact.normal
    per_push = mobility * normal
    held = wp.dot(contact.impulse, normal)
    shortfall = contact.least_speed - wp.dot(contact.velocity, normal)
    pushing = wp.max(held + shortfall / wp.dot(per_push, normal), 0.0)
    velocity = contact.velocity + per_push * (pushing - held)
    slip = velocity - normal * wp.dot(velocity, normal)
    # The largest mobility in the plane, so that friction opposes the slip exactly.
    across = wp.identity(3, float) - wp.outer(normal, normal)
    planar = across * mobility * across
    mean = 0.5 * wp.trace(planar)
    largest = mean + wp.sqrt(wp.max(0.5 * wp.ddot(planar, planar) - mean * mean, 0.0))
    grip = contact.impulse - normal * held - slip / largest
    return normal * pushing + at_most(grip, contact.friction * pushing) - contact.impulse


@wp.func
def contact_mobility(model: Model, state: State, contact: Contact, urgency: float) -> wp.mat33:
    source = side_mobility(model, state, contact.source, urgency)
    return source + side_mobility(model, state, contact.target, urgency)


@wp.func
def contact_count(state: State, lane: int) -> int:
    return wp.min(state.contact_counts[lane], state.contacts.shape[1])


@wp.func
def is_backed(model: Model, state: State, side: Side, push: wp.vec3) -> int:
    """Whether it is a rigid prop that something hard holds against a push in that direction."""
    body = model.parts[side.part].body
    opposes = wp.dot(wp.normalize(state.props[body].support), push) < -BRACED
    return int(model.bodies[body].kind == RIGID and opposes)


@wp.kernel
def brace_props(model: Model, state: State, threads: int) -> None:
    """For the last iterations. Else a light prop would give way for ever, and a limb sink in."""
    for lane in range(state.contacts.shape[0]):
        for index in range(wp.tid(), contact_count(state, lane), threads):
            own = state.contacts[lane, index]
            state.contacts[lane, index].source.is_braced = is_backed(
                model, state, own.source, own.normal
            )
            state.contacts[lane, index].target.is_braced = is_backed(
                model, state, own.target, -own.normal
            )


@wp.func
def measure_contact(model: Model, state: State, lane: int, index: int) -> None:
    """It claims mass in proportion to the velocity that it needs to change."""
    contact = state.contacts[lane, index]
    contact.velocity = contact.drift + side_velocity(model, state, contact.source)
    contact.velocity -= side_velocity(model, state, contact.target)
    urgency = float(0.0)
    closing = wp.dot(contact.velocity, contact.normal) < contact.least_speed
    if closing or wp.length_sq(contact.impulse) > 0.0 or contact.welded:
        mobility = contact_mobility(model, state, contact, 0.0)
        urgency = wp.length(mobility * coulomb(contact, mobility))
    if urgency > NEGLIGIBLE_SPEED:
        claim(model, state, contact.source, urgency)
        claim(model, state, contact.target, urgency)
    state.contacts[lane, index].velocity = contact.velocity
    state.contacts[lane, index].urgency = urgency


@wp.kernel
def measure_contacts(model: Model, state: State, threads: int) -> None:
    for lane in range(state.contacts.shape[0]):
        for index in range(wp.tid(), contact_count(state, lane), threads):
            measure_contact(model, state, lane, index)


@wp.func
def push_contact(model: Model, state: State, lane: int, index: int) -> None:
    contact = state.contacts[lane, index]
    impulse = coulomb(contact, contact_mobility(model, state, contact, contact.urgency))
    state.contacts[lane, index].impulse = contact.impulse + impulse
    blow = contact.blow * wp.dot(impulse, contact.normal)
    push(model, state, contact.source, impulse, blow)
    push(model, state, contact.target, -impulse, blow)


@wp.kernel
def push_contacts(model: Model, state: State, threads: int) -> None:
    for lane in range(state.contacts.shape[0]):
        for index in range(wp.tid(), contact_count(state, lane), threads):
            if state.contacts[lane, index].urgency > NEGLIGIBLE_SPEED:
                push_contact(model, state, lane, index)


@wp.kernel
def move_skeletons(model: Model, state: State) -> None:
    index = wp.tid()
    if state.body_urgencies[index] > 0.0 and is_jointed(model.bodies[index]):
        respond(model, state, model.bodies[index])
        state.props[index].change = state.clock[0].visit
    state.body_urgencies[index] = 0.0
