"""Keep the volume of an avatar's rendered skin, more finely than the grid can.

Each zone measures what skinning has lost there, and what creases and contacts have pressed in.
The free skin around it then rises by just that much.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.transforms import carry
from ..geometry.triangles import area_normal
from ..kinematics.centred_skinning import blended_rotation, residual_of
from ..kinematics.guide import bulge_of, tracked_bone
from ..runtime.threads import Thread, own_item
from ..shot import BONES_PER_VERTEX
from .arrays import ZONES_PER_VERTEX, Skinned, Skins, Volumes

# What a zone measures, m³: what skinning has lost; what the artist's shapes, our correction, its
# creases and the grid have added; what contacts have pressed in, in the grid and beyond it; and all
# that the skin has given way beyond the grid, less its rise. Last, the area that can rise, m².
LOST, SHAPED, CORRECTED, CREASED, DENTED, STRUCK, PRESSED, FREE = range(8)
ROUNDS = 2  # some of what rises is pressed back
HIGHEST = 0.35  # of a limb's radius, in one round


@wp.func
def vertex_bulge(bodies: Bodies, skins: Skins, index: int) -> float:
    return bulge_of(bodies.guide, skins.vertices[index].skin.body)


@wp.func
def padding_of(bodies: Bodies, skins: Skins, index: int) -> float:
    """How far a vertex can be flattened, m: by its own padding, and by all that we have added."""
    padding = skins.vertices[index].padding * vertex_bulge(bodies, skins, index)
    if padding > 0.0:
        padding += wp.length(skins.skinned[index].correction) + wp.max(skins.rises[index], 0.0)
    return padding


@wp.func
def skin_vertex(
    bodies: Bodies, skins: Skins, index: int, animated: wp.vec3, correction: wp.vec3
) -> Skinned:
    point, skinned = skins.vertices[index].skin, Skinned()
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            bone = tracked_bone(bodies.guide, point.bones[k])
            skinned.centre += point.weights[k] * carry(bone, skins.swellings[index].centre)
            skinned.position += point.weights[k] * carry(bone, point.position)
            skinned.scale += point.weights[k] * wp.determinant(bone[:, :3])
    skinned.residual = residual_of(bodies.guide, point, skins.residuals, index)
    skinned.correction = correction
    skinned.rotation = blended_rotation(bodies.guide.bone_rotations, point)
    skinned.animated = animated
    skinned.animated_rotation = blended_rotation(bodies.guide.animated_rotations, point)
    skinned.outward = wp.quat_rotate(skinned.rotation, skins.swellings[index].outward)
    return skinned


@wp.func
def swept(start: wp.mat33, moves: wp.mat33) -> float:
    """The volume that a triangle adds as its corners move straight, m³."""
    side, other_side = start[1] - start[0], start[2] - start[0]
    change, other_change = moves[1] - moves[0], moves[2] - moves[0]
    areas = wp.cross(side, 6.0 * other_side + 3.0 * other_change)
    areas += wp.cross(change, 3.0 * other_side + 2.0 * other_change)
    return wp.dot(moves[0] + moves[1] + moves[2], areas) * (1.0 / 36.0)


@wp.func
def measure_causes(skins: Skins, face: wp.vec3i) -> Volumes:
    rest_centres, rests, centres, skin = wp.mat33(), wp.mat33(), wp.mat33(), wp.mat33()
    residuals, corrections, scale = wp.mat33(), wp.mat33(), float(0.0)
    unpressed, pushes, is_struck = wp.mat33(), wp.mat33(), int(0)
    for k in range(3):
        own = skins.skinned[face[k]]
        rest_centres[k] = skins.swellings[face[k]].centre
        rests[k] = skins.vertices[face[k]].skin.position
        centres[k] = own.centre
        skin[k] = own.position
        residuals[k] = own.residual
        corrections[k] = own.correction
        scale += own.scale / 3.0
        unpressed[k] = skins.unpressed[face[k]]
        pushes[k] = skins.positions[face[k]] - unpressed[k]
        is_struck += own.is_struck + own.is_seated
    volumes = Volumes()
    at_rest = scale * swept(rest_centres, rests - rest_centres)
    volumes[LOST] = at_rest - swept(centres, skin - centres)
    if wp.ddot(residuals, residuals) > 1e-10:
        volumes[SHAPED] = swept(skin, residuals)
    if wp.ddot(corrections, corrections) > 0.0:
        volumes[CORRECTED] = swept(skin + residuals, corrections)
    skin += residuals + corrections
    volumes[DENTED] = swept(skin, unpressed - skin)
    if is_struck:
        volumes[STRUCK] = wp.max(-volumes[DENTED], 0.0) - swept(unpressed, pushes)
    elif wp.ddot(pushes, pushes) > 0.0:
        volumes[CREASED] = swept(unpressed, pushes)
    return volumes


@wp.kernel
def measure_volumes(skins: Skins, thread: Thread, turn: int) -> None:
    face, volumes = skins.faces[own_item(thread, wp.tid())], Volumes()
    if turn == 0:
        volumes = measure_causes(skins, face)
    before, now = wp.mat33(), wp.mat33()
    for k in range(3):
        before[k] = skins.unpressed[face[k]]
        now[k] = skins.positions[face[k]]
    if wp.ddot(now - before, now - before) > 0.0:
        volumes[PRESSED] = -swept(before, now - before)
    # Each corner rises with its own zone, and those of a long face are far apart.
    normal, first = area_normal(now) / 6.0, skins.swellings[face[0]].zones[0]
    for k in range(3):
        free, zone = wp.dot(skins.freedoms[face[k]], normal), skins.swellings[face[k]].zones[0]
        if zone == first:
            volumes[FREE] = volumes[FREE] + free
        else:
            own = Volumes()
            own[FREE] = free
            wp.atomic_add(skins.volumes, thread.index, zone, own)
    wp.atomic_add(skins.volumes, thread.index, first, volumes)


@wp.kernel
def add_threads(skins: Skins, turn: int) -> None:
    zone, total = wp.tid(), Volumes()
    for thread in range(skins.volumes.shape[0]):
        total += skins.volumes[thread, zone]
        skins.volumes[thread, zone] = Volumes()
    skins.totals[zone] = total
    if turn == 0:
        body = skins.vertices[skins.zones[zone].vertex].skin.body
        wp.atomic_add(skins.body_volumes, body, total)


@wp.func
def plan_zone(skins: Skins, index: int, body: int, ring: Volumes, share: float) -> None:
    """Find what it lacks, and how near it should put that back. `share` is its bulge."""
    left = ring[LOST] - wp.clamp(ring[SHAPED], 0.0, wp.max(ring[LOST], 0.0))
    # The grid keeps most of a dent's volume. What the whole body lacks was lost in its dents.
    whole, struck = skins.body_volumes[body], wp.max(skins.totals[index][STRUCK], 0.0)
    squeezed = struck * wp.clamp(-whole[DENTED] / (whole[STRUCK] + 1e-15), 0.0, 0.5)
    skins.shortfalls[index] = share * (left + squeezed)
    others = wp.abs(ring[CREASED]) + wp.abs(left - ring[CORRECTED])
    skins.closenesses[index] = wp.abs(ring[STRUCK]) / (wp.abs(ring[STRUCK]) + 0.3 * others + 1e-15)


@wp.kernel
def share_volumes(bodies: Bodies, skins: Skins, thread: Thread, turn: int) -> None:
    """Skinning stretches one side of a joint as it squeezes the other, so whole rings count."""
    index = own_item(thread, wp.tid())
    zone = skins.zones[index]
    ring, free = Volumes(), wp.vec2()
    for tie in range(zone.first_tie, zone.end_tie):
        other = skins.totals[skins.zone_ties[tie].zone]
        ring += skins.zone_ties[tie].ring_share * other
        free += skins.zone_ties[tie].nearness * wp.max(other[FREE], 0.0)
    if turn == 0:
        body = skins.vertices[zone.vertex].skin.body
        plan_zone(skins, index, body, ring, zone.give * bulge_of(bodies.guide, body))
        skins.shortfalls[index] -= zone.give * ring[CORRECTED]
    wanted = skins.shortfalls[index] + skins.totals[index][PRESSED]
    shares = wp.vec2(1.0 - skins.closenesses[index], skins.closenesses[index])
    skins.lifts[index] = wanted * wp.cw_div(shares, wp.max(free, zone.least_areas))


@wp.kernel
def raise_zones(skins: Skins, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    zone, height = skins.zones[index], float(0.0)
    for tie in range(zone.first_tie, zone.end_tie):
        height += wp.dot(skins.zone_ties[tie].nearness, skins.lifts[skins.zone_ties[tie].zone])
    skins.heights[index] = HIGHEST * zone.radius * wp.tanh(height / (HIGHEST * zone.radius))
    skins.body_volumes[skins.vertices[zone.vertex].skin.body] = Volumes()


@wp.func
def rise(skins: Skins, index: int) -> float:
    """In this round, m."""
    swelling = skins.swellings[index]
    height = float(0.0)
    for k in range(ZONES_PER_VERTEX):
        height += swelling.zone_weights[k] * skins.heights[swelling.zones[k]]
    return height
