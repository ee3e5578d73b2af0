"""What skeletons are made of. Every body has one, if only of a single link.

Spatial vectors are (angular, linear), in world axes, about the link's joint.
"""

import warp as wp

from ..geometry.transforms import Affine
from ..kinematics.clock import Clock
from ..runtime.arrays import fixed, scratch, state, system
from ..shot import KNOTS_PER_FRAME

# What moves a skeleton: its keys alone, drives that hold it to them, or only weight and contact.
KEYED, DRIVEN, FREE = range(3)
IDENTITY_TURN = (0.0, 0.0, 0.0, 1.0)
NO_REFLEX = dict.fromkeys(("first_turn", "last_turn", "aim"), IDENTITY_TURN)


@wp.struct
class Skeleton:
    motion: int
    first_link: int
    end_link: int
    size: float  # of its body, m
    drive_frequency: float  # rad/s
    can_ragdoll: int
    stays_upright: int


@wp.struct
class Status:
    """Of a whole skeleton."""

    is_falling: int  # a prop may wait for a touch first
    has_departed: int  # it has ever left its animation
    is_astray: int  # it is off its animation now
    has_history: int  # it has had a substep, to take differences from
    has_reflex: int  # its reflexes move it from its animation
    can_step: int  # so a blow does not fell it at once
    is_down: int  # it has fallen or fainted, and has not begun to rise
    faintness: float  # follows that, from 0 to 1
    shock: float  # the greatest force of late that other bodies put on its flesh, N
    flesh_load: float  # on all of its links, N
    motion: wp.spatial_vector  # that moves a free link: its velocity, and coming out of overlaps


@wp.struct
class Link:
    """A rigid piece: an avatar's bone with its flesh, or the whole of any other body."""

    body: int
    parent: int  # always a lower index; -1 for the root
    children: wp.vec2i  # a range, since links are in order of their depth
    level: wp.vec2i  # the range of its skeleton's links that are as deep
    bone: int
    joint: wp.vec3  # reference, m
    mass: float  # kg; 0 if contact cannot move it
    centre: wp.vec3  # of mass, reference, m
    inertia: wp.mat33  # about the centre, kg m²
    principal_axes: wp.mat33  # of a rigid prop's inertia, as rows, from the least moment up
    hanging_inertia: float  # of all that hangs from this joint, kg m²
    drive_inertia: float  # what the drive at this joint is tuned to move, kg m²
    loose_inertia: float  # the same while it is loose
    loose_frequency: float  # of its chain at half strength, rad/s
    # The joint's range, as a box of rotation vectors away from its middle.
    middle_turn: wp.quat  # relative to the parent
    range_axes: wp.mat33  # as rows, in the parent's reference axes
    range_low: wp.vec3  # rad
    range_high: wp.vec3  # rad


@wp.struct
class Pose:
    """Where a link is at one instant."""

    animated: wp.quat  # reference to world, as animated
    acted: wp.transform  # animated to where its reflexes have it
    departure: wp.transform  # animated to tracked
    tracked: wp.transform  # reference to world


@wp.struct
class LinkState:
    turn: wp.quat  # the joint's departure, in the parent's reference axes
    shift: wp.vec3  # the root's departure, m
    now: Pose
    next: Pose  # a substep on, if only the animation moved it
    origin: wp.vec3  # the joint, m
    centre: wp.vec3  # of mass, m
    momentum: wp.vec3  # of the departure, kg m/s
    spin: wp.vec3  # its angular momentum about the centre, kg m²/s
    velocity: wp.spatial_vector  # of the departure
    strength: float  # of its drive, 0 to 1
    firmness: float  # that, as a share of the root's; it is loose below 1
    ragdoll: float  # how much of its weight and of the animation's inertia it feels, 0 to 1
    held_joint: wp.vec3  # where the joint was before the ragdoll, in the parent's reference, m
    guide_velocity: wp.spatial_vector
    guide_momentum: wp.vec3  # kg m/s
    guide_spin: wp.vec3  # kg m²/s
    planted: int  # the last step at which the animation stood it on a floor
    floor_friction: float
    bears_weight: int  # it lies between a planted link and the root
    flesh_load: float  # the size of the force that its flesh puts on it, N


@wp.struct
class Reflex:
    """What a character does with a link in this frame, beyond its animation."""

    first_turn: wp.quat  # in the world's axes, as the frame starts
    last_turn: wp.quat
    first_shift: wp.vec3  # of a root, m
    last_shift: wp.vec3
    is_steered: int  # it steps or rises, and its other limbs must not trip it
    grip: float  # the friction with which it is kept where its reflexes have it; 0 if it is not
    aim: wp.quat  # the pose that a ragdoll's joint strives for, relative to the parent
    tone: float  # how hard it does, rad/s


@wp.struct
class Drive:
    """At a joint, between a link and its parent."""

    twist: wp.vec3  # N m s
    resistance: wp.mat33  # kg m²


@wp.struct
class Joint:
    """A link's factors of the articulated inertia."""

    inertia: wp.spatial_matrix  # the link's own
    drive: Drive
    isolation: float  # the share of its reactions that its parent is spared
    articulated: wp.spatial_matrix  # with what holds it to the world
    folded: wp.spatial_matrix  # what it adds to its parent's, with all that hangs from it
    follow: wp.spatial_matrix  # parent's velocity to this link's
    give: wp.spatial_matrix  # impulse to velocity, with the parent held still
    mobility: wp.spatial_matrix  # impulse to velocity, with the parent free


@system
class Skeletons:
    clock: wp.array[Clock]
    up: wp.vec3
    models: wp.array[Skeleton] = fixed("skeletons")
    links: wp.array[Link]
    bone_links: wp.array[int] = fixed("bones")
    # The animation over the current frame
    knot_rotations: wp.array2d[wp.quat] = scratch(KNOTS_PER_FRAME + 1, "links")
    strengths: wp.array2d[float] = scratch(2, "links")  # of the pose, at both ends

    statuses: wp.array[Status] = state("skeletons", start="statuses")
    blows: wp.array2d[float] = state("threads", "skeletons")  # on its flesh in this substep, N s
    states: wp.array[LinkState] = state("links", start="link_states")
    reflexes: wp.array[Reflex] = state("links", start=NO_REFLEX)
    joints: wp.array[Joint] = state("links")
    pushes: wp.array2d[wp.spatial_vector] = state("threads", "links")  # of contacts, N m s and N s
    impulses: wp.array[wp.spatial_vector] = scratch("links")  # all that it has yet to answer
    responses: wp.array[wp.spatial_vector] = scratch("links")  # to those, rad/s and m/s
    floor_frictions: wp.array2d[float] = state("threads", "links")  # the most that is under it
    held_bones: wp.array[Affine] = state("bones")  # relative to their links, before the ragdoll
