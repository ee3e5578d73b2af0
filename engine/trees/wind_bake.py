"""Bake wind onto a tree."""

from dataclasses import dataclass

import numpy as np

from ..errors import BakeError
from .branches import Branches
from .diffusion.model import Sampler, SpectrumModel
from .learned import learned_motions
from .physical import Buffeting, gust_sizes, wind_axes
from .planting import Stance, find_plant
from .rigging import TreeRig, attach_floaters, rig_plant
from .spectrum import Voxels, VoxelSpectrum
from .sway import Sway
from .timing import Timing, choose_cycles, choose_timing
from .tree import GENERATORS, Tree


@dataclass
class WindBake:
    rig: TreeRig
    spectrum: VoxelSpectrum  # in rig space
    timing: Timing


# All that a bake is made of. Stored bakes name these and their fields: see `wind.data_meshes`.
RECORDS = (WindBake, TreeRig, Stance, Voxels, Branches, VoxelSpectrum, Timing)


def bake_wind(tree: Tree, sampler: Sampler | None = None) -> WindBake:
    """A `sampler` replaces the learned generator's own weights and settings."""
    if tree.generator not in GENERATORS:
        raise BakeError(f"'{tree.name}' asks for a generator that is not one of {GENERATORS}")
    try:
        model = SpectrumModel(sampler or Sampler()) if tree.generator == "LEARNED" else None
    except BakeError as error:
        raise BakeError(f"'{tree.name}' cannot be baked: {error}") from None
    plant = find_plant(tree)
    rig = rig_plant(tree, plant)
    wind, beams = tree.wind, Buffeting(rig.branches, rig.stance.height)
    timing = choose_timing(float(beams.frequency * np.sqrt(tree.stiffness)), wind)
    cycles = choose_cycles(timing, wind)
    ratios, sway = cycles / timing.first_cycles, Sway(rig, tree, cycles)
    axes = wind_axes(rig.stance.to_rig[:3, :3] @ wind.direction)
    gusts = gust_sizes(beams.frequency, rig.stance.height, ratios)
    if model:
        candidates = learned_motions(model, rig, plant.points, axes, ratios, gusts, wind.seed)
        motions = sway.first_within_bounds(candidates)
    else:
        motions = beams.motions(ratios, axes, np.random.default_rng(wind.seed))
        motions = sway.shared_with_trunk(np.r_[1, gusts][:, None, None] * motions)
    lean, *coefficients = rig.voxel_offsets(sway.as_asked(motions).astype(np.complex64))
    spectrum = VoxelSpectrum(timing.loop_frames, cycles, np.array(coefficients), lean.real)
    attach_floaters(rig, tree, plant)
    return WindBake(rig, spectrum, timing)
