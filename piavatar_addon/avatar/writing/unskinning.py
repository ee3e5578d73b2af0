"""Turn offsets in the world into offsets before the armature, whatever deforms the mesh after it.

Three copies are nudged along X, Y and Z where the bake will enter. Where they end up gives each
vertex's own 3×3 map, which is exact for Preserve Volume and bendy bones too.
"""

import bpy
import numpy as np

from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...common.meshes import local_positions, matrix_of

NUDGE = 0.01  # of the mesh's size
# Skin that a twist has pinched flat cannot be moved across the pinch, however large the offset.
LEAST_STRETCH = 0.003


def solve_damped(columns: Array, offsets: Array, least: float = LEAST_STRETCH) -> Array:
    """(V, 3) x with Σ x[k] columns[k] = offsets, for (3, V, 3) columns."""
    x, y, z = columns = columns.astype(np.float32)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)])
    determinants = np.einsum("vi,vi->v", x, cofactors[0])
    damping = least * (np.einsum("kvi,kvi->v", columns, columns) / 3) ** 1.5 + 1e-18
    return (
        np.einsum("kvi,vi->vk", cofactors, offsets.astype(np.float32))
        * (determinants / (determinants**2 + damping**2))[:, None]
    )


class Unskinner:
    def __init__(self, evaluator: Evaluator, obj: bpy.types.Object, cap: int | None) -> None:
        self.evaluator = evaluator
        self.base, self.guide = evaluator.base(obj, cap), evaluator.guide(obj, cap)
        # Whether what reaches the bake can differ from frame to frame.
        self.base_varies = bool(self.base.modifiers or self.base.data.shape_keys)
        own = local_positions(obj.data)
        self.nudge = NUDGE * (float(np.ptp(own, axis=0).max() if len(own) else 0) or 1.0)
        self.nudged = []
        for axis in "XYZ" if len(self.guide.modifiers) > len(self.base.modifiers) else ():
            copy = evaluator.guide(obj, cap)
            modifier = copy.modifiers.new("Nudge", "DISPLACE")
            modifier.direction, modifier.mid_level, modifier.strength = axis, 0.0, self.nudge
            copy.modifiers.move(copy.modifiers.find(modifier.name), len(self.base.modifiers))
            self.nudged.append(copy)

    def base_positions(self) -> Array:
        """(V, 3) local, where the bake enters, now."""
        return local_positions(self.evaluator.evaluated(self.base).data)

    def local_offsets(self, offsets: Array) -> Array:
        """(V, 3) local, for (V, 3) in the world, now."""
        if self.nudged:
            ends = np.array([self.evaluator.world_positions(copy) for copy in self.nudged])
            columns = (ends - self.evaluator.world_positions(self.guide)) / self.nudge
            return solve_damped(columns, offsets)
        world = matrix_of(self.evaluator.evaluated(self.guide).matrix_world)
        return offsets @ np.linalg.pinv(world[:3, :3]).T
