"""Constitutive models. Both stay finite, and recover, when flesh is crushed inside out.

In an avatar, a cell's particles share one pressure. With one each, flesh that keeps its volume
would lock.
"""

import warp as wp

from ..geometry.transforms import closest_rotation
from . import packs
from .arrays import Material, Tissue
from .packs import Matrices, Pack, add, cross, dot, greatest, item, least, mul, sub  # noqa: F401

# The volume term stiffens without bound; past this it would outrun the time step.
GREATEST_VOLUME_CHANGE = 1.0


@wp.func
def cofactor(deformation: wp.mat33) -> wp.mat33:
    """J F⁻ᵀ, without the division."""
    x, y, z = deformation[0], deformation[1], deformation[2]
    return wp.matrix_from_rows(wp.cross(y, z), wp.cross(z, x), wp.cross(x, y))


@wp.func
def green_strain(change: wp.mat33) -> wp.mat33:
    """From F - I."""
    return 0.5 * (change + wp.transpose(change) + wp.transpose(change) * change)


@wp.func
def swelling_of(deformation: Matrices) -> Pack:
    """J - 1."""
    change = dot(deformation.x, cross(deformation.y, deformation.z)) - Pack(1.0)
    return least(greatest(change, Pack(-GREATEST_VOLUME_CHANGE)), Pack(GREATEST_VOLUME_CHANGE))


@wp.func(inline=False)
def corotated_slope(deformation: wp.mat33) -> wp.mat33:
    return 2.0 * (deformation - wp.quat_to_matrix(closest_rotation(deformation)))


@wp.func
def piola_stress(
    material: Material, tissue: Tissue, deformation: Matrices, swelling: Pack
) -> Matrices:
    """First Piola-Kirchhoff stress per unit density, m²/s², given its cell's mean J - 1.

    Neo-Hookean, with ψ = μ (e + stiffening e²/2) + λ/2 (J - 1)² and e = (|F|² + (J - 2)²)/2 - 2.
    Corotated, with ψ = μ |F - R|² + λ/2 (J - 1)².
    """
    x, y, z = deformation.x, deformation.y, deformation.z
    areas = Matrices(cross(y, z), cross(z, x), cross(x, y))
    own = swelling_of(deformation)
    pressure, shrinking = tissue.lame * (own + material.sharing * (swelling - own)), own - Pack(1.0)
    energy = 0.5 * (dot(deformation, deformation) + shrinking * shrinking) - Pack(2.0)
    shear = tissue.shear * (Pack(1.0) + material.stiffening * greatest(energy, Pack(0.0)))
    shear = least(shear, Pack(material.greatest_shear))
    stress = shear * deformation + (pressure + shear * shrinking) * areas
    if packs.any_above(tissue.corotated, 0.0):
        for place in range(packs.cells_per_thread()):
            if item(tissue.corotated, place) > 0.0:
                one = item(shear, place) * corotated_slope(item(deformation, place))
                stress = packs.with_item(stress, place, one + item(pressure * areas, place))
    return stress
