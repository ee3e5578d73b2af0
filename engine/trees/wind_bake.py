"""Bake wind onto a tree."""

from dataclasses import dataclass

from ..errors import BakeError
from .branches import Branches
from .diffusion.model import Sampler, SpectrumModel
from .generating import Generator
from .planting import Stance, find_plant
from .rigging import TreeRig, attach_floaters, rig_plant
from .spectrum import Voxels, VoxelSpectrum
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
    generator = Generator(rig, tree, plant.points)
    timing = choose_timing(generator.frequency, tree.wind)
    spectrum = generator.spectrum(timing, choose_cycles(timing, tree.wind), model)
    attach_floaters(rig, tree, plant)
    return WindBake(rig, spectrum, timing)
