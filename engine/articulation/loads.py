"""All that acts on a skeleton in a substep, apart from contact."""

import warp as wp

from ..geometry.spatial import from_blocks, impulse_at
from ..kinematics.guide import Guide
from ..runtime.threads import meet_team, team_size, team_sum
from .arrays import Skeletons
from .bracing import brace
from .drives import drive_joint, drive_root, isolation_of
from .feet import plant_feet
from .links import add_impulse, link_rotation
from .ragdoll import faint_or_wake, fall_freely, feel_blows


@wp.func
def load_link(skeletons: Skeletons, index: int) -> None:
    """Give a link its own inertia, and its momentum as an impulse from rest."""
    link = skeletons.links[index]
    axes = wp.quat_to_matrix(link_rotation(skeletons, index))
    lever = skeletons.states[index].centre - skeletons.states[index].origin
    cross = wp.skew(lever)
    angular = axes * link.inertia * wp.transpose(axes) - link.mass * cross * cross
    linear = link.mass * wp.identity(3, float)
    inertia = from_blocks(angular, link.mass * cross, -link.mass * cross, linear)
    skeletons.joints[index].inertia = inertia
    skeletons.joints[index].articulated = inertia
    momentum = impulse_at(lever, skeletons.states[index].momentum)
    momentum += wp.spatial_vector(skeletons.states[index].spin, wp.vec3())
    add_impulse(skeletons, index, momentum)


@wp.func
def load_skeleton(guide: Guide, skeletons: Skeletons, number: int, member: int) -> None:
    """Give each link its inertia, and all the impulses on it but those of contact."""
    body, mass = skeletons.models[number], float(0.0)
    is_cut = guide.cuts[number] != 0 or guide.clock[0].step == guide.clock[0].first_step
    for index in range(body.first_link + member, body.end_link, team_size()):
        load_link(skeletons, index)
        mass += skeletons.links[index].mass
        if body.can_ragdoll:
            fall_freely(skeletons, index, is_cut)
    mass = team_sum(mass)
    brace(skeletons, number, member)
    plant_feet(skeletons, body, member, mass)
    if not (body.stays_upright or skeletons.statuses[number].can_step):
        feel_blows(skeletons, number, member, mass)
    for index in range(body.first_link + 1 + member, body.end_link, team_size()):
        skeletons.joints[index].drive = drive_joint(skeletons, body, index)
        skeletons.joints[index].isolation = isolation_of(skeletons, index)
    if member == 0:
        faint_or_wake(skeletons, number)
        drive_root(skeletons, body, mass)
        if skeletons.statuses[number].is_falling and not guide.absent[number]:
            weight = guide.clock[0].dt * mass * guide.clock[0].gravity
            add_impulse(skeletons, body.first_link, wp.spatial_vector(wp.vec3(), weight))
    meet_team()
