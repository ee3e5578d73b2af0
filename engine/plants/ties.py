"""The springs between branches that touch.

They close loops, which articulated inertias cannot hold. So each rod takes a spring as if its far
end stood still, and the solver iterates on what the far ends really do.
"""

import warp as wp

from ..geometry.spatial import impulse_at, velocity_on
from .arrays import Plant, Pull
from .rods import with_mass
from .tuning import MOST_STIFFENING


@wp.func(inline=True)
def load_ties(plant: Plant, dt: float) -> None:
    for index in range(plant.ties.shape[0]):
        tie = plant.ties[index]
        first, second = plant.poses[tie.rods[0]], plant.poses[tie.rods[1]]
        half = 0.5 * (second.blown - first.blown)
        pull = Pull()
        pull.first_lever = wp.quat_rotate(first.rotation, half)
        pull.second_lever = wp.quat_rotate(second.rotation, -half)
        stretch = second.shift - first.shift + (pull.second_lever - pull.first_lever + 2.0 * half)
        excess = wp.min(wp.length_sq(stretch) / (tie.slack * tie.slack), MOST_STIFFENING)
        pull.mass = dt * dt * tie.stiffness * (1.0 + 3.0 * excess)
        plant.pulls[index] = pull
        impulse = dt * tie.stiffness * (1.0 + excess) * stretch
        for end in range(2):
            rod, lever = tie.rods[end], wp.where(end == 0, pull.first_lever, pull.second_lever)
            mass = pull.mass * wp.identity(3, float)
            plant.own_inertias[rod] = with_mass(plant.own_inertias[rod], lever, mass)
            plant.momenta[rod] = plant.momenta[rod] + impulse_at(lever, impulse)
            impulse = -impulse


@wp.func(inline=True)
def drag_along(plant: Plant, velocities: int, impulses: int) -> None:
    """Add to one row of the vectors what the ties' far ends give, if they move as in another."""
    for index in range(plant.ties.shape[0]):
        rods, pull = plant.ties[index].rods, plant.pulls[index]
        first = pull.mass * velocity_on(plant.vectors[velocities, rods[0]], pull.first_lever)
        second = pull.mass * velocity_on(plant.vectors[velocities, rods[1]], pull.second_lever)
        on_first = impulse_at(pull.first_lever, second)
        plant.vectors[impulses, rods[0]] = plant.vectors[impulses, rods[0]] + on_first
        on_second = impulse_at(pull.second_lever, first)
        plant.vectors[impulses, rods[1]] = plant.vectors[impulses, rods[1]] + on_second
