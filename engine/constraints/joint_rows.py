"""What each axis of a joint asks of its two ends in a substep.

A joint's coordinates are the place of its second frame in its first, and then that frame's Euler
angles about X, Y and Z.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.spatial import impulse_at
from ..geometry.transforms import at_most, rotation_from_vector
from ..kinematics.clock import NEXT, NOW
from . import tuning
from .arrays import EXACTLY, SLACK, Constraints, Demand, Row
from .ends import is_held, is_on_avatar, pose_between_knots

LEAST_COSINE = 0.01  # of the middle angle, at a right angle of which the other two are one
ALONG_RECOVERY, ABOUT_RECOVERY = tuning.GREATEST_RECOVERY


@wp.struct
class End:
    """A joint's frame on one of its ends. Places are kept apart, so that rounding cancels."""

    origin: wp.vec3  # m
    lever: wp.vec3  # from there, m
    turn: wp.quat
    velocity: wp.spatial_vector  # beyond its keys'
    next_lever: wp.vec3  # a substep on, by that velocity and its keys, m
    next_turn: wp.quat
    mobility: wp.spatial_matrix


@wp.func
def end_of(
    bodies: Bodies, constraints: Constraints, index: int, link: int, frame: wp.transform
) -> End:
    clock, end = bodies.clock[0], End()
    if link < 0:
        now = pose_between_knots(constraints.anchors, clock, index, NOW) * frame
        ahead = pose_between_knots(constraints.anchors, clock, index, NEXT) * frame
        end.origin = wp.transform_get_translation(now)
        end.turn = wp.transform_get_rotation(now)
        end.next_lever = wp.transform_get_translation(ahead) - end.origin
        end.next_turn = wp.transform_get_rotation(ahead)
        return end
    state, joint = bodies.skeletons.states[link], bodies.skeletons.links[link].joint
    lever, turn = wp.transform_get_translation(frame), wp.transform_get_rotation(frame)
    turning = at_most(wp.spatial_top(state.velocity), tuning.GREATEST_TURN / clock.dt)
    step = clock.dt * turning
    if not is_on_avatar(bodies, link):  # as it tumbles
        torque = wp.cross(bodies.skeletons.joints[link].inertia[:3, :3] * turning, turning)
        step += 0.5 * clock.dt * clock.dt * (constraints.mobilities[link][:3, :3] * torque)
    axes = rotation_from_vector(step) * wp.transform_get_rotation(state.next.tracked)
    travel = wp.transform_point(state.next.tracked, joint)
    travel -= wp.transform_point(state.now.tracked, joint)
    end.origin = state.origin
    end.lever = wp.transform_vector(state.now.tracked, lever)
    end.turn = wp.transform_get_rotation(state.now.tracked) * turn
    end.velocity = wp.spatial_vector(turning, wp.spatial_bottom(state.velocity))
    end.next_lever = wp.quat_rotate(axes, lever) + travel
    end.next_lever += clock.dt * wp.spatial_bottom(state.velocity)
    end.next_turn = axes * turn
    end.mobility = constraints.mobilities[link]
    return end


@wp.func
def euler_angles(first: wp.quat, second: wp.quat, near: wp.vec3) -> wp.vec3:
    """With the whole turns that bring them nearest to those."""
    axes = wp.quat_to_matrix(wp.quat_inverse(first) * second)
    angles = wp.vec3(
        wp.atan2(axes[2, 1], axes[2, 2]), wp.asin(-axes[2, 0]), wp.atan2(axes[1, 0], axes[0, 0])
    )
    for k in range(3):
        angles[k] = angles[k] + wp.tau * wp.round((near[k] - angles[k]) / wp.tau)
    return angles


@wp.func
def euler_axes(first: wp.quat, second: wp.quat) -> wp.mat33:
    """Takes the second frame's turning, less the first's, to the rates of the angles."""
    x = wp.quat_rotate(second, wp.vec3(1.0, 0.0, 0.0))
    z = wp.quat_rotate(first, wp.vec3(0.0, 0.0, 1.0))
    y = wp.normalize(wp.cross(z, x))
    cosine = wp.max(wp.length(wp.cross(z, x)), LEAST_COSINE)
    return wp.matrix_from_rows(wp.cross(y, z) / cosine, y, wp.cross(x, y) / cosine)


@wp.func
def as_spring(demand: Demand, row: Row, stretch: float, mobility: float, dt: float) -> Demand:
    """It is only as implicit as its stiffness needs, since that would damp it."""
    implicit = wp.min(row.stiffness * dt * dt * mobility, 1.0)
    resistance = dt * (row.damping + implicit * dt * row.stiffness) + 1e-20
    demand.softness += 1.0 / resistance
    demand.speeds = wp.vec2(-dt * row.stiffness * stretch / resistance)
    demand.side = EXACTLY
    return demand


@wp.func
def as_limit(demand: Demand, row: Row, value: float, dt: float) -> Demand:
    """It may reach a limit in this substep, but go no further."""
    within = wp.clamp(value, row.limits[0], row.limits[1])
    fastest = wp.where(row.axis < 3, ALONG_RECOVERY, ABOUT_RECOVERY)
    demand.speeds = (row.limits - wp.vec2(within)) / dt
    demand.recovery = wp.clamp(tuning.RECOVERY * (within - value) / dt, -fastest, fastest)
    demand.side = wp.where(row.limits[0] == row.limits[1], EXACTLY, SLACK)
    return demand


@wp.func
def yields(bodies: Bodies, constraints: Constraints, link: int) -> bool:
    """Whether pushing it pushes an avatar, which its velocity alone moves."""
    if link < 0:
        return False
    is_mobile = wp.trace(constraints.mobilities[link]) > 0.0
    return is_mobile and (is_held(constraints, link) or is_on_avatar(bodies, link))


@wp.func
def make_demands(bodies: Bodies, constraints: Constraints, index: int) -> None:
    coupling, dt = constraints.couplings[index], bodies.clock[0].dt
    own = constraints.states[index]
    first = end_of(bodies, constraints, index, coupling.links[0], coupling.first_frame)
    second = end_of(bodies, constraints, index, coupling.links[1], coupling.second_frame)
    is_mobile = wp.trace(first.mobility + second.mobility) > 0.0
    is_enabled = constraints.are_enabled[index] != 0 and own.is_broken == 0
    own.is_on = int(is_enabled and is_mobile)
    own.angles = euler_angles(first.turn, second.turn, float(is_enabled) * own.angles)
    apart = second.origin - first.origin
    reach = apart + second.lever
    own.levers = wp.vec2(wp.length(reach), wp.length(second.lever))
    constraints.states[index] = own

    places = wp.quat_rotate_inv(first.turn, reach - first.lever)
    next_places = wp.quat_rotate_inv(first.next_turn, apart + second.next_lever - first.next_lever)
    next_angles = euler_angles(first.next_turn, second.next_turn, own.angles)
    values = wp.spatial_vector(places, own.angles)
    rates = (wp.spatial_vector(next_places, next_angles) - values) / dt
    along, about = wp.transpose(wp.quat_to_matrix(first.turn)), euler_axes(first.turn, second.turn)
    is_yielding = yields(bodies, constraints, coupling.links[0])
    is_yielding = is_yielding or yields(bodies, constraints, coupling.links[1])
    for number in range(coupling.rows[0], coupling.rows[1]):
        row, demand = constraints.rows[number], Demand()
        if row.axis < 3:
            demand.first = -impulse_at(reach, along[row.axis])
            demand.second = impulse_at(second.lever, along[row.axis])
        else:
            demand.second = wp.spatial_vector(about[row.axis - 3], wp.vec3())
            demand.first = -demand.second
        demand.softness = coupling.softness[row.axis // 3]
        if row.is_spring:
            mobility = wp.dot(demand.first, first.mobility * demand.first)
            mobility += wp.dot(demand.second, second.mobility * demand.second)
            demand = as_spring(demand, row, values[row.axis], mobility, dt)
        else:
            demand = as_limit(demand, row, values[row.axis], dt)
        # What keys and curved paths add is foreseen, so a pendulum loses no energy to its joint.
        speed = wp.dot(demand.first, first.velocity) + wp.dot(demand.second, second.velocity)
        demand.speeds -= wp.vec2(rates[row.axis] - speed)
        if is_yielding:
            demand.speeds += wp.vec2(tuning.YIELDING_RECOVERY * demand.recovery)
            demand.recovery = 0.0
        if not own.is_on:
            demand.side = SLACK
        constraints.demands[number] = demand
