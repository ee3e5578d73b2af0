"""Ask a collision shape what is nearest to a point, and what a moving point has crossed."""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.triangles import area_normal, longest_edge, triangle_from
from .arrays import Collision, Touch
from .tuning import LIFT

MOST_CROSSINGS = 32
ROUNDING, GREATEST_ROUNDING = 1e-6, 0.01  # of a face's length


@wp.struct
class Nearest:
    """The nearest point of a body's surface."""

    found: bool
    position: wp.vec3  # m
    face_normal: wp.vec3  # to either side
    face: int
    place: wp.vec2  # barycentric
    sample: int  # the nearest corner of that face, if the mesh deforms


@wp.func
def mesh_pose(bodies: Bodies, collision: Collision, target: int) -> wp.transform:
    body = collision.shapes[target].body
    if bodies.traits[body].mesh_deforms:
        return wp.transform_identity()
    return bodies.skeletons.states[bodies.traits[body].first_link].now.tracked


@wp.func
def shape_triangle(collision: Collision, shape: int, corner: int) -> wp.mat33:
    return triangle_from(collision.shapes[shape].mesh, corner)


@wp.func
def cast_ray(mesh: wp.uint64, pose: wp.transform, start: wp.vec3, way: wp.vec3) -> wp.MeshQueryRay:
    """Along a segment in the world, at a mesh with that pose. The normal is in the mesh's axes."""
    back = wp.transform_inverse(pose)
    direction = wp.transform_vector(back, wp.normalize(way))
    return wp.mesh_query_ray(mesh, wp.transform_point(back, start), direction, wp.length(way))


@wp.func
def lies_between(
    bodies: Bodies, collision: Collision, target: int, start: wp.vec3, end: wp.vec3
) -> bool:
    """Whether a body's surface crosses a segment an odd number of times."""
    to_mesh = wp.transform_inverse(mesh_pose(bodies, collision, target))
    point = wp.transform_point(to_mesh, start)
    direction = wp.transform_vector(to_mesh, wp.normalize(end - start))
    left = wp.length(end - start)
    past = 1e-4 * left  # so that one crossing is not counted again, on a shared edge either
    odd = bool(False)
    for _ in range(MOST_CROSSINGS):
        hit = wp.mesh_query_ray(collision.shapes[target].mesh, point, direction, left)
        if not hit.result:
            break
        odd = not odd
        point += (hit.t + past) * direction
        left -= hit.t + past
    return odd


@wp.func
def rounding_error(mesh: wp.uint64, face: int) -> float:
    """How far askew a face's nearest point can be, m. It grows as the aspect squared."""
    triangle = triangle_from(mesh, 3 * face)
    length = longest_edge(triangle)
    thinness = length * length * length * length / (wp.length_sq(area_normal(triangle)) + 1e-30)
    return length * wp.min(ROUNDING * thinness, GREATEST_ROUNDING)


@wp.func
def nearest_on(
    bodies: Bodies, collision: Collision, target: int, position: wp.vec3, reach: float
) -> Nearest:
    mesh = collision.shapes[target].mesh
    pose = mesh_pose(bodies, collision, target)
    local = wp.transform_point(wp.transform_inverse(pose), position)
    query = wp.mesh_query_point_no_sign(mesh, local, reach)
    nearest = Nearest()
    if query.result:
        nearest.found = True
        nearest.face = query.face
        nearest.place = wp.vec2(query.u, query.v)
        point = wp.mesh_eval_position(mesh, query.face, query.u, query.v)
        normal = wp.mesh_eval_face_normal(mesh, query.face)
        beneath = local - normal * wp.dot(local - point, normal)
        if wp.length(beneath - point) < rounding_error(mesh, query.face):
            point = beneath
        nearest.position = wp.transform_point(pose, point)
        nearest.face_normal = wp.transform_vector(pose, normal)
        corner = int(wp.argmax(wp.vec3(query.u, query.v, 1.0 - query.u - query.v)))
        first_sample = bodies.traits[collision.shapes[target].body].first_sample
        nearest.sample = first_sample + wp.mesh_get_index(mesh, 3 * query.face + corner)
    return nearest


@wp.func
def signed_gap(nearest: Nearest, position: wp.vec3, outside: wp.vec3) -> tuple[float, wp.vec3]:
    """The gap to a surface, m, and its normal, given roughly which way is `outside`.

    A point is through the surface if it is behind a face. Beside an edge it has only gone around.
    """
    offset = position - nearest.position
    normal = nearest.face_normal * wp.sign(wp.dot(nearest.face_normal, outside))
    distance = wp.length(offset)
    height = wp.dot(offset, normal)
    if wp.abs(height) > 0.9 * distance - 1e-5 * (1.0 + wp.length(position)):
        if wp.abs(wp.dot(normal, outside)) > 0.3 * wp.length(outside):
            return height, normal
        return wp.abs(height), normal * wp.sign(height)
    return distance, offset / distance


@wp.func(inline=True)
def approach(
    bodies: Bodies,
    collision: Collision,
    touch: Touch,
    position: wp.vec3,
    spacing: float,
    reach: float,
) -> tuple[Nearest, float, wp.vec3]:
    """The surface that a point meets as it comes from where a touch was last, its gap and normal.

    It is through if the way from there crosses a face, and then it slides along that face. So it
    stays on its own side of a sheet or in its own dent of a solid, and is free once past an edge.
    """
    mesh, pose = collision.shapes[touch.target].mesh, mesh_pose(bodies, collision, touch.target)
    lift = LIFT * spacing + ROUNDING * wp.length(position)
    last = wp.mesh_eval_position(mesh, touch.face, touch.place[0], touch.place[1])
    last = wp.transform_point(pose, last)
    start = last + touch.normal * wp.max(touch.gap, lift)
    way = position - lift * touch.normal - start
    free, nearest = wp.vec3(position), Nearest()
    # No face is between two points that are nearer to each other than one of them is to any.
    if touch.gap > 2.0 * lift:
        bound = wp.length(position - last) + lift
        nearest = nearest_on(bodies, collision, touch.target, position, wp.min(reach, bound))
    clear = wp.where(nearest.found, wp.length(position - nearest.position), reach)
    if touch.gap <= 2.0 * lift or clear < wp.length(way) + lift:
        hit = cast_ray(mesh, pose, start, way)
        if hit.result:
            outside = wp.transform_vector(pose, hit.normal)
            outside *= -wp.sign(wp.dot(outside, way))
            height = wp.dot(position - start - hit.t * wp.normalize(way), outside)
            free += outside * wp.max(lift - height, 0.0)
        if hit.result or not nearest.found:
            bound = wp.length(free - last) + lift
            nearest = nearest_on(bodies, collision, touch.target, free, wp.min(reach, bound))
    away = free - nearest.position
    if wp.length(away) < 0.25 * lift:
        away = start - nearest.position
        away = nearest.face_normal * wp.sign(wp.dot(nearest.face_normal, away))
    normal = wp.normalize(away)
    facing = wp.dot(normal, nearest.face_normal)
    if wp.abs(facing) > 0.99:  # the face's own normal has less rounding in it
        normal = nearest.face_normal * wp.sign(facing)
    return nearest, wp.dot(position - nearest.position, normal), normal
