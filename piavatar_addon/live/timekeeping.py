"""Decide what a change of frame, or of pose, means for a simulation that can only go forward."""

from dataclasses import dataclass, field

import numpy as np

from ...engine.force_field import ForceField, are_alike
from ...engine.live.messages import Anchor, Moment, Pose

LONGEST_SKIP = 4  # frames; more is a jump
LONGEST_SETTLING = 10.0  # s of motion after the last change, since a ball can roll for ever
LONGEST_WAIT = 0.2  # s, for which playback waits for a frame


def is_same(first: Pose, second: Pose) -> bool:
    if first.is_present != second.is_present or not np.array_equal(first.matrices, second.matrices):
        return False
    if first.vertices is not None and second.vertices is not None:  # noqa: SIM102
        if not np.array_equal(first.vertices, second.vertices, equal_nan=True):
            return False
    settings = zip(first.settings, second.settings, strict=True)
    return all(np.array_equal(one, other) for (_, one), (_, other) in settings)


@dataclass
class Now:
    frame: int
    first_frame: int  # of the range
    gravity: tuple[float, float, float]
    is_playing: bool
    is_dragging: bool  # the artist is moving, turning or scaling something
    anchors: list[Anchor] = field(default_factory=list)
    fields: list[ForceField] = field(default_factory=list)


class Timekeeper:
    def __init__(self, props: list[bool], fps: float) -> None:
        """`props` says which of the bodies are."""
        self.props, self.longest_settling = props, LONGEST_SETTLING * fps
        self.last: Moment | None = None
        self.frame = self.settling = 0
        self.is_still, self.pace = False, 0.0  # as the worker last said

    def moment(self, poses: list[Pose], now: Now) -> Moment | None:
        """None if there is nothing to simulate."""
        last, gap = self.last, now.frame - self.frame
        moment = Moment(poses, now.gravity, restarts=True, props_wait=True, is_jump=True)
        moment.anchors, moment.fields = now.anchors, now.fields
        if last:
            pairs = list(zip(poses, last.poses, strict=True))
            is_changed = gap or now.gravity != last.gravity or not all(is_same(*p) for p in pairs)
            anchored = zip(now.anchors, last.anchors, strict=True)
            is_pulled = not all(np.array_equal(a.motion, b.motion) for a, b in anchored)
            is_changed = is_changed or is_pulled or not are_alike(now.fields, last.fields)
            self.settling = 0 if is_changed else self.settling + 1
            moved = [not gap and not np.allclose(a.matrices, b.matrices, 0, 1e-6) for a, b in pairs]
            for (pose, before), is_prop, has_moved in zip(pairs, self.props, moved, strict=True):
                pose.is_held = is_prop and now.is_dragging and (has_moved or before.is_held)
                pose.is_put = is_prop and has_moved and not now.is_dragging
            is_over = self.is_still or self.settling > self.longest_settling
            if is_over and not is_changed and all(a.is_held == b.is_held for a, b in pairs):
                return None
            is_leaving = gap > 0 and now.frame > now.first_frame
            moment.restarts = gap < 0 or (is_leaving and self.frame <= now.first_frame)
            moment.props_wait = gap < 0 or (
                last.props_wait and not (is_leaving or any(moved) or is_pulled)
            )
            moment.is_jump = abs(gap) > LONGEST_SKIP
            if now.is_playing and 1 < gap <= LONGEST_SKIP and gap * self.pace < LONGEST_WAIT:
                moment.frames = gap  # that playback has dropped
        self.last, self.frame = moment, now.frame
        return moment
