"""Where a point of a link is, how it moves, and how it answers an impulse."""

import warp as wp

from ..geometry.spatial import velocity_on
from .arrays import Skeletons


@wp.func
def velocity_at(skeletons: Skeletons, link: int, lever: wp.vec3) -> wp.vec3:
    return velocity_on(skeletons.states[link].velocity, lever)


@wp.func
def point_mobility(skeletons: Skeletons, link: int, lever: wp.vec3) -> wp.mat33:
    """Velocity per impulse at a point of a link, 1/kg."""
    spatial = skeletons.joints[link].mobility
    cross = wp.skew(lever)
    coupling = cross * spatial[:3, 3:]
    return spatial[3:, 3:] - coupling - wp.transpose(coupling) - cross * spatial[:3, :3] * cross


@wp.func
def keyed_travel(skeletons: Skeletons, link: int, point: wp.vec3) -> wp.vec3:
    """How far a link's animation takes a point of it in this substep, m."""
    now, ahead = skeletons.states[link].now.tracked, skeletons.states[link].next.tracked
    local = wp.transform_point(wp.transform_inverse(now), point)
    return wp.transform_point(ahead, local) - wp.transform_point(now, local)


@wp.func
def add_impulse(skeletons: Skeletons, index: int, impulse: wp.spatial_vector) -> None:
    skeletons.impulses[index] = skeletons.impulses[index] + impulse


@wp.func
def departure_at(skeletons: Skeletons, index: int, point: wp.vec3) -> wp.vec3:
    """How far a point of a link is from where the animation has it, m."""
    back = wp.transform_inverse(skeletons.states[index].now.departure)
    return point - wp.transform_point(back, point)


@wp.func
def knocked_by(skeletons: Skeletons, index: int, point: wp.vec3) -> wp.vec3:
    """The same from where its reflexes have it."""
    pose = skeletons.states[index].now
    return point - wp.transform_point(pose.acted * wp.transform_inverse(pose.departure), point)


@wp.func
def link_rotation(skeletons: Skeletons, link: int) -> wp.quat:
    return wp.transform_get_rotation(skeletons.states[link].now.tracked)


@wp.func
def on_link(skeletons: Skeletons, link: int, point: wp.vec3) -> wp.vec3:
    """Where it has a point of reference space now, m."""
    return wp.transform_point(skeletons.states[link].now.tracked, point)
