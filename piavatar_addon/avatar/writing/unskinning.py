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
    # Coordinate by coordinate, which numpy does several times as fast as vertex by vertex.
    axes = np.ascontiguousarray(columns.swapaxes(1, 2), np.float32)
    cofactors = np.empty_like(axes)
    for k, i in np.ndindex(3, 3):
        a, b = axes[k - 2], axes[k - 1]
        np.subtract(a[i - 2] * b[i - 1], a[i - 1] * b[i - 2], out=cofactors[k, i])
    determinants = np.einsum("iv,iv->v", axes[0], cofactors[0])
    squares = np.einsum("kiv,kiv->v", axes, axes) / 3
    damping = least * squares * np.sqrt(squares) + 1e-18
    inverses = determinants / (determinants**2 + damping**2)
    wanted = np.ascontiguousarray(offsets.T, np.float32)
    return (np.einsum("kiv,iv->kv", cofactors, wanted) * inverses).T


class Unskinner:
    def __init__(
        self, evaluator: Evaluator, obj: bpy.types.Object, cap: int | None, base: bpy.types.Object
    ) -> None:
        """`base` is its copy with the modifiers that come before the bake."""
        self.evaluator, self.base, self.guide = evaluator, base, evaluator.guide(obj, cap)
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
        world = matrix_of(self.evaluator.evaluated(self.guide).matrix_world)
        if self.nudged:
            meshes = [self.evaluator.evaluated(each).data for each in (self.guide, *self.nudged)]
            ends = np.array([local_positions(mesh).T for mesh in meshes])
            axes = (world[:3, :3] / self.nudge).astype(np.float32)
            columns = np.einsum("ij,kjv->kiv", axes, ends[1:] - ends[0]).swapaxes(1, 2)
            return solve_damped(columns, offsets)
        return offsets @ np.linalg.pinv(world[:3, :3]).T
