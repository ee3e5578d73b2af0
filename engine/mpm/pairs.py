"""Keep each pair of hard meshes on their own sides of each other, however thin they are.

A pair remembers one small shift that parts its meshes. Contacts are found with the first mesh so
shifted, where nothing crosses and no side is in doubt, and their gaps are then taken without the
shift. If the meshes cross even so, or at the start, the shortest shift that frees them is searched
for. So what gets inside comes out the near way.
"""

import warp as wp

from .crew import Lane
from .kabsch import rotation_from_vector
from .meetings import direction_of, moved, triangle_from
from .mesh_contacts import Found, Query, collide, travel_of
from .spatial import at_most, keyed_travel, point_mobility, velocity_at
from .state import COLLIDER, RIGID, Contact, Guide, Model, Pair, PairContact, State
from .surface import mesh_pose

CLEARANCE = 2e-4  # m, that the shift keeps between them
ROUNDING = 1e-6  # of a coordinate: far from the origin, the clearance must be more
RESTING_GAP = 5e-5  # m, so that two sheets do not flicker through each other in a render
LEAN = 0.15  # rad; features this near the foremost may come to touch, with no spin to speak of
DEEPEST_OVERLAP = 0.75  # of the smaller body's size; from deeper, no way out is looked for
JAMMED_DEPTH = 0.05  # of that size: in a jam, features hold each other this far through
JAMMED_STEPS = 32
WAYS_OUT = 33  # up, back along the motion, both sides of two faces, and a cube's 27 directions
MOST_PROJECTIONS = 24
LOAD_GROWTH = 1.5  # in a substep. A blow is no guide to the next substep, as a steady load is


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
def shifted(pose: wp.transform, shift: wp.vec3) -> wp.transform:
    return wp.transform(shift, wp.quat_identity()) * pose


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
def shift_to_clear(
    state: State, parity: int, pair: Pair, start: wp.vec3, clearance: float
) -> tuple[wp.vec3, float]:
    """A shift near `start` that gives all meetings that gap, and how much it falls short, m."""
    shift, push = wp.vec3(start), wp.vec3()
    for _ in range(MOST_PROJECTIONS):
        push, worst = wp.vec3(), float(0.02 * clearance)
        index = int(pair.first_contact)
        while index >= 0:
            meeting = state.pair_contacts[parity, pair.lane, index].meeting
            short = clearance - meeting.gap - wp.dot(shift, meeting.normal)
            if short > worst:
                push, worst = short * meeting.normal, short
            index = state.pair_contacts[parity, pair.lane, index].next
        if wp.length_sq(push) == 0.0:
            break
        shift += push
    # In a tight fit it goes to and fro, and the middle is best.
    return shift - 0.5 * push, wp.length(push)


@wp.func
def way_out(way: int, up: wp.vec3, back: wp.vec3, found: Found) -> wp.vec3:
    if way == 0:
        return up
    if way == 1:
        return wp.normalize(back)
    if way < 6:
        return found.normals[way // 2 - 1] * wp.where(way % 2 == 0, 1.0, -1.0)
    cube = way - 6
    return wp.normalize(
        wp.vec3(float(cube % 3), float(cube // 3 % 3), float(cube // 9)) - wp.vec3(1.0)
    )


@wp.func
def search_for_shift(
    model: Model,
    guide: Guide,
    state: State,
    query: Query,
    start: wp.vec3,
    up: wp.vec3,
    back: wp.vec3,
    clearance: float,
    furthest: float,
) -> tuple[wp.vec3, bool]:
    """The shift nearest to `start` that frees the first mesh, to within a factor of two."""
    trial = Query()
    trial.bodies = query.bodies
    trial.lane = -1
    crossing = Found()
    distance, way = float(0.0), int(WAYS_OUT - 1)
    while distance < furthest:
        shift = start + distance * way_out(way, up, back, crossing)
        trial.pose = shifted(query.pose, shift)
        trial.reach = 0.25 * wp.clamp(distance, clearance / 8.0, clearance)
        trial.rim = trial.reach
        found = collide(model, guide, state, trial)
        if not found.is_blocked:
            return shift, True
        if distance == 0.0:
            crossing = found
        way = (way + 1) % WAYS_OUT
        if way == 0:
            distance = wp.max(2.0 * distance, clearance / 8.0)
    return start, False


@wp.func
def way_up(model: Model, state: State, bodies: wp.vec2i) -> wp.vec3:
    """For the first body, in the world. In a tie, a prop is on top of a collider, not under it."""
    if model.bodies[bodies[1]].kind == COLLIDER:
        return 2.0 * model.up
    if model.bodies[bodies[0]].kind == COLLIDER:
        return -2.0 * model.up
    first = state.parts[model.bodies[bodies[0]].first_part].centre
    second = state.parts[model.bodies[bodies[1]].first_part].centre
    return model.up * wp.sign(wp.dot(first - second, model.up))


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
        new = wp.where(load > 0.0, pair.first_contact, -1)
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
    is_start = is_new and clock.step == clock.first_step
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
