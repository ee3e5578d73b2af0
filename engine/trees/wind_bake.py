"""Bake wind onto a tree."""

from dataclasses import dataclass

from .branches import Branches
from .physical import Timing, generate
from .rigging import Stance, TreeRig, rig_tree
from .spectrum import Voxels, VoxelSpectrum
from .tree import Tree


@dataclass
class WindBake:
    rig: TreeRig
    spectrum: VoxelSpectrum  # in rig space
    timing: Timing


# All that a bake is made of. Stored bakes name these and their fields: see `wind.carriers.VERSION`.
RECORDS = (WindBake, TreeRig, Stance, Voxels, Branches, VoxelSpectrum, Timing)


def bake_wind(tree: Tree) -> WindBake:
    rig = rig_tree(tree)
    return WindBake(rig, *generate(rig, tree))
