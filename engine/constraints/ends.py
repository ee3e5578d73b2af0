"""How a hold or a joint reads and pushes the link at one of its ends. One thread does all of it."""

import warp as wp

from ..articulation.dynamics import answer_impulses, gather_impulses
from ..articulation.links import add_impulse
from ..bodies.arrays import Bodies
from ..geometry.transforms import blend_rotations
from ..kinematics.clock import Clock
from ..kinematics.guide import knot_before
from .arrays import Constraints


@wp.func
def pose_between_knots(
    knots: wp.array2d[wp.transform], clock: Clock, column: int, instant: int
) -> wp.transform:
    knot, weight = knot_before(clock, instant)
    before, after = knots[knot, column], knots[knot + 1, column]
    place = wp.transform_get_translation(before)
    place += weight * (wp.transform_get_translation(after) - place)
    turn = blend_rotations(
        wp.transform_get_rotation(before), wp.transform_get_rotation(after), weight
    )
    return wp.transform(place, turn)


@wp.func
def is_on_avatar(bodies: Bodies, link: int) -> bool:
    return bodies.traits[bodies.skeletons.links[link].body].is_driven


@wp.func
def is_held(constraints: Constraints, link: int) -> bool:
    for index in range(constraints.carried_links.shape[0]):
        if constraints.carried_links[index] == link:
            return constraints.grips[index].hold != 0
    return False


@wp.func
def is_tied(bodies: Bodies, constraints: Constraints, body: int) -> bool:
    """Whether a hold or a joint has it now."""
    link = bodies.traits[body].first_link
    if not constraints.ties[body]:
        return False
    for index in range(constraints.couplings.shape[0]):
        links = constraints.couplings[index].links
        if constraints.states[index].is_on != 0 and (links[0] == link or links[1] == link):
            return True
    return is_held(constraints, link)


@wp.func
def weakness(bodies: Bodies, link: int) -> float:
    """The share of a load that an avatar's link feels. The animation bears the rest."""
    return 1.0 - bodies.skeletons.states[link].strength


@wp.func
def set_mobility(bodies: Bodies, link: int, mobility: wp.spatial_matrix) -> None:
    """Of a prop, for the rest of this substep."""
    bodies.skeletons.joints[link].mobility = mobility
    bodies.skeletons.joints[link].give = mobility


@wp.func
def set_prop_velocity(
    bodies: Bodies, constraints: Constraints, link: int, velocity: wp.spatial_vector
) -> None:
    body = bodies.skeletons.links[link].body
    change = velocity - bodies.skeletons.states[link].velocity
    constraints.changes[body] = constraints.changes[body] + change
    bodies.skeletons.states[link].velocity = velocity


@wp.func
def push_avatar(bodies: Bodies, link: int, impulse: wp.spatial_vector) -> None:
    """About that link's joint. All of its skeleton answers at once."""
    body = bodies.skeletons.links[link].body
    first, end = bodies.skeletons.models[body].first_link, bodies.skeletons.models[body].end_link
    bodies.skeletons.statuses[body].has_departed = 1
    add_impulse(bodies.skeletons, link, impulse)
    for back in range(end - first):
        gather_impulses(bodies.skeletons, end - 1 - back)
    for index in range(first, end):
        change = answer_impulses(bodies.skeletons, index)
        bodies.skeletons.states[index].velocity = bodies.skeletons.states[index].velocity + change
