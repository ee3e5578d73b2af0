"""Each leaf of a modelled tree nods and rolls about its own stalk."""

from dataclasses import dataclass

import numpy as np

from ..geometry.vectors import unit
from ..shot import Array
from . import tuning
from .leaves import Leaves
from .rigging import TreeRig
from .timing import Timing
from .tree import Tree, Wind

GROUPS, ZONES = 12, 3  # of leaves that beat together, and of those along the wind
RATES = (2.2, 5.5)  # Hz, of the largest leaves and the smallest
FASTEST = 0.27  # cycles in a frame
LULL = 0.35  # of a leaf's turn comes and goes with the gusts
USUAL_LENGTH = 0.15  # m. A longer leaf is a spray of them, which turns less and more slowly
ROLL = 1.3  # times its nod


@dataclass
class Flutter:
    """A point moves by s swings + s² curls, for its group's `turns` s: a turn, to second order."""

    groups: Array  # (N,) of the tree's points
    swings: Array  # (N, 3) rig space, m
    curls: Array  # (N, 3) rig space, m
    beats: Array  # (GROUPS, 4) cycles in a loop and phase, rad, of the flutter and then its gusts

    def turns(self, phase: float) -> Array:
        """(GROUPS,) from -1 to 1, at a `phase` of the loop from 0 to 1."""
        own, gusts = np.sin(2 * np.pi * phase * self.beats[:, ::2] + self.beats[:, 1::2]).T
        return own * (1 - LULL + LULL * gusts)

    def part(self, points: slice) -> "Flutter | None":
        """None if those have no leaves."""
        own = Flutter(self.groups[points], self.swings[points], self.curls[points], self.beats)
        return own if own.swings.any() else None


def beats_of(timing: Timing, wind: Wind, length: float, rng: np.random.Generator) -> Array:
    """For leaves of that usual `length`, m. Groups go from upwind to downwind, slow ones first."""
    zones, ranks = np.divmod(np.arange(GROUPS), GROUPS // ZONES)
    rates = np.geomspace(*RATES, GROUPS)[ZONES * ranks + zones]
    rates *= min(USUAL_LENGTH / length, 1) ** 0.4
    cycles = (timing.loop_frames * np.minimum(rates / wind.fps, FASTEST)).round().clip(1)
    gusts = np.maximum(round(timing.loop_frames / wind.fps / 3) + ranks % 2, 1)
    return np.c_[cycles, rng.uniform(0, 2 * np.pi, GROUPS), gusts, ranks % 2 - zones]


def hang_leaves(rig: TreeRig, tree: Tree, leaves: Leaves, timing: Timing) -> Flutter:
    """Gives all points of a leaf its stalk's cell, so that it moves as one piece."""
    voxels, stance, rng = rig.voxels, rig.stance, np.random.default_rng([tree.wind.seed, 3])
    cells, turn = voxels.point_cells[leaves.stalk_points], stance.to_rig[:3, :3]
    midribs, normals = leaves.midribs @ turn.T, unit(leaves.normals @ turn.T)
    lengths = np.maximum(np.linalg.norm(midribs, axis=1), stance.scale * np.sqrt(leaves.areas))
    (moved,) = np.nonzero(leaves.owners >= 0)
    if tree.pins is not None:
        moved = moved[~np.isin(leaves.owners[moved], leaves.owners[tree.pins > 0])]
    owners = leaves.owners[moved]
    voxels.point_cells[moved] = cells[owners]

    along = unit(midribs + 1e-6 * rng.normal(size=midribs.shape))
    nods, rolls = rng.normal(size=(2, len(along), 1))
    axes = unit(nods * np.cross(along, normals) + ROLL * rolls * along)
    angles = tuning.LEAF_TURN * rng.uniform(0.5, 1, len(axes))
    angles *= np.sqrt(np.minimum(USUAL_LENGTH / lengths, 1))
    angles *= rig.weights.sum(axis=1).A1[voxels.cells[cells]].min(axis=1)
    stalks = stance.place(leaves.stalks)
    downwind = np.argsort(np.argsort(stalks @ turn @ tree.wind.direction)) / len(stalks)
    zones = (ZONES * downwind + rng.normal(0, 0.3, len(stalks))).clip(0, ZONES - 1).astype(int)
    groups = zones * (GROUPS // ZONES) + rng.integers(GROUPS // ZONES, size=len(zones))

    nothing = np.zeros((len(tree.points), 3), np.float32)
    beats = beats_of(timing, tree.wind, float(np.median(lengths)), rng)
    flutter = Flutter(np.zeros(len(nothing), np.int8), nothing, nothing.copy(), beats)
    turns = (angles[:, None] * axes)[owners]
    flutter.groups[moved] = groups[owners]
    flutter.swings[moved] = np.cross(turns, stance.place(tree.points[moved]) - stalks[owners])
    flutter.curls[moved] = 0.5 * np.cross(turns, flutter.swings[moved])
    return flutter
