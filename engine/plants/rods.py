"""Rods on sprung ball joints, solved exactly by articulated inertias.

Every spring is implicit. Over a step it amounts to an impulse, and to a mass that adds to the
inertia which that impulse moves.
"""

import warp as wp

from ..geometry.spatial import inverse
from ..geometry.transforms import at_most, rotation_from_vector, vector_from_rotation
from . import tuning
from .arrays import Inertia, Plant


@wp.func
def with_mass(inertia: Inertia, lever: wp.vec3, mass: wp.mat33) -> Inertia:
    """With a point added, whose mass may differ by direction."""
    cross = wp.skew(lever)
    coupling = cross * mass
    return Inertia(
        inertia.angular - coupling * cross, inertia.coupling + coupling, inertia.linear + mass
    )


@wp.func(inline=True)
def load_rods(plant: Plant, dt: float) -> None:
    """Give each its own inertia and momentum, and the spring of its joint."""
    one = wp.identity(3, float)
    for index in range(plant.rods.shape[0]):
        rod = plant.rods[index]
        velocity = plant.velocities[index]
        damped = 1.0 + dt * plant.damping
        mass = damped * rod.mass + dt * rod.air * wp.length(wp.spatial_bottom(velocity))
        plant.own_inertias[index] = Inertia(damped * rod.inertia * one, wp.mat33(), mass * one)
        spin, momentum = rod.inertia * wp.spatial_top(velocity), wp.spatial_bottom(velocity)
        plant.momenta[index] = wp.spatial_vector(spin, rod.mass * momentum)
    for index in range(plant.rods.shape[0] - 1, -1, -1):
        rod = plant.rods[index]
        if rod.parent >= 0:
            bend = vector_from_rotation(plant.turns[index])
            excess = wp.length_sq(bend) / (rod.slack * rod.slack)
            bend = wp.quat_rotate(plant.poses[rod.parent].rotation, bend)
            twist = wp.spatial_vector(dt * rod.stiffness * (1.0 + excess) * bend, wp.vec3())
            plant.momenta[index] = plant.momenta[index] - twist
            plant.momenta[rod.parent] = plant.momenta[rod.parent] + twist
            resistance = dt * wp.max(dt, tuning.RELAXATION_TIME) * rod.stiffness
            plant.factors[index].resistance = resistance * (1.0 + 3.0 * excess)
            # Geometric stiffness: without it, a twig that is pulled taut would whip about.
            taut = dt * dt * wp.length(plant.loads[index]) * wp.length(plant.poses[index].span)
            plant.own_inertias[index].angular = plant.own_inertias[index].angular + taut * one
            plant.loads[rod.parent] = plant.loads[rod.parent] + plant.loads[index]
        plant.loads[index] = wp.vec3()


@wp.func(inline=True)
def factor_rods(plant: Plant) -> None:
    """Fold each into its parent, from the tips down."""
    for index in range(plant.rods.shape[0] - 1, -1, -1):
        parent = plant.rods[index].parent
        if parent >= 0:
            own, cross = plant.inertias[index], wp.skew(plant.poses[index].span)
            coupling = own.coupling + cross * own.linear
            angular = own.angular - coupling * cross + cross * wp.transpose(own.coupling)
            resistance = plant.factors[index].resistance
            give = inverse(angular + resistance * wp.identity(3, float))
            lag = give * coupling
            plant.factors[index].give = give
            plant.factors[index].lag = lag
            below = plant.inertias[parent]
            plant.inertias[parent] = Inertia(
                below.angular + resistance * (give * angular),
                below.coupling + resistance * lag,
                below.linear + own.linear - wp.transpose(coupling) * lag,
            )


@wp.func(inline=True)
def respond(plant: Plant, row: int) -> None:
    """Turn that row of the vectors from impulses on the rods into their velocities."""
    for index in range(plant.rods.shape[0] - 1, -1, -1):
        parent = plant.rods[index].parent
        if parent >= 0:
            factor = plant.factors[index]
            impulse = plant.vectors[row, index]
            push = wp.spatial_bottom(impulse)
            twist = wp.spatial_top(impulse) + wp.cross(plant.poses[index].span, push)
            turning = factor.give * twist
            passed = wp.spatial_vector(factor.resistance * turning, push - twist * factor.lag)
            plant.vectors[row, parent] = plant.vectors[row, parent] + passed
            plant.vectors[row, index] = wp.spatial_vector(turning, wp.vec3())
    for index in range(plant.rods.shape[0]):
        parent = plant.rods[index].parent
        velocity = wp.spatial_vector()
        if parent >= 0:
            factor = plant.factors[index]
            below = plant.vectors[row, parent]
            moving = wp.spatial_bottom(below)
            turning = wp.spatial_top(plant.vectors[row, index]) - factor.lag * moving
            turning += factor.give * (factor.resistance * wp.spatial_top(below))
            moving += wp.cross(turning, plant.poses[index].span)
            velocity = wp.spatial_vector(turning, moving)
        plant.vectors[row, index] = velocity


@wp.func(inline=True)
def turn_joints(plant: Plant, dt: float) -> None:
    for index in range(plant.rods.shape[0]):
        parent = plant.rods[index].parent
        if parent >= 0:
            turning = wp.spatial_top(plant.velocities[index] - plant.velocities[parent])
            turn = wp.quat_rotate_inv(plant.poses[parent].rotation, dt * turning)
            turn = at_most(turn, tuning.GREATEST_TURN)
            plant.turns[index] = wp.normalize(rotation_from_vector(turn) * plant.turns[index])
