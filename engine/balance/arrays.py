"""What reflexes remember from frame to frame. Offsets are from the animation, in the world."""

import warp as wp

from ..runtime.arrays import state, system

FOLLOWING, STUMBLING, RETURNING, FALLING, FAINTING, RISING = range(6)


@wp.struct
class Poise:
    """Of a whole character."""

    mode: int
    time: float  # since that began, s
    offset: wp.vec3  # of its centre of mass, level, m
    velocity: wp.vec3  # of that offset, m/s
    jolt: wp.vec3  # as much of that as shoves have given it of late, m/s
    yaw: float  # rad
    height: float  # of its hips, m
    lean: wp.vec3  # of its trunk, toward that level direction, rad
    lean_rate: wp.vec3  # rad/s
    alarm: float  # how far it holds its arms out, 0 to 1
    steps: int  # that it has finished since it was shoved
    way: wp.vec3  # the level direction in which it falls, or faces as it rises
    place: wp.vec3  # on the ground, where it rises, m
    landing: float  # the time at which it caught itself or came down, or 0
    was_standing: int  # when it went down
    weakest: float  # the least Pose Strength since then


@wp.struct
class Footing:
    """Of the link that begins a leg."""

    offset: wp.vec3  # of its foot, m
    yaw: float  # rad
    goal: wp.vec3  # the offset at which this step will end, m
    goal_yaw: float
    frames: int  # that the step takes
    frames_left: int  # 0 once the foot is down


@system
class Balance:
    poises: wp.array[Poise] = state("skeletons")
    footings: wp.array[Footing] = state("links")
    lying: wp.array[wp.mat33] = state("links")  # reference to world, as it began to rise
    # In this frame, N s: by what moves, and by scenery
    shoves: wp.array2d[wp.vec3] = state("threads", "skeletons")
    rebuffs: wp.array2d[wp.vec3] = state("threads", "skeletons")
