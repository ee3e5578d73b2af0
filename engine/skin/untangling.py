"""Turn back the faces that creases, bulges and dents have turned over.

A face must face the way that skinning has it, and the way that its bones turn it. One for which
those two disagree was inverted already, and is left alone.
"""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.triangles import area_normal
from ..kinematics.guide import bulge_of
from .arrays import Skins
from .imprints import record_move

UNTANGLINGS = 24  # of sliding, and then as many of giving up: going back toward skinning
RETURN = 0.2  # of the way, in each of those
AGREED, MARGIN = 0.5, 0.1  # cosines: below the one only the bones count, and the other is for doubt
# Of a face's area as it is skinned, seen from the front: the least, and what it is given back.
LEAST_AREA, MENDED_AREA = 0.004, 0.05


@wp.kernel
def start_untangling(bodies: Bodies, skins: Skins) -> None:
    body = skins.vertices[wp.tid()].skin.body
    skins.is_folding[wp.tid()] = int(bulge_of(bodies.guide, body) > 0.0)
    skins.mends[wp.tid()] = wp.vec3()
    if wp.tid() == 0:
        skins.is_tangled[0] = 1


@wp.kernel
def measure_tangles(skins: Skins, gives_up: bool) -> None:
    face = skins.faces[wp.tid()]
    if wp.tid() == 0:
        skins.is_tangled[0] = 0
    if not (skins.is_folding[face[0]] or skins.is_folding[face[1]] or skins.is_folding[face[2]]):
        return
    rest, skinned, now = wp.mat33(), wp.mat33(), wp.mat33()
    for k in range(3):
        rest[k] = skins.vertices[face[k]].skin.position
        skinned[k] = skins.skinned[face[k]].position + skins.skinned[face[k]].residual
        now[k] = skins.positions[face[k]]
    turned, area = wp.vec3(), wp.length(area_normal(skinned))
    for k in range(3):
        turned += wp.quat_rotate(skins.skinned[face[k]].rotation, area_normal(rest))
    turned, front = wp.normalize(turned), wp.normalize(area_normal(skinned))
    agreement = wp.dot(turned, front)
    if (
        agreement <= wp.where(gives_up, 0.0, -MARGIN)
        or wp.ddot(now - skinned, now - skinned) < 1e-10
    ):
        return
    if agreement < AGREED or wp.dot(area_normal(now), turned - front) < 0.0:
        front = turned
    seen = wp.dot(area_normal(now), front)
    if seen < LEAST_AREA * area:
        slopes = wp.mat33()
        for k in range(3):
            slopes[k] = wp.cross(front, now[(k + 2) % 3] - now[(k + 1) % 3])
        step = (MENDED_AREA * area - seen) / (wp.ddot(slopes, slopes) + 0.01 * area)
        for k in range(3):
            move = wp.where(gives_up, RETURN * (skinned[k] - now[k]), step * slopes[k])
            wp.atomic_add(skins.face_pushes, 0, face[k], move)
            wp.atomic_add(skins.face_depths, 0, face[k], 1.0)


@wp.kernel
def untangle(bodies: Bodies, skins: Skins) -> None:
    """Jacobi: a vertex goes further than the mean of what its faces ask, but less than the sum."""
    index = wp.tid()
    count = skins.face_depths[0, index]
    skins.is_folding[index] = int(count > 0.0)
    if count > 0.0:
        move = skins.face_pushes[0, index] / wp.sqrt(count)
        if skins.skinned[index].is_seated:
            move -= bodies.up * wp.min(wp.dot(move, bodies.up), 0.0)
        skins.face_pushes[0, index] = wp.vec3()
        skins.face_depths[0, index] = 0.0
        skins.positions[index] = skins.positions[index] + move
        skins.mends[index] = skins.mends[index] + move
        skins.is_tangled[0] = 1


@wp.kernel
def finish_untangling(bodies: Bodies, skins: Skins) -> None:
    index = wp.tid()
    skins.is_folding[index] = 0
    if skins.membranes[index].twin >= 0:
        record_move(bodies, skins, index, skins.mends[skins.membranes[index].twin])
