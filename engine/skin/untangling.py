"""Turn back the faces that creases, bulges and dents have turned over.

A face must face the way that skinning has it, and the way that its bones turn it. One for which
those two disagree was inverted already, and is left alone. A blow that bends a joint further turns
faces over too, so near the animation a face must also face the way that it does there.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.triangles import area_normal
from ..kinematics.guide import bulge_of
from ..runtime.threads import Thread, own_item
from .arrays import Skins
from .imprints import collect_pushes, record_move

UNTANGLINGS = 24  # of sliding, and then as many of also giving up: going back to its skinned shape
RETURN = 0.2  # of the way, in each of those
UNMOVED = 1e-6  # m
# Cosines
AGREED = 0.5  # between skinning and the bones; below it, only the bones count
DOUBT = 0.02  # skinning has not clearly turned a face over
EDGE_ON = 0.05  # a steeper face would be turned over by the least error in playing it
NEAR = 0.8  # between the tracked pose and the animated, within which both count
# Of a face's area as it is skinned, seen from the front: the least, and what it is given back.
LEAST_AREA, MENDED_AREA = 0.004, 0.03


@wp.kernel
def start_untangling(bodies: Bodies, skins: Skins, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    skins.is_folding[index] = int(bulge_of(bodies.guide, skins.vertices[index].skin.body) > 0.0)
    skins.mends[index] = wp.vec3()
    if index == 0:
        skins.is_tangled[0] = 1


@wp.func
def about_middle(corners: wp.mat33) -> wp.mat33:
    middle = (corners[0] + corners[1] + corners[2]) / 3.0
    return corners - wp.matrix_from_rows(middle, middle, middle)


@wp.func
def lack_of(normal: wp.vec3, front: wp.vec3, agreement: float) -> float:
    """Of a face's area from that side, m². No more is asked than half of what skinning gives."""
    return wp.clamp(0.5 * agreement, 0.0, EDGE_ON) * wp.length(normal) - wp.dot(normal, front)


@wp.kernel
def measure_tangles(skins: Skins, thread: Thread, gives_up: bool) -> None:
    index = own_item(thread, wp.tid())
    face = skins.faces[index]
    if index == 0:
        skins.is_tangled[0] = 0
    if not (skins.is_folding[face[0]] or skins.is_folding[face[1]] or skins.is_folding[face[2]]):
        return
    rest, tracked, animated, now = wp.mat33(), wp.mat33(), wp.mat33(), wp.mat33()
    for k in range(3):
        rest[k] = skins.vertices[face[k]].skin.position
        tracked[k] = skins.skinned[face[k]].position + skins.skinned[face[k]].residual
        animated[k] = skins.skinned[face[k]].animated
        now[k] = skins.positions[face[k]]
    if wp.ddot(now - animated, now - animated) < UNMOVED * UNMOVED:
        return
    turned, keyed = wp.vec3(), wp.vec3()
    for k in range(3):
        turned += wp.quat_rotate(skins.skinned[face[k]].rotation, area_normal(rest))
        keyed += wp.quat_rotate(skins.skinned[face[k]].animated_rotation, area_normal(rest))
    turned, keyed = wp.normalize(turned), wp.normalize(keyed)
    normal, area = area_normal(now), wp.length(area_normal(tracked))
    skinned = wp.normalize(area_normal(tracked))
    agreement = wp.dot(turned, skinned)
    keyed_agreement = wp.dot(keyed, wp.normalize(area_normal(animated)))
    is_keyed = keyed_agreement > -DOUBT and wp.dot(turned, keyed) > NEAR
    if agreement <= -DOUBT and not is_keyed:
        return

    front, lack = wp.vec3(turned), lack_of(normal, turned, agreement)
    if agreement > AGREED and -wp.dot(normal, skinned) > lack:
        front, lack = skinned, -wp.dot(normal, skinned)
    if is_keyed and lack_of(normal, keyed, keyed_agreement) > lack:
        front, lack = keyed, lack_of(normal, keyed, keyed_agreement)
    if lack <= -LEAST_AREA * area:
        return
    moves = wp.mat33()
    for k in range(3):
        moves[k] = wp.cross(front, now[(k + 2) % 3] - now[(k + 1) % 3])
    moves *= (MENDED_AREA * area + lack) / (wp.ddot(moves, moves) + 0.01 * area)
    if gives_up:
        moves += RETURN * about_middle(tracked - now)
    for k in range(3):
        wp.atomic_add(skins.face_pushes, thread.index, face[k], moves[k])
        wp.atomic_add(skins.face_depths, thread.index, face[k], 1.0)


@wp.kernel
def untangle(bodies: Bodies, skins: Skins, thread: Thread) -> None:
    """Jacobi: a vertex goes further than the mean of what its faces ask, but less than the sum."""
    index = own_item(thread, wp.tid())
    push, _most, count = collect_pushes(skins, index)
    skins.is_folding[index] = int(count > 0.0)
    if count > 0.0:
        move = push / wp.sqrt(count)
        if skins.skinned[index].is_seated:
            move -= bodies.up * wp.min(wp.dot(move, bodies.up), 0.0)
        skins.positions[index] = skins.positions[index] + move
        skins.mends[index] = skins.mends[index] + move
        skins.is_tangled[0] = 1


@wp.kernel
def finish_untangling(bodies: Bodies, skins: Skins, thread: Thread) -> None:
    index = own_item(thread, wp.tid())
    skins.is_folding[index] = 0
    if skins.twins[index] == index and skins.membranes[index].twin >= 0:
        record_move(bodies, skins, index, skins.mends[skins.membranes[index].twin])
