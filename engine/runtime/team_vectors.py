"""Sum a vector over the members of a team."""

import warp as wp

from .threads import team_sum


@wp.func
def team_total(own: wp.vec3) -> wp.vec3:
    return wp.vec3(team_sum(own[0]), team_sum(own[1]), team_sum(own[2]))
