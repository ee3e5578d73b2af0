"""Arithmetic on one (3,) vector at a time, for which NumPy's own functions are slow."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ..shot import Array


def cross(a: Array, b: Array) -> Array:
    (x, y, z), (u, v, w) = a.tolist(), b.tolist()
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


def length(vector: Array) -> float:
    return math.hypot(*vector.tolist())


def direction(vector: Array) -> Array:
    return vector / (length(vector) + 1e-12)


def at_most(vector: Array, most: float) -> Array:
    return vector * min(most / (length(vector) + 1e-12), 1.0)


def flattened(vector: Array, normal: Array) -> Array:
    return np.asarray(vector - normal * (vector @ normal))


def rotation(vector: Array) -> Array:
    """(3, 3) for a rotation vector."""
    angle, (x, y, z) = length(vector), direction(vector).tolist()
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + math.sin(angle) * skew + (1 - math.cos(angle)) * skew @ skew)


def swing(start: Array, end: Array) -> Array:
    """The rotation vector that turns one direction the shortest way to another."""
    axis = cross(start, end)
    return direction(axis) * math.atan2(length(axis), start @ end)


def angle_about(axis: Array, start: Array, end: Array) -> float:
    return math.atan2(cross(start, end) @ axis, flattened(start, axis) @ end)


def slerp(first: Array, last: Array, share: float | Array) -> Array:
    """Of (..., 3, 3) rotations."""
    turns = Rotation.from_matrix(last @ first.swapaxes(-1, -2)).as_rotvec()
    return np.asarray(Rotation.from_rotvec(share * turns).as_matrix() @ first)
