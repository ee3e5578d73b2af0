"""A held prop goes where its keys say, moved by the departure of the link that holds it.

That link feels the prop's weight and inertia as far as its drive is weak. Contacts find the prop as
hard to move as the two are together, and what they do to it is passed on to the link.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.spatial import from_blocks, invert_inertia, velocity_on
from ..geometry.transforms import at_most, rotation_from_vector, vector_from_rotation
from ..kinematics.clock import NEXT, NOW
from .arrays import Carried, Constraints
from .catching import steer
from .ends import pose_between_knots, push_avatar, set_mobility, set_prop_velocity, weakness
from .tuning import EASING_ACCELERATION, LEAST_GIVE, MET_SPEED, STEADYING


@wp.func
def keyed_pose(bodies: Bodies, constraints: Constraints, index: int, instant: int) -> wp.transform:
    pose = pose_between_knots(constraints.keyed_poses, bodies.clock[0], index, instant)
    holder = constraints.grips[index].link
    if holder < 0:
        return pose
    if instant == NOW:
        return bodies.skeletons.states[holder].now.departure * pose
    return bodies.skeletons.states[holder].next.departure * pose


@wp.func
def velocity_between(now: wp.transform, ahead: wp.transform, dt: float) -> wp.spatial_vector:
    turn = wp.transform_get_rotation(ahead) * wp.quat_inverse(wp.transform_get_rotation(now))
    travel = wp.transform_get_translation(ahead) - wp.transform_get_translation(now)
    return wp.spatial_vector(vector_from_rotation(turn), travel) / dt


@wp.func
def miss_at(own: Carried, age: float) -> wp.transform:
    """A cubic from the miss and its rate at the catch, to none of either."""
    if age >= own.easing:
        return wp.transform_identity()
    done = age / own.easing
    miss = (1.0 - done) * (1.0 - done) * ((1.0 + 2.0 * done) * own.miss + age * own.miss_rate)
    return wp.transform(wp.spatial_bottom(miss), rotation_from_vector(wp.spatial_top(miss)))


@wp.func
def caught(bodies: Bodies, link: int, keyed: wp.transform, velocity: wp.spatial_vector) -> Carried:
    """A prop as a hold starts, which has that pose and velocity."""
    state, own = bodies.skeletons.states[link], Carried()
    actual = wp.transform(state.origin, wp.transform_get_rotation(state.now.tracked))
    miss = wp.transform_inverse(keyed) * actual
    turn = vector_from_rotation(wp.transform_get_rotation(miss))
    shift = wp.transform_get_translation(miss)
    radius = 0.5 * bodies.traits[bodies.skeletons.links[link].body].size
    own.miss = wp.spatial_vector(turn, shift)
    own.easing = wp.sqrt(6.0 * (wp.length(shift) + radius * wp.length(turn)) / EASING_ACCELERATION)
    # It keeps only as much of its speed as takes it no further off than it was.
    most, axes = 3.0 / (own.easing + 1e-6), wp.transform_get_rotation(keyed)
    turning = wp.quat_rotate_inv(axes, wp.spatial_top(state.velocity - velocity))
    travel = wp.quat_rotate_inv(axes, wp.spatial_bottom(state.velocity - velocity))
    own.miss_rate = wp.spatial_vector(
        at_most(turning, most * wp.length(turn)), at_most(travel, most * wp.length(shift))
    )
    return own


@wp.func
def to_centre(bodies: Bodies, holder: int, link: int) -> wp.spatial_matrix:
    """Takes the holder's velocity to that at the prop's centre."""
    lever = bodies.skeletons.states[link].origin - bodies.skeletons.states[holder].origin
    one = wp.identity(3, float)
    return from_blocks(one, wp.mat33(), -wp.skew(lever), one)


@wp.func
def holder_velocity(bodies: Bodies, constraints: Constraints, index: int) -> wp.spatial_vector:
    """At the prop's centre, with that of the keys."""
    holder = constraints.grips[index].link
    velocity = constraints.carried[index].keyed_velocity
    if holder >= 0:
        reach = to_centre(bodies, holder, constraints.carried_links[index])
        velocity += reach * bodies.skeletons.states[holder].velocity
    return velocity


@wp.func
def move_together(
    bodies: Bodies, constraints: Constraints, index: int, velocity: wp.spatial_vector
) -> None:
    """Give a prop and its holder that velocity, at the prop's centre."""
    holder, link = constraints.grips[index].link, constraints.carried_links[index]
    change = velocity - holder_velocity(bodies, constraints, index)
    if constraints.carried[index].load > 0.0 and wp.length(change) > MET_SPEED:
        impulse = constraints.carried[index].holder_inertia * change
        push_avatar(bodies, holder, wp.transpose(to_centre(bodies, holder, link)) * impulse)
    constraints.carried[index].velocity = velocity
    set_prop_velocity(bodies, constraints, link, velocity)


@wp.func
def with_give(mobility: wp.spatial_matrix) -> wp.spatial_matrix:
    """A loose limb does not move its body, so there are ways in which it cannot move at all."""
    turning, travel = wp.vec3(wp.trace(mobility[:3, :3])), wp.vec3(wp.trace(mobility[3:, 3:]))
    return mobility + LEAST_GIVE * wp.diag(wp.spatial_vector(turning, travel))


@wp.func
def hold(bodies: Bodies, constraints: Constraints, index: int) -> None:
    """From the velocity that it would have if it were let go."""
    grip, link, dt = constraints.grips[index], constraints.carried_links[index], bodies.clock[0].dt
    body = bodies.skeletons.links[link].body
    own = constraints.carried[index]
    now = keyed_pose(bodies, constraints, index, NOW)
    ahead = keyed_pose(bodies, constraints, index, NEXT)
    if own.hold != grip.hold:
        own = caught(bodies, link, now, velocity_between(now, ahead, dt))
        own.hold = grip.hold
    now, ahead = now * miss_at(own, own.age), ahead * miss_at(own, own.age + dt)
    own.keyed_velocity = velocity_between(now, ahead, dt)
    own.load = 0.0
    if grip.link >= 0:
        own.load = weakness(bodies, grip.link)
    inertia = own.load * bodies.skeletons.joints[link].inertia
    if own.load > 0.0:
        reach = to_centre(bodies, grip.link, link)
        mobility = reach * bodies.skeletons.joints[grip.link].mobility * wp.transpose(reach)
        own.holder_inertia = invert_inertia(with_give(mobility))
        own.mobility = invert_inertia(own.holder_inertia + inertia)
    constraints.carried[index] = own
    velocity = holder_velocity(bodies, constraints, index)
    if bodies.skeletons.statuses[body].has_history:  # else it starts at its holder's speed
        free = bodies.skeletons.states[link].velocity
        free += wp.min(STEADYING * (1.0 - own.load) * dt, 1.0) * (own.keyed_velocity - free)
        velocity += own.mobility * (inertia * (free - velocity))
    move_together(bodies, constraints, index, velocity)
    set_mobility(bodies, link, own.load * own.mobility)
    bodies.skeletons.statuses[body].is_falling = 1


@wp.kernel
def start_holds(bodies: Bodies, constraints: Constraints) -> None:
    for index in range(constraints.carried.shape[0]):
        if constraints.grips[index].hold:
            hold(bodies, constraints, index)
        else:
            steer(bodies, constraints, index)
            constraints.carried[index].hold = 0


@wp.func
def meet_holds(bodies: Bodies, constraints: Constraints) -> None:
    """Share out what has pushed a held prop, or its holder, since the two last agreed."""
    for index in range(constraints.carried.shape[0]):
        if constraints.grips[index].hold:
            link = constraints.carried_links[index]
            velocity = holder_velocity(bodies, constraints, index)
            if constraints.carried[index].load > 0.0:
                own = constraints.carried[index]
                pushed = own.mobility * (own.holder_inertia * (velocity - own.velocity))
                velocity = bodies.skeletons.states[link].velocity + pushed
            move_together(bodies, constraints, index, velocity)


@wp.kernel
def place_held(bodies: Bodies, constraints: Constraints) -> None:
    """Where its holder is about to be, so that no error adds up."""
    index, dt = wp.tid(), bodies.clock[0].dt
    holder, link = constraints.grips[index].link, constraints.carried_links[index]
    if not constraints.grips[index].hold:
        return
    age = constraints.carried[index].age + dt
    pose = keyed_pose(bodies, constraints, index, NEXT) * miss_at(constraints.carried[index], age)
    centre, turn = wp.transform_get_translation(pose), wp.transform_get_rotation(pose)
    if holder >= 0:
        step = dt * bodies.skeletons.states[holder].velocity
        centre += velocity_on(step, centre - bodies.skeletons.states[holder].origin)
        turn = rotation_from_vector(wp.spatial_top(step)) * turn
    bodies.skeletons.states[link].shift = centre - bodies.skeletons.links[link].joint
    bodies.skeletons.states[link].turn = turn
    bodies.skeletons.statuses[bodies.skeletons.links[link].body].motion = wp.spatial_vector()
    constraints.carried[index].age = age
