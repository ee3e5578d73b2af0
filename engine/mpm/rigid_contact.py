"""Impulses between hard bodies, by Gauss-Seidel sweeps that go on until nothing changes.

Sweeps cannot pass a heavy prop's weight through a light one. So a light prop that its contacts only
tug to and fro is taken to be twice as heavy with each sweep, for that solve alone.
"""

import warp as wp

from .contact import coulomb
from .kabsch import vector_from_rotation
from .spatial import at_most, impulse_at, point_velocity, velocity_at
from .state import RIGID, Contact, Model, Pair, State
from .touching import (
    GREATEST_RECOVERY_SPEED,
    IMPACT_SUBSTEPS,
    OVERLAP_RECOVERY,
    SLOWEST_IMPACT,
    least_speed,
    pair_bounce,
)

MOST_SWEEPS = 48
FADING_SWEEPS = 8  # the last
PLAIN_SWEEPS = 3  # before any prop is made heavier
SETTLED_SPEED = 2e-5  # m/s
TUG_OF_WAR = 0.3  # a prop's net change in a sweep, as a share of all that its pairs did to it
HARMLESS_OVERLAP = 1e-4  # m
STOP, PART, BOUNCE, LAST_CURB = 0, 1, 2, 6  # the solves of a substep


@wp.func
def response(state: State, part: int, impulse: wp.spatial_vector) -> wp.spatial_vector:
    """A prop's change of velocity. Its joint is at its centre, so the two halves do not mix."""
    mobility = state.joints[part].mobility
    turning = mobility[:3, :3] * wp.spatial_top(impulse)
    return wp.spatial_vector(turning, mobility[3, 3] * wp.spatial_bottom(impulse))


@wp.func
def surface_speed(model: Model, body: int, velocity: wp.spatial_vector) -> float:
    turning = 0.5 * model.bodies[body].size * wp.length(wp.spatial_top(velocity))
    return wp.length(wp.spatial_bottom(velocity)) + turning


@wp.func
def kinetic_energy(model: Model, state: State, body: int) -> float:
    part = model.bodies[body].first_part
    velocity = state.parts[part].velocity
    return 0.5 * wp.dot(velocity, state.joints[part].inertia * velocity)


@wp.func
def keyed_spin(model: Model, state: State, body: int) -> wp.vec3:
    """rad/s."""
    part = model.bodies[body].first_part
    now, ahead = state.parts[part].now.animated, state.parts[part].next.animated
    return vector_from_rotation(ahead * wp.quat_inverse(now)) / state.clock[0].dt


@wp.func
def near_pair_count(state: State) -> int:
    return state.near_pairs[state.near_pairs.shape[0] - 1]


@wp.func
def move_prop(
    model: Model, state: State, body: int, other: int, velocity: wp.spatial_vector
) -> None:
    """Take a pair's answer, and note what it says of the prop's place among its neighbours."""
    if model.bodies[body].kind != RIGID:
        return
    part = model.bodies[body].first_part
    prop = state.props[body]
    change = surface_speed(model, body, velocity - state.parts[part].velocity)
    state.parts[part].velocity = velocity
    if change > SETTLED_SPEED:
        state.falling[body] = 1
        prop.change = state.clock[0].visit
        prop.tugs = prop.tugs + change
        if model.bodies[other].kind == RIGID:
            partner = state.props[other]
            mass = model.parts[model.bodies[other].first_part].mass
            energy = wp.max(partner.energy, kinetic_energy(model, state, other))
            prop.heaviest = wp.max(prop.heaviest, partner.weight * mass)
            prop.liveliest = wp.max(prop.liveliest, partner.weight * energy)
        state.props[body] = prop


@wp.func
def solve_pair(model: Model, state: State, index: int, relaxation: float) -> float:
    """One pass over its contacts. Returns the greatest speed of a collider that pushes, m/s."""
    bodies, parity = model.pairs[index], state.clock[0].step % 2
    pair = state.pairs[index]
    one, other = model.bodies[bodies[0]], model.bodies[bodies[1]]
    first = state.parts[one.first_part].velocity
    second = state.parts[other.first_part].velocity
    lightness = wp.vec2(1.0 / state.props[bodies[0]].weight, 1.0 / state.props[bodies[1]].weight)
    grip, driven, row = float(0.0), float(0.0), int(pair.first_contact)
    while row >= 0:
        contact = state.pair_contacts[parity, pair.lane, row].contact
        contact.velocity = contact.drift + point_velocity(first, contact.source.lever)
        contact.velocity -= point_velocity(second, contact.target.lever)
        is_closing = wp.dot(contact.velocity, contact.normal) < contact.least_speed
        if is_closing or wp.length_sq(contact.impulse) > 0.0:
            mobility = lightness[0] * state.pair_contacts[parity, pair.lane, row].first_mobility
            mobility += lightness[1] * state.pair_contacts[parity, pair.lane, row].second_mobility
            impulse = relaxation * coulomb(contact, mobility)
            state.pair_contacts[parity, pair.lane, row].contact.impulse = contact.impulse + impulse
            if wp.min(lightness) == 1.0:
                load = state.pair_contacts[parity, pair.lane, row].load
                state.pair_contacts[parity, pair.lane, row].load = load + impulse
            on_first = impulse_at(contact.source.lever, impulse)
            on_second = impulse_at(contact.target.lever, impulse)
            first += lightness[0] * response(state, one.first_part, on_first)
            second -= lightness[1] * response(state, other.first_part, on_second)
            grip += contact.friction * wp.dot(contact.impulse + impulse, contact.normal)
            driven = wp.max(driven, wp.length(contact.drift))
        row = state.pair_contacts[parity, pair.lane, row].next

    if grip > 0.0 or wp.length_sq(pair.twist) > 0.0:  # rolling friction
        rolling = wp.spatial_top(first - second)
        rolling += keyed_spin(model, state, bodies[0]) - keyed_spin(model, state, bodies[1])
        ease = lightness[0] * state.joints[one.first_part].mobility[:3, :3]
        ease += lightness[1] * state.joints[other.first_part].mobility[:3, :3]
        lever = wp.min(one.rolling_lever, other.rolling_lever)
        twist = at_most(pair.twist - rolling / wp.trace(ease), lever * grip)
        state.pairs[index].twist = twist
        change = wp.spatial_vector(twist - pair.twist, wp.vec3())
        first += lightness[0] * response(state, one.first_part, change)
        second -= lightness[1] * response(state, other.first_part, change)
    move_prop(model, state, bodies[0], bodies[1], first)
    move_prop(model, state, bodies[1], bodies[0], second)
    return driven


@wp.func
def weigh_down(model: Model, state: State, body: int, driven: float) -> None:
    """If it is squeezed. It never gets more mass or more energy than what squeezes it has."""
    part = model.bodies[body].first_part
    prop = state.props[body]
    net = surface_speed(model, body, state.parts[part].velocity - prop.before)
    if net < TUG_OF_WAR * prop.tugs:
        energy = prop.liveliest + prop.heaviest * driven * driven
        most = wp.min(
            prop.heaviest / model.parts[part].mass,
            energy / (kinetic_energy(model, state, body) + 1e-30),
        )
        state.props[body].weight = wp.clamp(most, prop.weight, 2.0 * prop.weight)


@wp.func
def settle(model: Model, state: State) -> None:
    """A pair is left alone until one of its bodies has changed since its last visit."""
    driven = float(0.0)
    for sweep in range(MOST_SWEEPS):
        for body in range(model.bodies.shape[0]):
            if model.bodies[body].kind == RIGID and sweep >= PLAIN_SWEEPS:
                weigh_down(model, state, body, driven)
            if sweep == 0:
                state.props[body].weight = 1.0
                state.props[body].heaviest = 0.0
                state.props[body].liveliest = 0.0
            state.props[body].tugs = 0.0
            state.props[body].before = state.parts[model.bodies[body].first_part].velocity
        # If they cannot all be met, ever smaller steps share out the shortfall.
        relaxation = 1.0 / float(wp.max(sweep + FADING_SWEEPS + 2 - MOST_SWEEPS, 1))
        start = state.clock[0].visit
        is_reversed = relaxation < 1.0 and state.clock[0].step % 2 == 1  # so none is always last
        for n in range(near_pair_count(state)):
            index = state.near_pairs[wp.where(is_reversed, near_pair_count(state) - 1 - n, n)]
            bodies = model.pairs[index]
            change = wp.max(state.props[bodies[0]].change, state.props[bodies[1]].change)
            if change >= state.pairs[index].visit:
                visit = state.clock[0].visit + 1
                state.clock[0].visit = visit
                state.pairs[index].visit = visit
                driven = wp.max(driven, solve_pair(model, state, index, relaxation))
        if state.clock[0].visit == start:
            break


@wp.func
def give(model: Model, state: State, contact: Contact, impulse: wp.vec3) -> None:
    first, second = contact.source.part, contact.target.part
    on_first = response(state, first, impulse_at(contact.source.lever, impulse))
    on_second = response(state, second, impulse_at(contact.target.lever, impulse))
    state.parts[first].velocity = state.parts[first].velocity + on_first
    state.parts[second].velocity = state.parts[second].velocity - on_second


@wp.kernel
def start_pairs(model: Model, state: State) -> None:
    """List the pairs that have contacts, and give those the loads that they last had."""
    clock, count = state.clock[0], int(0)
    state.clock[0].visit = 0
    for lane in range(state.pair_contact_counts.shape[0]):
        state.pair_contact_counts[lane] = 0
    for body in range(model.bodies.shape[0]):
        state.props[body].change = 0
        state.props[body].energy = kinetic_energy(model, state, body)
    for index in range(state.pairs.shape[0]):
        pair = state.pairs[index]
        row = wp.where(pair.step == clock.step, pair.first_contact, -1)
        if row >= 0:
            state.near_pairs[count] = index
            count += 1
        while row >= 0:
            own = state.pair_contacts[clock.step % 2, pair.lane, row]
            own.contact.impulse = own.load
            own.contact.least_speed = least_speed(wp.max(own.gap, 0.0), clock.dt)
            state.pair_contacts[clock.step % 2, pair.lane, row] = own
            if own.start_load > 0.0:
                give(model, state, own.contact, own.load)
            closing = -wp.dot(own.approach, own.contact.normal)
            if closing > SLOWEST_IMPACT and own.gap < 2.0 * closing * clock.dt:
                state.clock[0].impact_until = clock.step + IMPACT_SUBSTEPS
            row = own.next
    state.near_pairs[state.near_pairs.shape[0] - 1] = count


@wp.func
def aim_pair(model: Model, state: State, index: int, pair: Pair, solve: int) -> None:
    """Set what its contacts are to do in a solve that starts from the end of the first."""
    clock, bodies = state.clock[0], model.pairs[index]
    bounce = pair_bounce(model.bodies[bodies[0]], model.bodies[bodies[1]])
    if solve == PART:
        state.pairs[index].held_twist = pair.twist
    state.pairs[index].twist = state.pairs[index].held_twist
    row = int(pair.first_contact)
    while row >= 0:
        own = state.pair_contacts[clock.step % 2, pair.lane, row]
        if solve == PART:
            own.held = own.contact.impulse
            own.settled_load = own.load
        own.contact.impulse = own.held
        speed = least_speed(wp.max(own.gap, 0.0), clock.dt)
        is_changed = bool(False)
        if solve == PART and own.gap < -HARMLESS_OVERLAP:
            # Deeper is always faster, so that what is crushed from two sides stays in the middle.
            speed = -OVERLAP_RECOVERY * (own.gap + 0.5 * HARMLESS_OVERLAP) / clock.dt
            speed, is_changed = wp.min(speed, wp.sqrt(GREATEST_RECOVERY_SPEED * speed)), True
        if solve == BOUNCE and wp.dot(own.held, own.contact.normal) > 0.0:
            # It has closed its gap by the end of this substep, and leaves from there.
            closing = -wp.dot(own.approach, own.contact.normal)
            if closing > SLOWEST_IMPACT:
                speed, is_changed = bounce * closing, True
        own.contact.least_speed = speed
        state.pair_contacts[clock.step % 2, pair.lane, row] = own
        if is_changed:
            state.pairs[index].visit = 0
        row = own.next


@wp.func
def curb_bounce(state: State, index: int, share: float) -> None:
    """With friction, or at several points at once, Newton's rule can make energy. Then do less."""
    pair, parity = state.pairs[index], state.clock[0].step % 2
    work, bounced, row = float(0.0), float(0.0), int(pair.first_contact)
    while row >= 0:
        own = state.pair_contacts[parity, pair.lane, row]
        contact = own.contact
        leaving = contact.drift + velocity_at(state, contact.source.part, contact.source.lever)
        leaving -= velocity_at(state, contact.target.part, contact.target.lever)
        work += wp.dot(contact.impulse, own.approach + leaving)
        bounced += wp.dot(contact.impulse, contact.normal) * wp.max(contact.least_speed, 0.0)
        row = own.next
    row = wp.where(bounced > 0.0 and work > 0.01 * bounced, pair.first_contact, -1)
    while row >= 0:
        speed = state.pair_contacts[parity, pair.lane, row].contact.least_speed
        state.pair_contacts[parity, pair.lane, row].contact.least_speed = wp.min(
            speed, share * speed
        )
        state.pairs[index].visit = 0
        row = state.pair_contacts[parity, pair.lane, row].next


@wp.func
def note_support(model: Model, state: State) -> None:
    parity = state.clock[0].step % 2
    for body in range(model.bodies.shape[0]):
        state.props[body].support = wp.vec3()
    for n in range(near_pair_count(state)):
        bodies, pair = model.pairs[state.near_pairs[n]], state.pairs[state.near_pairs[n]]
        total, row = wp.vec3(), int(pair.first_contact)
        while row >= 0:
            total += state.pair_contacts[parity, pair.lane, row].contact.impulse
            row = state.pair_contacts[parity, pair.lane, row].next
        state.props[bodies[0]].support = state.props[bodies[0]].support + total
        state.props[bodies[1]].support = state.props[bodies[1]].support - total


@wp.kernel
def solve_pairs(model: Model, state: State, first: int, last: int) -> None:
    """From one of a substep's solves to another.

    The first stops all contacts closing. The second takes bodies out of each other: it moves them,
    but they do not keep its speed. The third gives them the speed that they keep, by Newton's rule.
    """
    for solve in range(first, last + 1):
        if solve > BOUNCE:
            share = float(LAST_CURB - solve) / float(LAST_CURB - solve + 1)
            for n in range(near_pair_count(state)):
                curb_bounce(state, state.near_pairs[n], share)
        elif solve > STOP:
            for body in range(model.bodies.shape[0]):
                if model.bodies[body].kind == RIGID:
                    part = model.bodies[body].first_part
                    if solve == PART:
                        state.props[body].stopped = state.parts[part].velocity
                    state.props[body].motion = state.parts[part].velocity
                    state.parts[part].velocity = state.props[body].stopped
            for n in range(near_pair_count(state)):
                index = state.near_pairs[n]
                aim_pair(model, state, index, state.pairs[index], solve)
        settle(model, state)
    note_support(model, state)
