"""Small helpers that both sides of the add-on use. Needs only numpy."""

import itertools

import numpy as np

from .shot import Array


def box_corners(points: Array) -> Array:
    """(8, 3) of the box around (N, 3) points."""
    return np.array(
        list(itertools.product(*zip(points.min(axis=0), points.max(axis=0), strict=True)))
    )
