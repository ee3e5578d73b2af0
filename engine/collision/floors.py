"""Tell the floor, which an animation already walks on, from a seat, which pushes back.

A floor is near the avatar's lowest point. The last one stays a floor, because a sword or a cape
that is animated far through it takes that point along.
"""

import warp as wp

from ..bodies.arrays import Bodies
from .arrays import NONE_TOUCHED, Collision
from .tuning import UNEVENNESS


@wp.func
def is_at_floor_level(bodies: Bodies, collision: Collision, body: int, point: wp.vec3) -> bool:
    last = collision.last_floors[body] + UNEVENNESS * bodies.traits[body].size
    return wp.dot(point, bodies.up) < wp.max(collision.floor_levels[body], last)


@wp.kernel
def remember_floors(collision: Collision) -> None:
    body, lowest = wp.tid(), float(NONE_TOUCHED)
    for thread in range(collision.floor_heights.shape[0]):
        lowest = wp.min(lowest, collision.floor_heights[thread, body])
        collision.floor_heights[thread, body] = NONE_TOUCHED
    if lowest < NONE_TOUCHED:
        collision.last_floors[body] = lowest
