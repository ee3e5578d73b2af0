"""Spatial vectors and inertias: (angular, linear), in world axes, about a part's joint."""

import warp as wp

from .state import State


@wp.func
def from_blocks(a: wp.mat33, b: wp.mat33, c: wp.mat33, d: wp.mat33) -> wp.spatial_matrix:
    matrix = wp.spatial_matrix()
    matrix[:3, :3] = a
    matrix[:3, 3:] = b
    matrix[3:, :3] = c
    matrix[3:, 3:] = d
    return matrix


@wp.func
def invert_inertia(inertia: wp.spatial_matrix) -> wp.spatial_matrix:
    linear = wp.inverse(inertia[3:, 3:])
    coupling = inertia[:3, 3:] * linear
    angular = wp.inverse(inertia[:3, :3] - coupling * inertia[3:, :3])
    cross = -angular * coupling
    return from_blocks(angular, cross, wp.transpose(cross), linear - wp.transpose(coupling) * cross)


@wp.func
def impulse_at(lever: wp.vec3, impulse: wp.vec3) -> wp.spatial_vector:
    return wp.spatial_vector(wp.cross(lever, impulse), impulse)


@wp.func
def velocity_at(state: State, part: int, lever: wp.vec3) -> wp.vec3:
    velocity = state.parts[part].velocity
    return wp.spatial_bottom(velocity) + wp.cross(wp.spatial_top(velocity), lever)


@wp.func
def at_most(vector: wp.vec3, length: float) -> wp.vec3:
    squared = wp.length_sq(vector)
    if squared > length * length:
        return vector * (length / wp.sqrt(squared))
    return vector
