"""PD drives, which hold a skeleton to its animation, and the limits of its joints.

Each is a critically damped spring, integrated implicitly: an impulse, and a resistance that adds to
the inertia which the impulse moves.
"""

import warp as wp

from ..geometry.spatial import from_blocks
from ..geometry.transforms import at_most, vector_from_rotation
from . import tuning
from .arrays import Drive, Skeleton, Skeletons
from .links import add_impulse, link_rotation


@wp.func
def spring_and_damper(frequency: float, dt: float) -> tuple[float, float]:
    """The impulse per error, 1/s, and the resistance, both for a unit of inertia."""
    spring = dt * frequency * frequency
    return spring, dt * (2.0 * frequency + spring)


@wp.func
def drive_joint(skeletons: Skeletons, body: Skeleton, index: int) -> Drive:
    """The drive to the animation, and the ends of the joint's range."""
    link, dt = skeletons.links[index], skeletons.clock[0].dt
    ragdoll = skeletons.states[index].ragdoll
    frequency = body.drive_frequency * skeletons.states[index].strength
    if skeletons.states[index].bears_weight:
        frequency *= tuning.STANDING_DRIVE
    spring, damper = spring_and_damper(frequency, dt)
    parent = link_rotation(skeletons, link.parent)
    error = at_most(vector_from_rotation(skeletons.states[index].turn), tuning.GREATEST_DRIVE_ANGLE)
    twist = -spring * wp.quat_rotate(parent, error)
    guided = skeletons.states[index].guide_velocity - skeletons.states[link.parent].guide_velocity
    departing = skeletons.states[index].velocity - skeletons.states[link.parent].velocity
    slack = tuning.SLACK_DAMPING + tuning.SLACK_FRICTION / (
        wp.length(wp.spatial_top(guided + departing)) + tuning.CREEP
    )
    damper += dt * ragdoll * slack * link.hanging_inertia / link.drive_inertia
    resistance = damper * wp.identity(3, float)

    if body.drive_frequency > 0.0:
        own = wp.quat_inverse(parent) * link_rotation(skeletons, index)
        angles = link.range_axes * vector_from_rotation(own * wp.quat_inverse(link.middle_turn))
        beyond = angles - wp.min(wp.max(angles, link.range_low), link.range_high)
        spring, damper = spring_and_damper(tuning.LIMIT_FREQUENCY, dt)
        for k in range(3):
            if beyond[k] != 0.0:
                axis = wp.quat_rotate(parent, link.range_axes[k])
                twist -= spring * beyond[k] * axis
                resistance += damper * wp.outer(axis, axis)
    # What resists a ragdoll's joint resists all of its turning, the guide's share too.
    twist -= ragdoll * (resistance * wp.spatial_top(guided))
    drive = Drive()
    drive.twist = link.drive_inertia * twist
    drive.resistance = link.drive_inertia * resistance
    return drive


@wp.func
def drive_root(skeletons: Skeletons, body: Skeleton, mass: float) -> None:
    root = body.first_link
    frequency = body.drive_frequency * skeletons.states[root].strength
    spring, damper = spring_and_damper(frequency, skeletons.clock[0].dt)
    zero, one = wp.mat33(), wp.identity(3, float)
    inertia = from_blocks(skeletons.links[root].drive_inertia * one, zero, zero, mass * one)
    turn = at_most(vector_from_rotation(skeletons.states[root].turn), tuning.GREATEST_DRIVE_ANGLE)
    shift = at_most(skeletons.states[root].shift, tuning.GREATEST_DRIVE_DISTANCE * body.size)
    error = wp.spatial_vector(turn, shift)
    skeletons.joints[root].articulated = skeletons.joints[root].articulated + damper * inertia
    add_impulse(skeletons, root, -spring * (inertia * error))
