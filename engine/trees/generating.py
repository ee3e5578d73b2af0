"""Make one plant's motion in the wind, by either generator."""

import numpy as np

from ..shot import Array
from .bending import Skeleton
from .diffusion.model import SpectrumModel
from .gauges import Gauges
from .habit import is_loose
from .learned import learned_motions
from .leaves import Leaves
from .physical import Buffeting, wind_axes
from .response import HEADINGS, knots_of
from .rigging import TreeRig
from .sway import Sway
from .timing import Timing
from .tree import Tree


def blended(skeleton: Skeleton, masses: Array, drawn: Array, physical: Array) -> Array:
    """(K, J, 3) turns that are half of each, and have the physical energy in every bin.

    The model knows how hidden wood shares out the sway. The beams know its size, and which limb
    rings at which frequency.
    """

    def sizes(turns: Array) -> Array:
        energies = (np.abs(skeleton.motions(turns)[..., :3]) ** 2).sum(axis=2) @ masses
        return np.sqrt(energies + 1e-300)[:, None, None]

    wanted = sizes(physical)
    both = drawn * (wanted / sizes(drawn)) + physical
    return both * (wanted / sizes(both))


class Generator:
    def __init__(
        self, rig: TreeRig, tree: Tree, points: Array, leaves: Leaves | None = None
    ) -> None:
        """`points` are the plant's, in rig space."""
        self.rig, self.tree, self.points = rig, tree, points
        self.leaves = leaves
        self.beams = Buffeting(rig.branches, rig.stance.height)
        self.frequency = float(self.beams.frequency * np.sqrt(tree.stiffness))  # the first, Hz
        self.used = "PHYSICAL"  # the generator that made its last spectrum

    def states(self, timing: Timing, cycles: Array, model: SpectrumModel | None) -> Array:
        """For `response.compress`, in those bins, of which `timing.first_cycles` is one.

        It is physical with no model, and for a plant that the model does worse on.
        """
        rig, wind, beams = self.rig, self.tree.wind, self.beams
        ratios, skeleton = cycles / timing.first_cycles, Skeleton(rig.branches)
        along = wind_axes(rig.stance.to_rig[:3, :3] @ wind.direction)
        # Small motions are linear in the load, so two winds span all headings.
        winds, speeds = (along, wind_axes(along[1])), knots_of(wind)
        gusts, give = beams.gust_sizes(ratios, speeds[-1]), 1 / self.tree.stiffness
        sways = [
            beams.motions(ratios, axes, np.random.default_rng(wind.seed), speeds[-1])[1:, :, 3:]
            * (give * gusts[:, None, None])
            for axes in winds
        ]
        self.used = "PHYSICAL"
        if model and not is_loose(rig.branches):
            self.used = "LEARNED"
            drawn = learned_motions(model, rig, self.points, along, ratios, gusts, wind.seed)
            sways[0] = blended(skeleton, beams.frame.node_masses, drawn[..., 3:], sways[0])

        sway = Sway(rig, skeleton, Gauges(rig, self.tree, cycles, self.leaves), wind.seed)
        loads = [beams.drag(along, speed).gusting()[:, 0].sum() for speed in speeds]
        states = []
        for speed, load in zip(speeds, np.divide(loads, loads[-1]), strict=True):
            turns = []
            for axes, own in zip(winds, sways, strict=True):
                lean, shares = skeleton.lean(
                    beams.frame, beams.drag(axes, speed), give * beams.softness
                )
                turns.append(np.r_[lean[None], load * shares[:, None] * own])
            first, second = sway.within_bounds(turns[0], turns[1], speed)
            states.append(
                [sway.maps(np.cos(way) * first + np.sin(way) * second, speed) for way in HEADINGS]
            )
        return np.array(states)
