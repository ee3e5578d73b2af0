"""Keep the volume of an avatar's rendered skin, more finely than the grid can.

Each zone measures what skinning has lost there, and what creases and contacts have pressed in.
The free skin around it then rises by just that much.
"""

import warp as wp

from ..shot import BONES_PER_VERTEX
from .centred_skinning import blended_rotation, residual_of
from .crew import Lane, is_in
from .guide import carry, keyed_value, tracked_bone
from .meetings import area_normal
from .skin_state import ZONES_PER_VERTEX, Recording, Skinned, Volumes
from .state import Guide, Model, State

# What a zone measures, m³: what skinning has lost; what the artist's shapes, our correction, its
# creases and the grid have added; what contacts have pressed in, in the grid and beyond it; and all
# that the skin has given way beyond the grid, less its rise. Last, the area that can rise, m².
LOST, SHAPED, CORRECTED, CREASED, DENTED, STRUCK, PRESSED, FREE = range(8)
ROUNDS = 2  # some of what rises is pressed back
HIGHEST = 0.35  # of a limb's radius, in one round


@wp.func
def bulge_of(guide: Guide, state: State, body: int) -> float:
    return keyed_value(guide.bulges, state.clock[0], body)


@wp.func
def padding_of(model: Model, guide: Guide, state: State, recording: Recording, index: int) -> float:
    """How far a vertex can be flattened, m: by its own padding, and by all that we have added."""
    padding = model.vertices[index].padding * bulge_of(
        guide, state, model.vertices[index].skin.body
    )
    if padding > 0.0:
        padding += wp.length(recording.skinned[index].correction) + wp.max(
            recording.rises[index], 0.0
        )
    return padding


@wp.func
def skin_vertex(
    model: Model, guide: Guide, state: State, index: int, correction: wp.vec3
) -> Skinned:
    point, skinned = model.vertices[index].skin, Skinned()
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            bone = tracked_bone(guide, point.bones[k])
            skinned.centre += point.weights[k] * carry(bone, model.swellings[index].centre)
            skinned.position += point.weights[k] * carry(bone, point.position)
            skinned.scale += point.weights[k] * wp.determinant(bone[:, :3])
    skinned.residual = residual_of(guide, state, point, guide.vertex_residuals, index)
    skinned.correction = correction
    skinned.rotation = blended_rotation(guide, point)
    skinned.outward = wp.quat_rotate(skinned.rotation, model.swellings[index].outward)
    return skinned


@wp.func
def swept(start: wp.mat33, moves: wp.mat33) -> float:
    """The volume that a triangle adds as its corners move straight, m³. Simpson's rule is exact."""
    areas = area_normal(start) + 4.0 * area_normal(start + 0.5 * moves) + area_normal(start + moves)
    return wp.dot(moves[0] + moves[1] + moves[2], areas) / 36.0


@wp.func
def measure_causes(model: Model, recording: Recording, face: wp.vec3i) -> Volumes:
    rest_centres, rests, centres, skin = wp.mat33(), wp.mat33(), wp.mat33(), wp.mat33()
    residuals, corrections, scale = wp.mat33(), wp.mat33(), float(0.0)
    unpressed, pushes, is_struck = wp.mat33(), wp.mat33(), int(0)
    for k in range(3):
        own = recording.skinned[face[k]]
        rest_centres[k] = model.swellings[face[k]].centre
        rests[k] = model.vertices[face[k]].skin.position
        centres[k] = own.centre
        skin[k] = own.position
        residuals[k] = own.residual
        corrections[k] = own.correction
        scale += own.scale / 3.0
        unpressed[k] = recording.unpressed[face[k]]
        pushes[k] = recording.positions[face[k]] - unpressed[k]
        is_struck += own.is_struck + own.is_seated
    volumes = Volumes()
    volumes[LOST] = scale * swept(rest_centres, rests - rest_centres) - swept(
        centres, skin - centres
    )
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
def measure_volumes(model: Model, recording: Recording, turn: int, lane: Lane) -> None:
    if not is_in(lane, wp.tid()):
        return
    face, volumes = model.skin_faces[wp.tid()], Volumes()
    if turn == 0:
        volumes = measure_causes(model, recording, face)
    before, now, rising = wp.mat33(), wp.mat33(), wp.vec3()
    for k in range(3):
        before[k] = recording.unpressed[face[k]]
        now[k] = recording.positions[face[k]]
        rising += recording.freedoms[face[k]]
    if wp.ddot(now - before, now - before) > 0.0:
        volumes[PRESSED] = -swept(before, now - before)
    volumes[FREE] = wp.dot(rising, area_normal(now)) / 6.0
    wp.atomic_add(recording.volumes, lane.index, model.swellings[face[0]].zones[0], volumes)


@wp.kernel
def add_lanes(model: Model, recording: Recording, turn: int) -> None:
    zone, total = wp.tid(), Volumes()
    for lane in range(recording.volumes.shape[0]):
        total += recording.volumes[lane, zone]
        recording.volumes[lane, zone] = Volumes()
    recording.totals[zone] = total
    if turn == 0:
        body = model.vertices[model.zones[zone].vertex].skin.body
        wp.atomic_add(recording.body_volumes, body, total)


@wp.func
def plan_zone(recording: Recording, index: int, body: int, ring: Volumes, share: float) -> None:
    """Find what it lacks, and how near it should put that back. `share` is its bulge."""
    left = ring[LOST] - wp.clamp(ring[SHAPED], 0.0, wp.max(ring[LOST], 0.0))
    # The grid keeps most of a dent's volume. What the whole body lacks was lost in its dents.
    whole, struck = recording.body_volumes[body], wp.max(recording.totals[index][STRUCK], 0.0)
    squeezed = struck * wp.clamp(-whole[DENTED] / (whole[STRUCK] + 1e-15), 0.0, 0.5)
    recording.shortfalls[index] = share * (left + squeezed)
    others = wp.abs(ring[CREASED]) + wp.abs(left - ring[CORRECTED])
    recording.closenesses[index] = wp.abs(ring[STRUCK]) / (
        wp.abs(ring[STRUCK]) + 0.3 * others + 1e-15
    )


@wp.kernel
def share_volumes(
    model: Model, guide: Guide, state: State, recording: Recording, turn: int
) -> None:
    """Skinning stretches one side of a joint as it squeezes the other, so whole rings count."""
    index = wp.tid()
    zone = model.zones[index]
    ring, free = Volumes(), wp.vec2()
    for link in range(zone.first_link, zone.end_link):
        other = recording.totals[model.zone_links[link].zone]
        ring += model.zone_links[link].ring_share * other
        free += model.zone_links[link].nearness * wp.max(other[FREE], 0.0)
    if turn == 0:
        body = model.vertices[zone.vertex].skin.body
        plan_zone(recording, index, body, ring, zone.give * bulge_of(guide, state, body))
        recording.shortfalls[index] -= zone.give * ring[CORRECTED]
    wanted = recording.shortfalls[index] + recording.totals[index][PRESSED]
    shares = wp.vec2(1.0 - recording.closenesses[index], recording.closenesses[index])
    recording.lifts[index] = wanted * wp.cw_div(shares, wp.max(free, zone.least_areas))


@wp.kernel
def raise_zones(model: Model, recording: Recording) -> None:
    index = wp.tid()
    zone, height = model.zones[index], float(0.0)
    for link in range(zone.first_link, zone.end_link):
        height += wp.dot(
            model.zone_links[link].nearness, recording.lifts[model.zone_links[link].zone]
        )
    recording.heights[index] = HIGHEST * zone.radius * wp.tanh(height / (HIGHEST * zone.radius))
    recording.body_volumes[model.vertices[zone.vertex].skin.body] = Volumes()


@wp.func
def rise(model: Model, recording: Recording, index: int) -> float:
    """In this round, m."""
    swelling, height = model.swellings[index], float(0.0)
    for k in range(ZONES_PER_VERTEX):
        height += swelling.zone_weights[k] * recording.heights[swelling.zones[k]]
    return height
