"""One implicit step of a plant, with the contacts that push it."""

import warp as wp

from .arrays import Plant, Push
from .pushes import choose_pushes, finish_pushes, load_pushes, measure_pushes
from .rods import factor_rods, load_rods, respond, turn_joints
from .ties import drag_along, load_ties
from .tuning import GRADIENT_STEPS, PASSES

# The rows of `Plant.vectors`. With P for the articulated inertia and N for `drag_along`, the
# velocities solve (P - N) v = momenta. MOMENTUM is P times DIRECTION, and DRAGGED is N times it.
VELOCITY, RESIDUAL, RESPONSE, DIRECTION, MOMENTUM, DRAGGED = range(6)


@wp.func(inline=True)
def combine(plant: Plant, row: int, kept: float, other: int, share: float) -> None:
    for index in range(plant.rods.shape[0]):
        added = share * plant.vectors[other, index]
        plant.vectors[row, index] = kept * plant.vectors[row, index] + added


@wp.func(inline=True)
def clear(plant: Plant, row: int) -> None:
    for index in range(plant.rods.shape[0]):
        plant.vectors[row, index] = wp.spatial_vector()


@wp.func(inline=True)
def work(plant: Plant, velocities: int, impulses: int) -> float:
    total = float(0.0)
    for index in range(plant.rods.shape[0]):
        total += wp.dot(plant.vectors[velocities, index], plant.vectors[impulses, index])
    return total


@wp.func
def settle_ties(plant: Plant) -> None:
    """By conjugate gradients, from the change of velocity that DIRECTION holds."""
    clear(plant, RESIDUAL)
    drag_along(plant, DIRECTION, RESIDUAL)
    before = float(0.0)
    for _ in range(GRADIENT_STEPS):
        combine(plant, RESPONSE, 0.0, RESIDUAL, 1.0)
        respond(plant, RESPONSE)
        left = work(plant, RESPONSE, RESIDUAL)
        kept = wp.where(before > 0.0, left / before, 0.0)
        combine(plant, DIRECTION, kept, RESPONSE, 1.0)
        combine(plant, MOMENTUM, kept, RESIDUAL, 1.0)
        clear(plant, DRAGGED)
        drag_along(plant, DIRECTION, DRAGGED)
        combine(plant, DRAGGED, -1.0, MOMENTUM, 1.0)
        curvature = work(plant, DIRECTION, DRAGGED)
        if left <= 0.0 or curvature <= 0.0:
            break
        combine(plant, VELOCITY, 1.0, DIRECTION, left / curvature)
        combine(plant, RESIDUAL, 1.0, DRAGGED, -left / curvature)
        before = left


@wp.kernel
def step_plant(plant: Plant, pushes: wp.array[Push], dt: float) -> None:
    load_rods(plant, dt)
    load_ties(plant, dt)
    for index in range(plant.rods.shape[0]):
        plant.vectors[VELOCITY, index] = plant.velocities[index]
    for turn in range(PASSES):
        choose_pushes(plant, pushes, VELOCITY, dt)
        is_pushed = bool(False)
        for link in range(plant.claims.shape[0]):
            is_pushed = is_pushed or plant.claims[link] > 0.0
        for index in range(pushes.shape[0]):
            is_pushed = is_pushed or wp.length_sq(pushes[index].impulse) > 0.0
        if turn > 0 and not is_pushed:
            break
        for index in range(plant.rods.shape[0]):
            plant.inertias[index] = plant.own_inertias[index]
            plant.vectors[RESPONSE, index] = plant.momenta[index]
        load_pushes(plant, pushes, RESPONSE, dt)
        factor_rods(plant)
        drag_along(plant, VELOCITY, RESPONSE)
        respond(plant, RESPONSE)
        for index in range(plant.rods.shape[0]):
            velocity = plant.vectors[RESPONSE, index]
            plant.vectors[DIRECTION, index] = velocity - plant.vectors[VELOCITY, index]
            plant.vectors[VELOCITY, index] = velocity
        if plant.ties.shape[0] > 0:
            settle_ties(plant)
        measure_pushes(plant, pushes, VELOCITY)
    finish_pushes(plant, pushes, dt)
    for index in range(plant.rods.shape[0]):
        plant.velocities[index] = plant.vectors[VELOCITY, index]
    turn_joints(plant, dt)
