"""The response of a link to a twist as well as a push. Vectors are about its joint."""

import warp as wp

from .arrays import Bodies
from .response import BodyPoint, body_of, is_held, wake


@wp.func
def link_velocity(bodies: Bodies, point: BodyPoint) -> wp.spatial_vector:
    """Beyond its guide's."""
    return bodies.skeletons.states[point.link].velocity


@wp.func
def link_mobility(bodies: Bodies, point: BodyPoint) -> wp.spatial_matrix:
    if is_held(bodies, point):
        return wp.spatial_matrix()
    return bodies.skeletons.joints[point.link].mobility


@wp.func
def push_link(bodies: Bodies, thread: int, point: BodyPoint, impulse: wp.spatial_vector) -> None:
    """N m s and N s. It answers when its skeleton is next solved."""
    wake(bodies, body_of(bodies, point), False)
    if not is_held(bodies, point):
        wp.atomic_add(bodies.skeletons.pushes, thread, point.link, impulse)
