"""The rates that flesh works at, and the CFL time step that they allow."""

import math

from ..shot import Body
from . import tuning


def rates_of(body: Body, is_anchored: bool, modulus: float, cell_size: float) -> dict[str, float]:
    """Fields of `Material`, given the square of the speed of sound, m²/s², and a size in m."""
    rate = math.sqrt(max(modulus, 1.0)) / cell_size
    elastic, anchor, damping = tuning.LONE_FREQUENCY, 0.0, 0.0
    viscosity = min(tuning.DEAD_PROP_VISCOSITY * (1 - body.bounce) ** 2, tuning.MOST_VISCOSITY)
    if is_anchored:
        elastic, anchor = tuning.HIGHEST_FREQUENCY, tuning.ANCHOR_FREQUENCY
        viscosity = tuning.AVATAR_VISCOSITY
        damping = tuning.ANCHOR_DAMPING * anchor + tuning.SHEAR_DAMPING
    # The step is that of the fastest damped oscillator.
    damping += 0.5 * viscosity * elastic**2
    return {
        "is_anchored": is_anchored,
        "bounce": 1.0 if is_anchored else body.bounce,
        "greatest_strain": tuning.GREATEST_STRAIN if is_anchored else tuning.UNLIMITED,
        "stiffening": tuning.STIFFENING * is_anchored,
        "sharing": is_anchored,
        "greatest_shear": modulus * (tuning.GREATEST_SHEAR if is_anchored else 1),
        "viscous_time": viscosity / rate,
        "cell_size": cell_size,
        "transfer_rate": tuning.TRANSFER_RATE * rate,
        "anchor_frequency": anchor * rate,
        "shape_rate": body.shape_rate * is_anchored,
        "longest_step": tuning.CFL_NUMBER
        * 2
        / (rate * (math.hypot(elastic, anchor, damping) + damping)),
    }


def greatest_viscosity(modulus: float, cell_size: float) -> float:
    """In shear, m²/s, that the step allows."""
    return 2 * tuning.SHEAR_DAMPING * math.sqrt(max(modulus, 1.0)) * cell_size / tuning.LONE_SHEAR
