"""Give the solver a body's next frame of animation, knowing only its poses so far."""

import numpy as np

from ..bodies.prepared import Prepared
from ..geometry.vectors import transformed
from ..kinematics.skinning import rotations_of
from ..shot import Array
from ..simulation.feeding import leading_bones, link_corners
from ..simulation.growing_ranges import angles_in

SHARES = np.linspace(0, 1, 17)[:, None, None, None]  # of a frame, at which bones are given
LEAST_TURN_COSINE = -0.3  # a bone that turns further in one frame has no clear way to go
SEAMLESS = 2.0  # times its last move: a body that a jump in time moves no more is on a cycle
STANDING = 0.01  # of its size, as such a move
RANGE_ROOM = 0.05  # rad


def parabola(before: Array, now: Array, after: Array) -> Array:
    """From `now` to `after`, at the `SHARES`. It has arcs, and a speed with hardly a step in it."""
    bend = (after - 2 * now + before) / 2
    return np.asarray(now + SHARES * (after - now + (SHARES - 1) * bend))


class Motion:
    """It rewrites the body's `Animation` as a window of one frame."""

    def __init__(self, prepared: Prepared, given: Array) -> None:
        """`given` are the (B, 3, 4) matrices that it was read with."""
        self.prepared, self.bones = prepared, leading_bones(prepared)
        self.corners, own = link_corners(prepared), prepared.animation.matrices[0]
        # Reference space is rest space, scaled.
        scale = (given[..., :3] * own[..., :3]).sum() / (own[..., :3] ** 2).sum()
        self.scales = np.array([scale, scale, scale, 1.0])
        self.before = self.now = own
        self.vertices: Array | None = None  # (V, 3) now, m

    def _distance(self, first: Array, second: Array) -> float:
        return float(np.linalg.norm((first - second)[self.bones] @ self.corners, axis=1).max())

    def is_cut(self, matrices: Array, is_jump: bool, frames: int) -> bool:
        """Whether it has to teleport to that pose, and not travel there in so many frames."""
        goal, size = matrices / self.scales, self.prepared.size
        limit = frames * max(size, 1.0)
        if is_jump:
            limit = SEAMLESS * self._distance(self.before, self.now) + STANDING * size
        turns = rotations_of(goal[self.bones]) * rotations_of(self.now[self.bones])
        is_flipped = (turns.sum(axis=(1, 2)).min() - 1) / 2 < LEAST_TURN_COSINE
        return bool(is_flipped or self._distance(self.now, goal) > limit)

    def stands_still(self, matrices: Array) -> bool:
        """Whether it is scenery, which needs no window for as long as that lasts."""
        animation, goal = self.prepared.animation, matrices / self.scales
        if animation.frames is not None or self.prepared.is_driven:
            return False
        is_still = np.array_equal(self.before, goal) and np.array_equal(self.now, goal)
        if is_still and len(animation.times) > 1:
            animation.times, animation.matrices = np.zeros(1), goal[None]
        return is_still

    def teleport(self, matrices: Array) -> None:
        self.before = self.now = matrices / self.scales
        self.vertices = None

    def load(self, frame: int, matrices: Array, vertices: Array | None, share: float) -> None:
        """From `frame` to the next, it goes that `share` of the way to the pose."""
        animation, goal = self.prepared.animation, matrices / self.scales
        after = goal + (1 - share) * (self.now - goal)
        animation.times = frame + SHARES.ravel()
        animation.matrices = parabola(self.before, self.now, after)
        if animation.frames is not None:
            if vertices is None:
                vertices = self.prepared.skin.posed(goal)
            elif (is_unknown := np.isnan(vertices[:, 0])).any():
                vertices = vertices.copy()
                vertices[is_unknown] = self.prepared.skin.take(is_unknown).posed(goal)
            if share < 1:
                skin = self.prepared.skin
                vertices = vertices + skin.posed(after) - skin.posed(goal)
            last = vertices if self.vertices is None else self.vertices
            animation.frames, animation.first_frame = np.array([last, vertices]), frame
        self.before, self.now, self.vertices = self.now, after, vertices

    def positions(self) -> Array:
        """(V, 3) of the animation now, m."""
        if self.vertices is not None:
            return self.vertices
        if len(self.now) == 1:
            return transformed(self.now[0], self.prepared.skin.positions)
        return self.prepared.skin.posed(self.now)

    def widen_ranges(self, links: Array) -> bool:
        """So that those rows of `Link` hold this frame's poses, as a bake's hold all of its own."""
        angles = angles_in(self.prepared, links, -np.inf, np.inf)
        low, high = angles.min(axis=0) - RANGE_ROOM, angles.max(axis=0) + RANGE_ROOM
        is_wider = (low < links["range_low"]).any() or (high > links["range_high"]).any()
        links["range_low"] = np.minimum(links["range_low"], low)
        links["range_high"] = np.maximum(links["range_high"], high)
        return bool(is_wider)
