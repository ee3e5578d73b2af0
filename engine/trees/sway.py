"""Keep a plant's lean and sway from tearing the scan, and add flutter.

Real limbs slide past each other, but those of a scan are joined wherever they touch.
"""

import numpy as np

from ..shot import Array
from . import tuning
from .bending import Pose, Skeleton, node_maps
from .gauges import Gauges
from .habit import is_loose
from .rigging import TreeRig

LOWER_TRUNK = (0.05, 0.5)  # of the height


def fluttering(rig: TreeRig, seed: int) -> Array:
    """(FLUTTER_BINS, J, 6): each clump of leaves rocks on its twig."""
    branches = rig.branches
    rng = np.random.default_rng([seed, 1])
    turns = rng.normal(size=(tuning.FLUTTER_BINS, len(branches.parents), 3, 2)) @ (1, 1j)
    turns *= (branches.leaf_areas > 0)[:, None] * (1 - branches.pins[:, None])
    stalks = branches.positions - branches.positions[branches.parents]
    return np.concatenate([np.cross(turns, stalks), turns], axis=2)


class Sway:
    """Turns are (1 + K, J, 3) of the nodes, rad: the lean, and then each bin about it."""

    def __init__(self, rig: TreeRig, skeleton: Skeleton, gauges: Gauges, seed: int) -> None:
        self.rig, self.skeleton, self.gauges = rig, skeleton, gauges
        self.is_loose, flutter = is_loose(rig.branches), fluttering(rig, seed)
        rest = skeleton.pose(np.zeros_like(rig.branches.positions))
        faint = max(gauges.stretches(rest, self._in_bins(1e-3 * flutter))) or 1e-30
        allowed = tuning.FLUTTER_STRETCH * (tuning.WITH_LEAVES if gauges.has_leaves else 1)
        self._flutter = flutter * min(1e-3 * allowed / faint, tuning.GREATEST_ROCKING)

    def _in_bins(self, flutter: Array) -> Array:
        """(K, J, 6), with it in the fastest."""
        count = self.gauges.phases.shape[1]
        return np.r_[np.zeros((count, *flutter.shape[1:])), flutter][-count:]

    def _by_trunk(self, turns: Array) -> Array:
        """Those that come nearest to the same motion by bending only the lower trunk."""
        heights = self.rig.branches.positions[:, 2] - self.rig.stance.root[2]
        ramp = np.interp(heights / max(heights.max(), 1e-9), LOWER_TRUNK, (0, 1))
        ways = (ramp * self.skeleton.free)[:, None] * np.eye(3)[:2, None]
        own, bent = (self.skeleton.motions(each)[..., :3] for each in (turns, ways))
        amounts = own.reshape(len(own), -1) @ np.linalg.pinv(bent.reshape(2, -1))
        return np.tensordot(amounts, ways, 1)

    def _posed(self, turns: Array) -> tuple[Pose, Array]:
        """The lean, and (K, J, 6) motions about it that swing no further than can be played."""
        swings = np.tensordot(self.gauges.phases, turns[1:], 1).real
        excess = np.linalg.norm(swings, axis=2).max(axis=0) / tuning.GREATEST_SWING
        pose = self.skeleton.pose(turns[0].real)
        return pose, self.skeleton.motions(turns[1:] / (1 + excess[:, None] ** 4) ** 0.25, pose)

    def _excess(self, turns: Array, speed: float) -> float:
        """Above 1 where the scan would tear."""
        pose, motions = self._posed(turns)
        motions += self._in_bins(self._flutter * tuning.flutter_in(speed))
        neighbours, edges = self.gauges.stretches(pose, motions)
        # Neighbours that no edge joins may part further in a stronger wind, or on separate strands.
        slack = max(speed / tuning.REFERENCE_SPEED, tuning.LOOSE_STRETCH if self.is_loose else 1)
        return max(neighbours / slack, edges) / tuning.MOST_STRETCH

    def within_bounds(self, turns: Array, across: Array, speed: float) -> tuple[Array, Array]:
        """With as much of the motion left to the limbs as tears nothing.

        The turns in a wind from `across` are treated alike.
        """
        # In a storm it is the lean that makes a crown stream, so that gives way last.
        powers = np.ones((len(turns), 1, 1))
        powers[0] = min(tuning.REFERENCE_SPEED / speed, 1) ** 2
        trunk, excesses = self._by_trunk(turns), {}
        hopeful = 1.0  # the share that would do if only the limbs stretched it
        for share in tuning.LIMB_SHARES:
            if share > max(hopeful, tuning.LIMB_SHARES[-1]):
                continue
            excesses[share] = self._excess(trunk + share**powers * (turns - trunk), speed)
            if excesses[share] <= 1:
                break
            hopeful = share / excesses[share]
        share = min(excesses, key=lambda share: excesses[share])
        cut = np.clip(excesses[share], 1, tuning.GREATEST_CUT)
        if excesses[share] < 1 < len(excesses):  # stretch is about linear in the share
            last = list(excesses)[-2]
            share = float(np.interp(1, (excesses[share], excesses[last]), (share, last)))
        other, kept = self._by_trunk(across), share**powers
        return (trunk + kept * (turns - trunk)) / cut, (other + kept * (across - other)) / cut

    def maps(self, turns: Array, speed: float) -> Array:
        """(rows, J, 4, 3), in the rows of a `Response`."""
        pose, motions = self._posed(turns)
        flutter = self._flutter * tuning.flutter_in(speed)
        return node_maps(self.rig.branches.positions, pose, np.r_[motions, flutter])
