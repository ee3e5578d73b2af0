"""Bend the end of a prop's flight, as little as brings it to where its keys will catch it."""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.transforms import vector_from_rotation
from .arrays import Constraints
from .tuning import AIRBORNE, GREATEST_STEERING


@wp.func
def turning_to(turn: wp.quat, turning: wp.vec3, time: float) -> wp.vec3:
    """Of the rates that make a turn in that time, s, the nearest to `turning`, rad/s."""
    angles = vector_from_rotation(turn)
    axis = wp.normalize(angles)
    whole_turns = wp.round(wp.dot(time * turning - angles, axis) / wp.tau)
    return (angles + wp.tau * whole_turns * axis) / time


@wp.func
def steer(bodies: Bodies, constraints: Constraints, index: int) -> None:
    """By the acceleration of least effort: three times the miss, over the time left squared."""
    clock, grip, link = bodies.clock[0], constraints.grips[index], constraints.carried_links[index]
    state = bodies.skeletons.states[link]
    turning, travel = wp.spatial_top(state.velocity), wp.spatial_bottom(state.velocity)
    left = grip.catch_in - float(clock.substep) * clock.dt
    gained = travel - wp.spatial_bottom(constraints.carried[index].velocity)
    is_airborne = wp.length(gained / clock.dt - clock.gravity) < AIRBORNE
    is_falling = bodies.skeletons.statuses[bodies.skeletons.links[link].body].is_falling != 0
    if left > 2.5 * clock.dt and is_airborne and is_falling:
        goal = grip.catch_pose
        if grip.link >= 0:
            goal = bodies.skeletons.states[grip.link].now.departure * goal
        flight = left * (travel + 0.5 * (left - clock.dt) * clock.gravity)
        miss = wp.transform_get_translation(goal) - state.origin - flight
        gain = 3.0 * clock.dt / left
        # A greater miss means that it has yet to bounce, or that it was never thrown there.
        if gain * wp.length(miss) / left < GREATEST_STEERING * clock.dt:
            travel += gain * miss / left
            turn = wp.transform_get_rotation(goal) * wp.quat_inverse(state.turn)
            turning += gain * (turning_to(turn, turning, left) - turning)
    bodies.skeletons.states[link].velocity = wp.spatial_vector(turning, travel)
    constraints.carried[index].velocity = wp.spatial_vector(turning, travel)
