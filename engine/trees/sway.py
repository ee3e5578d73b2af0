"""Keep a plant's lean and sway from tearing the scan, and add flutter.

Real limbs slide past each other, but those of a scan are joined wherever they touch.
"""

import numpy as np

from ..shot import Array
from . import tuning
from .bending import Pose, Skeleton, voxel_motion
from .gauges import Gauges
from .habit import is_loose
from .rigging import TreeRig
from .tree import Tree

LOWER_TRUNK = (0.05, 0.5)  # of the height


def fluttering(rig: TreeRig, bins: int, seed: int) -> Array:
    """(K, J, 6): each clump of leaves rocks on its twig, at the fastest frequencies."""
    branches = rig.branches
    rng = np.random.default_rng([seed, 1])
    turns = rng.normal(size=(bins, len(branches.parents), 3, 2)) @ (1, 1j)
    turns[: max(bins - tuning.FLUTTER_BINS, 0)] = 0
    turns *= (branches.leaf_areas > 0)[:, None] * (1 - branches.pins[:, None])
    stalks = branches.positions - branches.positions[branches.parents]
    return np.concatenate([np.cross(turns, stalks), turns], axis=2)


class Sway:
    """Turns are (1 + K, J, 3) of the nodes, rad: the lean, and then each bin about it."""

    def __init__(self, rig: TreeRig, tree: Tree, skeleton: Skeleton, gauges: Gauges) -> None:
        self.rig, self.wind, self.skeleton = rig, tree.wind, skeleton
        self.gauges = gauges
        self.pace = tree.wind.speed / tuning.REFERENCE_SPEED
        # Neighbours that no edge joins may part further in a stronger wind, or on separate strands.
        self.slack = max(self.pace, tuning.LOOSE_STRETCH if is_loose(rig.branches) else 1)
        flutter = fluttering(rig, gauges.phases.shape[1], tree.wind.seed)
        rest = skeleton.pose(np.zeros_like(rig.branches.positions))
        faint = max(self.gauges.stretches(rest, 1e-3 * flutter))
        rocking = min(1e-3 * tuning.FLUTTER_STRETCH / (faint or 1e-30), tuning.GREATEST_ROCKING)
        self.flutter = flutter * rocking * min(np.sqrt(self.pace), tuning.GREATEST_FLUTTER)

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

    def _excess(self, turns: Array) -> float:
        """Above 1 where the scan would tear."""
        pose, motions = self._posed(turns)
        neighbours, edges = self.gauges.stretches(pose, motions + self.flutter)
        return max(neighbours / self.slack, edges) / tuning.MOST_STRETCH

    def within_bounds(self, turns: Array) -> Array:
        """With as much of the motion left to the limbs as tears nothing."""
        trunk, excesses = self._by_trunk(turns), {}
        hopeful = 1.0  # the share that would do if only the limbs stretched it
        for share in tuning.LIMB_SHARES:
            if share > max(hopeful, tuning.LIMB_SHARES[-1]):
                continue
            excesses[share] = self._excess(trunk + share * (turns - trunk))
            if excesses[share] <= 1:
                break
            hopeful = share / excesses[share]
        share = min(excesses, key=lambda share: excesses[share])
        return (trunk + share * (turns - trunk)) / np.clip(excesses[share], 1, tuning.GREATEST_CUT)

    def on_voxels(self, turns: Array) -> tuple[Array, Array]:
        """The (n, 3) lean and (K, n, 3) amplitudes, m, at the wind's gustiness and flutter."""
        pose, motions = self._posed(turns)
        motions = 2 * (self.wind.gustiness * motions + self.wind.flutter * self.flutter)
        return voxel_motion(self.rig, pose, motions)
