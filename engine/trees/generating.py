"""Make one plant's motion in the wind, by either generator."""

import numpy as np

from ..shot import Array
from .bending import Skeleton
from .diffusion.model import SpectrumModel
from .learned import learned_motions
from .physical import Buffeting, wind_axes
from .rigging import TreeRig
from .spectrum import VoxelSpectrum
from .sway import Sway
from .timing import Timing
from .tree import Tree


def as_large_as(skeleton: Skeleton, shapes: Array, physical: Array) -> Array:
    """(K, J, 3) turns of those `shapes`, which move the nodes as far as the physical in each bin."""
    own, wanted = (
        np.linalg.norm(skeleton.motions(each)[..., :3], axis=(1, 2)) for each in (shapes, physical)
    )
    return shapes * (wanted / (own + 1e-30))[:, None, None]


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
        ratios, skeleton = cycles / timing.first_cycles, Skeleton(rig.branches)
        axes = wind_axes(rig.stance.to_rig[:3, :3] @ wind.direction)
        gusts, give = beams.gust_sizes(ratios, wind.speed), 1 / self.tree.stiffness
        motions = beams.motions(ratios, axes, np.random.default_rng(wind.seed), wind.speed)[1:]
        turns = give * gusts[:, None, None] * motions[..., 3:]
        self.used = "LEARNED" if model else "PHYSICAL"
        if model:
            drawn = learned_motions(model, rig, self.points, axes, ratios, gusts, wind.seed)
            turns = as_large_as(skeleton, drawn[..., 3:], turns)
        drag = beams.drag(axes, wind.speed)
        lean, shares = skeleton.lean(beams.frame, drag, give * beams.softness)
        self.sway = sway = Sway(rig, self.tree, skeleton, cycles)
        turns = sway.within_bounds(np.r_[lean[None], shares[:, None] * turns])
        lean, coefficients = sway.on_voxels(turns)
        lean, coefficients = lean.astype(np.float32), np.ascontiguousarray(coefficients)
        return VoxelSpectrum(timing.loop_frames, cycles, coefficients, lean)
