"""Where two triangles can touch: a vertex on a face, a face on a vertex, or an edge on an edge.

Nothing here depends on which way a face is wound, so open sheets and closed solids are alike.
"""

import warp as wp

from ..geometry.triangles import area_normal, beneath, triangle_from
from .arrays import Collision, Face, FeaturePair

VERTEX_FACE, FACE_VERTEX, EDGE_EDGE = range(3)
PARALLEL = 1e-3  # rad; the ends of edges that are as parallel as this meet faces instead


@wp.func
def direction_of(kind: int, first: wp.mat33, second: wp.mat33) -> wp.vec3:
    """The normal of a feature pair between the triangles' first features, to either side."""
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
def owns_vertex(face: Face, corner: int) -> bool:
    return (face.owns >> corner) & 1 != 0


@wp.func
def owns_edge(face: Face, corner: int) -> bool:
    return (face.owns >> (3 + corner)) & 1 != 0


@wp.func
def vertex_leads(collision: Collision, shape: int, corner: int, way: wp.vec3, lean: float) -> bool:
    """Whether no edge runs from a vertex that way, by more than the sine `lean`."""
    mesh, around = collision.shapes[shape].mesh, int(corner)
    while True:
        triangle = triangle_from(mesh, around)
        for k in range(1, 3):
            edge = triangle[k] - triangle[0]
            if wp.dot(edge, way) > lean * wp.length(edge):
                return False
        around = collision.faces[collision.shapes[shape].first_face + around // 3].fans[around % 3]
        if around == corner:
            break
    return True


@wp.func
def edge_leads(collision: Collision, shape: int, corner: int, way: wp.vec3, lean: float) -> bool:
    """Whether neither face runs from an edge that way, by more than the sine `lean`."""
    mesh = collision.shapes[shape].mesh
    triangle = triangle_from(mesh, corner)
    face = collision.faces[collision.shapes[shape].first_face + corner // 3]
    opposite = face.opposites[corner % 3]
    along = wp.normalize(triangle[1] - triangle[0])
    one, other = triangle[2] - triangle[0], wp.mesh_get_point(mesh, opposite) - triangle[0]
    if wp.dot(one, way) > lean * wp.length(wp.cross(one, along)):
        return False
    return wp.dot(other, way) <= lean * wp.length(wp.cross(other, along))


@wp.func
def is_foremost(
    collision: Collision, ends: wp.vec2i, features: FeaturePair, turn: wp.quat, lean: float
) -> bool:
    """Whether both features are the foremost of their meshes along the normal.

    One that is not could only be reached through its neighbours, and its contact would be a hook.
    `turn` is from the first mesh's axes to the second's.
    """
    back = -wp.quat_rotate_inv(turn, features.normal)
    if features.kind == VERTEX_FACE:
        return vertex_leads(collision, ends[0], features.corners[0], back, lean)
    if features.kind == FACE_VERTEX:
        return vertex_leads(collision, ends[1], features.corners[1], features.normal, lean)
    if not edge_leads(collision, ends[0], features.corners[0], back, lean):
        return False
    return edge_leads(collision, ends[1], features.corners[1], features.normal, lean)
