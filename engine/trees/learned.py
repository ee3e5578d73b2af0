"""The learned generator: the diffusion model's motion of a cloud, carried over to its rig."""

import numpy as np
from scipy.spatial import cKDTree

from ..shot import Array
from .diffusion.cloud import MOST_POINTS, voxelise_cloud
from .diffusion.model import SpectrumModel
from .fitting import fit_nodes
from .rigging import TreeRig

FITTED_VOXELS = 12_000


def learned_motions(
    model: SpectrumModel,
    rig: TreeRig,
    points: Array,
    axes: Array,
    ratios: Array,
    gusts: Array,
    seed: int,
) -> Array:
    """(K, J, 6) of the nodes in each bin under its gust, at no particular scale.

    `points` are in rig space, and `axes` are the wind's.
    """
    rng = np.random.default_rng(0)

    def some(count: int, most: int) -> Array:
        return np.sort(rng.choice(count, min(count, most), replace=False))

    def seen(places: Array) -> Array:
        return (places - rig.stance.root) @ axes.T / rig.stance.height

    cloud, _ = voxelise_cloud(seen(points[some(len(points), MOST_POINTS)]))
    offsets, expected = model.generate(cloud, ratios, seed)
    offsets[1:] *= gusts[:, None, None]
    # A draw also guesses at which limbs are slender. The expected sizes are the better guess.
    drawn = (np.abs(offsets[1:]) ** 2).sum(axis=(0, 2))
    offsets[1:] *= np.sqrt(gusts**2 @ expected**2 / drawn)[:, None]
    voxels = some(len(rig.voxels.positions), FITTED_VOXELS)
    nearest = cKDTree(cloud.places).query(seen(rig.voxels.positions[voxels]))[1]
    return fit_nodes(rig, voxels, offsets[1:, nearest] @ axes)
