"""Shape preservation: flesh relaxes toward the tracked pose, so that no dent or drift stays."""

import warp as wp

from .arrays import Material


@wp.func
def preserve_shape(material: Material, dt: float) -> float:
    """The share of its offset and strain that flesh keeps over a substep."""
    return 1.0 - material.shape_rate * dt


@wp.func
def preserving_velocity(material: Material, dent: wp.vec3) -> wp.vec3:
    """What that adds to the velocity of dented skin, m/s."""
    return -(material.shape_rate * dent)
