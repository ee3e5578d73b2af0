"""Where surfaces are: the guide, plus the flesh's offset carried out from its particles."""

import warp as wp

from .centred_skinning import undo_collapse
from .crew import Lane, is_in
from .guide import NEXT, NOW, cell_rotation, place_on_guide
from .materials import cofactor
from .meetings import area_normal, longest_edge, triangle_from
from .particles import offset_of, strain_of
from .spatial import at_most
from .state import PARTICLES_PER_CELL, Guide, Model, State, Touch

MOST_CROSSINGS = 32
LIFT = 0.03  # sample spacings: nearer to a surface than this, a side is in doubt
ROUNDING, GREATEST_ROUNDING = 1e-6, 0.01  # of a face's length


@wp.struct
class Placed:
    """A sample at this instant."""

    position: wp.vec3  # m
    departure: wp.vec3  # of the tracked pose from the animation, m
    correction: wp.vec3  # of skinning's collapse, m
    dent: wp.vec3  # of the flesh from there, m


@wp.func
def local_dent(state: State, particle: int, lever: wp.vec3) -> wp.vec3:
    """The offset that a particle gives to a point on a reference lever, in the guide's axes, m."""
    return offset_of(state, particle) + strain_of(state, particle) * lever


@wp.func
def to_world_axes(model: Model, state: State, particle: int, vector: wp.vec3) -> wp.vec3:
    cell = model.cells[particle // PARTICLES_PER_CELL]
    return wp.quat_rotate(cell_rotation(state, cell), vector)


@wp.func
def place_sample(model: Model, guide: Guide, state: State, index: int) -> Placed:
    sample = model.samples[index]
    animated, departure = place_on_guide(
        guide, state, sample.skin, guide.sample_residuals, index, NOW
    )
    placed = Placed()
    if sample.particle >= 0:
        dent = local_dent(state, sample.particle, sample.lever)
        placed.dent = to_world_axes(model, state, sample.particle, at_most(dent, sample.reach))
    placed.departure = departure
    placed.correction = undo_collapse(guide, state, sample.skin, guide.sample_residuals, index)
    placed.position = animated + departure + placed.correction + placed.dent
    return placed


@wp.func
def skin_normal(model: Model, state: State, index: int) -> wp.vec3:
    """Out of the flesh at a sample, as it is now."""
    sample = model.samples[index]
    if sample.particle < 0:
        return wp.transform_vector(state.parts[sample.skin.part].now.tracked, sample.normal)
    normal = cofactor(wp.identity(3, float) + strain_of(state, sample.particle)) * sample.normal
    return to_world_axes(model, state, sample.particle, wp.normalize(normal))


@wp.func
def guide_travel(
    model: Model, guide: Guide, state: State, index: int, placed: Placed
) -> tuple[wp.vec3, wp.vec3]:
    """How far the guide alone moves a sample in this substep, and its departure after that, m."""
    animated, departure = place_on_guide(
        guide, state, model.samples[index].skin, guide.sample_residuals, index, NEXT
    )
    return animated + departure + placed.correction + placed.dent - placed.position, departure


@wp.kernel
def place_points(model: Model, guide: Guide, state: State, first_sample: int, lane: Lane) -> None:
    """Update the points of a mesh that deforms."""
    index = first_sample + wp.tid()
    if is_in(lane, index):
        state.points[index] = place_sample(model, guide, state, index).position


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
def mesh_pose(model: Model, state: State, target: int) -> wp.transform:
    body = model.shells[target].body
    if model.bodies[body].mesh_deforms:
        return wp.transform_identity()
    return state.parts[model.bodies[body].first_part].now.tracked


@wp.func
def lies_between(model: Model, state: State, target: int, start: wp.vec3, end: wp.vec3) -> bool:
    """Whether a body's surface crosses a segment an odd number of times."""
    to_mesh = wp.transform_inverse(mesh_pose(model, state, target))
    point = wp.transform_point(to_mesh, start)
    direction = wp.transform_vector(to_mesh, wp.normalize(end - start))
    left = wp.length(end - start)
    past = 1e-4 * left  # so that one crossing is not counted again, on a shared edge either
    odd = bool(False)
    for _ in range(MOST_CROSSINGS):
        hit = wp.mesh_query_ray(model.shells[target].mesh, point, direction, left)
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
def nearest_on(model: Model, state: State, target: int, position: wp.vec3, reach: float) -> Nearest:
    mesh = model.shells[target].mesh
    pose = mesh_pose(model, state, target)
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
        first_sample = model.bodies[model.shells[target].body].first_sample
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
    model: Model, state: State, touch: Touch, position: wp.vec3, spacing: float, reach: float
) -> tuple[Nearest, float, wp.vec3]:
    """The surface that a point meets as it comes from where a touch was last, its gap and normal.

    It is through if the way from there crosses a face, and then it slides along that face. So it
    stays on its own side of a sheet or in its own dent of a solid, and is free once past an edge.
    """
    mesh, pose = model.shells[touch.target].mesh, mesh_pose(model, state, touch.target)
    lift = LIFT * spacing + ROUNDING * wp.length(position)
    last = wp.mesh_eval_position(mesh, touch.face, touch.place[0], touch.place[1])
    last = wp.transform_point(pose, last)
    start = last + touch.normal * wp.max(touch.gap, lift)
    way = position - lift * touch.normal - start
    free, nearest = wp.vec3(position), Nearest()
    # No face is between two points that are nearer to each other than one of them is to any.
    if touch.gap > 2.0 * lift:
        bound = wp.length(position - last) + lift
        nearest = nearest_on(model, state, touch.target, position, wp.min(reach, bound))
    clear = wp.where(nearest.found, wp.length(position - nearest.position), reach)
    if touch.gap <= 2.0 * lift or clear < wp.length(way) + lift:
        to_mesh = wp.transform_inverse(pose)
        hit = wp.mesh_query_ray(
            mesh,
            wp.transform_point(to_mesh, start),
            wp.transform_vector(to_mesh, wp.normalize(way)),
            wp.length(way),
        )
        if hit.result:
            outside = wp.transform_vector(pose, hit.normal)
            outside *= -wp.sign(wp.dot(outside, way))
            height = wp.dot(position - start - hit.t * wp.normalize(way), outside)
            free += outside * wp.max(lift - height, 0.0)
        if hit.result or not nearest.found:
            bound = wp.length(free - last) + lift
            nearest = nearest_on(model, state, touch.target, free, wp.min(reach, bound))
    away = free - nearest.position
    if wp.length(away) < 0.25 * lift:
        away = start - nearest.position
        away = nearest.face_normal * wp.sign(wp.dot(nearest.face_normal, away))
    normal = wp.normalize(away)
    facing = wp.dot(normal, nearest.face_normal)
    if wp.abs(facing) > 0.99:  # the face's own normal has less rounding in it
        normal = nearest.face_normal * wp.sign(facing)
    return nearest, wp.dot(position - nearest.position, normal), normal
