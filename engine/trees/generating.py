"""Make one plant's motion in the wind, by either generator."""

import numpy as np

from ..shot import Array
from .bending import Skeleton
from .diffusion.model import SpectrumModel
from .gauges import Gauges
from .habit import has_many_stems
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

    def offsets(turns: Array) -> Array:
        """(K, 3 J), weighted so that their squares sum to the energy."""
        return (skeleton.motions(turns)[..., :3] * np.sqrt(masses)[:, None]).reshape(len(turns), -1)

    theirs, own = offsets(drawn), offsets(physical)
    wanted = np.linalg.norm(own, axis=1)
    # In phase, or the two would cancel in the trunk and leave only their noise.
    phases = np.exp(1j * np.angle((own * theirs.conj()).sum(axis=1)))
    factors = phases * wanted / (np.linalg.norm(theirs, axis=1) + 1e-150)
    scales = wanted / (np.linalg.norm(factors[:, None] * theirs + own, axis=1) + 1e-150)
    return scales[:, None, None] * (factors[:, None, None] * drawn + physical)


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
        """For `response.response_of`, in those bins, of which `timing.first_cycles` is one.

        It is physical with no model, and for grass and hedges, whose waves the model cannot time.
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
        if model and not has_many_stems(rig.branches):
            self.used = "LEARNED"
            drawn = learned_motions(model, rig, self.points, along, ratios, gusts, wind.seed)
            sways[0] = blended(skeleton, beams.frame.node_masses, drawn[..., 3:], sways[0])

        sway = Sway(rig, skeleton, Gauges(rig, self.tree, cycles, self.leaves), wind.seed)
        states, strongest = [], beams.drag(along, speeds[-1]).gusting()[:, 0].sum() * gusts
        for speed in speeds:
            loads = beams.drag(along, speed).gusting()[:, 0].sum() * beams.gust_sizes(ratios, speed)
            load = (loads / strongest)[:, None, None]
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
