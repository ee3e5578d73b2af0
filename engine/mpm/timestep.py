"""The rates that flesh works at, and the CFL time step that they allow."""

import math

from ..shot import Body
from .flesh import ANCHOR_DAMPING

# Rates are in units of the speed of sound over the cell size.
LONE_FREQUENCY = 2.7  # of a lone particle, which is a soft prop's worst case
HIGHEST_FREQUENCY = 2.0  # of an avatar, whose tissues are held below it
ANCHOR_FREQUENCY = 1.0
TRANSFER_RATE = 0.3
SHEAR_DAMPING = 0.3  # of the fastest shear, by viscosity
AVATAR_VISCOSITY = 0.15  # the retardation time, in the inverse of those units
DEAD_PROP_VISCOSITY = 3.0  # times the square of 1 - bounce
MOST_VISCOSITY = 0.75  # more would shorten the step, and `hysteresis` takes more from a bounce
CFL_NUMBER = 0.85
# Flesh is soft until it is strained by about a third, and then its fibres take the load.
STIFFENING = 6.0
LONE_SHEAR = 8.0  # the square of a lone particle's frequency, in the speed of shear waves
GREATEST_SHEAR = 1 / 6  # of an avatar's bulk modulus


def flesh_of(body: Body, modulus: float, cell_size: float) -> dict[str, float]:
    """The fields of `Flesh`, given the square of the speed of sound, m²/s², and a size in m."""
    is_avatar = body.kind == "AVATAR"
    rate = math.sqrt(max(modulus, 1.0)) / cell_size
    elastic, anchor, damping = LONE_FREQUENCY, 0.0, 0.0
    viscosity = min(DEAD_PROP_VISCOSITY * (1 - body.bounce) ** 2, MOST_VISCOSITY)
    if is_avatar:
        elastic, anchor, viscosity = HIGHEST_FREQUENCY, ANCHOR_FREQUENCY, AVATAR_VISCOSITY
        damping = ANCHOR_DAMPING * anchor + SHEAR_DAMPING
    # The step is that of the fastest damped oscillator.
    damping += 0.5 * viscosity * elastic**2
    return {
        "stiffening": STIFFENING * is_avatar,
        "sharing": is_avatar,
        "greatest_shear": modulus * (GREATEST_SHEAR if is_avatar else 1),
        "viscous_time": viscosity / rate,
        "cell_size": cell_size,
        "transfer_rate": TRANSFER_RATE * rate,
        "anchor_frequency": anchor * rate,
        "shape_rate": body.shape_rate * is_avatar,
        "longest_step": CFL_NUMBER * 2 / (rate * (math.hypot(elastic, anchor, damping) + damping)),
    }


def greatest_viscosity(modulus: float, cell_size: float) -> float:
    """In shear, m²/s, that the step allows."""
    return 2 * SHEAR_DAMPING * math.sqrt(max(modulus, 1.0)) * cell_size / LONE_SHEAR
