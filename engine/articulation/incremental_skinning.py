"""Incremental skinning: the animation's increments act on the tracked pose, and not on its own."""

import warp as wp

from ..geometry.transforms import Affine, affine, blend_rotations, carry, closest_rotation, compose
from ..kinematics.clock import NEXT, NOW, RECORD_ALL, Clock, frame_fraction, keyed_value
from ..kinematics.guide import Guide, bulge_of, knot_before, tracked_bone
from ..runtime.threads import Thread, meet_team, own_item, team_size
from ..shot import FIRM_POSE
from .arrays import Pose, Skeletons
from .tuning import DROOP


@wp.kernel
def find_knot_rotations(guide: Guide, skeletons: Skeletons, thread: Thread) -> None:
    number, knot = wp.tid()
    link = own_item(thread, number)
    axes = guide.knots[knot, skeletons.links[link].bone][:, :3]
    skeletons.knot_rotations[knot, link] = closest_rotation(axes)


@wp.func
def animated_rotation(skeletons: Skeletons, clock: Clock, link: int, instant: int) -> wp.quat:
    knot, weight = knot_before(clock, instant)
    rotations = skeletons.knot_rotations
    return blend_rotations(rotations[knot, link], rotations[knot + 1, link], weight)


@wp.func
def pose_at(skeletons: Skeletons, link: int, instant: int) -> Pose:
    if instant == NOW:
        return skeletons.states[link].now
    return skeletons.states[link].next


@wp.func
def acted_pose(skeletons: Skeletons, index: int, instant: int, joint: wp.vec3) -> wp.transform:
    """From the animation, which has the link's joint there, to where its reflexes have it."""
    reflex, parent = skeletons.reflexes[index], skeletons.links[index].parent
    fraction = frame_fraction(skeletons.clock[0], instant)
    turn = wp.quat_slerp(reflex.first_turn, reflex.last_turn, fraction)
    place = joint + wp.lerp(reflex.first_shift, reflex.last_shift, fraction)
    if parent >= 0:
        place = wp.transform_point(pose_at(skeletons, parent, instant).acted, joint)
    return wp.transform(place - wp.quat_rotate(turn, joint), turn)


@wp.func
def skin_incrementally(guide: Guide, skeletons: Skeletons, index: int, instant: int) -> Pose:
    """The animation's pose with its reflexes, turned at each joint by that joint's departure.

    So the animation's increments act on the tracked pose: rotations relative to the parent, and
    the root's translation in the world. With no departure the result is exactly the animation.
    """
    link = skeletons.links[index]
    turn = skeletons.states[index].turn
    joint = carry(guide.bones[instant, link.bone], link.joint)
    tracked_joint = joint + skeletons.states[index].shift
    has_reflex = skeletons.statuses[link.body].has_reflex
    pose = Pose()
    pose.acted = wp.transform_identity()
    if has_reflex:
        pose.acted = acted_pose(skeletons, index, instant, joint)
        tracked_joint = wp.transform_point(pose.acted, joint) + skeletons.states[index].shift
    if link.parent >= 0:
        parent = pose_at(skeletons, link.parent, instant)
        axis = wp.quat_rotate(parent.animated, wp.vec3(turn[0], turn[1], turn[2]))
        turn = wp.transform_get_rotation(parent.departure) * wp.quat(axis, turn[3])
        if has_reflex:
            turn = turn * wp.quat_inverse(wp.transform_get_rotation(parent.acted))
        tracked_joint = wp.transform_point(parent.departure, joint)
        if skeletons.states[index].ragdoll > 0.0:
            held = wp.transform_point(parent.tracked, skeletons.states[index].held_joint)
            tracked_joint = wp.lerp(tracked_joint, held, skeletons.states[index].ragdoll)
    if has_reflex:
        turn = wp.normalize(turn * wp.transform_get_rotation(pose.acted))
    pose.animated = animated_rotation(skeletons, guide.clock[0], index, instant)
    pose.departure = wp.transform(tracked_joint - wp.quat_rotate(turn, joint), turn)
    rotation = turn * pose.animated
    pose.tracked = wp.transform(tracked_joint - wp.quat_rotate(rotation, link.joint), rotation)
    return pose


@wp.func
def weaken(guide: Guide, skeletons: Skeletons, index: int) -> None:
    """Pose Strength. A ragdoll keeps the joints that it had, whatever its keys do next."""
    link = skeletons.links[index]
    strength = keyed_value(skeletons.strengths, guide.clock[0], index)
    whole = keyed_value(skeletons.strengths, guide.clock[0], skeletons.models[link.body].first_link)
    firmness = wp.where(strength < whole, strength / whole, 1.0)
    awake = 1.0 - skeletons.statuses[link.body].faintness
    ragdoll = 1.0 - wp.smoothstep(0.0, FIRM_POSE, awake * whole) * wp.smoothstep(
        0.0, DROOP, firmness
    )
    is_held = ragdoll == 0.0 or not skeletons.statuses[link.body].has_history
    if skeletons.models[link.body].can_ragdoll and link.parent >= 0 and is_held:
        parent = skeletons.states[link.parent].now
        joint = wp.transform_point(parent.departure, carry(guide.bones[NOW, link.bone], link.joint))
        held = wp.transform_point(wp.transform_inverse(parent.tracked), joint)
        skeletons.states[index].held_joint = held
    skeletons.states[index].strength = awake * strength
    skeletons.states[index].firmness = firmness
    skeletons.states[index].ragdoll = ragdoll


@wp.func
def pose_link(guide: Guide, skeletons: Skeletons, index: int) -> None:
    weaken(guide, skeletons, index)
    now, ahead = (
        skin_incrementally(guide, skeletons, index, NOW),
        skin_incrementally(guide, skeletons, index, NEXT),
    )
    link = skeletons.links[index]
    skeletons.states[index].now = now
    skeletons.states[index].next = ahead
    skeletons.states[index].origin = wp.transform_point(now.tracked, link.joint)
    skeletons.states[index].centre = wp.transform_point(now.tracked, link.centre)


@wp.kernel
def pose_links(guide: Guide, skeletons: Skeletons, thread: Thread) -> None:
    number, member = wp.tid()
    body = skeletons.models[own_item(thread, number)]
    first = int(body.first_link)
    while first < body.end_link:
        end = skeletons.links[first].level[1]
        for index in range(first + member, end, team_size()):
            pose_link(guide, skeletons, index)
        first = end
        meet_team()


@wp.kernel
def depart_bones(guide: Guide, skeletons: Skeletons, thread: Thread) -> None:
    """Each bone departs with its link. In a ragdoll, small bones stop where they were."""
    bone = own_item(thread, wp.tid())
    index = skeletons.bone_links[bone]
    link = skeletons.links[index]
    ragdoll = skeletons.states[index].ragdoll
    if skeletons.models[link.body].can_ragdoll:
        if ragdoll == 0.0 or not skeletons.statuses[link.body].has_history:
            leader = guide.bones[NOW, link.bone]
            back = wp.inverse(leader[:, :3])
            to_leader = affine(back, -back * leader[:, 3])
            skeletons.held_bones[bone] = compose(to_leader, guide.bones[NOW, bone])
    for instant in range(2):
        animated = guide.bones[instant, bone]
        stopped = Affine()
        if ragdoll > 0.0:
            held = compose(guide.bones[instant, link.bone], skeletons.held_bones[bone])
            stopped = ragdoll * (held - animated)
        departure = pose_at(skeletons, index, instant).departure
        turn = wp.quat_to_matrix(wp.transform_get_rotation(departure)) - wp.identity(3, float)
        moved = compose(affine(turn, wp.transform_get_translation(departure)), animated + stopped)
        guide.bone_departures[instant, bone] = moved + stopped
        guide.bone_turns[instant, bone] = turn
    if bulge_of(guide, link.body) > 0.0:
        guide.bone_rotations[bone] = closest_rotation(tracked_bone(guide, bone)[:, :3])
        if guide.clock[0].recording == RECORD_ALL or guide.clock[0].substep == 0:
            guide.animated_rotations[bone] = closest_rotation(guide.bones[NOW, bone][:, :3])
