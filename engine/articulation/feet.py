"""Planted feet: what the animation stands on a floor stays there, as far as friction allows."""

import warp as wp

from ..geometry.spatial import from_blocks
from ..geometry.transforms import vector_from_rotation
from ..runtime.threads import meet_team, team_size, team_sum
from .arrays import Skeleton, Skeletons
from .drives import spring_and_damper
from .links import add_impulse, knocked_by
from .tuning import PLANTED_FREQUENCY, SOLE


@wp.func
def within_grip(grip: float, needed: wp.vec3) -> float:
    """The share of a spring that is left when it may pull no harder than `grip`."""
    return wp.min(grip / (wp.length(needed) + 1e-12), 1.0)


@wp.func
def plant_foot(skeletons: Skeletons, index: int, mass: float, load: float) -> None:
    """Hold a link where it is acted to be, as far as `load`, N, and friction allow."""
    size = skeletons.models[skeletons.links[index].body].size
    velocity = skeletons.states[index].velocity / (0.5 * PLANTED_FREQUENCY)
    shift, pose = (
        knocked_by(skeletons, index, skeletons.states[index].origin),
        skeletons.states[index].now,
    )
    acted = wp.transform_get_rotation(pose.acted)
    turn = vector_from_rotation(wp.transform_get_rotation(pose.departure) * wp.quat_inverse(acted))
    stiffness, sole = mass * PLANTED_FREQUENCY * PLANTED_FREQUENCY, SOLE * size
    force = stiffness * (shift + wp.spatial_bottom(velocity))
    torque = stiffness * sole * sole * (turn + wp.spatial_top(velocity))
    zero, one = wp.mat33(), wp.identity(3, float)
    upright = wp.outer(skeletons.up, skeletons.up)
    level = one - upright
    held = within_grip(skeletons.states[index].floor_friction * load, level * force) * level
    stamp = skeletons.reflexes[index].grip  # a stepping foot is set down hard
    held += within_grip((2.0 + stamp) * load, upright * force) * upright
    flat = within_grip((0.5 + stamp) * load * sole, torque) * sole * sole * one
    inertia = mass * from_blocks(flat, zero, zero, held)
    spring, damper = spring_and_damper(PLANTED_FREQUENCY, skeletons.clock[0].dt)
    skeletons.joints[index].articulated = skeletons.joints[index].articulated + damper * inertia
    add_impulse(skeletons, index, -spring * (inertia * wp.spatial_vector(turn, shift)))


@wp.func
def is_planted(skeletons: Skeletons, index: int) -> bool:
    is_kept = skeletons.reflexes[index].grip > 0.0
    return is_kept or skeletons.clock[0].step - skeletons.states[index].planted <= 1


@wp.func
def plant_feet(skeletons: Skeletons, body: Skeleton, member: int, mass: float) -> None:
    """The animation carries the body, so the links that it stands on are given its weight."""
    feet = float(0.0)
    for index in range(body.first_link + member, body.end_link, team_size()):
        friction = float(skeletons.reflexes[index].grip)
        for thread in range(skeletons.floor_frictions.shape[0]):
            friction = wp.max(friction, skeletons.floor_frictions[thread, index])
            skeletons.floor_frictions[thread, index] = 0.0
        skeletons.states[index].floor_friction = friction
        skeletons.states[index].bears_weight = int(is_planted(skeletons, index))
        feet += wp.where(is_planted(skeletons, index), 1.0, 0.0)
    feet = team_sum(feet)
    meet_team()
    for index in range(body.first_link + member, body.end_link, team_size()):
        if is_planted(skeletons, index) and body.drive_frequency > 0.0:
            gravity = wp.length(skeletons.clock[0].gravity)
            load = (1.0 - skeletons.states[index].ragdoll) * mass * gravity
            plant_foot(skeletons, index, mass / feet, load / feet)
            above = skeletons.links[index].parent
            while above >= 0:
                skeletons.states[above].bears_weight = 1
                above = skeletons.links[above].parent
    meet_team()
