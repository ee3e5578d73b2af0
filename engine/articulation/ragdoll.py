"""What a link feels once it is loose or its drive lets go, and the blow that makes it do so."""

import warp as wp

from ..geometry.spatial import impulse_at
from ..geometry.transforms import vector_from_rotation
from ..runtime.threads import team_size, team_sum
from .arrays import Skeletons
from .drives import felt_inertia
from .links import add_impulse, knocked_by, link_rotation
from .tuning import KNOCKOUT_DISTANCE, KNOCKOUT_TIME


@wp.func
def fall_freely(skeletons: Skeletons, index: int, is_cut: bool) -> None:
    """It has weight, and keeps its own momentum: what vᵏ gains, its departure loses."""
    link, own = skeletons.links[index], skeletons.states[index]
    dt = skeletons.clock[0].dt
    turn = wp.transform_get_rotation(own.next.tracked)
    turn = turn * wp.quat_inverse(link_rotation(skeletons, index))
    travel = wp.transform_point(own.next.tracked, link.joint) - own.origin
    velocity = wp.spatial_vector(vector_from_rotation(turn), travel) / dt
    spatial, lever = skeletons.joints[index].inertia * velocity, own.centre - own.origin
    momentum = wp.spatial_bottom(spatial)
    spin = wp.spatial_top(spatial) - wp.cross(lever, momentum)
    felt = wp.max(own.ragdoll, felt_inertia(skeletons, index))
    if is_cut and own.ragdoll < 1.0:  # a tail is not thrown by a teleport
        felt = own.ragdoll
    if felt > 0.0:
        skeletons.statuses[link.body].has_departed = 1
        impulse = own.ragdoll * impulse_at(lever, dt * link.mass * skeletons.clock[0].gravity)
        if skeletons.statuses[link.body].has_history:
            impulse += felt * impulse_at(lever, own.guide_momentum - momentum)
            impulse += felt * wp.spatial_vector(own.guide_spin - spin, wp.vec3())
        add_impulse(skeletons, index, impulse)
    skeletons.states[index].guide_velocity = velocity
    skeletons.states[index].guide_momentum = momentum
    skeletons.states[index].guide_spin = spin


@wp.func
def feel_blows(skeletons: Skeletons, index: int, member: int, mass: float) -> None:
    """For a character that cannot step to catch itself."""
    body = skeletons.models[index]
    moved = float(0.0)
    for link in range(body.first_link + member, body.end_link, team_size()):
        distance = wp.length(knocked_by(skeletons, link, skeletons.states[link].centre))
        if skeletons.states[link].firmness == 1.0:
            moved += skeletons.links[link].mass * distance
    is_felled = team_sum(moved) > KNOCKOUT_DISTANCE * body.size * mass
    if member == 0 and is_felled:
        skeletons.statuses[index].is_down = 1


@wp.func
def faint_or_wake(skeletons: Skeletons, index: int) -> None:
    way = wp.where(skeletons.statuses[index].is_down, 1.0, -1.0)
    faintness = skeletons.statuses[index].faintness + way * skeletons.clock[0].dt / KNOCKOUT_TIME
    skeletons.statuses[index].faintness = wp.clamp(faintness, 0.0, 1.0)
