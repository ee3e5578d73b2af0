"""Spatial vectors and inertias, for kernels: (angular, linear), about some point."""

import warp as wp


@wp.func
def from_blocks(a: wp.mat33, b: wp.mat33, c: wp.mat33, d: wp.mat33) -> wp.spatial_matrix:
    matrix = wp.spatial_matrix()
    matrix[:3, :3] = a
    matrix[:3, 3:] = b
    matrix[3:, :3] = c
    matrix[3:, 3:] = d
    return matrix


@wp.func
def inverse(matrix: wp.mat33) -> wp.mat33:
    """Of a positive one. A needle's inertia has a determinant too small for single precision."""
    scale = 1.0 / wp.trace(matrix)
    return scale * wp.inverse(scale * matrix)


@wp.func
def invert_inertia(inertia: wp.spatial_matrix) -> wp.spatial_matrix:
    linear = inverse(inertia[3:, 3:])
    coupling = inertia[:3, 3:] * linear
    angular = inverse(inertia[:3, :3] - coupling * inertia[3:, :3])
    cross = -angular * coupling
    return from_blocks(angular, cross, wp.transpose(cross), linear - wp.transpose(coupling) * cross)


@wp.func
def impulse_at(lever: wp.vec3, impulse: wp.vec3) -> wp.spatial_vector:
    return wp.spatial_vector(wp.cross(lever, impulse), impulse)


@wp.func
def velocity_on(velocity: wp.spatial_vector, lever: wp.vec3) -> wp.vec3:
    return wp.spatial_bottom(velocity) + wp.cross(wp.spatial_top(velocity), lever)
