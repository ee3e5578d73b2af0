"""The rates that flesh works at, and the CFL time step that they allow."""

import math

from ..shot import Body
from .tuning import (
    ANCHOR_DAMPING,
    ANCHOR_FREQUENCY,
    AVATAR_VISCOSITY,
    CFL_NUMBER,
    DEAD_PROP_VISCOSITY,
    GREATEST_SHEAR,
    GREATEST_STRAIN,
    HIGHEST_FREQUENCY,
    LONE_FREQUENCY,
    LONE_SHEAR,
    MOST_VISCOSITY,
    SHEAR_DAMPING,
    STIFFENING,
    TRANSFER_RATE,
    UNLIMITED,
)


def rates_of(body: Body, is_anchored: bool, modulus: float, cell_size: float) -> dict[str, float]:
    """Fields of `Material`, given the square of the speed of sound, m²/s², and a size in m."""
    rate = math.sqrt(max(modulus, 1.0)) / cell_size
    elastic, anchor, damping = LONE_FREQUENCY, 0.0, 0.0
    viscosity = min(DEAD_PROP_VISCOSITY * (1 - body.bounce) ** 2, MOST_VISCOSITY)
    if is_anchored:
        elastic, anchor, viscosity = HIGHEST_FREQUENCY, ANCHOR_FREQUENCY, AVATAR_VISCOSITY
        damping = ANCHOR_DAMPING * anchor + SHEAR_DAMPING
    # The step is that of the fastest damped oscillator.
    damping += 0.5 * viscosity * elastic**2
    return {
        "is_anchored": is_anchored,
        "bounce": 1.0 if is_anchored else body.bounce,
        "greatest_strain": GREATEST_STRAIN if is_anchored else UNLIMITED,
        "stiffening": STIFFENING * is_anchored,
        "sharing": is_anchored,
        "greatest_shear": modulus * (GREATEST_SHEAR if is_anchored else 1),
        "viscous_time": viscosity / rate,
        "cell_size": cell_size,
        "transfer_rate": TRANSFER_RATE * rate,
        "anchor_frequency": anchor * rate,
        "shape_rate": body.shape_rate * is_anchored,
        "longest_step": CFL_NUMBER * 2 / (rate * (math.hypot(elastic, anchor, damping) + damping)),
    }


def greatest_viscosity(modulus: float, cell_size: float) -> float:
    """In shear, m²/s, that the step allows."""
    return 2 * SHEAR_DAMPING * math.sqrt(max(modulus, 1.0)) * cell_size / LONE_SHEAR
