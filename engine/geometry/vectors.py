"""Small helpers that both sides of the add-on use. Needs only numpy."""

import itertools

import numpy as np

from ..shot import Array


def box_corners(points: Array) -> Array:
    """(8, 3) of the box around (N, 3) points."""
    ranges = ((column.min(), column.max()) for column in points.T)  # far quicker than by axis
    return np.array(list(itertools.product(*ranges)))


def transformed(matrix: Array, points: Array) -> Array:
    """(..., 3) points through a (3, 4) or (4, 4) affine map."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def up_from(gravity: tuple[float, float, float] | Array) -> Array:
    """(3,) against gravity, or the first of (F, 3) that is on. Z if there is none."""
    pulls = np.reshape(gravity, (-1, 3))
    return unit(np.r_[-pulls[pulls.any(axis=1)], [[0.0, 0.0, 1.0]]][0])


def without_sign_flips(quaternions: Array) -> Array:
    """(T, 4). q and -q are one rotation, but blending between them spins the long way round."""
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1)
    return quaternions * np.cumprod(np.r_[1, flips])[:, None]


def unit(vectors: Array) -> Array:
    """Along the last axis. Zero becomes some direction."""
    return (vectors + 1e-30) / np.linalg.norm(vectors.astype(float) + 1e-30, axis=-1, keepdims=True)


def smoothstep(low: float, high: float, values: Array) -> Array:
    """0 up to `low`, and 1 from `high`."""
    shares = ((values - low) / (high - low)).clip(0, 1)
    return shares * shares * (3 - 2 * shares)


def normals_at_vertices(vertices: Array, triangles: Array) -> Array:
    """(V, 3) of unit length."""
    a, b, c = vertices[triangles.T]
    faces = np.repeat(np.cross(b - a, c - a), 3, axis=0)
    sums = [np.bincount(triangles.ravel(), axis, len(vertices)) for axis in faces.T]
    return unit(np.column_stack(sums))
