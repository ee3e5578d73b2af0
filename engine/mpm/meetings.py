"""Where two triangles can touch: a vertex on a face, a face on a vertex, or an edge on an edge.

A triangle is a matrix with a corner in each row. Nothing here depends on which way a face is wound,
so open sheets and closed solids are alike.
"""

import warp as wp

from .state import Face, Meeting, Model

VERTEX_FACE, FACE_VERTEX, EDGE_EDGE = range(3)
PARALLEL = 1e-3  # rad; the ends of edges that are as parallel as this meet faces instead


@wp.func
def triangle_from(mesh: wp.uint64, corner: int) -> wp.mat33:
    """A face, beginning at that corner of it."""
    first = corner - corner % 3
    return wp.matrix_from_rows(
        wp.mesh_get_point(mesh, corner),
        wp.mesh_get_point(mesh, first + (corner + 1) % 3),
        wp.mesh_get_point(mesh, first + (corner + 2) % 3),
    )


@wp.func
def rolled(triangle: wp.mat33, start: int) -> wp.mat33:
    return wp.matrix_from_rows(
        triangle[start], triangle[(start + 1) % 3], triangle[(start + 2) % 3]
    )


@wp.func
def moved(pose: wp.transform, triangle: wp.mat33) -> wp.mat33:
    return wp.matrix_from_rows(
        wp.transform_point(pose, triangle[0]),
        wp.transform_point(pose, triangle[1]),
        wp.transform_point(pose, triangle[2]),
    )


@wp.func
def area_normal(triangle: wp.mat33) -> wp.vec3:
    return wp.cross(triangle[1] - triangle[0], triangle[2] - triangle[0])


@wp.func
def longest_edge(triangle: wp.mat33) -> float:
    a, b = triangle[1] - triangle[0], triangle[2] - triangle[0]
    return wp.sqrt(wp.max(wp.vec3(wp.length_sq(a), wp.length_sq(b), wp.length_sq(a - b))))


@wp.func
def heights_over(triangle: wp.mat33, normal: wp.vec3, points: wp.mat33) -> wp.vec3:
    return wp.vec3(
        wp.dot(points[0] - triangle[0], normal),
        wp.dot(points[1] - triangle[0], normal),
        wp.dot(points[2] - triangle[0], normal),
    )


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
def direction_of(kind: int, first: wp.mat33, second: wp.mat33) -> wp.vec3:
    """The normal of a meeting between the triangles' first features, to either side."""
    if kind == VERTEX_FACE:
        return wp.normalize(area_normal(second))
    if kind == FACE_VERTEX:
        return wp.normalize(area_normal(first))
    return wp.normalize(wp.cross(first[1] - first[0], second[1] - second[0]))


@wp.func
def places_of(kind: int, first: wp.mat33, second: wp.mat33) -> tuple[wp.vec3, wp.vec3, float]:
    """Barycentric places where the features face each other, and how far past a rim that is, m."""
    vertex = wp.vec3(1.0, 0.0, 0.0)
    if kind == VERTEX_FACE:
        on_second, beyond_second = beneath(second, first[0])
        return vertex, on_second, beyond_second
    if kind == FACE_VERTEX:
        on_first, beyond_first = beneath(first, second[0])
        return on_first, vertex, beyond_first
    one, other, apart = first[1] - first[0], second[1] - second[0], second[0] - first[0]
    normal = wp.cross(one, other)
    squared = wp.length_sq(normal)
    if squared <= PARALLEL * PARALLEL * wp.length_sq(one) * wp.length_sq(other):
        return vertex, vertex, 1e30
    s = wp.dot(wp.cross(apart, other), normal) / squared
    t = wp.dot(wp.cross(apart, one), normal) / squared
    outside = wp.max(
        (wp.abs(s - 0.5) - 0.5) * wp.length(one), (wp.abs(t - 0.5) - 0.5) * wp.length(other)
    )
    return wp.vec3(1.0 - s, s, 0.0), wp.vec3(1.0 - t, t, 0.0), outside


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


@wp.func
def owns_vertex(face: Face, corner: int) -> bool:
    return (face.owns >> corner) & 1 != 0


@wp.func
def owns_edge(face: Face, corner: int) -> bool:
    return (face.owns >> (3 + corner)) & 1 != 0


@wp.func
def vertex_leads(model: Model, shell: int, corner: int, way: wp.vec3, lean: float) -> bool:
    """Whether no edge runs from a vertex that way, by more than the sine `lean`."""
    mesh, around = model.shells[shell].mesh, int(corner)
    while True:
        triangle = triangle_from(mesh, around)
        for k in range(1, 3):
            edge = triangle[k] - triangle[0]
            if wp.dot(edge, way) > lean * wp.length(edge):
                return False
        around = model.faces[model.shells[shell].first_face + around // 3].fans[around % 3]
        if around == corner:
            break
    return True


@wp.func
def edge_leads(model: Model, shell: int, corner: int, way: wp.vec3, lean: float) -> bool:
    """Whether neither face runs from an edge that way, by more than the sine `lean`."""
    mesh = model.shells[shell].mesh
    triangle = triangle_from(mesh, corner)
    opposite = model.faces[model.shells[shell].first_face + corner // 3].opposites[corner % 3]
    along = wp.normalize(triangle[1] - triangle[0])
    one, other = triangle[2] - triangle[0], wp.mesh_get_point(mesh, opposite) - triangle[0]
    if wp.dot(one, way) > lean * wp.length(wp.cross(one, along)):
        return False
    return wp.dot(other, way) <= lean * wp.length(wp.cross(other, along))


@wp.func
def is_foremost(
    model: Model, bodies: wp.vec2i, meeting: Meeting, turn: wp.quat, lean: float
) -> bool:
    """Whether both features are the foremost of their meshes along the normal.

    One that is not could only be reached through its neighbours, and its contact would be a hook.
    `turn` is from the first mesh's axes to the second's.
    """
    back = -wp.quat_rotate_inv(turn, meeting.normal)
    if meeting.kind == VERTEX_FACE:
        return vertex_leads(model, bodies[0], meeting.corners[0], back, lean)
    if meeting.kind == FACE_VERTEX:
        return vertex_leads(model, bodies[1], meeting.corners[1], meeting.normal, lean)
    if not edge_leads(model, bodies[0], meeting.corners[0], back, lean):
        return False
    return edge_leads(model, bodies[1], meeting.corners[1], meeting.normal, lean)
