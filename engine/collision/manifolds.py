"""Make the feature pairs of two hard meshes into a contact manifold."""

import warp as wp

from ..articulation.links import keyed_travel
from ..bodies.arrays import Bodies
from ..bodies.response import inverse_mass, point_velocity
from ..contact.arrays import Contact, Contacts, Manifold, ManifoldPoint
from ..geometry.transforms import at_most
from .arrays import Collision, FeaturePair
from .mesh_narrow_phase import travel_of
from .queries import mesh_pose, shape_triangle

LOAD_GROWTH = 1.5  # in a substep. A blow is no guide to the next substep, as a steady load is
# Between two colliders a load grows without end, and would fire the prop out as they part.
CRUSHED = 1e-3  # m of overlap, past which none is carried on


@wp.func
def fill_contact(
    bodies: Bodies, collision: Collision, ends: wp.vec2i, features: FeaturePair, following: int
) -> ManifoldPoint:
    """All that the solver needs of a feature pair, in the world."""
    contact = Contact()
    first_body, second_body = bodies.traits[ends[0]], bodies.traits[ends[1]]
    first_pose = mesh_pose(bodies, collision, ends[0])
    second_pose = mesh_pose(bodies, collision, ends[1])
    first = features.first_shares * shape_triangle(collision, ends[0], features.corners[0])
    second = features.second_shares * shape_triangle(collision, ends[1], features.corners[1])
    first, second = wp.transform_point(first_pose, first), wp.transform_point(second_pose, second)
    contact.source.link = first_body.first_link
    contact.target.link = second_body.first_link
    contact.source.sample = -1
    contact.target.sample = -1
    contact.source.lever = first - bodies.skeletons.states[first_body.first_link].origin
    contact.target.lever = second - bodies.skeletons.states[second_body.first_link].origin
    contact.normal = wp.transform_vector(second_pose, features.normal)
    contact.friction = wp.sqrt(first_body.friction * second_body.friction)
    travel = wp.vec3()
    if first_body.is_kinematic:
        travel = keyed_travel(bodies.skeletons, first_body.first_link, first)
    if second_body.mesh_deforms:
        corners = travel_of(bodies, collision, ends[1], features.corners[1])
        travel -= features.second_shares * corners
    elif second_body.is_kinematic:
        travel -= keyed_travel(bodies.skeletons, second_body.first_link, second)
    contact.drift = travel / bodies.clock[0].dt
    velocity = contact.drift + point_velocity(bodies, contact.source)
    velocity -= point_velocity(bodies, contact.target)

    filled = ManifoldPoint()
    filled.next = following
    filled.contact = contact
    filled.approach = velocity
    filled.first_mobility = inverse_mass(bodies, contact.source, 0.0)
    filled.second_mobility = inverse_mass(bodies, contact.target, 0.0)
    return filled


@wp.func
def carry_loads(contacts: Contacts, collision: Collision, before: Manifold, pair: Manifold) -> None:
    """Warm starting: each feature pair that goes on starts from the impulse that it had."""
    clock = contacts.clock[0]
    parity = clock.step % 2
    old = int(before.first_contact)
    while old >= 0:
        last = contacts.points[1 - parity, before.thread, old]
        lasted = collision.features[1 - parity, before.thread, old]
        load = wp.dot(last.settled_load, last.contact.normal)
        new = wp.where(load > 0.0 and last.gap > -CRUSHED, pair.first_contact, -1)
        while new >= 0:
            features = collision.features[parity, pair.thread, new]
            if features.corners == lasted.corners and features.kind == lasted.kind:
                mobility = wp.trace(last.first_mobility + last.second_mobility) / 3.0
                weight = clock.dt * wp.length(clock.gravity) / mobility
                most = LOAD_GROWTH * last.start_load + weight
                normal = contacts.points[parity, pair.thread, new].contact.normal
                kept = wp.min(load, most)
                grip = last.settled_load - normal * wp.dot(last.settled_load, normal)
                grip *= kept / load
                grip = at_most(grip, last.contact.friction * kept)
                contacts.points[parity, pair.thread, new].load = normal * kept + grip
                contacts.points[parity, pair.thread, new].start_load = kept
                break
            new = contacts.points[parity, pair.thread, new].next
        old = last.next
