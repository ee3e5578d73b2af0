"""Make the meetings of two hard meshes into rows for the solver."""

import warp as wp

from .meetings import triangle_from
from .mesh_contacts import travel_of
from .spatial import at_most, keyed_travel, point_mobility, velocity_at
from .state import COLLIDER, Contact, Guide, Model, Pair, PairContact, State
from .surface import mesh_pose

LOAD_GROWTH = 1.5  # in a substep. A blow is no guide to the next substep, as a steady load is
# Between two colliders a load grows without end, and would fire the prop out as they part.
CRUSHED = 1e-3  # m of overlap, past which none is carried on


@wp.func
def fill_contact(
    model: Model, guide: Guide, state: State, bodies: wp.vec2i, row: PairContact
) -> PairContact:
    """All that the solver needs of a meeting, in the world."""
    meeting, contact = row.meeting, Contact()
    first_body, second_body = model.bodies[bodies[0]], model.bodies[bodies[1]]
    first_pose, second_pose = mesh_pose(model, state, bodies[0]), mesh_pose(model, state, bodies[1])
    first = meeting.first_shares * triangle_from(model.shells[bodies[0]].mesh, meeting.corners[0])
    second = meeting.second_shares * triangle_from(model.shells[bodies[1]].mesh, meeting.corners[1])
    first, second = wp.transform_point(first_pose, first), wp.transform_point(second_pose, second)
    contact.source.part = first_body.first_part
    contact.target.part = second_body.first_part
    contact.source.lever = first - state.parts[first_body.first_part].origin
    contact.target.lever = second - state.parts[second_body.first_part].origin
    contact.normal = wp.transform_vector(second_pose, meeting.normal)
    contact.friction = wp.sqrt(first_body.friction * second_body.friction)
    travel = wp.vec3()
    if first_body.kind == COLLIDER:
        travel = keyed_travel(state, first_body.first_part, first)
    if second_body.mesh_deforms:
        travel -= meeting.second_shares * travel_of(
            model, guide, state, bodies[1], meeting.corners[1]
        )
    elif second_body.kind == COLLIDER:
        travel -= keyed_travel(state, second_body.first_part, second)
    contact.drift = travel / state.clock[0].dt
    velocity = contact.drift + velocity_at(state, contact.source.part, contact.source.lever)
    velocity -= velocity_at(state, contact.target.part, contact.target.lever)

    filled = PairContact()
    filled.next = row.next
    filled.meeting = meeting
    filled.contact = contact
    filled.approach = velocity
    filled.first_mobility = point_mobility(state, contact.source.part, contact.source.lever)
    filled.second_mobility = point_mobility(state, contact.target.part, contact.target.lever)
    return filled


@wp.func
def carry_loads(state: State, before: Pair, pair: Pair) -> None:
    """Warm starting: each meeting that goes on starts from the impulse that it had."""
    clock = state.clock[0]
    parity = clock.step % 2
    old = int(before.first_contact)
    while old >= 0:
        last = state.pair_contacts[1 - parity, before.lane, old]
        load = wp.dot(last.settled_load, last.contact.normal)
        new = wp.where(load > 0.0 and last.gap > -CRUSHED, pair.first_contact, -1)
        while new >= 0:
            meeting = state.pair_contacts[parity, pair.lane, new].meeting
            if meeting.corners == last.meeting.corners and meeting.kind == last.meeting.kind:
                mobility = wp.trace(last.first_mobility + last.second_mobility) / 3.0
                most = (
                    LOAD_GROWTH * last.start_load + clock.dt * wp.length(clock.gravity) / mobility
                )
                normal = state.pair_contacts[parity, pair.lane, new].contact.normal
                kept = wp.min(load, most)
                grip = (last.settled_load - normal * wp.dot(last.settled_load, normal)) * (
                    kept / load
                )
                grip = at_most(grip, last.contact.friction * kept)
                state.pair_contacts[parity, pair.lane, new].load = normal * kept + grip
                state.pair_contacts[parity, pair.lane, new].start_load = kept
                break
            new = state.pair_contacts[parity, pair.lane, new].next
        old = last.next
