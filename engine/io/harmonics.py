"""How a splat's view-dependent colour turns with it."""

import numpy as np
from scipy.linalg import expm

from ..shot import Array


def harmonics(directions: Array) -> Array:
    """(N, 15) real spherical harmonics of degrees 1 to 3, in the order and signs of splat files."""
    x, y, z = directions.T
    polynomials = [
        -y, z, -x,
        x * y, -y * z, 3 * z * z - 1, -x * z, x * x - y * y,
        -y * (3 * x * x - y * y), x * y * z, -y * (5 * z * z - 1), z * (5 * z * z - 3),
        -x * (5 * z * z - 1), z * (x * x - y * y), -x * (x * x - 3 * y * y),
    ]  # fmt: skip
    squares = [12, 12, 12, 60, 60, 5, 60, 15, 17.5, 420, 10.5, 7, 10.5, 105, 17.5]
    return np.column_stack(polynomials) * np.sqrt(np.array(squares) / (16 * np.pi))


def turning_rates(count: int) -> Array:
    """(3, count, count): the change of that many coefficients per radian about X, Y and Z."""
    directions = np.random.default_rng(0).normal(size=(64, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    step = 1e-6
    # A colour that has turned shows in each direction what it showed a little before that.
    changes = [
        (harmonics(directions - step * np.cross(axis, directions)) - harmonics(directions)) / step
        for axis in np.eye(3)
    ]
    basis = harmonics(directions)
    rates = np.array([np.linalg.lstsq(basis, change, rcond=None)[0] for change in changes])
    return np.round(rates[:, :count, :count], 4)


def turning_series(count: int) -> Array:
    """(3, 7, count, count): a turn by θ about each axis, as amounts of 1, cos θ, sin θ … sin 3θ."""
    angles = 2 * np.pi * np.arange(7) / 7
    waves = [wave(n * angles) for n in (1, 2, 3) for wave in (np.cos, np.sin)]
    turns = expm(angles[:, None, None] * turning_rates(count)[:, None])
    series = np.einsum("wa,xaij->xwij", np.linalg.inv(np.c_[np.ones(7), *waves]), turns)
    return series * (np.abs(series) > 1e-3)
