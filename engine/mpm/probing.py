"""Show the particles: where each cell of them is, and how strained."""

import warp as wp

from .guide import cell_rotation
from .materials import green_strain
from .particles import offset_of, strain_of
from .state import PARTICLES_PER_CELL, Model, State


@wp.kernel
def probe_cells(
    model: Model, state: State, poses: wp.array[wp.transform], strains: wp.array[float]
) -> None:
    index = wp.tid()
    cell = model.cells[index]
    offset, mass, strain = wp.vec3(), float(1e-30), float(0.0)
    for slot in range(PARTICLES_PER_CELL):
        particle = PARTICLES_PER_CELL * index + slot
        offset += cell.masses[slot] * offset_of(state, particle)
        mass += cell.masses[slot]
        green = green_strain(strain_of(state, particle))
        strain = wp.max(strain, wp.sqrt(wp.ddot(green, green)))
    first = wp.transform_point(state.parts[cell.part].now.tracked, cell.centre)
    second = wp.transform_point(state.parts[cell.second_part].now.tracked, cell.centre)
    rotation = cell_rotation(state, cell)
    position = wp.lerp(first, second, cell.second_weight) + wp.quat_rotate(rotation, offset / mass)
    poses[index] = wp.transform(position, rotation)
    strains[index] = strain
