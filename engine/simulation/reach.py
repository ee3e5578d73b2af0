"""Where each link can get to in a frame, and so which pairs of them may meet."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.vectors import box_corners
from ..runtime.arrays import Mirror
from ..shot import Array
from .assembly import Assembly
from .feeding import Sweep

SAG = 1 / 16  # of a frame's travel: how far an arc may leave the box around its samples
ASTRAY = 0.05  # sample spacings


@dataclass
class Reach:
    """Boxes are (2, links, 3): their lowest and their highest corners, m."""

    travels: Array  # (links,) m
    anywhere: Array  # that it could be knocked to
    undisturbed: Array  # around its course, if nothing touches it
    is_astray: Array  # (links,) whether each is off its animation


def widened(boxes: Array, by: Array) -> Array:
    return boxes + np.array([-by, by])[..., None]


class Reaches:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self._links = assembly, Mirror(assembly.skeletons.states)
        self.bodies = bodies = assembly.arrays.table("links")["body"]
        in_order = sorted(assembly.prepared, key=lambda each: each.index)
        self.spacings = np.array([each.stride for each in in_order])[bodies]  # m
        self._moves = moves = np.isfinite(self.spacings)
        self._can_touch = (bodies[:, None] != bodies) & (moves[:, None] | moves)
        traits = assembly.arrays.table("bodies")[bodies]
        self._is_rigid, self._is_driven = traits["is_rigid"], traits["is_driven"]
        is_tied = assembly.arrays.table("ties")[bodies] > 0
        self._has_course = ~traits["is_soft"] & ~is_tied & (not assembly.shot.trees)
        self._passing = Mirror(assembly.collision.passing) if is_tied.any() else None

    def in_frame(self, sweep: Sweep, gravity: Array) -> Reach:
        links, fps = self._links.fetch(), self.assembly.shot.fps
        departures = links["now"]["departure"]
        turns = Rotation.from_quat(departures[:, 3:]).as_matrix()
        corners = sweep.corners @ turns.swapaxes(1, 2) + departures[:, None, :3]
        levers = corners - links["origin"][:, None]
        # A ragdoll's link's departure undoes its animation: only their sum moves it.
        is_ragdoll = links["ragdoll"] == 1
        velocities = (links["velocity"] + is_ragdoll[:, None] * links["guide_velocity"])[:, None]
        masses = self.assembly.arrays.table("links")["mass"]
        momenta = links["momentum"] + is_ragdoll[:, None] * links["guide_momentum"]
        drifts = momenta / np.where(masses, masses, 1)[:, None]
        spinning = np.cross(velocities[..., :3], levers)
        speeds = np.linalg.norm(velocities[..., 3:] + spinning, axis=2).max(axis=1)
        speeds = np.maximum(speeds, np.linalg.norm(drifts, axis=1))
        self._add_soft_props(corners, speeds)
        fall = self._moves * np.linalg.norm(gravity) / fps
        travels = sweep.travels * ~is_ragdoll + (speeds + fall) / fps
        # A carried prop's velocity is that of its keys already.
        travels -= self._is_rigid * np.minimum(sweep.travels, speeds / fps)
        room = sweep.slack + 2 * np.where(self._moves, self.spacings, 0)
        boxes = np.array([corners.min(axis=1), corners.max(axis=1)])
        anywhere = widened(boxes, travels + room)

        departed = np.abs(corners - sweep.corners).max(axis=(1, 2))
        acted = widened(sweep.path, SAG * sweep.travels + departed + (speeds + fall) / fps + room)
        tumbling = np.linalg.norm(spinning, axis=2).max(axis=1) + fall
        ends = boxes + np.array([drifts.clip(max=0), drifts.clip(0)]) / fps
        flown = widened(ends, tumbling / fps + room)
        course = np.where(self._is_rigid[:, None], flown, acted)
        has_course = self._has_course & (links["ragdoll"] == 0)
        undisturbed = np.where(has_course[:, None], course, anywhere)
        return Reach(travels, anywhere, undisturbed, departed > ASTRAY * self.spacings)

    def _add_soft_props(self, corners: Array, speeds: Array) -> None:
        flesh = self.assembly.flesh
        for prepared in self.assembly.prepared:
            rows, solid = prepared.rows, prepared.solid
            if solid and prepared.is_soft:
                offsets = self.assembly.particle_offsets(prepared)
                corners[rows["links"]] = box_corners(solid.filling.positions + offsets)
                at_nodes = flesh.node_velocities[0, rows["nodes"]].numpy()
                speeds[rows["links"]] = np.linalg.norm(at_nodes, axis=1).max()

    def pairs(self, reach: Reach, is_astray: Array, frame: int = 0) -> tuple[Array, Array]:
        """Of links that may meet, both ways round. `is_astray` is by body.

        A body keeps to its course until something touches it, and may then go anywhere. Scenery
        does not knock an avatar off an animation that was made to lean on it.
        """
        is_free, is_scenery = is_astray.astype(bool), ~self._moves & (reach.travels == 0)
        can_touch = self._can_touch
        if self._passing:
            passes = (self._passing.fetch() == frame)[:, self.bodies]
            can_touch = can_touch & ~(passes | passes.T)
        while True:
            lows, highs = np.where(is_free[self.bodies, None], reach.anywhere, reach.undisturbed)
            overlaps = (lows[:, None] <= highs).all(axis=2)
            first, second = np.nonzero(overlaps & overlaps.T & can_touch)
            is_knocked = self._moves[first] & ~(self._is_driven[first] & is_scenery[second])
            if is_free[knocked := self.bodies[first[is_knocked]]].all():
                return first, second
            is_free[knocked] = True
