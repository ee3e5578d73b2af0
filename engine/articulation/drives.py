"""PD drives, which hold a skeleton to its animation, and the limits of its joints.

Each is a critically damped spring, integrated implicitly: an impulse, and a resistance that adds to
the inertia which the impulse moves.
"""

import warp as wp

from ..geometry.spatial import from_blocks
from ..geometry.transforms import at_most, vector_from_rotation
from . import tuning
from .arrays import Drive, Link, Skeleton, Skeletons
from .links import add_impulse, link_rotation


@wp.func
def spring_and_damper(frequency: float, dt: float) -> tuple[float, float]:
    """The impulse per error, 1/s, and the resistance, both for a unit of inertia."""
    spring = dt * frequency * frequency
    return spring, dt * (2.0 * frequency + spring)


@wp.func
def loose_frequency(skeletons: Skeletons, index: int) -> float:
    """rad/s. It grows without bound as the link grows firm, so its lag fades away."""
    firmness = skeletons.states[index].firmness
    return skeletons.links[index].loose_frequency * wp.sqrt(firmness / (1.0 - firmness))


@wp.func
def felt_inertia(skeletons: Skeletons, index: int) -> float:
    """The share of the animation's inertia that a loose link feels.

    Its drive is never stiffer than a firm one. Where it would be, it is loaded less instead.
    """
    if skeletons.states[index].firmness == 1.0:
        return 0.0
    link = skeletons.links[index]
    body = skeletons.models[link.body]
    firm = body.drive_frequency * skeletons.states[body.first_link].strength
    loose = loose_frequency(skeletons, index)
    wanted = link.loose_inertia * loose * loose
    return wp.min(link.drive_inertia * firm * firm / (wanted + 1e-20), 1.0)


@wp.func
def isolation_of(skeletons: Skeletons, index: int) -> float:
    """The animation already carries a tail, so its swinging must not shake the body."""
    parent = skeletons.links[index].parent
    is_first = skeletons.states[index].firmness < 1.0 and skeletons.states[parent].firmness == 1.0
    return wp.where(is_first, 1.0 - skeletons.states[parent].ragdoll, 0.0)


@wp.func
def pose_spring(skeletons: Skeletons, body: Skeleton, index: int) -> tuple[float, float]:
    """The same for the drive to the animation, for each unit of the link's `drive_inertia`."""
    link, dt = skeletons.links[index], skeletons.clock[0].dt
    frequency = body.drive_frequency * skeletons.states[index].strength
    if skeletons.states[index].bears_weight:
        frequency *= tuning.STANDING_DRIVE
    spring, damper = spring_and_damper(frequency, dt)
    if skeletons.states[index].firmness < 1.0:
        share = felt_inertia(skeletons, index) * link.loose_inertia / link.drive_inertia
        frequency = loose_frequency(skeletons, index)
        spring = share * dt * frequency * frequency
        damper = dt * (share * 2.0 * tuning.LOOSE_DAMPING * frequency + spring)
    return spring, damper


@wp.func
def range_angles(link: Link, relative: wp.quat) -> wp.vec3:
    return link.range_axes * vector_from_rotation(relative * wp.quat_inverse(link.middle_turn))


@wp.func
def acted_rotation(skeletons: Skeletons, index: int) -> wp.quat:
    pose = skeletons.states[index].now
    return wp.transform_get_rotation(pose.acted) * pose.animated


@wp.func
def beyond_range(skeletons: Skeletons, index: int, own: wp.quat) -> wp.vec3:
    """rad. A reflex may go past a guessed range, and takes the range along."""
    link = skeletons.links[index]
    angles, low, high = range_angles(link, own), wp.vec3(link.range_low), wp.vec3(link.range_high)
    if skeletons.statuses[link.body].has_reflex and not skeletons.statuses[link.body].is_down:
        back = wp.quat_inverse(acted_rotation(skeletons, link.parent))
        acted = range_angles(link, back * acted_rotation(skeletons, index))
        low, high = wp.min(low, acted - wp.vec3(0.05)), wp.max(high, acted + wp.vec3(0.05))
    return angles - wp.min(wp.max(angles, low), high)


@wp.func
def drive_joint(skeletons: Skeletons, body: Skeleton, index: int) -> Drive:
    """The drive to the animation, a ragdoll's to its aim, and the ends of the joint's range."""
    link, dt = skeletons.links[index], skeletons.clock[0].dt
    ragdoll = skeletons.states[index].ragdoll
    spring, damper = pose_spring(skeletons, body, index)
    parent = link_rotation(skeletons, link.parent)
    own = wp.quat_inverse(parent) * link_rotation(skeletons, index)
    error = at_most(vector_from_rotation(skeletons.states[index].turn), tuning.GREATEST_DRIVE_ANGLE)
    twist = -spring * wp.quat_rotate(parent, error)
    guided = skeletons.states[index].guide_velocity - skeletons.states[link.parent].guide_velocity
    departing = skeletons.states[index].velocity - skeletons.states[link.parent].velocity
    slack = tuning.SLACK_DAMPING + tuning.SLACK_FRICTION / (
        wp.length(wp.spatial_top(guided + departing)) + tuning.CREEP
    )
    damper += dt * ragdoll * slack * link.hanging_inertia / link.drive_inertia
    if skeletons.reflexes[index].tone > 0.0:
        spring, striving = spring_and_damper(ragdoll * skeletons.reflexes[index].tone, dt)
        error = vector_from_rotation(own * wp.quat_inverse(skeletons.reflexes[index].aim))
        twist -= spring * wp.quat_rotate(parent, at_most(error, tuning.GREATEST_DRIVE_ANGLE))
        damper += striving
    resistance = damper * wp.identity(3, float)

    if body.drive_frequency > 0.0:
        beyond = beyond_range(skeletons, index, own)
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
