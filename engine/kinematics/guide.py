"""The guide: where the animation has each bone between frames, and the points that bones carry."""

import warp as wp

from ..geometry.transforms import Affine, carry
from ..runtime.arrays import scratch, state, system
from ..runtime.threads import Thread, own_item
from ..shot import BONES_PER_VERTEX, KNOTS_PER_FRAME
from .clock import NOW, Clock, frame_fraction, keyed_value


@wp.struct
class SkinPoint:
    """A point that the guide carries."""

    body: int
    link: int  # the one that carries it most
    position: wp.vec3  # reference, m
    bones: wp.vec4i
    weights: wp.vec4
    lever: wp.vec3  # from its centre of rotation, reference, m; 0 if skinning cannot collapse it


@system
class Guide:
    clock: wp.array[Clock] = state(1)
    record_times: wp.array[float] = scratch("time_samples")  # fractions of the frame
    record_kinds: wp.array[int] = scratch("time_samples")
    is_skin_due: wp.array[int] = scratch(1)  # between frames
    # The animation over the current frame
    knots: wp.array2d[Affine] = scratch(KNOTS_PER_FRAME + 1, "bones")  # reference to world
    absent: wp.array[int] = scratch("bodies")  # a prop then waits as it is
    cuts: wp.array[int] = scratch("bodies")  # it is absent or teleports, and so touches nothing
    bulges: wp.array2d[float] = scratch(2, "bodies")  # at both ends
    # Now, and a substep on
    bones: wp.array2d[Affine] = scratch(2, "bones")  # as animated
    bone_departures: wp.array2d[Affine] = scratch(2, "bones")  # tracked less animated
    bone_turns: wp.array2d[wp.mat33] = scratch(2, "bones")  # their rotation, less the identity
    bone_rotations: wp.array[wp.quat] = scratch("bones")  # as tracked now
    animated_rotations: wp.array[wp.quat] = scratch("bones")  # as animated at a whole frame


@wp.func
def knot_before(clock: Clock, instant: int) -> tuple[int, float]:
    knots = frame_fraction(clock, instant) * float(KNOTS_PER_FRAME)
    knot = wp.min(int(knots), KNOTS_PER_FRAME - 1)
    return knot, knots - float(knot)


@wp.func
def animated_bone(guide: Guide, clock: Clock, bone: int, instant: int) -> Affine:
    knot, weight = knot_before(clock, instant)
    before = guide.knots[knot, bone]
    return before + (guide.knots[knot + 1, bone] - before) * weight


@wp.kernel
def animate_bones(guide: Guide, thread: Thread) -> None:
    number, instant = wp.tid()
    bone = own_item(thread, number)
    guide.bones[instant, bone] = animated_bone(guide, guide.clock[0], bone, instant)


@wp.func
def tracked_bone(guide: Guide, bone: int) -> Affine:
    return guide.bones[NOW, bone] + guide.bone_departures[NOW, bone]


@wp.func
def place_on_guide(
    guide: Guide, point: SkinPoint, residuals: wp.array2d[wp.vec3], index: int, instant: int
) -> tuple[wp.vec3, wp.vec3]:
    """A point's animated position, and its departure to the tracked pose, m."""
    fraction = frame_fraction(guide.clock[0], instant)
    residual = wp.lerp(residuals[0, index], residuals[1, index], fraction)
    animated, departure = residual, wp.vec3()
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            bone = point.bones[k]
            animated += point.weights[k] * carry(guide.bones[instant, bone], point.position)
            moved = carry(guide.bone_departures[instant, bone], point.position)
            departure += point.weights[k] * (moved + guide.bone_turns[instant, bone] * residual)
    return animated, departure


@wp.func
def bulge_of(guide: Guide, body: int) -> float:
    return keyed_value(guide.bulges, guide.clock[0], body)
