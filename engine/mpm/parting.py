"""Find the small shift of one hard mesh that takes it clear of another."""

import warp as wp

from .mesh_contacts import Found, Query, collide
from .state import COLLIDER, Guide, Model, Pair, State

WAYS_OUT = 33  # up, back along the motion, both sides of two faces, and a cube's 27 directions
MOST_PROJECTIONS = 24


@wp.func
def shifted(pose: wp.transform, shift: wp.vec3) -> wp.transform:
    return wp.transform(shift, wp.quat_identity()) * pose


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
