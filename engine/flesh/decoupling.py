"""Deformation gradient decoupling: the animation carries flesh, and strains none of it."""

import warp as wp

from ..articulation.arrays import Skeletons
from ..articulation.links import link_rotation
from ..geometry.transforms import blend_rotations
from .arrays import Cell
from .packs import Matrices, add, mul, times, transposed  # noqa: F401


@wp.func
def cell_rotation(skeletons: Skeletons, cell: Cell) -> wp.quat:
    """Fᵏ: how the guide has turned a cell's flesh."""
    first = link_rotation(skeletons, cell.link)
    second = link_rotation(skeletons, cell.second_link)
    return blend_rotations(first, second, cell.second_weight)


@wp.func
def decouple(strain: Matrices, axes: Matrices, gradient: Matrices, dt: float) -> Matrices:
    """Deformation gradient decoupling, F ← (I + dt ∇v) F (I + dt ∇vᵏ)⁻¹, as F - I.

    Kept in the guide's axes Fᵏ, the two ∇vᵏ cancel and leave Ḟ = (Fᵏ)⁻¹ ∇₀w: the animation
    strains nothing, however fast it is.
    """
    return strain + dt * times(transposed(axes), gradient)
