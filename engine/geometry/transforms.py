"""Rotations and affine maps, for kernels."""

from typing import TypeAlias

import warp as wp

Affine: TypeAlias = wp.types.matrix((3, 4), wp.float32)  # type: ignore[valid-type]
MOST_ITERATIONS = 24
SETTLED_ANGLE = 1e-4  # rad; Newton's next step would be below float precision


@wp.func
def at_most(vector: wp.vec3, length: float) -> wp.vec3:
    squared = wp.length_sq(vector)
    if squared > length * length:
        return vector * (length / wp.sqrt(squared))
    return vector


@wp.func
def carry(matrix: Affine, point: wp.vec3) -> wp.vec3:
    return matrix * wp.vec4(point[0], point[1], point[2], 1.0)


@wp.func
def affine(axes: wp.mat33, shift: wp.vec3) -> Affine:
    matrix = Affine()
    matrix[:, :3] = axes
    matrix[:, 3] = shift
    return matrix


@wp.func
def compose(outer: Affine, inner: Affine) -> Affine:
    return affine(outer[:, :3] * inner[:, :3], carry(outer, inner[:, 3]))


@wp.func
def as_affine(pose: wp.transform) -> Affine:
    axes = wp.quat_to_matrix(wp.transform_get_rotation(pose))
    return affine(axes, wp.transform_get_translation(pose))


@wp.func
def blend_rotations(first: wp.quat, second: wp.quat, weight: float) -> wp.quat:
    return wp.normalize(first + (second * wp.sign(wp.dot(first, second)) - first) * weight)


@wp.func
def rotation_from_vector(vector: wp.vec3) -> wp.quat:
    return wp.quat_from_axis_angle(wp.normalize(vector), wp.length(vector))


@wp.func
def vector_from_rotation(rotation: wp.quat) -> wp.vec3:
    axis = wp.vec3(rotation[0], rotation[1], rotation[2]) * wp.sign(rotation[3])
    return wp.normalize(axis) * 2.0 * wp.atan2(wp.length(axis), wp.abs(rotation[3]))


@wp.func
def closest_rotation(matrix: wp.mat33) -> wp.quat:
    """Maximise tr(Rᵀ matrix) by Newton's method.

    Unlike an SVD alone in single precision, it answers a symmetric matrix with exactly the
    identity, so an undisturbed bone never drifts.
    """
    scaled = matrix * wp.sqrt(3.0 / (wp.ddot(matrix, matrix) + 1e-36))
    rotation = wp.quat_from_matrix(scaled)
    for iteration in range(MOST_ITERATIONS):
        rest = wp.transpose(wp.quat_to_matrix(rotation)) * scaled
        slope = wp.vec3(rest[2, 1] - rest[1, 2], rest[0, 2] - rest[2, 0], rest[1, 0] - rest[0, 1])
        curvature = wp.trace(rest) * wp.identity(3, float) - 0.5 * (rest + wp.transpose(rest))
        minor = curvature[0, 0] * curvature[1, 1] - curvature[0, 1] * curvature[1, 0]
        if (
            iteration == 0
            and wp.min(wp.vec3(curvature[0, 0], minor, wp.determinant(curvature))) <= 0.0
        ):
            # From so far off, Newton could end at a saddle.
            left, _stretches, right = wp.svd3(scaled)
            rotation = wp.quat_from_matrix(left * wp.transpose(right))
            continue
        axis = wp.normalize(wp.inverse(curvature) * slope)
        angle = wp.atan2(wp.dot(axis, slope), wp.dot(axis, curvature * axis))
        rotation = wp.normalize(rotation * rotation_from_vector(angle * axis))
        if wp.abs(angle) < SETTLED_ANGLE:
            break
    return rotation
