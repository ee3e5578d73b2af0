"""Bracing: a skeleton bears what its own animation asks of its flesh, and yields to blows."""

import warp as wp

from ..runtime.threads import team_size, team_sum, total_of
from .arrays import DRIVEN, Skeletons
from .links import departure_at
from .tuning import ASTRAY, SHOCK_GAIN, SHOCK_TIME


@wp.func
def brace(skeletons: Skeletons, index: int, member: int) -> None:
    """Take stock of the last substep: its blows, the load of flesh, and the departure."""
    body, dt = skeletons.models[index], skeletons.clock[0].dt
    load, strays = float(0.0), float(0.0)
    for link in range(body.first_link + member, body.end_link, team_size()):
        load += skeletons.states[link].flesh_load
        strayed = wp.length(departure_at(skeletons, link, skeletons.states[link].centre))
        if strayed > ASTRAY * body.size or skeletons.states[link].ragdoll > 0.0:
            strays += 1.0
    load, strays = team_sum(load), team_sum(strays)
    if member == 0:
        blow = total_of(skeletons.blows, index)
        shock = wp.max(skeletons.statuses[index].shock * (1.0 - dt / SHOCK_TIME), blow / dt)
        skeletons.statuses[index].shock = wp.where(shock > 1e-12, shock, 0.0)
        is_astray = strays > 0.0 or blow > 0.0
        skeletons.statuses[index].is_astray = int(body.motion == DRIVEN and is_astray)
        skeletons.statuses[index].flesh_load = load
        for row in range(skeletons.blows.shape[0]):
            skeletons.blows[row, index] = 0.0


@wp.func
def yielding(skeletons: Skeletons, body: int) -> float:
    """The share of its flesh's load that moves a skeleton: as much as blows can account for.

    Drives bear what the animation itself asks of flesh, such as its jiggle and the push of a seat.
    """
    shock = wp.max(
        skeletons.statuses[body].shock, total_of(skeletons.blows, body) / skeletons.clock[0].dt
    )
    return wp.min(SHOCK_GAIN * shock / (skeletons.statuses[body].flesh_load + 1e-12), 1.0)


@wp.func
def bear_load(skeletons: Skeletons, index: int, impulse: wp.vec3, twist: wp.vec3) -> None:
    """What a link's flesh gave it in this substep: N s, and N m s about its centre."""
    link = skeletons.links[index]
    gyration = wp.sqrt(wp.trace(link.inertia) / link.mass)
    load = wp.length(impulse) + wp.length(twist) / gyration
    skeletons.states[index].flesh_load = load / skeletons.clock[0].dt
    share = yielding(skeletons, link.body)
    skeletons.states[index].momentum = skeletons.states[index].momentum + share * impulse
    skeletons.states[index].spin = skeletons.states[index].spin + share * twist
