"""Keep each pair of hard meshes on their own sides of each other, however thin they are.

Each substep, the last one's contacts give a small shift that parts the two meshes. New contacts are
found with the first mesh so shifted, where nothing crosses and no side is in doubt, and their gaps
are then taken without the shift. If the meshes cross even so, or at the start, the shortest shift
that frees them is searched for. So what gets inside comes out the near way.
"""

import warp as wp

from .crew import Lane
from .kabsch import rotation_from_vector
from .meetings import direction_of, moved, triangle_from
from .mesh_contacts import Query, collide
from .pair_rows import carry_loads, fill_contact
from .parting import search_for_shift, shift_to_clear, shifted, way_up
from .spatial import at_most
from .state import COLLIDER, RIGID, Guide, Model, Pair, State
from .surface import mesh_pose

CLEARANCE = 2e-4  # m, that the shift keeps between them
ROUNDING = 1e-6  # of a coordinate: far from the origin, the clearance must be more
RESTING_GAP = 5e-5  # m, so that two sheets do not flicker through each other in a render
LEAN = 0.15  # rad; features this near the foremost may come to touch, with no spin to speak of
DEEPEST_OVERLAP = 0.75  # of the smaller body's size; from deeper, no way out is looked for
JAMMED_DEPTH = 0.05  # of that size: in a jam, features hold each other this far through
JAMMED_STEPS = 32


@wp.func
def pose_ahead(model: Model, state: State, body: int) -> wp.transform:
    """Of its mesh a substep on, if nothing touches it."""
    if model.bodies[body].mesh_deforms:
        return wp.transform_identity()
    part = state.parts[model.bodies[body].first_part]
    if model.bodies[body].kind == COLLIDER:
        return part.next.tracked
    step = state.clock[0].dt * part.velocity
    turn = rotation_from_vector(wp.spatial_top(step))
    shift = part.origin + wp.spatial_bottom(step) - wp.quat_rotate(turn, part.origin)
    return wp.transform(shift, turn) * part.now.tracked


@wp.func
def spin_between(pose: wp.transform, ahead: wp.transform) -> float:
    """rad."""
    turn = wp.transform_get_rotation(ahead) * wp.quat_inverse(wp.transform_get_rotation(pose))
    return 2.0 * wp.length(wp.vec3(turn[0], turn[1], turn[2]))


@wp.func
def remeasure(model: Model, state: State, query: Query, parity: int, pair: Pair) -> None:
    """Bring the last substep's meetings to where the meshes are now."""
    index = int(pair.first_contact)
    while index >= 0:
        meeting = state.pair_contacts[parity, pair.lane, index].meeting
        first = moved(
            query.pose, triangle_from(model.shells[query.bodies[0]].mesh, meeting.corners[0])
        )
        second = triangle_from(model.shells[query.bodies[1]].mesh, meeting.corners[1])
        normal = direction_of(meeting.kind, first, second)
        agreement = wp.dot(normal, meeting.normal)
        if wp.abs(agreement) > 0.7:  # else two edges have swung through parallel
            meeting.normal = normal * wp.sign(agreement)
        apart = meeting.first_shares * first - meeting.second_shares * second
        meeting.gap = wp.dot(apart, meeting.normal)
        state.pair_contacts[parity, pair.lane, index].meeting = meeting
        index = state.pair_contacts[parity, pair.lane, index].next


@wp.func
def are_far_apart(model: Model, state: State, bodies: wp.vec2i, reach: float) -> bool:
    """The broad phase, on the spheres around the two."""
    if model.shells[bodies[1]].bound_count == 0:
        return False
    first = model.bounds[model.shells[bodies[0]].first_bound]
    second = model.bounds[model.shells[bodies[1]].first_bound]
    apart = wp.transform_point(mesh_pose(model, state, bodies[0]), first.centre)
    apart -= wp.transform_point(mesh_pose(model, state, bodies[1]), second.centre)
    return wp.length(apart) > first.radius + second.radius + reach


@wp.func
def update_pair(model: Model, guide: Guide, state: State, index: int, lane: int) -> Pair:
    clock, bodies = state.clock[0], model.pairs[index]
    parity = clock.step % 2
    first_pose, second_pose = mesh_pose(model, state, bodies[0]), mesh_pose(model, state, bodies[1])
    to_second = wp.transform_inverse(second_pose)
    pose = to_second * first_pose
    ahead = wp.transform_inverse(pose_ahead(model, state, bodies[1]))
    ahead = ahead * pose_ahead(model, state, bodies[0])
    sizes = wp.vec2(model.bodies[bodies[0]].size, model.bodies[bodies[1]].size)
    prop = wp.where(model.bodies[bodies[0]].kind == RIGID, bodies[0], bodies[1])
    centre = state.parts[model.bodies[prop].first_part].centre
    clearance = CLEARANCE + ROUNDING * (wp.max(sizes) + wp.length(centre))
    here = wp.transform_point(wp.transform_inverse(first_pose), centre)
    back = wp.transform_point(pose, here) - wp.transform_point(ahead, here)
    spin = spin_between(pose, ahead)
    reach = wp.max(clock.margin, 1.5 * (wp.length(back) + spin * model.bodies[prop].size))
    reach += 3.0 * clearance

    before = state.pairs[index]
    is_new = before.step != clock.step - 1
    if is_new:
        before = Pair()
        before.first_contact = -1
    query = Query()
    query.bodies = bodies
    query.pose = pose
    query.lane = lane
    query.rim = 0.25 * clearance
    query.depth = 0.5 * clearance
    query.lean = LEAN + 2.0 * (spin + wp.length(back) / wp.min(sizes))
    remeasure(model, state, query, 1 - parity, before)
    slack = wp.transform_vector(to_second, before.slack)
    shift, _short = shift_to_clear(state, 1 - parity, before, slack, clearance)

    pair = Pair()
    pair.step = clock.step
    pair.lane = lane
    pair.jammed_until = before.jammed_until
    is_crossed = is_new
    for attempt in range(wp.where(is_new, 1, 0), 2):
        if is_crossed and clock.step >= pair.jammed_until:
            up = wp.transform_vector(to_second, way_up(model, state, bodies))
            furthest = DEEPEST_OVERLAP * wp.min(sizes)
            shift, is_free = search_for_shift(
                model, guide, state, query, shift, up, back, clearance, furthest
            )
            pair.jammed_until = wp.where(is_free, 0, clock.step + JAMMED_STEPS)
        if attempt == 1 and pair.jammed_until > 0:
            query.depth = JAMMED_DEPTH * wp.min(sizes)
        parted = query
        parted.pose = shifted(pose, shift)
        parted.ahead = shifted(ahead, shift)
        parted.reach = wp.max(reach + wp.length(shift - slack), query.depth)
        found = collide(model, guide, state, parted)
        pair.first_contact = found.first_contact
        is_crossed = found.is_blocked
        if not is_crossed:
            break
    is_jammed = pair.jammed_until > 0 and query.depth > clearance
    if not is_jammed:
        pair.jammed_until = 0

    row = int(pair.first_contact)
    while row >= 0:
        contact = fill_contact(model, guide, state, bodies, state.pair_contacts[parity, lane, row])
        contact.meeting.gap -= wp.dot(shift, contact.meeting.normal)
        state.pair_contacts[parity, lane, row] = contact
        row = contact.next
    # What overlaps at the start is not pushed apart, but once it is out it stays out.
    is_start = (is_new and clock.step == clock.first_step) or before.began_jammed != 0
    pair.began_jammed = int(is_start and is_jammed)
    is_start = is_start and not is_jammed
    if is_start or wp.length_sq(slack) > 0.0:
        limit = reach + wp.length(shift - slack)
        wanted = wp.where(is_start, shift, slack)
        least, short = shift_to_clear(
            state, parity, pair, wanted - at_most(wanted, limit), RESTING_GAP
        )
        if is_start or (short == 0.0 and wp.length(least) < wp.length(slack)):
            slack = least
    pair.slack = wp.transform_vector(second_pose, slack)

    row = pair.first_contact
    while row >= 0:
        meeting = state.pair_contacts[parity, lane, row].meeting
        gap = meeting.gap + wp.dot(slack, meeting.normal) - RESTING_GAP
        state.pair_contacts[parity, lane, row].gap = wp.where(is_jammed, wp.max(gap, 0.0), gap)
        row = state.pair_contacts[parity, lane, row].next
    carry_loads(state, before, pair)
    return pair


@wp.kernel
def find_pair_contacts(model: Model, guide: Guide, state: State, lane: Lane) -> None:
    index = wp.tid()
    if index % lane.count != lane.index:
        return
    bodies = model.pairs[index]
    if guide.cuts[bodies[0]] or guide.cuts[bodies[1]]:
        return
    reach = state.clock[0].margin + wp.length(state.pairs[index].slack) + 4.0 * CLEARANCE
    if not are_far_apart(model, state, bodies, reach):
        state.pairs[index] = update_pair(model, guide, state, index, lane.index)
