"""Creases: where two parts of an avatar overlap, both skins give way to one surface between them.

Near their joint that surface is the plane which halves the bend. Further out, it is where a point
is equally deep in both. It follows from the pose alone, so a crease is right at the first frame
too, and after any cut.
"""

import warp as wp

from ..shot import BONES_PER_VERTEX
from .guide import carry, tracked_bone
from .skin_state import Field
from .state import Guide, Model, SkinPoint

FAR = 1e3  # m
# Of a part's radius
DEEPEST = 0.6  # that its skin retreats, outside a limb
SEARCH = 4.0  # for the far side of what it is in
HALO = 1.1  # further outside it than this, other skin is left alone
CLEARANCE = 0.025  # between a crease and each of its skins, which are flat between their vertices
PASSING = 0.5  # an overlap at which parts that do not fold begin to pass through each other
PLANE_REACH = wp.constant(wp.vec2(1.5, 5.0))  # radii of the joint, over which its plane fades out
# Outside a limb, skin gives way less where it faces a part less than this cosine, and not at all
# where that part has this much of its weight. A crease would else end in a pucker.
GRAZING, SHARED = 0.5, 0.4
BENT = 0.8  # twice the sine of half the bend at which a limb's crease is whole
HINGE_STEPS = 2  # joints apart, of parts that fold
KEPT = 0.01  # of its depth, so that skin which is pressed flat keeps its order
STEEPEST = 2.5  # times its depth: the furthest that it goes, so that a graze moves it little
ITERATIONS, MOST_CROSSINGS = 5, 4


@wp.struct
class Frame:
    """From the world to a part's reference space."""

    axes: wp.mat33
    origin: wp.vec3  # m


@wp.struct
class Fold:
    """The plane that halves the bend between two parts."""

    centre: wp.vec3  # m
    normal: wp.vec3  # toward the part whose skin gives way
    inward: wp.vec3  # into the bend: 0 when they are in line, and 2 long when they are shut
    radius: float  # m; 0 unless they are two lengths of one limb


@wp.struct
class Crease:
    """Between the part whose skin gives way, and another."""

    own: int
    other: int
    frame: Frame
    other_frame: Frame
    fold: Fold


@wp.struct
class Skin:
    """At a vertex."""

    mesh: wp.uint64  # of its whole body, as it is now
    point: SkinPoint
    outward: wp.vec3


@wp.func
def distance_in(model: Model, field: Field, point: wp.vec3) -> float:
    """Negative inside, m, for a point in reference space."""
    wanted = (point - field.origin) / field.spacing
    place = wp.min(wp.max(wanted, wp.vec3()), wp.vec3(field.shape) - wp.vec3(1.001))
    x, y, z = int(place[0]), int(place[1]), int(place[2])
    planes = wp.vec2()
    for i in range(2):
        low = field.first + ((x + i) * field.shape[1] + y) * field.shape[2] + z
        high = low + field.shape[2]
        planes[i] = wp.lerp(
            wp.lerp(model.distances[low], model.distances[low + 1], place[2] - float(z)),
            wp.lerp(model.distances[high], model.distances[high + 1], place[2] - float(z)),
            place[1] - float(y),
        )
    return wp.lerp(planes[0], planes[1], place[0] - float(x)) + field.spacing * wp.length(
        wanted - place
    )


@wp.func
def frame_of(model: Model, guide: Guide, part: int) -> Frame:
    """A part that is scaled to nothing is far away."""
    bone = tracked_bone(guide, model.parts[part].bone)
    if wp.abs(wp.determinant(bone[:, :3])) < 1e-3:
        return Frame(wp.identity(3, float), wp.vec3(FAR))
    return Frame(wp.inverse(bone[:, :3]), bone[:, 3])


@wp.func
def in_frame(frame: Frame, point: wp.vec3) -> wp.vec3:
    return frame.axes * (point - frame.origin)


@wp.func
def nearest_on_axis(model: Model, guide: Guide, part: int, point: wp.vec3) -> wp.vec3:
    """In the world, for a point in reference space."""
    start, span = model.fields[part].axis_start, model.fields[part].axis_span
    along = wp.clamp(wp.dot(point - start, span) / (wp.length_sq(span) + 1e-12), 0.0, 1.0)
    return carry(tracked_bone(guide, model.parts[part].bone), start + along * span)


@wp.func
def weight_on(model: Model, point: SkinPoint, part: int) -> float:
    weight = float(0.0)
    for k in range(BONES_PER_VERTEX):
        weight += wp.where(model.bone_parts[point.bones[k]] == part, point.weights[k], 0.0)
    return weight


@wp.func
def is_hinged(model: Model, first: int, second: int) -> bool:
    early, late = wp.min(first, second), wp.max(first, second)
    for _ in range(HINGE_STEPS):
        if early != late:
            parent = model.parts[late].parent
            late = wp.max(parent, early)
            early = wp.min(parent, early)
    return early == late


@wp.func
def parts_near(model: Model, guide: Guide, body: int, point: wp.vec3, reach: float) -> wp.uint64:
    """A bit for each of the body's parts, from its first. Only the first 64 crease."""
    first, near = model.bodies[body].first_part, wp.uint64(0)
    for part in range(first, wp.min(model.bodies[body].end_part, first + 64)):
        field = model.fields[part]
        if field.radius > 0.0:
            gap = distance_in(model, field, in_frame(frame_of(model, guide, part), point))
            if gap < reach + HALO * field.radius:
                near |= wp.uint64(1) << wp.uint64(part - first)
    return near


@wp.func
def halving(centre: wp.vec3, own: wp.vec3, other: wp.vec3, radius: float) -> Fold:
    """For a joint, and a point along each of its parts."""
    first, second = wp.normalize(own - centre), wp.normalize(other - centre)
    return Fold(centre, wp.normalize(first - second), first + second, radius)


@wp.func
def folds_between(model: Model, guide: Guide, own: int, other: int) -> tuple[Fold, Fold]:
    """At rest, and now."""
    is_later = model.fields[own].ring_radius > 0.0 and model.fields[own].ring_part == other
    later = wp.where(is_later, own, other)
    centre, radius = model.fields[later].ring_centre, model.fields[later].ring_radius
    if model.fields[later].ring_part != own + other - later or radius == 0.0:
        return Fold(), Fold()
    first = model.fields[own].axis_start + 0.5 * model.fields[own].axis_span
    second = model.fields[other].axis_start + 0.5 * model.fields[other].axis_span
    own_bone = tracked_bone(guide, model.parts[own].bone)
    other_bone = tracked_bone(guide, model.parts[other].bone)
    posed = carry(0.5 * (own_bone + other_bone), centre)
    now = halving(posed, carry(own_bone, first), carry(other_bone, second), radius)
    return halving(centre, first, second, radius), now


@wp.func
def plane_share(fold: Fold, point: wp.vec3) -> float:
    if fold.radius == 0.0:
        return 0.0
    apart = wp.length(point - fold.centre) / fold.radius
    return 1.0 - wp.smoothstep(PLANE_REACH[0], PLANE_REACH[1], apart)


@wp.func
def lead_of(model: Model, crease: Crease, point: wp.vec3) -> float:
    """About how far a point is on its own side, m."""
    share = plane_share(crease.fold, point)
    lead = share * wp.dot(point - crease.fold.centre, crease.fold.normal)
    if share < 1.0:
        outside = distance_in(
            model, model.fields[crease.other], in_frame(crease.other_frame, point)
        )
        inside = distance_in(model, model.fields[crease.own], in_frame(crease.frame, point))
        lead += 0.5 * (1.0 - share) * (outside - inside)
    return lead


@wp.func
def way_out(model: Model, guide: Guide, crease: Crease, point: wp.vec3) -> wp.vec3:
    """From the other part's axis to its own. The slopes of distances mislead so deep inside."""
    way = nearest_on_axis(model, guide, crease.own, in_frame(crease.frame, point))
    way -= nearest_on_axis(model, guide, crease.other, in_frame(crease.other_frame, point))
    share = 0.5 + 0.5 * plane_share(crease.fold, point)
    return wp.normalize(wp.lerp(wp.normalize(way), crease.fold.normal, share))


@wp.func
def length_out(
    model: Model, crease: Crease, point: wp.vec3, way: wp.vec3, gain: float, longest: float
) -> float:
    """How far that way a point must go to gain that much lead, m, by the secant method."""
    lead = lead_of(model, crease, point)
    wanted, length, slope = lead + gain, float(0.0), float(1.0)
    for _ in range(ITERATIONS):
        step = wp.clamp(length + (wanted - lead) / slope, 0.0, longest) - length
        length += step
        if wp.abs(step) < 1e-4:
            break
        found = lead_of(model, crease, point + length * way)
        slope = wp.clamp((found - lead) / step, 0.4, 2.0)
        lead = found
    return length


@wp.func
def is_buried(skin: wp.uint64, point: wp.vec3, outward: wp.vec3, reach: float) -> bool:
    """The parts' shapes only say where a crease would be. Skin that can be seen is never cut."""
    exits, gone = int(0), 1e-4 * reach
    for _ in range(MOST_CROSSINGS):
        hit = wp.mesh_query_ray(skin, point + gone * outward, outward, reach - gone)
        if exits > 0 or not hit.result:
            break
        exits += int(wp.sign(wp.dot(hit.normal, outward)))
        gone += hit.t + 1e-4 * reach
    return exits > 0


@wp.func
def depth_of(skin: wp.uint64, point: wp.vec3, inward: wp.vec3, longest: float) -> float:
    """The way back to the skin that a point is behind, m, if it is no longer."""
    hit = wp.mesh_query_ray(skin, point + 1e-3 * longest * inward, inward, longest)
    return wp.where(hit.result and wp.dot(hit.normal, inward) > 0.0, hit.t, longest)


@wp.func
def retreat(
    model: Model, guide: Guide, skin: Skin, own: int, other: int, point: wp.vec3
) -> wp.vec3:
    """What takes a point of one part's skin back to its side of another part, m."""
    radius, other_radius = model.fields[own].radius, model.fields[other].radius
    other_frame, halo = frame_of(model, guide, other), HALO * wp.max(radius, other_radius)
    outside = distance_in(model, model.fields[other], in_frame(other_frame, point))
    share = 1.0 - wp.smoothstep(0.5 * halo, halo, outside)
    if share == 0.0:
        return wp.vec3()
    straight, fold = folds_between(model, guide, own, other)
    crease = Crease(own, other, frame_of(model, guide, own), other_frame, fold)
    depth = -lead_of(model, crease, point)
    if depth <= 0.0:
        return wp.vec3()

    way = way_out(model, guide, crease, point)
    if fold.radius > 0.0:  # Only a limb that has bent creases, and only on the inside.
        share *= wp.smoothstep(0.0, BENT, wp.length(fold.inward) - wp.length(straight.inward))
        inward = wp.dot(point - fold.centre, wp.normalize(fold.inward)) / fold.radius
        share *= wp.smoothstep(-0.5, 0.0, inward)
    else:  # Skin may stay as deep as it is at rest.
        unmoved = Frame(wp.identity(3, float), wp.vec3())
        depth += wp.min(
            lead_of(model, Crease(own, other, unmoved, unmoved, fold), skin.point.position), 0.0
        )
        share *= wp.smoothstep(0.0, GRAZING, -wp.dot(way, skin.outward))
        share *= 1.0 - wp.smoothstep(0.0, SHARED, weight_on(model, skin.point, other))
    if not is_hinged(model, own, other):
        thinnest = PASSING * wp.min(radius, other_radius)
        share *= 1.0 - wp.smoothstep(thinnest, 2.0 * thinnest, depth)
    if depth < 1e-5 or share == 0.0:
        return wp.vec3()

    gain = (1.0 - KEPT) * depth + wp.min(CLEARANCE * other_radius, 0.2 * depth)
    longest = STEEPEST * gain
    if fold.radius == 0.0:
        if not is_buried(skin.mesh, point, -way, SEARCH * halo):
            return wp.vec3()
        # Skin that has only just gone in, from the side, must not jump.
        longest = wp.min(wp.min(longest, DEEPEST * radius), wp.max(-outside, 0.0))
        longest = depth_of(skin.mesh, point, way, longest)
    return share * length_out(model, crease, point, way, gain, longest) * way
