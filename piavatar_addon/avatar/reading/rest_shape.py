"""Show an avatar as it is with no pose, which a bent joint hides."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ...bakes.evaluation import Evaluator
from ...common.changes import Changes
from ...common.meshes import values_of
from ...common.vertex_groups import GroupWeights

ONE_BONE = 0.97  # of a vertex's weight
AT_JOINTS = 0.8  # of a shape key's squared offsets


def correctives_of(obj: bpy.types.Object) -> Iterator[bpy.types.ShapeKey]:
    """The keys in use that act at joints. Any other is a part of the character's build."""
    keys = obj.data.shape_keys.key_blocks[1:] if obj.data.shape_keys else []
    keys = [key for key in keys if key.value and not key.mute]
    if not (keys and (groups := GroupWeights(obj, obj.data)).rig):
        return
    bones = {bone.name: n for n, bone in enumerate(groups.rig.pose.bones) if bone.bone.use_deform}
    is_blended = groups.heaviest(bones, 0)[1][:, 0] < ONE_BONE

    for key in keys:
        shape, base = (values_of(each.points, "co", 3) for each in (key, key.relative_key))
        squares = ((shape - base) ** 2).sum(axis=1)
        if squares[is_blended].sum() > AT_JOINTS * squares.sum():
            yield key


@contextmanager
def at_rest(
    evaluator: Evaluator, rig: bpy.types.Object, meshes: list[bpy.types.Object]
) -> Iterator[None]:
    with Changes() as changes:
        changes.assign(rig.data, "pose_position", "REST")
        for key in [key for obj in meshes for key in correctives_of(obj)]:
            changes.assign(key, "mute", True)
        evaluator.view_layer.update()
        yield
    evaluator.view_layer.update()
