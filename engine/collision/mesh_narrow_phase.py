"""The narrow phase between two hard meshes, on their own vertices, edges and faces.

The first mesh's tree of spheres is walked, and each leaf's triangles meet those of the second mesh
that are near. All is worked out in the second mesh's space.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..bodies.surface import sample_on_guide
from ..contact.arrays import MANIFOLD_POINTS, Contacts
from ..geometry import triangles
from ..kinematics.clock import NEXT
from .arrays import Collision, FeaturePair
from .features import (
    EDGE_EDGE,
    FACE_VERTEX,
    VERTEX_FACE,
    direction_of,
    is_foremost,
    owns_edge,
    owns_vertex,
    places_of,
)
from .queries import shape_triangle

NEIGHBOURHOOD = 1.0  # edges: on a fine mesh, only faces this near the nearest one can matter


@wp.struct
class Query:
    bodies: wp.vec2i
    pose: wp.transform  # from the first mesh's space to the second's
    ahead: wp.transform  # the same a substep on, if nothing touches them
    reach: float  # m
    rim: float  # how far past its rim a feature still meets another, m
    depth: float  # how far through each other features may be, m
    lean: float  # see `is_foremost`
    thread: int  # whose pool takes the contacts; if -1, it only asks whether any is within reach


@wp.struct
class Found:
    is_blocked: bool  # they cross; or when it only asks, they are within reach
    normals: wp.mat33  # of two faces that do, in the first two rows
    first_contact: int


@wp.func
def travel_of(bodies: Bodies, collision: Collision, body: int, corner: int) -> wp.mat33:
    """Of a face's corners within its own mesh's space in this substep, m."""
    travel, mesh = wp.mat33(), collision.shapes[body].mesh
    if bodies.traits[body].mesh_deforms:
        for k in range(3):
            vertex = wp.mesh_get_index(mesh, corner - corner % 3 + (corner + k) % 3)
            index = bodies.traits[body].first_sample + vertex
            ahead, _departure = sample_on_guide(bodies, index, NEXT)
            travel[k] = ahead - bodies.points[index]
    return travel


@wp.func
def add_features(
    contacts: Contacts, collision: Collision, thread: int, features: FeaturePair, head: int
) -> int:
    """Put it before the `head` of a list. Returns the new head."""
    index = wp.atomic_add(contacts.point_counts, thread, 1)
    if index >= contacts.points.shape[2]:
        wp.atomic_max(contacts.shortages, MANIFOLD_POINTS, index + 1)
        return head
    parity = contacts.clock[0].step % 2
    collision.features[parity, thread, index] = features
    contacts.points[parity, thread, index].next = head
    return index


@wp.func
def pair_features(
    collision: Collision,
    query: Query,
    kind: int,
    corners: wp.vec2i,
    first: wp.mat33,
    second: wp.mat33,
    first_travel: wp.mat33,
    second_travel: wp.mat33,
) -> FeaturePair:
    """Of kind -1, unless they face each other now, or will when their gap has closed."""
    features = FeaturePair()
    features.kind = -1
    on_first, on_second, outside = places_of(kind, first, second)
    if outside > query.rim + query.reach:
        return features
    normal = direction_of(kind, first, second)
    gap = wp.dot(first[0] - second[0], normal)
    if wp.abs(gap) > query.reach:
        return features
    normal, gap = normal * wp.sign(gap), wp.abs(gap)
    if outside > query.rim:
        closing = wp.dot(on_second * second_travel - on_first * first_travel, normal)
        when = gap / wp.max(closing, gap + 1e-30)
        moved_on = second + when * second_travel
        on_first, on_second, outside = places_of(kind, first + when * first_travel, moved_on)
        if outside > query.rim:
            return features
    features.kind = kind
    features.corners = corners
    features.first_shares = on_first
    features.second_shares = on_second
    features.normal = normal
    features.gap = gap
    if query.thread < 0:
        return features
    for _side in range(wp.where(gap < query.depth, 2, 1)):
        if is_foremost(
            collision, query.bodies, features, wp.transform_get_rotation(query.pose), query.lean
        ):
            return features
        features.normal = -normal
        features.gap = -gap
    features.kind = -1
    return features


@wp.func
def is_clear(heights: wp.vec3, reach: float) -> bool:
    return wp.min(heights) > reach or wp.max(heights) < -reach


@wp.func
def collide_faces(
    bodies: Bodies,
    contacts: Contacts,
    collision: Collision,
    query: Query,
    faces: wp.vec2i,
    first: wp.mat33,
    first_travel: wp.mat33,
    is_far: bool,
    found: Found,
) -> Found:
    shapes = query.bodies
    second = shape_triangle(collision, shapes[1], 3 * faces[1])
    first_normal = wp.normalize(triangles.area_normal(first))
    second_normal = wp.normalize(triangles.area_normal(second))
    first_heights = triangles.heights_over(second, second_normal, first)
    second_heights = triangles.heights_over(first, first_normal, second)
    if is_clear(first_heights, query.reach) or is_clear(second_heights, query.reach):
        return found
    result = Found(found.is_blocked, found.normals, found.first_contact)
    if triangles.pierces(first, first_heights, second, query.depth) or triangles.pierces(
        second, second_heights, first, query.depth
    ):
        result.is_blocked = True
        result.normals = wp.matrix_from_rows(second_normal, first_normal, wp.vec3())

    one = collision.faces[collision.shapes[shapes[0]].first_face + faces[0]]
    other = collision.faces[collision.shapes[shapes[1]].first_face + faces[1]]
    second_travel = wp.mat33()
    if query.thread >= 0:
        second_travel = travel_of(bodies, collision, shapes[1], 3 * faces[1])
    # Three vertices of each, then nine pairs of edges.
    for feature in range(wp.where(other.owns == 0 or is_far, 3, 15)):
        kind, a, b = int(EDGE_EDGE), feature // 3 - 2, feature % 3
        is_owned = bool(False)
        if feature < 3:
            kind, a, b = VERTEX_FACE, feature, 0
            is_owned = owns_vertex(one, a) and wp.abs(first_heights[a]) <= query.reach
        elif feature < 6:
            kind, a = FACE_VERTEX, 0
            is_owned = owns_vertex(other, b) and wp.abs(second_heights[b]) <= query.reach
        else:
            is_owned = owns_edge(one, a) and owns_edge(other, b)
        if is_owned:
            features = pair_features(
                collision,
                query,
                kind,
                3 * faces + wp.vec2i(a, b),
                triangles.rolled(first, a),
                triangles.rolled(second, b),
                triangles.rolled(first_travel, a),
                triangles.rolled(second_travel, b),
            )
            if features.kind >= 0:
                if query.thread < 0:
                    result.is_blocked = True
                else:
                    head = add_features(
                        contacts, collision, query.thread, features, result.first_contact
                    )
                    result.first_contact = head
    return result


@wp.func(inline=True)
def collide(bodies: Bodies, contacts: Contacts, collision: Collision, query: Query) -> Found:
    walked, other = collision.shapes[query.bodies[0]], collision.shapes[query.bodies[1]]
    found = Found()
    found.first_contact = -1
    node = int(1)
    while node > 0:
        bound = collision.bounds[walked.first_bound + node - 1]
        centre = wp.transform_point(query.pose, bound.centre)
        near = wp.mesh_query_point_no_sign(other.mesh, centre, bound.radius + query.reach)
        if near.result and 2 * node < walked.bound_count:
            node *= 2
            continue
        if near.result:
            nearest = wp.mesh_eval_position(other.mesh, near.face, near.u, near.v)
            beneath = triangles.triangle_from(other.mesh, 3 * near.face)
            width = wp.max(other.face_size, triangles.longest_edge(beneath))
            around = wp.vec3(bound.radius + NEIGHBOURHOOD * width)
            # From far off, small faces are as good as their vertices.
            is_far = wp.length(nearest - centre) > 2.0 * (bound.radius + width)
            for face in range(bound.faces[0], bound.faces[1]):
                if is_far and collision.faces[walked.first_face + face].owns & 7 == 0:
                    continue
                own = triangles.triangle_from(walked.mesh, 3 * face)
                first, travel = triangles.moved(query.pose, own), wp.mat33()
                if query.thread >= 0:
                    travel = triangles.moved(query.ahead, own) - first
                reach = wp.vec3(query.reach)
                low = wp.min(wp.min(first[0], first[1]), first[2]) - reach
                high = wp.max(wp.max(first[0], first[1]), first[2]) + reach
                if bound.radius < query.reach:
                    low, high = wp.max(low, nearest - around), wp.min(high, nearest + around)
                candidates, candidate = wp.mesh_query_aabb(other.mesh, low, high), int(0)
                while wp.mesh_query_next(candidates, candidate):
                    faces = wp.vec2i(face, candidate)
                    found = collide_faces(
                        bodies, contacts, collision, query, faces, first, travel, is_far, found
                    )
                    if found.is_blocked and query.thread < 0:
                        return found
        while node % 2 == 1:  # up from each second child, and on to the next branch
            node //= 2
        node += wp.where(node > 0, 1, 0)
    return found
