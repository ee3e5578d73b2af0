"""Read where Blender puts a carried prop, or the anchor of a joint, as time goes by."""

import bpy
import numpy as np

from ....engine.geometry.vectors import box_corners
from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...common.meshes import matrix_of
from ..units import Space

LEAST_SIZE = 1.0  # m: the arcs of a small prop need be no finer than those of the arm that has it


def keep_placed(evaluator: Evaluator, obj: bpy.types.Object) -> None:
    """A hidden object is placed only if something that is shown needs it."""
    follower = evaluator.temporary(bpy.data.objects.new("Follower", None))
    follower.constraints.new("COPY_TRANSFORMS").target = obj
    evaluator.scene.collection.objects.link(follower)


def motion_since(start: Array, now: Array, space: Space) -> Array:
    """(3, 4) in the engine's world, between two (4, 4) matrices in Blender's."""
    return np.asarray(space.matrix @ now @ np.linalg.pinv(space.matrix @ start))[:3]


class TrajectoryReader:
    """Its poses are (1, 3, 4) motions from where its object is as it is made."""

    needs_pre_roll = False

    def __init__(
        self, evaluator: Evaluator, obj: bpy.types.Object, space: Space, points: Array
    ) -> None:
        """`points` are (N, 3) that it carries, m."""
        self.evaluator, self.obj, self.space = evaluator, obj, space
        self.start = matrix_of(evaluator.evaluated(obj).matrix_world)
        self.corners = np.c_[box_corners(points), np.ones(8)].T
        self.size = max(float(np.ptp(points, axis=0).max()), LEAST_SIZE)
        self.times: list[float] = []
        self.matrices: list[Array] = []

    def pose(self) -> Array:
        now = matrix_of(self.evaluator.evaluated(self.obj).matrix_world)
        return motion_since(self.start, now, self.space)[None]

    def distance(self, first: Array, second: Array) -> float:
        return float(np.linalg.norm((first - second) @ self.corners, axis=1).max() / self.size)

    def between(self, start: float, end: float) -> dict[float, Array]:
        """Its (3, 4) motions by time, strictly between those."""
        poses = zip(self.times, self.matrices, strict=True)
        return {time: pose[0] for time, pose in poses if start < time < end}


def in_order(motions: dict[float, Array]) -> tuple[Array, Array]:
    times = sorted(motions)
    return np.array(times, float), np.array([motions[time] for time in times])
