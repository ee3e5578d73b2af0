"""One example of the data set, from its number alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from ...engine.io.records import unpack
from ...engine.shot import Array
from ...engine.trees.diffusion.cloud import Cloud, averaging, voxelise_cloud
from ...engine.trees.diffusion.networks import OCTAVE_RANGE
from ...engine.trees.physical import Buffeting
from ...engine.trees.rigging import carried
from .forms import FORMS
from .scanning import scanned
from .specimens import Specimen, grow_specimen

HELD_OUT_FORMS = ("poplar", "umbrella", "bamboo")
TRAINING_FORMS = (
    *[form for form in FORMS if form not in HELD_OUT_FORMS],
    *("broadleaf", "broadleaf", "broadleaf", "conifer", "conifer"),  # as they are commoner
)
ALWAYS_IN_LEAF = {"palm": True, "bamboo": True, "grass": False}  # blades are its wood
SPLITS = ("training", "validation", "test")  # each has its own stream of seeds
POINTS = 70_000  # before scanning
# Octaves from the first frequency. Each example has one bin in each stretch, and one on it.
OCTAVES = np.sort([*OCTAVE_RANGE, -2, -1, -0.4, 0, 0.3, 0.6, 1, 1.5, 2, 3, 4])
DRAWS, KEPT_DRAWS = 6, 2  # of the gusts in each bin
PROBES = 1500


@dataclass
class Example:
    """Motions are in the wind's axes, and scaled so that the lean is 1, as a root mean square."""

    cloud: Cloud
    ratios: Array  # (K,) of each bin to the first frequency
    nodes: Array  # (J, 3) of the height
    weight_rows: tuple[Array, Array, Array]  # (n, J), as data, indices and row starts
    motions: Array  # (KEPT_DRAWS, K, J, 12) under a unit gust; complex, as pairs of float16
    probes: Array  # (P,) voxels
    lean: Array  # (P, 3)
    amplitudes: Array  # (K, P) root mean square, over all draws

    def fields(self, draws: Array, bins: Array) -> Array:
        """(B, n, 3) complex, for (B,) draws and bins."""
        shape = len(self.cloud.cubes), len(self.nodes)
        weights = sparse.csr_matrix(tuple(self.weight_rows), shape)
        motions = self.motions[draws, bins].astype(np.float32).view(np.complex64)
        return carried(weights, self.nodes, self.cloud.places, motions)


def describe(split: str, number: int) -> tuple[str, bool]:
    """A tree's form, and whether it is in leaf."""
    forms = (*FORMS,) if split == "test" else TRAINING_FORMS
    form = forms[number % len(forms)]
    return form, ALWAYS_IN_LEAF.get(form, number // len(forms) % 3 > 0)


def scanned_tree(split: str, number: int) -> tuple[Specimen, np.random.Generator]:
    rng = np.random.default_rng([SPLITS.index(split), number])
    form, in_leaf = describe(split, number)
    return scanned(grow_specimen(FORMS[form](rng), in_leaf, POINTS, rng), rng), rng


def make_example(split: str, number: int) -> Example:
    tree, rng = scanned_tree(split, number)
    cloud, voxels = voxelise_cloud(tree.points / tree.height)
    weights, nodes = averaging(voxels) @ tree.weights(), tree.branches.positions / tree.height
    ratios = 2 ** np.sort(np.r_[0, rng.uniform(OCTAVES[:-1], OCTAVES[1:])])
    motions = Buffeting(tree.branches, tree.height).motions(np.tile(ratios, DRAWS), np.eye(3), rng)
    motions[..., 3:] *= tree.height  # so that turns act on levers in shares of it
    motions = (motions / np.abs(motions[0]).max()).astype(np.complex64)
    probes = rng.integers(len(cloud.cubes), size=PROBES)
    offsets = carried(weights[probes], nodes, cloud.places[probes], motions)
    scale = np.sqrt((offsets[0].real ** 2).sum(axis=1).mean())
    powers = (np.abs(offsets[1:] / scale) ** 2).sum(axis=2).reshape(DRAWS, len(ratios), -1)
    kept = (motions[1:] / scale).reshape(DRAWS, len(ratios), -1, 6)[:KEPT_DRAWS]
    return Example(
        cloud,
        ratios,
        nodes.astype(np.float32),
        (weights.data, weights.indices, weights.indptr),
        kept.view(np.float32).astype(np.float16),
        probes,
        offsets[0].real / scale,
        np.sqrt(powers.mean(axis=0)),
    )


def load_example(path: Path) -> Example:
    example: Example = unpack(path.read_bytes(), (Example, Cloud))
    return example
