"""Multi-field contact: equal and opposite impulses along one shared normal, with Coulomb friction.

It reads vᵏ + w and changes only the departure. All contacts are solved at once (Jacobi); those
that share a node or a body split its mass between them, each by its weight, so that together
they never overshoot.
"""

import warp as wp

from ..bodies import response
from ..bodies.arrays import Bodies
from ..runtime.threads import Thread, team_size
from .arrays import Contact, Contacts
from .laws import coulomb
from .tuning import BRACED, NEGLIGIBLE_SPEED


@wp.func
def contact_mobility(bodies: Bodies, contact: Contact, split_weight: float) -> wp.mat33:
    source = response.inverse_mass(bodies, contact.source, split_weight)
    return source + response.inverse_mass(bodies, contact.target, split_weight)


@wp.func
def contact_count(contacts: Contacts, thread: int) -> int:
    return wp.min(contacts.counts[thread], contacts.pool.shape[1])


@wp.func
def is_backed(bodies: Bodies, contacts: Contacts, point: response.BodyPoint, push: wp.vec3) -> int:
    """Whether it is a rigid prop that something hard holds against a push in that direction."""
    body = response.body_of(bodies, point)
    opposes = wp.dot(wp.normalize(contacts.props[body].support), push) < -BRACED
    return int(bodies.traits[body].is_rigid and opposes)


@wp.func
def brace_props(bodies: Bodies, contacts: Contacts, thread: int, index: int) -> None:
    """For the last iterations. Else a light prop would give way for ever, and a limb sink in."""
    own = contacts.pool[thread, index]
    contacts.pool[thread, index].source.is_braced = is_backed(
        bodies, contacts, own.source, own.normal
    )
    contacts.pool[thread, index].target.is_braced = is_backed(
        bodies, contacts, own.target, -own.normal
    )


@wp.func
def measure_contact(bodies: Bodies, contacts: Contacts, thread: int, index: int) -> None:
    """It claims mass in proportion to the velocity that it needs to change."""
    contact = contacts.pool[thread, index]
    contact.velocity = contact.drift + response.point_velocity(bodies, contact.source)
    contact.velocity -= response.point_velocity(bodies, contact.target)
    split_weight = float(0.0)
    closing = wp.dot(contact.velocity, contact.normal) < contact.least_speed
    if closing or wp.length_sq(contact.impulse) > 0.0 or contact.welded:
        mobility = contact_mobility(bodies, contact, 0.0)
        split_weight = wp.length(mobility * coulomb(contact, mobility))
    if split_weight > NEGLIGIBLE_SPEED:
        response.claim_mass(bodies, thread, contact.source, split_weight)
        response.claim_mass(bodies, thread, contact.target, split_weight)
    contacts.pool[thread, index].velocity = contact.velocity
    contacts.pool[thread, index].split_weight = split_weight


@wp.kernel
def measure_contacts(
    bodies: Bodies, contacts: Contacts, thread: Thread, stride: int, braces: bool
) -> None:
    """A CPU's thread has the contacts that it found. On a GPU, `stride` threads share them."""
    for index in range(wp.tid(), contact_count(contacts, thread.index), stride):
        if braces:
            brace_props(bodies, contacts, thread.index, index)
        measure_contact(bodies, contacts, thread.index, index)


@wp.func
def push_contact(bodies: Bodies, contacts: Contacts, thread: int, index: int) -> None:
    contact = contacts.pool[thread, index]
    impulse = coulomb(contact, contact_mobility(bodies, contact, contact.split_weight))
    contacts.pool[thread, index].impulse = contact.impulse + impulse
    blow = contact.blow * wp.dot(impulse, contact.normal)
    response.apply_impulse(bodies, thread, contact.source, impulse, blow)
    response.apply_impulse(bodies, thread, contact.target, -impulse, blow)


@wp.kernel
def push_contacts(bodies: Bodies, contacts: Contacts, thread: Thread, stride: int) -> None:
    for index in range(wp.tid(), contact_count(contacts, thread.index), stride):
        if contacts.pool[thread.index, index].split_weight > NEGLIGIBLE_SPEED:
            push_contact(bodies, contacts, thread.index, index)


@wp.kernel
def move_bodies(bodies: Bodies, contacts: Contacts, thread: Thread, stride: int) -> None:
    """End an iteration: links answer their impulses, and contacts let go of what they claimed."""
    teams, member = stride // team_size(), wp.tid() % team_size()
    team = thread.index * teams + wp.tid() // team_size()
    for body in range(team, bodies.traits.shape[0], thread.count * teams):
        if response.propagate_impulses(bodies, body, member):
            contacts.props[body].change = contacts.sweeps[0].visit
    for index in range(wp.tid(), contact_count(contacts, thread.index), stride):
        contact = contacts.pool[thread.index, index]
        if contact.split_weight > NEGLIGIBLE_SPEED:
            response.release_mass(bodies, thread.index, contact.source)
            response.release_mass(bodies, thread.index, contact.target)
