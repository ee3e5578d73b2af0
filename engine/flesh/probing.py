"""Show the particles: where each cell of them is, and how strained."""

import warp as wp

from ..articulation.arrays import Skeletons
from ..articulation.links import on_link
from .arrays import PARTICLES_PER_CELL, Flesh
from .decoupling import cell_rotation
from .materials import green_strain
from .particles import offset_of, strain_of


@wp.kernel
def probe_cells(
    skeletons: Skeletons, flesh: Flesh, poses: wp.array[wp.transform], strains: wp.array[float]
) -> None:
    index = wp.tid()
    cell = flesh.cells[index]
    offset, mass, strain = wp.vec3(), float(1e-30), float(0.0)
    for slot in range(PARTICLES_PER_CELL):
        particle = PARTICLES_PER_CELL * index + slot
        offset += cell.masses[slot] * offset_of(flesh, particle)
        mass += cell.masses[slot]
        green = green_strain(strain_of(flesh, particle))
        strain = wp.max(strain, wp.sqrt(wp.ddot(green, green)))
    first = on_link(skeletons, cell.link, cell.centre)
    second = on_link(skeletons, cell.second_link, cell.centre)
    rotation = cell_rotation(skeletons, cell)
    position = wp.lerp(first, second, cell.second_weight) + wp.quat_rotate(rotation, offset / mass)
    poses[index] = wp.transform(position, rotation)
    strains[index] = strain
