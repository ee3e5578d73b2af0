"""Make one plant's motion in the wind, by either generator."""

import numpy as np

from ..shot import Array
from .diffusion.model import SpectrumModel
from .learned import learned_motions
from .physical import Buffeting, gust_sizes, wind_axes
from .rigging import TreeRig
from .spectrum import VoxelSpectrum
from .sway import Sway
from .timing import Timing
from .tree import Tree


class Generator:
    def __init__(self, rig: TreeRig, tree: Tree, points: Array) -> None:
        """`points` are the plant's, in rig space."""
        self.rig, self.tree, self.points = rig, tree, points
        self.beams = Buffeting(rig.branches, rig.stance.height)
        self.frequency = float(self.beams.frequency * np.sqrt(tree.stiffness))  # the first, Hz
        self.used = "PHYSICAL"  # the generator that made its last spectrum

    def spectrum(self, timing: Timing, cycles: Array, model: SpectrumModel | None) -> VoxelSpectrum:
        """In those bins, of which `timing.first_cycles` is one. With no model it is physical."""
        rig, wind, beams = self.rig, self.tree.wind, self.beams
        ratios, sway = cycles / timing.first_cycles, Sway(rig, self.tree, cycles)
        axes = wind_axes(rig.stance.to_rig[:3, :3] @ wind.direction)
        gusts = gust_sizes(beams.frequency, rig.stance.height, ratios)
        if model:
            candidates = learned_motions(model, rig, self.points, axes, ratios, gusts, wind.seed)
            motions, self.used = sway.first_within_bounds(candidates), "LEARNED"
        else:
            motions = beams.motions(ratios, axes, np.random.default_rng(wind.seed))
            motions = sway.shared_with_trunk(np.r_[1, gusts][:, None, None] * motions)
        lean, *coefficients = rig.voxel_offsets(sway.as_asked(motions).astype(np.complex64))
        return VoxelSpectrum(timing.loop_frames, cycles, np.array(coefficients), lean.real)
