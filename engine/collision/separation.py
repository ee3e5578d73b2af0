"""Find the small shift of one hard mesh that takes it clear of another."""

import warp as wp

from ..bodies.arrays import Bodies
from ..contact.arrays import Contacts, Manifold
from .arrays import Collision
from .mesh_narrow_phase import Found, Query, collide

WAYS_OUT = 33  # up, back along the motion, both sides of two faces, and a cube's 27 directions
MOST_PROJECTIONS = 24


@wp.func
def shifted(pose: wp.transform, shift: wp.vec3) -> wp.transform:
    return wp.transform(shift, wp.quat_identity()) * pose


@wp.func
def shift_to_clear(
    contacts: Contacts,
    collision: Collision,
    parity: int,
    pair: Manifold,
    start: wp.vec3,
    clearance: float,
) -> tuple[wp.vec3, float]:
    """A shift near `start` that gives all features that gap, and how far it falls short, m."""
    shift, push = wp.vec3(start), wp.vec3()
    for _ in range(MOST_PROJECTIONS):
        push, worst = wp.vec3(), float(0.02 * clearance)
        index = int(pair.first_contact)
        while index >= 0:
            features = collision.features[parity, pair.thread, index]
            short = clearance - features.gap - wp.dot(shift, features.normal)
            if short > worst:
                push, worst = short * features.normal, short
            index = contacts.points[parity, pair.thread, index].next
        if wp.length_sq(push) == 0.0:
            break
        shift += push
    # In a tight fit it goes to and fro, and the middle is best.
    return shift - 0.5 * push, wp.length(push)


@wp.func
def trial_direction(way: int, up: wp.vec3, back: wp.vec3, found: Found) -> wp.vec3:
    if way == 0:
        return up
    if way == 1:
        return wp.normalize(back)
    if way < 6:
        return found.normals[way // 2 - 1] * wp.where(way % 2 == 0, 1.0, -1.0)
    cube = way - 6
    corner = wp.vec3(float(cube % 3), float(cube // 3 % 3), float(cube // 9))
    return wp.normalize(corner - wp.vec3(1.0))


@wp.func
def search_for_shift(
    bodies: Bodies,
    contacts: Contacts,
    collision: Collision,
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
    trial.thread = -1
    crossing = Found()
    distance, way = float(0.0), int(WAYS_OUT - 1)
    while distance < furthest:
        shift = start + distance * trial_direction(way, up, back, crossing)
        trial.pose = shifted(query.pose, shift)
        trial.reach = 0.25 * wp.clamp(distance, clearance / 8.0, clearance)
        trial.rim = trial.reach
        found = collide(bodies, contacts, collision, trial)
        if not found.is_blocked:
            return shift, True
        if distance == 0.0:
            crossing = found
        way = (way + 1) % WAYS_OUT
        if way == 0:
            distance = wp.max(2.0 * distance, clearance / 8.0)
    return start, False


@wp.func
def way_up(bodies: Bodies, ends: wp.vec2i) -> wp.vec3:
    """For the first body, in the world. In a tie, a prop is on top of a collider, not under it."""
    if bodies.traits[ends[1]].is_kinematic:
        return 2.0 * bodies.up
    if bodies.traits[ends[0]].is_kinematic:
        return -2.0 * bodies.up
    first = bodies.skeletons.states[bodies.traits[ends[0]].first_link].centre
    second = bodies.skeletons.states[bodies.traits[ends[1]].first_link].centre
    return bodies.up * wp.sign(wp.dot(first - second, bodies.up))
