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
from .rigging import TreeRig
from .spectrum import VoxelSpectrum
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
    def __init__(self, rig: TreeRig, tree: Tree, points: Array, leaves: Leaves | None = None) -> None:
        """`points` are the plant's, in rig space."""
        self.rig, self.tree, self.points = rig, tree, points
        self.leaves = leaves
        self.beams = Buffeting(rig.branches, rig.stance.height)
        self.frequency = float(self.beams.frequency * np.sqrt(tree.stiffness))  # the first, Hz
        self.used = "PHYSICAL"  # the generator that made its last spectrum

    def spectrum(self, timing: Timing, cycles: Array, model: SpectrumModel | None) -> VoxelSpectrum:
        """In those bins, of which `timing.first_cycles` is one.

        It is physical with no model, and for a plant of loose strands or many stems.
        """
        rig, wind, beams = self.rig, self.tree.wind, self.beams
        ratios, skeleton = cycles / timing.first_cycles, Skeleton(rig.branches)
        axes = wind_axes(rig.stance.to_rig[:3, :3] @ wind.direction)
        gusts, give = beams.gust_sizes(ratios, wind.speed), 1 / self.tree.stiffness
        motions = beams.motions(ratios, axes, np.random.default_rng(wind.seed), wind.speed)[1:]
        turns = give * gusts[:, None, None] * motions[..., 3:]
        self.used = "PHYSICAL"
        if model and not is_loose(rig.branches):
            self.used = "LEARNED"
            drawn = learned_motions(model, rig, self.points, axes, ratios, gusts, wind.seed)
            turns = blended(skeleton, beams.frame.node_masses, drawn[..., 3:], turns)
        drag = beams.drag(axes, wind.speed)
        lean, shares = skeleton.lean(beams.frame, drag, give * beams.softness)
        sway = Sway(rig, self.tree, skeleton, Gauges(rig, self.tree, cycles, self.leaves))
        turns = sway.within_bounds(np.r_[lean[None], shares[:, None] * turns])
        lean, coefficients = sway.on_voxels(turns)
        lean, coefficients = lean.astype(np.float32), np.ascontiguousarray(coefficients)
        return VoxelSpectrum(timing.loop_frames, cycles, coefficients, lean)
