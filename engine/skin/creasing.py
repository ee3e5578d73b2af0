"""Fold an avatar's rendered skin into its creases, and onto its seat.

Each vertex finds how far it must retreat. The skin around follows as a membrane would, which rounds
a crease's lips and keeps the mesh's own edges out of them.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..collision.arrays import Collision
from ..geometry.transforms import carry
from ..kinematics.guide import tracked_bone
from ..runtime.threads import Thread, own_item
from ..shot import BONES_PER_VERTEX
from .arrays import Skins
from .bulging import padding_of, vertex_bulge
from .creases import FAR, SkinAt, frame_of, links_near, retreat, weight_on
from .imprints import lift_off_seats

SHARING = 0.2  # of the weights, to either side of a half
HOVER = 0.025  # of a limb's radius: the most that skin is lifted clear of a seat
SURE = 0.4  # of its distance from a crease, that a vertex may rise without looking again
RELAXATIONS = 6  # even, so that they end in the first row


@wp.kernel
def find_frames(bodies: Bodies, skins: Skins) -> None:
    skins.frames[wp.tid()] = frame_of(bodies, wp.tid())


@wp.kernel
def find_neighbours(bodies: Bodies, skins: Skins, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    point = skins.vertices[skins.zones[index].vertex].skin
    place = wp.vec3()
    for k in range(BONES_PER_VERTEX):
        bone = tracked_bone(bodies.guide, point.bones[k])
        place += point.weights[k] * carry(bone, point.position)
    reach = skins.zones[index].reach
    skins.neighbours[index] = links_near(bodies, skins, point.body, place, reach)


@wp.func
def retreat_of(bodies: Bodies, skins: Skins, index: int) -> wp.vec3:
    """What takes a vertex out of the other links of its body, m."""
    rise, clear = skins.rises[index], skins.clear_rises[index]
    if clear[0] < rise < clear[1]:
        return wp.vec3()
    point = skins.vertices[index].skin
    push, room = wp.vec3(), float(FAR)
    second = int(point.link)
    for k in range(BONES_PER_VERTEX):
        if second == point.link:
            second = bodies.skeletons.bone_links[point.bones[k]]
    weight = weight_on(bodies, point, point.link)
    both = weight + weight_on(bodies, point, second)
    ratio = wp.where(second == point.link, 1.0, weight / both)
    others = skins.neighbours[skins.swellings[index].zones[0]]
    skin = SkinAt(skins.meshes[point.body], point, skins.skinned[index].outward)
    # Skin that two links share equally retreats for both, and so lies at the crease's bottom.
    for owner in range(wp.where(ratio < 0.5 + SHARING, 2, 1)):
        own, moved = wp.where(owner == 0, point.link, second), wp.vec3()
        left, other = wp.uint64(others), int(bodies.traits[point.body].first_link)
        while left != wp.uint64(0) and skins.fields[own].radius > 0.0:
            if left & wp.uint64(1) != wp.uint64(0) and other != own:
                place = skins.risen[index] + push + moved
                move, apart = retreat(bodies, skins, skin, own, other, place)
                moved += move
                room = wp.min(room, apart)
            left >>= wp.uint64(1)
            other += 1
        push += wp.smoothstep(0.5 - SHARING, 0.5, wp.where(owner == 0, ratio, 1.0 - ratio)) * moved
    skins.clear_rises[index] = wp.vec2(rise - SURE * room, rise + SURE * room)
    return push


@wp.func
def wake_neighbours(skins: Skins, index: int) -> None:
    for edge in range(skins.membranes[index].first_edge, skins.membranes[index].end_edge):
        if not skins.is_folding[skins.edges[edge]]:
            skins.is_folding[skins.edges[edge]] = 1


@wp.kernel
def find_retreats(bodies: Bodies, collision: Collision, skins: Skins, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    bulge = vertex_bulge(bodies, skins, index)
    push = wp.vec3()
    if skins.membranes[index].twin == index and bulge * skins.swellings[index].give > 0.0:
        push = bulge * skins.membranes[index].give * retreat_of(bodies, skins, index)
        sample = skins.vertices[index].sample
        if sample >= 0 and collision.patch_slots[collision.sample_patches[sample]] > 0:
            padding = padding_of(bodies, skins, index)
            place = skins.risen[index] + push
            lift = lift_off_seats(bodies, collision, skins, index, place, padding)
            if lift > 0.0:
                # Deeper skin stays nearer, so that what is pressed flat keeps its order.
                radius = skins.swellings[index].radius
                hover = wp.min(HOVER * radius * radius / (radius + 2.0 * lift), lift)
                push += bodies.up * (lift + hover)
                skins.skinned[index].is_seated = 1
    skins.retreats[index] = push
    skins.folds[0, index] = push
    skins.folds[1, index] = push
    if wp.length_sq(push) > 0.0:
        wake_neighbours(skins, index)


@wp.kernel
def relax_folds(skins: Skins, thread: Thread, row: int) -> None:
    """One step of projected Jacobi: follow the neighbours, but retreat no less than before."""
    index = own_item(thread, wp.tid())
    if not skins.is_folding[index]:
        return
    membrane, fold = skins.membranes[index], wp.vec3()
    for edge in range(membrane.first_edge, membrane.end_edge):
        fold += membrane.pull * skins.folds[row, skins.edges[edge]]
    needed = skins.retreats[index]
    fold += needed * wp.max(1.0 - wp.dot(fold, needed) / (wp.length_sq(needed) + 1e-20), 0.0)
    skins.folds[1 - row, index] = fold
    if wp.length_sq(fold) > 0.0:
        wake_neighbours(skins, index)
