"""Tell the floor, which an animation already walks on, from a seat, which pushes back.

A floor is near the avatar's lowest point. The last one stays a floor, because a sword or a cape
that is animated far through it takes that point along.
"""

import warp as wp

from .state import Guide, Model, State

LEVEL = 0.7  # cosine of the steepest floor or seat
UNEVENNESS = 0.05  # of the body's size
STILL_SPEED = 0.01  # m/s, of a floor
NONE_TOUCHED = 1e30  # as a height


@wp.func
def is_at_floor_level(model: Model, guide: Guide, state: State, body: int, point: wp.vec3) -> bool:
    last = state.last_floors[body] + UNEVENNESS * model.bodies[body].size
    return wp.dot(point, model.up) < wp.max(guide.floor_levels[body], last)


@wp.func
def remember_floor(state: State, body: int) -> None:
    lowest = float(NONE_TOUCHED)
    for lane in range(state.floor_heights.shape[0]):
        lowest = wp.min(lowest, state.floor_heights[lane, body])
        state.floor_heights[lane, body] = NONE_TOUCHED
    if lowest < NONE_TOUCHED:
        state.last_floors[body] = lowest
