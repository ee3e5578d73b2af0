"""Find one particle in the packs. Particles are numbered by cell, and packed by slot."""

import numpy as np
import warp as wp

from ..shot import Array
from .packs import CELLS_PER_PACK, number
from .state import PARTICLES_PER_CELL, State


@wp.func
def address_of(particle: int) -> tuple[int, int]:
    """Its pack, and its place there."""
    cell = particle // PARTICLES_PER_CELL
    pack = PARTICLES_PER_CELL * (cell // CELLS_PER_PACK) + particle % PARTICLES_PER_CELL
    return pack, cell % CELLS_PER_PACK


@wp.func
def offset_of(state: State, particle: int) -> wp.vec3:
    pack, place = address_of(particle)
    offset = wp.vec3()
    for row in range(3):
        offset[row] = number(state.offsets, pack, row, place)
    return offset


@wp.func
def strain_of(state: State, particle: int) -> wp.mat33:
    pack, place = address_of(particle)
    strain = wp.mat33()
    for column in range(3):
        for row in range(3):
            strain[row, column] = number(state.strains, pack, 3 * column + row, place)
    return strain


def packed(values: Array, struct: type) -> Array:
    """Rows of a struct of packs, from its (particles, fields) numbers."""
    cells = values.reshape(-1, CELLS_PER_PACK, PARTICLES_PER_CELL, values.shape[1])
    numbers = np.ascontiguousarray(cells.transpose(0, 2, 3, 1), np.float32)
    return numbers.ravel().view(struct.numpy_dtype())  # type: ignore[attr-defined]


def unpacked(packs: Array) -> Array:
    """(particles, fields)."""
    numbers = packs.view(np.float32).reshape(len(packs), -1, CELLS_PER_PACK)
    cells = numbers.reshape(-1, PARTICLES_PER_CELL, *numbers.shape[1:]).transpose(0, 3, 1, 2)
    return cells.reshape(-1, numbers.shape[1])
