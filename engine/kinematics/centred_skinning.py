"""Undo the collapse of linear blend skinning, which shrinks whatever lies between two bones.

Each ring of skin around a joint turns rigidly about its centre, and only that centre is blended
linearly. Where the artist's shapes or modifiers have done so already, nothing is added.
"""

import warp as wp

from ..shot import BONES_PER_VERTEX
from .clock import NOW, frame_fraction
from .guide import Guide, SkinPoint, bulge_of, tracked_bone


@wp.func
def blended_rotation(rotations: wp.array[wp.quat], point: SkinPoint) -> wp.quat:
    heaviest, rotation = rotations[point.bones[0]], wp.quat(0.0, 0.0, 0.0, 0.0)
    for k in range(BONES_PER_VERTEX):
        own = rotations[point.bones[k]]
        rotation += own * (point.weights[k] * wp.sign(wp.dot(own, heaviest)))
    return wp.normalize(rotation)


@wp.func
def residual_of(
    guide: Guide, point: SkinPoint, residuals: wp.array2d[wp.vec3], index: int
) -> wp.vec3:
    """What the evaluated mesh has beyond skinning, in the tracked pose, m."""
    fraction = frame_fraction(guide.clock[0], NOW)
    residual = wp.lerp(residuals[0, index], residuals[1, index], fraction)
    turned = wp.vec3(residual)
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            turned += point.weights[k] * (guide.bone_turns[NOW, point.bones[k]] * residual)
    return turned


@wp.func
def undo_collapse(
    guide: Guide, point: SkinPoint, residuals: wp.array2d[wp.vec3], index: int
) -> wp.vec3:
    """m."""
    if wp.length_sq(point.lever) == 0.0:
        return wp.vec3()
    bulge = bulge_of(guide, point.body)
    if bulge == 0.0:
        return wp.vec3()
    collapsed, scaled = wp.vec3(), wp.vec3()
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            own = point.weights[k] * (tracked_bone(guide, point.bones[k])[:, :3] * point.lever)
            collapsed += own
            scaled += wp.quat_rotate_inv(guide.bone_rotations[point.bones[k]], own)
    whole = wp.quat_rotate(blended_rotation(guide.bone_rotations, point), scaled)
    correction = whole - collapsed

    # The artist may have moved the point the same way, or given it back its radius in another.
    residual = residual_of(guide, point, residuals, index)
    moved = wp.dot(residual, correction) / (wp.length_sq(correction) + 1e-12)
    lost = wp.max(wp.length(whole) - wp.length(collapsed), 0.1 * wp.length(correction)) + 1e-6
    widened = (wp.length(collapsed + residual) - wp.length(collapsed)) / lost
    return bulge * wp.clamp(1.0 - wp.max(moved, widened), 0.0, 1.0) * correction
