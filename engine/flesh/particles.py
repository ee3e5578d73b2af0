"""Find one particle in the packs. Particles are numbered by cell, and packed by slot."""

import numpy as np
import warp as wp

from ..articulation.arrays import Skeletons
from ..runtime.arrays import dtype_of
from ..shot import Array
from .arrays import PARTICLES_PER_CELL, Flesh
from .decoupling import cell_rotation
from .packs import CELLS_PER_PACK, number


@wp.func
def address_of(particle: int) -> tuple[int, int]:
    """Its pack, and its place there."""
    cell, slot = particle >> 3, particle & 7  # a signed division is three times the work
    return PARTICLES_PER_CELL * (cell >> 2) + slot, cell & 3


@wp.func
def offset_of(flesh: Flesh, particle: int) -> wp.vec3:
    pack, place = address_of(particle)
    offset = wp.vec3()
    for row in range(3):
        offset[row] = number(flesh.offsets, pack, row, place)
    return offset


@wp.func
def strain_of(flesh: Flesh, particle: int) -> wp.mat33:
    pack, place = address_of(particle)
    strain = wp.mat33()
    for column in range(3):
        for row in range(3):
            strain[row, column] = number(flesh.strains, pack, 3 * column + row, place)
    return strain


def packed(values: Array, struct: type) -> Array:
    """Rows of a struct of packs, from its (particles, fields) numbers."""
    cells = values.reshape(-1, CELLS_PER_PACK, PARTICLES_PER_CELL, values.shape[1])
    numbers = np.ascontiguousarray(cells.transpose(0, 2, 3, 1), np.float32)
    return numbers.ravel().view(dtype_of(struct))


def unpacked(packs: Array) -> Array:
    """(particles, fields)."""
    numbers = packs.view(np.float32).reshape(len(packs), -1, CELLS_PER_PACK)
    cells = numbers.reshape(-1, PARTICLES_PER_CELL, *numbers.shape[1:]).transpose(0, 3, 1, 2)
    return cells.reshape(-1, numbers.shape[1])


@wp.func
def local_dent(flesh: Flesh, particle: int, lever: wp.vec3) -> wp.vec3:
    """The offset that a particle gives to a point on a reference lever, in the guide's axes, m."""
    return offset_of(flesh, particle) + strain_of(flesh, particle) * lever


@wp.func
def to_world_axes(skeletons: Skeletons, flesh: Flesh, particle: int, vector: wp.vec3) -> wp.vec3:
    cell = flesh.cells[particle >> 3]
    return wp.quat_rotate(cell_rotation(skeletons, cell), vector)
