"""Triangles, for kernels. Each is a matrix with a corner in each row."""

import warp as wp


@wp.func
def triangle_from(mesh: wp.uint64, corner: int) -> wp.mat33:
    """A face, beginning at that corner of it."""
    first = corner - corner % 3
    second = wp.mesh_get_point(mesh, first + (corner + 1) % 3)
    third = wp.mesh_get_point(mesh, first + (corner + 2) % 3)
    return wp.matrix_from_rows(wp.mesh_get_point(mesh, corner), second, third)


@wp.func
def rolled(triangle: wp.mat33, start: int) -> wp.mat33:
    second, third = triangle[(start + 1) % 3], triangle[(start + 2) % 3]
    return wp.matrix_from_rows(triangle[start], second, third)


@wp.func
def moved(pose: wp.transform, triangle: wp.mat33) -> wp.mat33:
    first, second = wp.transform_point(pose, triangle[0]), wp.transform_point(pose, triangle[1])
    return wp.matrix_from_rows(first, second, wp.transform_point(pose, triangle[2]))


@wp.func
def area_normal(triangle: wp.mat33) -> wp.vec3:
    return wp.cross(triangle[1] - triangle[0], triangle[2] - triangle[0])


@wp.func
def longest_edge(triangle: wp.mat33) -> float:
    a, b = triangle[1] - triangle[0], triangle[2] - triangle[0]
    return wp.sqrt(wp.max(wp.vec3(wp.length_sq(a), wp.length_sq(b), wp.length_sq(a - b))))


@wp.func
def heights_over(triangle: wp.mat33, normal: wp.vec3, points: wp.mat33) -> wp.vec3:
    first, second = wp.dot(points[0] - triangle[0], normal), wp.dot(points[1] - triangle[0], normal)
    return wp.vec3(first, second, wp.dot(points[2] - triangle[0], normal))


@wp.func
def beneath(triangle: wp.mat33, point: wp.vec3) -> tuple[wp.vec3, float]:
    """A point's barycentric place on a triangle's plane, and how far outside it that is, m."""
    normal = area_normal(triangle)
    area = wp.length(normal) + 1e-30
    shares, outside = wp.vec3(), float(-1e30)
    for k in range(3):
        start = triangle[(k + 1) % 3]
        edge = triangle[(k + 2) % 3] - start
        inward = wp.dot(wp.cross(edge, point - start), normal) / area
        shares[k] = inward / area
        outside = wp.max(outside, -inward / (wp.length(edge) + 1e-30))
    return shares, outside


@wp.func
def pierces(edges: wp.mat33, heights: wp.vec3, face: wp.mat33, depth: float) -> bool:
    """Whether one triangle's edges, with their corners at those heights, go well through a face."""
    for k in range(3):
        start, end = heights[k], heights[(k + 1) % 3]
        if start * end < 0.0 and wp.min(wp.abs(start), wp.abs(end)) >= depth:
            crossing = wp.lerp(edges[k], edges[(k + 1) % 3], start / (start - end))
            _shares, outside = beneath(face, crossing)
            if outside <= 0.0:
                return True
    return False
