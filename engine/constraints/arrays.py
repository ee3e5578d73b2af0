"""What holds and joints are made of.

A prop's pose here is its centre of mass, and its turn from where it started.
"""

import warp as wp

from ..kinematics.clock import Clock
from ..runtime.arrays import fixed, scratch, state, system
from ..shot import KNOTS_PER_FRAME

AXES = 6  # of a joint: three along its frame, and then three about it
SLACK, AT_LEAST, AT_MOST, EXACTLY = range(4)  # what a row asks of its speed


@wp.struct
class Grip:
    """What carries a prop in this frame, or is about to."""

    hold: int  # differs from one hold to the next; 0 while it is free
    link: int  # of the avatar that has it, or -1
    catch_in: float  # s from the start of the frame; 0 unless it is steered toward a catch
    catch_pose: wp.transform  # as animated


@wp.struct
class Carried:
    hold: int  # as in its last `Grip`
    # A catch eases it from where it was to where it is keyed. These are in the keyed pose's axes.
    miss: wp.spatial_vector  # rad and m
    miss_rate: wp.spatial_vector  # rad/s and m/s
    age: float  # of the hold, s
    easing: float  # s
    keyed_velocity: wp.spatial_vector  # without its holder's departure
    velocity: wp.spatial_vector  # when it and its holder last agreed
    load: float  # the share of its mass that its holder feels
    holder_inertia: wp.spatial_matrix  # as felt at the prop's centre
    mobility: wp.spatial_matrix  # of the two together


@wp.struct
class Coupling:
    """A joint. Its coordinates are those of its second frame in its first."""

    links: wp.vec2i  # -1 for an end that only its anchor moves
    # Each is from its link's joint, in reference axes; or where it is before its anchor moves.
    first_frame: wp.transform
    second_frame: wp.transform
    rows: wp.vec2i  # a range
    softness: wp.vec2  # along and about its axes, 1/kg and 1/(kg m²)
    breaking_impulses: wp.vec2  # N s and N m s
    breaking_time: float  # s


@wp.struct
class CouplingState:
    angles: wp.vec3  # that count whole turns, rad
    is_broken: int
    is_on: int  # in this substep
    tension: float  # the greatest force of late, N
    levers: wp.vec2  # from its links' joints, m


@wp.struct
class Row:
    """One axis of a joint: its limits, or else its spring."""

    coupling: int
    axis: int
    limits: wp.vec2  # m or rad
    is_spring: int
    stiffness: float  # N/m or N m/rad
    damping: float  # N s/m or N m s/rad
    first_column: int  # the first row that can share a body with it
    diagonal: int  # its place in the factor


@wp.struct
class Demand:
    """What a row asks in this substep. Speeds are m/s or rad/s, and impulses N s or N m s."""

    first: wp.spatial_vector  # its speed for each unit of that end's velocity
    second: wp.spatial_vector
    speeds: wp.vec2  # the least and the most
    recovery: float  # the speed that undoes its error, which the bodies do not keep
    softness: float  # speed for each unit of impulse
    side: int
    impulse: float
    held_side: int  # those two, once contacts stopped closing
    held_impulse: float


@system
class Constraints:
    clock: wp.array[Clock]
    ties: wp.array[int]  # (bodies,) it is held at some time, or jointed
    changes: wp.array[wp.spatial_vector] = scratch("ties")  # of velocity, since contact last looked
    # Holds
    carried_links: wp.array[int]
    grips: wp.array[Grip] = scratch("carried_links")
    keyed_poses: wp.array2d[wp.transform] = scratch(KNOTS_PER_FRAME + 1, "carried_links")
    carried: wp.array[Carried] = state("carried_links")
    # Joints
    couplings: wp.array[Coupling]
    rows: wp.array[Row] = fixed("joint_rows")
    jointed_links: wp.array[int]
    are_enabled: wp.array[int] = scratch("couplings")  # in this frame
    anchors: wp.array2d[wp.transform] = scratch(KNOTS_PER_FRAME + 1, "couplings")
    states: wp.array[CouplingState] = state("couplings")
    loads: wp.array[float] = state("joint_rows")  # recent impulses, which may break a joint
    demands: wp.array[Demand] = scratch("joint_rows")
    # A chain's links can be ten thousand times lighter than its load, so these are double.
    factor: wp.array[wp.float64] = scratch("joint_factor")
    steps: wp.array[wp.float64] = scratch("joint_rows")  # of the rows' impulses
    pushes: wp.array[wp.spatial_vectord] = scratch("links")  # their sums, N m s and N s
    mobilities: wp.array[wp.spatial_matrix] = scratch("links")  # as joints find them
    is_factored: wp.array[int] = scratch(1)
