"""Impulses between hard ends, by Gauss-Seidel sweeps that go on until nothing changes.

Sweeps cannot pass a heavy prop's weight through a light one. So a light prop that its contacts only
tug to and fro is taken to be twice as heavy with each sweep, for that solve alone.
"""

import warp as wp

from ..bodies import rigid
from ..bodies.arrays import Bodies
from ..bodies.response import body_of, point_velocity
from ..constraints.arrays import Constraints
from ..constraints.ends import is_tied
from ..constraints.holding import meet_holds
from ..constraints.joints import meet_joints, note_impulses, recall_impulses
from ..geometry.spatial import impulse_at, velocity_on
from ..geometry.transforms import at_most
from . import tuning
from .arrays import Contact, Contacts, Manifold
from .laws import coulomb, least_speed, pair_bounce

STOP, SEPARATE, BOUNCE, LAST_CURB = 0, 1, 2, 6  # the solves of a substep


@wp.func
def surface_speed(bodies: Bodies, body: int, velocity: wp.spatial_vector) -> float:
    turning = 0.5 * bodies.traits[body].size * wp.length(wp.spatial_top(velocity))
    return wp.length(wp.spatial_bottom(velocity)) + turning


@wp.func
def move_prop(
    bodies: Bodies, contacts: Contacts, body: int, other: int, velocity: wp.spatial_vector
) -> None:
    """Take a pair's answer, and note what it says of the prop's place among its neighbours."""
    if not bodies.traits[body].is_rigid:
        return
    prop = contacts.props[body]
    change = surface_speed(bodies, body, velocity - rigid.rigid_velocity(bodies, body))
    rigid.set_rigid_velocity(bodies, body, velocity)
    if change > tuning.SETTLED_SPEED:
        rigid.let_fall(bodies, body)
        prop.change = contacts.sweeps[0].visit
        prop.tugs = prop.tugs + change
        if bodies.traits[other].is_rigid:
            partner = contacts.props[other]
            energy = wp.max(partner.energy, rigid.kinetic_energy(bodies, other))
            prop.heaviest = wp.max(prop.heaviest, partner.weight * rigid.rigid_mass(bodies, other))
            prop.liveliest = wp.max(prop.liveliest, partner.weight * energy)
        contacts.props[body] = prop


@wp.func
def solve_pair(bodies: Bodies, contacts: Contacts, index: int, relaxation: float) -> float:
    """One pass over its contacts. Returns the greatest speed of a collider that pushes, m/s."""
    ends, parity = contacts.pairs[index], bodies.clock[0].step % 2
    pair = contacts.manifolds[index]
    first, second = rigid.rigid_velocity(bodies, ends[0]), rigid.rigid_velocity(bodies, ends[1])
    lightness = wp.vec2(1.0 / contacts.props[ends[0]].weight, 1.0 / contacts.props[ends[1]].weight)
    grip, driven, row = float(0.0), float(0.0), int(pair.first_contact)
    while row >= 0:
        contact = contacts.points[parity, pair.thread, row].contact
        contact.velocity = contact.drift + velocity_on(first, contact.source.lever)
        contact.velocity -= velocity_on(second, contact.target.lever)
        is_closing = wp.dot(contact.velocity, contact.normal) < contact.least_speed
        if is_closing or wp.length_sq(contact.impulse) > 0.0:
            mobility = lightness[0] * contacts.points[parity, pair.thread, row].first_mobility
            mobility += lightness[1] * contacts.points[parity, pair.thread, row].second_mobility
            impulse = relaxation * coulomb(contact, mobility)
            contacts.points[parity, pair.thread, row].contact.impulse = contact.impulse + impulse
            if wp.min(lightness) == 1.0:
                load = contacts.points[parity, pair.thread, row].load
                contacts.points[parity, pair.thread, row].load = load + impulse
            on_first = impulse_at(contact.source.lever, impulse)
            on_second = impulse_at(contact.target.lever, impulse)
            first += lightness[0] * rigid.response(bodies, ends[0], on_first)
            second -= lightness[1] * rigid.response(bodies, ends[1], on_second)
            grip += contact.friction * wp.dot(contact.impulse + impulse, contact.normal)
            driven = wp.max(driven, wp.length(contact.drift))
        row = contacts.points[parity, pair.thread, row].next

    if grip > 0.0 or wp.length_sq(pair.twist) > 0.0:  # rolling friction
        rolling = wp.spatial_top(first - second)
        rolling += rigid.keyed_spin(bodies, ends[0]) - rigid.keyed_spin(bodies, ends[1])
        ease = lightness[0] * rigid.inverse_inertia(bodies, ends[0])
        ease += lightness[1] * rigid.inverse_inertia(bodies, ends[1])
        lever = wp.min(bodies.traits[ends[0]].rolling_lever, bodies.traits[ends[1]].rolling_lever)
        twist = at_most(pair.twist - rolling / wp.trace(ease), lever * grip)
        contacts.manifolds[index].twist = twist
        change = wp.spatial_vector(twist - pair.twist, wp.vec3())
        first += lightness[0] * rigid.response(bodies, ends[0], change)
        second -= lightness[1] * rigid.response(bodies, ends[1], change)
    move_prop(bodies, contacts, ends[0], ends[1], first)
    move_prop(bodies, contacts, ends[1], ends[0], second)
    return driven


@wp.func
def weigh_down(bodies: Bodies, contacts: Contacts, body: int, driven: float) -> None:
    """If it is squeezed. It never gets more mass or more energy than what squeezes it has."""
    prop = contacts.props[body]
    net = surface_speed(bodies, body, rigid.rigid_velocity(bodies, body) - prop.before)
    if net < tuning.TUG_OF_WAR * prop.tugs:
        energy = prop.liveliest + prop.heaviest * driven * driven
        by_energy = energy / (rigid.kinetic_energy(bodies, body) + 1e-30)
        most = wp.min(prop.heaviest / rigid.rigid_mass(bodies, body), by_energy)
        contacts.props[body].weight = wp.clamp(most, prop.weight, 2.0 * prop.weight)


@wp.func
def meet_ties(bodies: Bodies, contacts: Contacts, constraints: Constraints, solve: int) -> None:
    """Holds and joints have the last word in each sweep."""
    if constraints.couplings.shape[0] + constraints.carried.shape[0] == 0:
        return
    if solve != SEPARATE:
        meet_holds(bodies, constraints)
    meet_joints(bodies, constraints, solve == SEPARATE)
    if solve != SEPARATE and constraints.couplings.shape[0] > 0:
        meet_holds(bodies, constraints)
    visit = contacts.sweeps[0].visit + 1
    for body in range(bodies.traits.shape[0]):
        if surface_speed(bodies, body, constraints.changes[body]) > tuning.SETTLED_SPEED:
            rigid.let_fall(bodies, body)
            contacts.props[body].change = visit
            contacts.sweeps[0].visit = visit
        constraints.changes[body] = wp.spatial_vector()


@wp.func
def settle(bodies: Bodies, contacts: Contacts, constraints: Constraints, solve: int) -> None:
    """A pair is left alone until one of its bodies has changed since its last visit."""
    driven = float(0.0)
    for sweep in range(tuning.MOST_SWEEPS):
        for body in range(bodies.traits.shape[0]):
            is_loose = bodies.traits[body].is_rigid and not is_tied(bodies, constraints, body)
            if is_loose and sweep >= tuning.PLAIN_SWEEPS:
                weigh_down(bodies, contacts, body, driven)
            if sweep == 0:
                contacts.props[body].weight = 1.0
                contacts.props[body].heaviest = 0.0
                contacts.props[body].liveliest = 0.0
            contacts.props[body].tugs = 0.0
            contacts.props[body].before = rigid.rigid_velocity(bodies, body)
        # If they cannot all be met, ever smaller steps share out the shortfall.
        relaxation = 1.0 / float(wp.max(sweep + tuning.FADING_SWEEPS + 2 - tuning.MOST_SWEEPS, 1))
        start = contacts.sweeps[0].visit
        is_reversed = relaxation < 1.0 and bodies.clock[0].step % 2 == 1  # so none is always last
        for n in range(contacts.sweeps[0].pairs):
            index = contacts.near_pairs[wp.where(is_reversed, contacts.sweeps[0].pairs - 1 - n, n)]
            ends = contacts.pairs[index]
            change = wp.max(contacts.props[ends[0]].change, contacts.props[ends[1]].change)
            if change >= contacts.manifolds[index].visit:
                visit = contacts.sweeps[0].visit + 1
                contacts.sweeps[0].visit = visit
                contacts.manifolds[index].visit = visit
                driven = wp.max(driven, solve_pair(bodies, contacts, index, relaxation))
        has_seen_ties = sweep > 0 or contacts.sweeps[0].pairs == 0
        is_settled = has_seen_ties and contacts.sweeps[0].visit == start
        meet_ties(bodies, contacts, constraints, solve)
        if is_settled or contacts.sweeps[0].visit == start:
            break


@wp.func
def give(bodies: Bodies, contact: Contact, impulse: wp.vec3) -> None:
    first, second = body_of(bodies, contact.source), body_of(bodies, contact.target)
    on_first = rigid.response(bodies, first, impulse_at(contact.source.lever, impulse))
    on_second = rigid.response(bodies, second, impulse_at(contact.target.lever, impulse))
    rigid.set_rigid_velocity(bodies, first, rigid.rigid_velocity(bodies, first) + on_first)
    rigid.set_rigid_velocity(bodies, second, rigid.rigid_velocity(bodies, second) - on_second)


@wp.kernel
def start_pairs(bodies: Bodies, contacts: Contacts) -> None:
    """List the pairs that have contacts, and give those the loads that they last had."""
    clock, count = bodies.clock[0], int(0)
    contacts.sweeps[0].visit = 0
    for thread in range(contacts.point_counts.shape[0]):
        contacts.point_counts[thread] = 0
    for body in range(bodies.traits.shape[0]):
        contacts.props[body].change = 0
        contacts.props[body].energy = rigid.kinetic_energy(bodies, body)
    for index in range(contacts.manifolds.shape[0]):
        pair = contacts.manifolds[index]
        row = wp.where(pair.step == clock.step, pair.first_contact, -1)
        if row >= 0:
            contacts.near_pairs[count] = index
            count += 1
        while row >= 0:
            own = contacts.points[clock.step % 2, pair.thread, row]
            own.contact.impulse = own.load
            own.contact.least_speed = least_speed(wp.max(own.gap, 0.0), clock.dt)
            contacts.points[clock.step % 2, pair.thread, row] = own
            if own.start_load > 0.0:
                give(bodies, own.contact, own.load)
            closing = -wp.dot(own.approach, own.contact.normal)
            if closing > tuning.SLOWEST_IMPACT and own.gap < 2.0 * closing * clock.dt:
                bodies.clock[0].impact_until = clock.step + tuning.IMPACT_SUBSTEPS
            row = own.next
    contacts.sweeps[0].pairs = count


@wp.func
def aim_pair(bodies: Bodies, contacts: Contacts, index: int, pair: Manifold, solve: int) -> None:
    """Set what its contacts are to do in a solve that starts from the end of the first."""
    clock, ends = bodies.clock[0], contacts.pairs[index]
    bounce = pair_bounce(bodies.traits[ends[0]], bodies.traits[ends[1]])
    if solve == SEPARATE:
        contacts.manifolds[index].held_twist = pair.twist
    contacts.manifolds[index].twist = contacts.manifolds[index].held_twist
    row = int(pair.first_contact)
    while row >= 0:
        own = contacts.points[clock.step % 2, pair.thread, row]
        if solve == SEPARATE:
            own.held = own.contact.impulse
            own.settled_load = own.load
        own.contact.impulse = own.held
        speed = least_speed(wp.max(own.gap, 0.0), clock.dt)
        is_changed = bool(False)
        if solve == SEPARATE and own.gap < -tuning.HARMLESS_OVERLAP:
            # Deeper is always faster, so that what is crushed from two sides stays in the middle.
            speed = -tuning.OVERLAP_RECOVERY * (own.gap + 0.5 * tuning.HARMLESS_OVERLAP) / clock.dt
            speed, is_changed = wp.min(speed, wp.sqrt(tuning.GREATEST_RECOVERY_SPEED * speed)), True
        if solve == BOUNCE and wp.dot(own.held, own.contact.normal) > 0.0:
            # It has closed its gap by the end of this substep, and leaves from there.
            closing = -wp.dot(own.approach, own.contact.normal)
            if closing > tuning.SLOWEST_IMPACT:
                speed, is_changed = bounce * closing, True
        own.contact.least_speed = speed
        contacts.points[clock.step % 2, pair.thread, row] = own
        if is_changed:
            contacts.manifolds[index].visit = 0
        row = own.next


@wp.func
def curb_bounce(bodies: Bodies, contacts: Contacts, index: int, share: float) -> None:
    """With friction, or at several points at once, Newton's rule can make energy. Then do less."""
    pair, parity = contacts.manifolds[index], bodies.clock[0].step % 2
    work, bounced, row = float(0.0), float(0.0), int(pair.first_contact)
    while row >= 0:
        own = contacts.points[parity, pair.thread, row]
        contact = own.contact
        leaving = contact.drift + point_velocity(bodies, contact.source)
        leaving -= point_velocity(bodies, contact.target)
        work += wp.dot(contact.impulse, own.approach + leaving)
        bounced += wp.dot(contact.impulse, contact.normal) * wp.max(contact.least_speed, 0.0)
        row = own.next
    row = wp.where(bounced > 0.0 and work > 0.01 * bounced, pair.first_contact, -1)
    while row >= 0:
        speed = contacts.points[parity, pair.thread, row].contact.least_speed
        contacts.points[parity, pair.thread, row].contact.least_speed = wp.min(speed, share * speed)
        contacts.manifolds[index].visit = 0
        row = contacts.points[parity, pair.thread, row].next


@wp.func
def note_support(bodies: Bodies, contacts: Contacts) -> None:
    parity = bodies.clock[0].step % 2
    for body in range(bodies.traits.shape[0]):
        contacts.props[body].support = wp.vec3()
    for n in range(contacts.sweeps[0].pairs):
        index = contacts.near_pairs[n]
        ends, pair = contacts.pairs[index], contacts.manifolds[index]
        total, row = wp.vec3(), int(pair.first_contact)
        while row >= 0:
            total += contacts.points[parity, pair.thread, row].contact.impulse
            row = contacts.points[parity, pair.thread, row].next
        contacts.props[ends[0]].support = contacts.props[ends[0]].support + total
        contacts.props[ends[1]].support = contacts.props[ends[1]].support - total


@wp.kernel
def solve_pairs(
    bodies: Bodies, contacts: Contacts, constraints: Constraints, first: int, last: int
) -> None:
    """From one of a substep's solves to another.

    The first stops all contacts closing. The second takes bodies out of each other: it moves them,
    but they do not keep its speed. The third gives them the speed that they keep, by Newton's rule.
    """
    for solve in range(first, last + 1):
        if solve > BOUNCE:
            share = float(LAST_CURB - solve) / float(LAST_CURB - solve + 1)
            for n in range(contacts.sweeps[0].pairs):
                curb_bounce(bodies, contacts, contacts.near_pairs[n], share)
        elif solve > STOP:
            if solve == SEPARATE:
                note_impulses(constraints)
            recall_impulses(constraints)
            for body in range(bodies.traits.shape[0]):
                if bodies.traits[body].is_rigid:
                    if solve == SEPARATE:
                        contacts.props[body].stopped = rigid.rigid_velocity(bodies, body)
                    rigid.move_rigidly(bodies, body, rigid.rigid_velocity(bodies, body))
                    rigid.set_rigid_velocity(bodies, body, contacts.props[body].stopped)
            for n in range(contacts.sweeps[0].pairs):
                index = contacts.near_pairs[n]
                aim_pair(bodies, contacts, index, contacts.manifolds[index], solve)
        settle(bodies, contacts, constraints, solve)
    note_support(bodies, contacts)
