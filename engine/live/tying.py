"""Give the solver a live frame's holds and anchors, knowing only their poses so far."""

import numpy as np

from ..shot import Array, Body, Hold, Joint, Trajectory
from .messages import Anchor, Pose
from .motion import SHARES, parabola


class Course:
    """The last motions of a carried prop, or of an anchor."""

    def __init__(self, motion: Array) -> None:
        self.before = self.now = motion

    def advance(self, frame: int, goal: Array, share: float) -> tuple[Array, Array]:
        """Its times and motions from `frame` to the next, that `share` of the way to the goal."""
        after = goal + (1 - share) * (self.now - goal)
        motions = parabola(self.before, self.now, after)[:, 0]
        self.before, self.now = self.now, after
        return frame + SHARES.ravel(), motions


class Carrying:
    def __init__(self, body: Body) -> None:
        self.body, self.start = body, 0
        self.holder: tuple[int, int] | None = None
        self.course = Course(np.eye(3, 4))

    def load(self, frame: int, pose: Pose, share: float, is_jump: bool) -> None:
        """Where a prop was keyed before its hold, or before a jump in time, is of no account."""
        holder = pose.holder and (pose.holder[0], pose.holder[1])
        if holder != self.holder or is_jump:
            self.start, self.course = frame, Course(pose.matrices[0])
        self.holder, self.body.holds = holder, []
        if holder:
            times, motions = self.course.advance(frame, pose.matrices[0], share)
            earlier = int(self.start < frame)  # so that it is known as the same hold
            times, motions = np.r_[[self.start] * earlier, times], np.r_[motions[:earlier], motions]
            self.body.holds = [Hold(times, motions, *holder)]


class Anchoring:
    def __init__(self, joint: Joint) -> None:
        self.joint, self.course = joint, Course(np.eye(3, 4))

    def load(self, frame: int, anchor: Anchor, share: float, is_jump: bool) -> None:
        if is_jump:
            self.course = Course(anchor.motion)
        self.joint.anchor = Trajectory(*self.course.advance(frame, anchor.motion, share))
        self.joint.enabled = np.array([anchor.is_enabled])
