"""Contacts as masses: a body that pushes a probe is a mass on it, which moves as the body does.

So a rod yields, or holds the body back, by all the stiffness that is behind it. Contacts on one
link split its mass, each by its impulse. Coulomb friction and a probe's strength are met by
reweighting: a contact that would pass either is given less mass.
"""

import warp as wp

from ..geometry.spatial import impulse_at, inverse, velocity_on
from ..geometry.transforms import at_most
from .arrays import Plant, Push
from .posing import lever_of
from .rods import with_mass
from .tuning import GIVE

LEAST_CLAIM = 1e-3  # of a link's mass, which keeps a contact's inverse mass within precision
LEAST_GRIP = 1e-3  # of a contact's mass along its normal, that it has across it; likewise


@wp.func(inline=True)
def shortfall_of(plant: Plant, push: Push, row: int) -> wp.vec3:
    """The velocity that a probe lacks, when the rods move as in that row of the vectors, m/s."""
    velocity = plant.vectors[row, plant.probes[push.probe].rod]
    return push.target - velocity_on(velocity, lever_of(plant, push.probe))


@wp.func(inline=True)
def choose_pushes(plant: Plant, pushes: wp.array[Push], row: int, dt: float) -> None:
    """Those that pushed in the last pass do so again, and those that would close."""
    for link in range(plant.claims.shape[0]):
        plant.claims[link] = 0.0
    for index in range(pushes.shape[0]):
        push = pushes[index]
        probe = plant.probes[push.probe]
        claim = wp.dot(push.impulse, push.normal)
        if push.claim == 0.0:
            pushes[index].lag = shortfall_of(plant, push, row)
            speed = wp.max(wp.dot(pushes[index].lag, push.normal), 0.0)
            mass = wp.where(probe.is_wood, 1e30, plant.rods[probe.rod].mass)
            mobility = 1.0 / mass + wp.dot(push.normal, push.mobility * push.normal)
            claim = wp.max(claim, wp.min(speed / mobility, dt * probe.strength))
        pushes[index].claim = wp.max(claim, 0.0)
        plant.claims[push.point.link] = plant.claims[push.point.link] + pushes[index].claim


@wp.func(inline=True)
def share_of(plant: Plant, push: Push) -> float:
    """Of its link's mass."""
    return wp.max(push.claim / plant.claims[push.point.link], LEAST_CLAIM)


@wp.func(inline=True)
def load_pushes(plant: Plant, pushes: wp.array[Push], row: int, dt: float) -> None:
    """Add their masses to the inertias, and their momenta to that row of the vectors."""
    for index in range(pushes.shape[0]):
        push = pushes[index]
        if push.claim > 0.0:
            probe, lever = plant.probes[push.probe], lever_of(plant, push.probe)
            yielding = push.mobility / share_of(plant, push)
            sinking = wp.dot(push.lag, push.normal)
            slip = wp.length(push.lag - sinking * push.normal)
            sinking -= dt * probe.strength * wp.dot(push.normal, yielding * push.normal)
            softness = wp.max(GIVE / dt, sinking) / (dt * probe.strength)  # 1/kg
            grip = push.friction * wp.max(wp.dot(push.impulse, push.normal), 0.0)
            hardest = softness + wp.trace(yielding)
            sliding = wp.clamp(slip / (grip + 1e-30), softness, hardest / LEAST_GRIP)
            along = wp.outer(push.normal, push.normal)
            across = wp.identity(3, float) - along
            mass = inverse(softness * along + sliding * across + yielding)
            pushes[index].mass = mass
            plant.inertias[probe.rod] = with_mass(plant.inertias[probe.rod], lever, mass)
            momentum = impulse_at(lever, mass * push.target)
            plant.vectors[row, probe.rod] = plant.vectors[row, probe.rod] + momentum


@wp.func(inline=True)
def measure_pushes(plant: Plant, pushes: wp.array[Push], row: int) -> None:
    """Their impulses, when the rods move as in that row of the vectors."""
    for index in range(pushes.shape[0]):
        push, impulse = pushes[index], wp.vec3()
        if push.claim > 0.0:
            shortfall = shortfall_of(plant, push, row)
            impulse = push.mass * shortfall
            pushes[index].lag = shortfall - push.mobility * impulse / share_of(plant, push)
        pushes[index].impulse = impulse


@wp.func(inline=True)
def finish_pushes(plant: Plant, pushes: wp.array[Push], dt: float) -> None:
    """A body is never pulled, nor pushed past a probe's strength."""
    for index in range(pushes.shape[0]):
        push = pushes[index]
        probe = plant.probes[push.probe]
        pushing = wp.dot(push.impulse, push.normal)
        grip = push.impulse - pushing * push.normal
        pushing = wp.clamp(pushing, 0.0, dt * probe.strength)
        impulse = pushing * push.normal + at_most(grip, push.friction * pushing)
        pushes[index].impulse = impulse
        plant.loads[probe.rod] = plant.loads[probe.rod] + impulse / dt
