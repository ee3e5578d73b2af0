"""Joint ranges that do not depend on a shot's later poses, so that a retake can keep its start.

They are guessed from the shot's opening, and then widened as the animation goes beyond them.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..articulation.joint_ranges import HINGE, STIFF, limb_joints
from ..bodies.avatar import Avatar
from ..bodies.prepared import Prepared
from ..kinematics.skinning import rotations_of
from ..shot import Array, Shot
from .assembly import Assembly

OPENING = 1.0  # s
RANGES = ("middle_turn", "range_axes", "range_low", "range_high")  # columns of `Link`
Columns = dict[str, Array]


def opening_ranges(avatar: Avatar, whole: Array, shot: Shot) -> Columns | None:
    """None if its `whole` rows must stay: only later poses show which way a limb folds."""
    animation, centres = avatar.animation, avatar.link_moments[1]
    end = np.searchsorted(animation.times, OPENING * shot.fps, side="right")
    if end == len(animation.times):
        return None
    opening = replace(animation, times=animation.times[:end], matrices=animation.matrices[:end])
    ranges = avatar.joint_ranges(opening)
    hinges = [hinge for _, hinge, _ in limb_joints(avatar.rig, centres, avatar.size)]
    was_found, is_found = (
        each["range_high"][hinges, 0] > 0.99 * HINGE[0] for each in (whole, ranges)
    )
    return None if (was_found & ~is_found).any() else ranges


def angles_in(avatar: Prepared, rows: Array, start: float, end: float) -> Array:
    """(T, links, 3) its joints' poses after one time and up to another, about the ranges' axes."""
    poses = slice(*np.searchsorted(avatar.animation.times, [start, end], side="right"))
    axes = rotations_of(avatar.animation.matrices[poses][:, avatar.rig.bones])
    relative = axes[:, np.maximum(avatar.rig.parents, 0)].swapaxes(2, 3) @ axes
    turns = relative @ Rotation.from_quat(rows["middle_turn"]).as_matrix().swapaxes(1, 2)
    vectors = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec().reshape(*axes.shape[:3])
    return np.einsum("lij,tlj->tli", rows["range_axes"], vectors)


class GrowingRanges:
    def __init__(self, assembly: Assembly) -> None:
        self._links, self._opening = assembly.skeletons.links, OPENING * assembly.shot.fps
        self._rows, self._growing = assembly.arrays.table("links").copy(), []
        for avatar in (each for each in assembly.prepared if isinstance(each, Avatar)):
            rows = self._rows[avatar.rows["links"]]
            if ranges := opening_ranges(avatar, rows, assembly.shot):
                self._growing.append(avatar)
                for name, column in ranges.items():
                    rows[name] = column
        self._ends = [(self._rows["range_low"].copy(), self._rows["range_high"].copy())]  # by frame
        self._loaded: object = None

    def _widened(self, frame: int) -> tuple[Array, Array]:
        """From the frame before."""
        low, high = before = self._ends[-1]
        low, high = low.copy(), high.copy()
        room = np.minimum((self._ends[0][1] - self._ends[0][0]) / 2, STIFF) / 2
        for avatar in self._growing if frame > self._opening else ():
            own = avatar.rows["links"]
            if len(angles := angles_in(avatar, self._rows[own], frame - 1, frame)):
                low[own] = np.minimum(low[own], angles.min(axis=0) - room[own])
                high[own] = np.maximum(high[own], angles.max(axis=0) + room[own])
        return before if np.array_equal(before, (low, high)) else (low, high)

    def at(self, frame: int) -> Columns:
        """Of all links. They hold every pose up to that frame."""
        while len(self._ends) <= frame:
            self._ends.append(self._widened(len(self._ends)))
        low, high = self._ends[frame]
        return {name: self._rows[name] for name in RANGES} | {"range_low": low, "range_high": high}

    def load(self, frame: int) -> None:
        """For the step that ends at that frame."""
        columns = self.at(frame)
        if self._growing and self._ends[frame] is not self._loaded:
            self._loaded, rows = self._ends[frame], self._rows.copy()
            for name, column in columns.items():
                rows[name] = column
            self._links.assign(rows)
