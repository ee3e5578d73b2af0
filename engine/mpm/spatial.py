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
def point_velocity(velocity: wp.spatial_vector, lever: wp.vec3) -> wp.vec3:
    return wp.spatial_bottom(velocity) + wp.cross(wp.spatial_top(velocity), lever)


@wp.func
def velocity_at(state: State, part: int, lever: wp.vec3) -> wp.vec3:
    return point_velocity(state.parts[part].velocity, lever)


@wp.func
def point_mobility(state: State, part: int, lever: wp.vec3) -> wp.mat33:
    """Velocity per impulse at a point of a part, 1/kg."""
    spatial = state.joints[part].mobility
    cross = wp.skew(lever)
    coupling = cross * spatial[:3, 3:]
    return spatial[3:, 3:] - coupling - wp.transpose(coupling) - cross * spatial[:3, :3] * cross


@wp.func
def keyed_travel(state: State, part: int, point: wp.vec3) -> wp.vec3:
    """How far a part's animation takes a point of it in this substep, m."""
    now, ahead = state.parts[part].now.tracked, state.parts[part].next.tracked
    local = wp.transform_point(wp.transform_inverse(now), point)
    return wp.transform_point(ahead, local) - wp.transform_point(now, local)


@wp.func
def at_most(vector: wp.vec3, length: float) -> wp.vec3:
    squared = wp.length_sq(vector)
    if squared > length * length:
        return vector * (length / wp.sqrt(squared))
    return vector
