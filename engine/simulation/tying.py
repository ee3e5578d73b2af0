"""Feed a frame's holds and joints to the solver, and say which bodies pass through each other."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..bodies.prepared import Prepared
from ..constraints.tables import as_poses
from ..runtime.arrays import Mirror
from ..shot import KNOTS_PER_FRAME, WORLD, Array, Hold, Joint, Shot, Trajectory
from .assembly import Assembly
from .holds import coming_hold, hold_at, motions_at, time_to_catch

KNOTS = np.linspace(0, 1, KNOTS_PER_FRAME + 1)
TWINS = 0.7  # the least ratio of the masses of a left and a right hand


def poses_of(trajectory: Trajectory, times: Array, point: Array) -> Array:
    """(len(times), 7) where it takes a point, and how it turns what is there."""
    motions = motions_at(trajectory, times)
    motions[:, :, 3] = motions @ np.r_[point, 1]
    return as_poses(motions)


def is_enabled(joint: Joint, shot: Shot, frame: int) -> bool:
    ends = (shot.bodies[end].presence for end in joint.ends if end != WORLD)
    return all(on is None or on.take(frame, mode="clip") for on in (joint.enabled, *ends))


def ties_at(shot: Shot, frame: int) -> Iterator[Any]:
    """All of them that the step from that frame reads, for a retake to compare."""
    for body in (body for body in shot.bodies if body.is_carried):
        yield time_to_catch(body, frame, shot.fps)
        now, coming = hold_at(body, frame), coming_hold(body, frame, shot.fps)
        for hold in (now, coming):
            yield [hold.start, hold.holder, hold.bone] if hold else []
            yield motions_at(hold, frame + KNOTS) if hold else []
    for joint in shot.joints:
        yield is_enabled(joint, shot, frame)
        yield motions_at(joint.anchor, frame + KNOTS) if joint.anchor else []


class Tier:
    def __init__(self, assembly: Assembly) -> None:
        self.shot, self.prepared, self.joints = assembly.shot, assembly.prepared, assembly.joints
        self.carried = [each for each in self.prepared if each.body.is_carried]
        self._links = assembly.arrays.table("links")
        own = assembly.constraints
        self._grips, self._poses = Mirror(own.grips), Mirror(own.keyed_poses)
        self._enabled, self._anchors = Mirror(own.are_enabled), Mirror(own.anchors)
        self._states, self._passing = Mirror(own.states), Mirror(assembly.collision.passing)
        self._anchors.values[...] = as_poses(np.eye(3, 4)[None])
        self._hands: dict[int, Array] = {}

    def load(self, frame: int, strengths: Array) -> None:
        """`strengths` are the (links,) of the pose. In a pre-roll, nothing is tied."""
        if frame < 0 or not (self.carried or self.joints):
            return
        passing = np.zeros(self._passing.array.shape, bool)
        for index, prepared in enumerate(self.carried):
            self._load_hold(index, prepared, frame)
        self._pass_holders(passing, frame, strengths)
        for index, is_broken in enumerate(self._states.fetch()["is_broken"] if self.joints else ()):
            joint = self.joints[index]
            self._enabled.values[index] = is_on = is_enabled(joint, self.shot, frame)
            if joint.anchor:
                self._anchors.values[:, index] = as_poses(motions_at(joint.anchor, frame + KNOTS))
            for first, second in joint.passing if is_on and not is_broken else ():
                self._pass(passing, self.prepared[first], self.prepared[second])
        self._passing.fetch()[passing] = frame
        for mirror in (self._grips, self._poses, self._enabled, self._anchors, self._passing):
            if mirror.array.size:
                mirror.send()

    def _link_of(self, hold: Hold | None) -> int:
        """Of the avatar that has it, or -1."""
        if not hold or hold.holder == WORLD or hold.bone < 0:
            return -1
        if not (holder := self.prepared[hold.holder]).is_driven:
            return -1
        return int(holder.rows["links"].start + holder.rig.bone_links[hold.bone])

    def _load_hold(self, index: int, prepared: Prepared, frame: int) -> None:
        body, centre, grip = prepared.body, prepared.rig.joints[0], self._grips.values[index]
        hold, coming = hold_at(body, frame), coming_hold(body, frame, self.shot.fps)
        grip["hold"], grip["link"] = hold.start + 1 if hold else 0, self._link_of(hold or coming)
        grip["catch_in"] = time_to_catch(body, frame, self.shot.fps)
        if hold:
            self._poses.values[:, index] = poses_of(hold, frame + KNOTS, centre)
        elif coming:
            grip["catch_pose"] = poses_of(coming, coming.times[:1], centre)[0]

    def _hands_with(self, link: int) -> Array:
        """That link and its twin on the other side, with their parents and all that they bear."""
        if link not in self._hands:
            links, level = self._links, np.arange(*self._links["level"][link])
            ratios = links["mass"][level] / links["mass"][link]
            twins = level[np.minimum(ratios, 1 / ratios) > TWINS]
            is_hand = np.isin(np.arange(len(links)), twins)
            for child in np.flatnonzero(links["parent"] >= 0):
                is_hand[child] |= is_hand[links["parent"][child]]
            is_hand |= np.isin(np.arange(len(links)), links["parent"][twins])
            self._hands[link] = np.flatnonzero(is_hand)
        return self._hands[link]

    def _pass(self, passing: Array, first: Prepared, second: Prepared) -> None:
        passing[first.rows["links"], second.index] = True
        passing[second.rows["links"], first.index] = True

    def _pass_holders(self, passing: Array, frame: int, strengths: Array) -> None:
        """A firm hold is as it was animated. A weak one may sag against the rest of its avatar."""
        holds = {each: hold_at(each.body, frame) for each in self.carried}
        for prepared, hold in holds.items():
            for each in (hold, coming_hold(prepared.body, frame, self.shot.fps)):
                if not each or each.holder == WORLD:
                    continue
                link = self._link_of(each)
                if link < 0 or (each is hold and (strengths[link] >= 1 or frame == each.start)):
                    self._pass(passing, prepared, self.prepared[each.holder])
                else:
                    passing[self._hands_with(link), prepared.index] = True
            for other, own in holds.items():
                if hold and own and hold.holder == own.holder != WORLD:
                    self._pass(passing, prepared, other)
