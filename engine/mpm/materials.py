"""Constitutive models. Both stay finite, and recover, when flesh is crushed inside out."""

import warp as wp

from .kabsch import closest_rotation
from .state import Flesh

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
def piola_stress(flesh: Flesh, corotated: int, deformation: wp.mat33) -> wp.mat33:
    """First Piola-Kirchhoff stress per unit density, m²/s²."""
    areas = cofactor(deformation)
    swelling = wp.dot(deformation[0], areas[0]) - 1.0
    swelling = wp.clamp(swelling, -GREATEST_VOLUME_CHANGE, GREATEST_VOLUME_CHANGE)
    if corotated:
        rotation = wp.quat_to_matrix(closest_rotation(deformation))
        return 2.0 * flesh.shear * (deformation - rotation) + flesh.lame * swelling * areas
    # Neo-Hookean with ψ = μ/2 (|F|² - 3) - μ (J - 1) + (λ + μ)/2 (J - 1)².
    return flesh.shear * (deformation - areas) + (flesh.lame + flesh.shear) * swelling * areas
