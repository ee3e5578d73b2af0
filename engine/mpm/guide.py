"""The guide: the animation between frames, and incremental skinning of the tracked pose."""

import warp as wp

from ..shot import BONES_PER_VERTEX, FIRM_POSE, KNOTS_PER_FRAME
from .kabsch import closest_rotation
from .state import Affine, Cell, Clock, Guide, Model, Pose, SkinPoint, State

NOW, NEXT = 0, 1


@wp.func
def frame_fraction(clock: Clock, instant: int) -> float:
    return float(clock.substep + instant) / float(clock.substeps)


@wp.func
def keyed_value(ends: wp.array2d[float], clock: Clock, index: int) -> float:
    """Of a setting that is given at both ends of the frame."""
    return wp.lerp(ends[0, index], ends[1, index], frame_fraction(clock, NOW))


@wp.func
def knot_before(clock: Clock, instant: int) -> tuple[int, float]:
    knots = frame_fraction(clock, instant) * float(KNOTS_PER_FRAME)
    knot = wp.min(int(knots), KNOTS_PER_FRAME - 1)
    return knot, knots - float(knot)


@wp.func
def carry(matrix: Affine, point: wp.vec3) -> wp.vec3:
    return matrix * wp.vec4(point[0], point[1], point[2], 1.0)


@wp.func
def blend_rotations(first: wp.quat, second: wp.quat, weight: float) -> wp.quat:
    return wp.normalize(first + (second * wp.sign(wp.dot(first, second)) - first) * weight)


@wp.func
def animated_bone(guide: Guide, clock: Clock, bone: int, instant: int) -> Affine:
    knot, weight = knot_before(clock, instant)
    before = guide.knots[knot, bone]
    return before + (guide.knots[knot + 1, bone] - before) * weight


@wp.func
def animated_rotation(guide: Guide, clock: Clock, part: int, instant: int) -> wp.quat:
    knot, weight = knot_before(clock, instant)
    rotations = guide.knot_rotations
    return blend_rotations(rotations[knot, part], rotations[knot + 1, part], weight)


@wp.func
def pose_at(state: State, part: int, instant: int) -> Pose:
    if instant == NOW:
        return state.parts[part].now
    return state.parts[part].next


@wp.func
def skin_incrementally(model: Model, guide: Guide, state: State, index: int, instant: int) -> Pose:
    """The animation's pose, turned at each joint by that joint's departure.

    So the animation's increments act on the tracked pose: rotations relative to the parent, and
    the root's translation in the world. With no departure the result is exactly the animation.
    """
    part = model.parts[index]
    turn = state.parts[index].turn
    joint = carry(guide.bones[instant, part.bone], part.joint)
    tracked_joint = joint + state.parts[index].shift
    if part.parent >= 0:
        parent = pose_at(state, part.parent, instant)
        axis = wp.quat_rotate(parent.animated, wp.vec3(turn[0], turn[1], turn[2]))
        turn = wp.transform_get_rotation(parent.departure) * wp.quat(axis, turn[3])
        tracked_joint = wp.transform_point(parent.departure, joint)
        if state.parts[index].limpness > 0.0:
            held = wp.transform_point(parent.tracked, state.parts[index].held_joint)
            tracked_joint = wp.lerp(tracked_joint, held, state.parts[index].limpness)
    pose = Pose()
    pose.animated = animated_rotation(guide, state.clock[0], index, instant)
    pose.departure = wp.transform(tracked_joint - wp.quat_rotate(turn, joint), turn)
    rotation = turn * pose.animated
    pose.tracked = wp.transform(tracked_joint - wp.quat_rotate(rotation, part.joint), rotation)
    return pose


@wp.kernel
def animate_bones(guide: Guide, state: State) -> None:
    instant, bone = wp.tid()
    guide.bones[instant, bone] = animated_bone(guide, state.clock[0], bone, instant)


@wp.func
def weaken(model: Model, guide: Guide, state: State, index: int) -> None:
    """Pose Strength. A limp part keeps the joint that it had, whatever the animation does next."""
    part = model.parts[index]
    strength = keyed_value(guide.strengths, state.clock[0], index)
    strength *= 1.0 - state.faintness[part.body]
    limpness = 1.0 - wp.smoothstep(0.0, FIRM_POSE, strength)
    is_held = limpness == 0.0 or not state.has_history[part.body]
    if model.bodies[part.body].can_go_limp and part.parent >= 0 and is_held:
        parent = state.parts[part.parent].now
        joint = wp.transform_point(parent.departure, carry(guide.bones[NOW, part.bone], part.joint))
        held = wp.transform_point(wp.transform_inverse(parent.tracked), joint)
        state.parts[index].held_joint = held
    state.parts[index].strength = strength
    state.parts[index].limpness = limpness


@wp.kernel
def pose_parts(model: Model, guide: Guide, state: State) -> None:
    body = model.bodies[wp.tid()]
    for index in range(body.first_part, body.end_part):
        weaken(model, guide, state, index)
        now = skin_incrementally(model, guide, state, index, NOW)
        state.parts[index].now = now
        state.parts[index].next = skin_incrementally(model, guide, state, index, NEXT)
        state.parts[index].origin = wp.transform_point(now.tracked, model.parts[index].joint)
        state.parts[index].centre = wp.transform_point(now.tracked, model.parts[index].centre)


@wp.func
def affine(axes: wp.mat33, shift: wp.vec3) -> Affine:
    matrix = Affine()
    matrix[:, :3] = axes
    matrix[:, 3] = shift
    return matrix


@wp.func
def compose(outer: Affine, inner: Affine) -> Affine:
    return affine(outer[:, :3] * inner[:, :3], carry(outer, inner[:, 3]))


@wp.func
def tracked_bone(guide: Guide, bone: int) -> Affine:
    return guide.bones[NOW, bone] + guide.bone_departures[NOW, bone]


@wp.kernel
def track_bones(model: Model, guide: Guide, state: State) -> None:
    """Each bone departs with its part. In a limp part, small bones stop where they were."""
    bone = wp.tid()
    index = model.bone_parts[bone]
    part = model.parts[index]
    limpness = state.parts[index].limpness
    if model.bodies[part.body].can_go_limp:
        if limpness == 0.0 or not state.has_history[part.body]:
            leader = guide.bones[NOW, part.bone]
            back = wp.inverse(leader[:, :3])
            state.held_bones[bone] = compose(
                affine(back, -back * leader[:, 3]), guide.bones[NOW, bone]
            )
    for instant in range(2):
        animated = guide.bones[instant, bone]
        stopped = Affine()
        if limpness > 0.0:
            held = compose(guide.bones[instant, part.bone], state.held_bones[bone])
            stopped = limpness * (held - animated)
        departure = pose_at(state, index, instant).departure
        turn = wp.quat_to_matrix(wp.transform_get_rotation(departure)) - wp.identity(3, float)
        moved = compose(affine(turn, wp.transform_get_translation(departure)), animated + stopped)
        guide.bone_departures[instant, bone] = moved + stopped
        guide.bone_turns[instant, bone] = turn
    if keyed_value(guide.bulges, state.clock[0], part.body) > 0.0:
        guide.bone_rotations[bone] = closest_rotation(tracked_bone(guide, bone)[:, :3])


@wp.func
def cell_rotation(state: State, cell: Cell) -> wp.quat:
    """Fᵏ: how the guide has turned a cell's flesh."""
    first = wp.transform_get_rotation(state.parts[cell.part].now.tracked)
    second = wp.transform_get_rotation(state.parts[cell.second_part].now.tracked)
    return blend_rotations(first, second, cell.second_weight)


@wp.func
def place_on_guide(
    guide: Guide,
    state: State,
    point: SkinPoint,
    residuals: wp.array2d[wp.vec3],
    index: int,
    instant: int,
) -> tuple[wp.vec3, wp.vec3]:
    """A point's animated position, and its departure to the tracked pose, m."""
    fraction = frame_fraction(state.clock[0], instant)
    residual = wp.lerp(residuals[0, index], residuals[1, index], fraction)
    animated, departure = residual, wp.vec3()
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            bone = point.bones[k]
            animated += point.weights[k] * carry(guide.bones[instant, bone], point.position)
            moved = carry(guide.bone_departures[instant, bone], point.position)
            departure += point.weights[k] * (moved + guide.bone_turns[instant, bone] * residual)
    return animated, departure
