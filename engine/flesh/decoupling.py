"""Deformation gradient decoupling: the animation carries flesh, and strains none of it."""

import warp as wp

from ..articulation.arrays import Skeletons
from ..articulation.links import link_rotation
from ..geometry.transforms import blend_rotations
from .arrays import Cell
from .packs import Matrices, Vectors, times, transposed


@wp.func
def cell_rotation(skeletons: Skeletons, cell: Cell) -> wp.quat:
    """Fᵏ: how the guide has turned a cell's flesh."""
    first = link_rotation(skeletons, cell.link)
    if cell.second_weight == 0.0:
        return first
    second = link_rotation(skeletons, cell.second_link)
    return blend_rotations(first, second, cell.second_weight)


@wp.func
def decouple(axes: Matrices, velocity: Vectors) -> Vectors:
    """Deformation gradient decoupling, F ← (I + dt ∇v) F (I + dt ∇vᵏ)⁻¹, as a change of axes.

    Kept in the guide's axes Fᵏ, the two ∇vᵏ cancel and leave Ḟ = ∇₀ (Fᵏ)⁻¹ w: the animation
    strains nothing, however fast it is. This returns (Fᵏ)⁻¹ w.
    """
    return times(transposed(axes), velocity)
