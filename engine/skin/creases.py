"""Creases: where two links of an avatar overlap, both skins give way to one surface between them.

Near their joint that surface is the plane which halves the bend. Further out, it is where a point
is equally deep in both. It follows from the pose alone, so a crease is right at the first frame
too, and after any cut.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.transforms import Affine, carry
from ..kinematics.guide import SkinPoint, tracked_bone
from ..shot import BONES_PER_VERTEX
from .arrays import Field, Frame, Skins

FAR = 1e3  # m
# Of a link's radius
DEEPEST = 0.6  # that its skin retreats, outside a limb
SEARCH = 4.0  # for the far side of what it is in
HALO = 1.1  # further outside it than this, other skin is left alone
CLEARANCE = 0.025  # between a crease and each of its skins, which are flat between their vertices
PASSING = 0.5  # an overlap at which links that do not fold begin to pass through each other
PLANE_REACH = wp.constant(wp.vec2(1.5, 5.0))  # radii of the joint, over which its plane fades out
# Outside a limb, skin gives way less where it faces a link less than this cosine, and not at all
# where that link has this much of its weight. A crease would else end in a pucker.
GRAZING, SHARED = 0.5, 0.4
BENT = 0.8  # twice the sine of half the bend at which a limb's crease is whole
HINGE_STEPS = 2  # joints apart, of links that fold
KEPT = 0.01  # of its depth, so that skin which is pressed flat keeps its order
STEEPEST = 2.5  # times its depth: the furthest that it goes, so that a graze moves it little
ITERATIONS, MOST_CROSSINGS = 5, 4


@wp.struct
class Fold:
    """The plane that halves the bend between two links."""

    centre: wp.vec3  # m
    normal: wp.vec3  # toward the link whose skin gives way
    inward: wp.vec3  # into the bend: 0 when they are in line, and 2 long when they are shut
    radius: float  # m; 0 unless they are two lengths of one limb


@wp.struct
class Crease:
    """Between the link whose skin gives way, and another."""

    own: int
    other: int
    frame: Frame
    other_frame: Frame
    fold: Fold


@wp.struct
class SkinAt:
    """At a vertex."""

    mesh: wp.uint64  # of its whole body, as it is now
    point: SkinPoint
    outward: wp.vec3


@wp.func
def distance_in(skins: Skins, field: Field, point: wp.vec3) -> float:
    """Negative inside, m, for a point in reference space."""
    wanted = (point - field.origin) / field.spacing
    place = wp.min(wp.max(wanted, wp.vec3()), wp.vec3(field.shape) - wp.vec3(1.001))
    x, y, z = int(place[0]), int(place[1]), int(place[2])
    planes = wp.vec2()
    for i in range(2):
        low = field.first + ((x + i) * field.shape[1] + y) * field.shape[2] + z
        high = low + field.shape[2]
        planes[i] = wp.lerp(
            wp.lerp(skins.distances[low], skins.distances[low + 1], place[2] - float(z)),
            wp.lerp(skins.distances[high], skins.distances[high + 1], place[2] - float(z)),
            place[1] - float(y),
        )
    beyond = field.spacing * wp.length(wanted - place)
    return wp.lerp(planes[0], planes[1], place[0] - float(x)) + beyond


@wp.func
def link_bone(bodies: Bodies, link: int) -> Affine:
    return tracked_bone(bodies.guide, bodies.skeletons.links[link].bone)


@wp.func
def frame_of(bodies: Bodies, link: int) -> Frame:
    """A link that is scaled to nothing is far away."""
    bone = link_bone(bodies, link)
    if wp.abs(wp.determinant(bone[:, :3])) < 1e-3:
        return Frame(wp.identity(3, float), wp.vec3(FAR))
    return Frame(wp.inverse(bone[:, :3]), bone[:, 3])


@wp.func
def in_frame(frame: Frame, point: wp.vec3) -> wp.vec3:
    return frame.axes * (point - frame.origin)


@wp.func
def nearest_on_axis(bodies: Bodies, skins: Skins, link: int, point: wp.vec3) -> wp.vec3:
    """In the world, for a point in reference space."""
    start, span = skins.fields[link].axis_start, skins.fields[link].axis_span
    along = wp.clamp(wp.dot(point - start, span) / (wp.length_sq(span) + 1e-12), 0.0, 1.0)
    return carry(link_bone(bodies, link), start + along * span)


@wp.func
def weight_on(bodies: Bodies, point: SkinPoint, link: int) -> float:
    weight = float(0.0)
    for k in range(BONES_PER_VERTEX):
        is_on_it = bodies.skeletons.bone_links[point.bones[k]] == link
        weight += wp.where(is_on_it, point.weights[k], 0.0)
    return weight


@wp.func
def is_hinged(bodies: Bodies, first: int, second: int) -> bool:
    early, late = wp.min(first, second), wp.max(first, second)
    for _ in range(HINGE_STEPS):
        if early != late:
            parent = bodies.skeletons.links[late].parent
            late = wp.max(parent, early)
            early = wp.min(parent, early)
    return early == late


@wp.func
def links_near(bodies: Bodies, skins: Skins, body: int, point: wp.vec3, reach: float) -> wp.uint64:
    """A bit for each of the body's links, from its first. Only the first 64 crease."""
    first, near = bodies.traits[body].first_link, wp.uint64(0)
    for link in range(first, wp.min(bodies.skeletons.models[body].end_link, first + 64)):
        field = skins.fields[link]
        if field.radius > 0.0:
            gap = distance_in(skins, field, in_frame(skins.frames[link], point))
            if gap < reach + HALO * field.radius:
                near |= wp.uint64(1) << wp.uint64(link - first)
    return near


@wp.func
def halving(centre: wp.vec3, own: wp.vec3, other: wp.vec3, radius: float) -> Fold:
    """For a joint, and a point along each of its links."""
    first, second = wp.normalize(own - centre), wp.normalize(other - centre)
    return Fold(centre, wp.normalize(first - second), first + second, radius)


@wp.func
def folds_between(bodies: Bodies, skins: Skins, own: int, other: int) -> tuple[Fold, Fold]:
    """At rest, and now."""
    is_later = skins.fields[own].ring_radius > 0.0 and skins.fields[own].ring_link == other
    later = wp.where(is_later, own, other)
    centre, radius = skins.fields[later].ring_centre, skins.fields[later].ring_radius
    if skins.fields[later].ring_link != own + other - later or radius == 0.0:
        return Fold(), Fold()
    first = skins.fields[own].axis_start + 0.5 * skins.fields[own].axis_span
    second = skins.fields[other].axis_start + 0.5 * skins.fields[other].axis_span
    own_bone = link_bone(bodies, own)
    other_bone = link_bone(bodies, other)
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
def lead_of(skins: Skins, crease: Crease, point: wp.vec3) -> float:
    """About how far a point is on its own side, m."""
    share = plane_share(crease.fold, point)
    lead = share * wp.dot(point - crease.fold.centre, crease.fold.normal)
    if share < 1.0:
        there = in_frame(crease.other_frame, point)
        outside = distance_in(skins, skins.fields[crease.other], there)
        inside = distance_in(skins, skins.fields[crease.own], in_frame(crease.frame, point))
        lead += 0.5 * (1.0 - share) * (outside - inside)
    return lead


@wp.func
def way_out(bodies: Bodies, skins: Skins, crease: Crease, point: wp.vec3) -> wp.vec3:
    """From the other link's axis to its own. The slopes of distances mislead so deep inside."""
    way = nearest_on_axis(bodies, skins, crease.own, in_frame(crease.frame, point))
    way -= nearest_on_axis(bodies, skins, crease.other, in_frame(crease.other_frame, point))
    share = 0.5 + 0.5 * plane_share(crease.fold, point)
    return wp.normalize(wp.lerp(wp.normalize(way), crease.fold.normal, share))


@wp.func
def length_out(
    skins: Skins, crease: Crease, point: wp.vec3, way: wp.vec3, gain: float, longest: float
) -> float:
    """How far that way a point must go to gain that much lead, m, by the secant method."""
    lead = lead_of(skins, crease, point)
    wanted, length, slope = lead + gain, float(0.0), float(1.0)
    for _ in range(ITERATIONS):
        step = wp.clamp(length + (wanted - lead) / slope, 0.0, longest) - length
        length += step
        if wp.abs(step) < 1e-4:
            break
        found = lead_of(skins, crease, point + length * way)
        slope = wp.clamp((found - lead) / step, 0.4, 2.0)
        lead = found
    return length


@wp.func
def is_buried(skin: wp.uint64, point: wp.vec3, outward: wp.vec3, reach: float) -> bool:
    """The links' shapes only say where a crease would be. Skin that can be seen is never cut."""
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
    bodies: Bodies, skins: Skins, skin: SkinAt, own: int, other: int, point: wp.vec3
) -> tuple[wp.vec3, float]:
    """What takes a point of one link's skin back to its side of another link, m, and if it is on
    that side already, about how far, m.
    """
    radius, other_radius = skins.fields[own].radius, skins.fields[other].radius
    other_frame = skins.frames[other]
    halo = HALO * wp.max(radius, other_radius)
    outside = distance_in(skins, skins.fields[other], in_frame(other_frame, point))
    share = 1.0 - wp.smoothstep(0.5 * halo, halo, outside)
    if share == 0.0:
        return wp.vec3(), outside - halo
    straight, fold = folds_between(bodies, skins, own, other)
    crease = Crease(own, other, skins.frames[own], other_frame, fold)
    depth = -lead_of(skins, crease, point)
    if depth <= 0.0:
        return wp.vec3(), -depth

    way = way_out(bodies, skins, crease, point)
    if fold.radius > 0.0:  # Only a limb that has bent creases, and only on the inside.
        share *= wp.smoothstep(0.0, BENT, wp.length(fold.inward) - wp.length(straight.inward))
        inward = wp.dot(point - fold.centre, wp.normalize(fold.inward)) / fold.radius
        share *= wp.smoothstep(-0.5, 0.0, inward)
    else:  # Skin may stay as deep as it is at rest.
        unmoved = Frame(wp.identity(3, float), wp.vec3())
        at_rest = Crease(own, other, unmoved, unmoved, fold)
        depth += wp.min(lead_of(skins, at_rest, skin.point.position), 0.0)
        share *= wp.smoothstep(0.0, GRAZING, -wp.dot(way, skin.outward))
        share *= 1.0 - wp.smoothstep(0.0, SHARED, weight_on(bodies, skin.point, other))
    if not is_hinged(bodies, own, other):
        thinnest = PASSING * wp.min(radius, other_radius)
        share *= 1.0 - wp.smoothstep(thinnest, 2.0 * thinnest, depth)
    if depth < 1e-5 or share == 0.0:
        return wp.vec3(), 0.0

    gain = (1.0 - KEPT) * depth + wp.min(CLEARANCE * other_radius, 0.2 * depth)
    longest = STEEPEST * gain
    if fold.radius == 0.0:
        if not is_buried(skin.mesh, point, -way, SEARCH * halo):
            return wp.vec3(), 0.0
        # Skin that has only just gone in, from the side, must not jump.
        longest = wp.min(wp.min(longest, DEEPEST * radius), wp.max(-outside, 0.0))
        longest = depth_of(skin.mesh, point, way, longest)
    return share * length_out(skins, crease, point, way, gain, longest) * way, 0.0
