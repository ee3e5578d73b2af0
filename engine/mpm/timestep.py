"""The rates that flesh works at, and the CFL time step that they allow."""

import math

from ..shot import Array, Body
from .flesh import ANCHOR_DAMPING

# Rates are in units of the speed of sound over the cell size.
HIGHEST_FREQUENCY = 2.7  # of a lone particle, which is the worst case
ANCHOR_FREQUENCY = 1.5
TRANSFER_RATE = 0.3
AVATAR_VISCOSITY = 0.15  # the retardation time, in the inverse of those units
DEAD_PROP_VISCOSITY = 3.0  # times the square of 1 - bounce
MOST_VISCOSITY = 0.75  # more would shorten the step, and `hysteresis` takes more from a bounce
CFL_NUMBER = 0.85


def flesh_of(body: Body, young: float, cell_size: float) -> dict[str, float]:
    """The fields of `Flesh`, for a modulus per unit density in m²/s² and a cell size in m."""
    is_avatar = body.kind == "AVATAR"
    ratio = body.poisson_ratio
    shear = young / (2 * (1 + ratio))
    lame = young * ratio / ((1 + ratio) * (1 - 2 * ratio))
    rate = math.sqrt(max(lame + 2 * shear, 1.0)) / cell_size
    viscosity = min(DEAD_PROP_VISCOSITY * (1 - body.bounce) ** 2, MOST_VISCOSITY)
    viscosity = AVATAR_VISCOSITY if is_avatar else viscosity
    return {
        "shear": shear,
        "lame": lame,
        "viscous_time": viscosity / rate,
        "cell_size": cell_size,
        "transfer_rate": TRANSFER_RATE * rate,
        "anchor_frequency": ANCHOR_FREQUENCY * rate * is_avatar,
        "shape_rate": body.shape_rate * is_avatar,
    }


def stable_step(flesh: Array) -> float:
    """The longest substep, s, for a `Flesh` row: that of its fastest damped oscillator."""
    if flesh["cell_size"] == 0:
        return math.inf
    elastic = HIGHEST_FREQUENCY * flesh["transfer_rate"] / TRANSFER_RATE
    frequency = math.hypot(elastic, flesh["anchor_frequency"])
    damping = 0.5 * flesh["viscous_time"] * elastic**2 + ANCHOR_DAMPING * flesh["anchor_frequency"]
    return float(CFL_NUMBER * 2 / (math.hypot(frequency, damping) + damping))
