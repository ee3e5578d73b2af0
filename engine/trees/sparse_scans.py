"""Make up for what a sparse scan lacks: the leaves between its points, and a trunk."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.vectors import smoothstep
from ..shot import Array
from .strays import NEIGHBOURS, size_of, some_of
from .surveying import Site
from .up_axis import upright

# The distance to a cell's fourth neighbour, in cells. It is about 1 where a scan is whole.
WHOLE, SPARSE, WIDEST_GAP = 1.4, 2.2, 6.0
MOST_POINTS = 20_000  # of a plant whose trunk is made up. A denser scan would have shown one
# These are shares of the plant's size.
LEAST_GAP, LOW, STUB, UNDER, ABOVE = 0.04, 0.06, 0.03, 0.2, 0.06
RADIUS, STEP = 1 / 80, 1 / 3000
THICKEST_SHEET = 0.1  # of its width: a roof is no crown
MOST_RAGGED, AROUND, ROUGH = 3000, 16, 0.3  # points; and the thickness of those, of their length
GOLDEN_ANGLE = 2.39996


def unseen_cover(cells: Array) -> Array:
    """(M,) how many cells that have no point each of these (M, 3) stands for, in their sides."""
    search, rank = cKDTree(cells, balanced_tree=False), [min(NEIGHBOURS + 1, len(cells))]
    share = smoothstep(WHOLE, SPARSE, np.median(search.query(some_of(cells, 500), rank)[0]))
    if not share:
        return np.zeros(len(cells))
    return share * (search.query(cells, rank)[0][:, 0].clip(1, WIDEST_GAP) ** 2 - 1)


def is_ragged(site: Site) -> bool:
    """Whether it has a plant of so few points that this falls into pieces, and none are smooth."""
    plant = site.plant
    if not site.terrain or not AROUND < len(plant) * site.thinning < MOST_RAGGED:
        return False
    around = plant[cKDTree(plant).query(some_of(plant, 300), AROUND)[1]]
    sides = np.linalg.svd(around - around.mean(axis=1, keepdims=True), compute_uv=False)
    return bool(np.median(sides[:, 2] / (sides[:, 0] + 1e-30)) > ROUGH)


def unseen_trunk(site: Site) -> Array:
    """(M, 3) points of bark, in the scan's own axes, from its ground to a crown that floats.

    Bark that is smooth, thin or in shade has nothing that two photographs can be matched by.
    """
    plant, size = site.plant, size_of(site.plant)
    if not site.terrain or len(plant) * site.thinning > MOST_POINTS:
        return np.zeros((0, 3))
    clearances = site.terrain.clearances(plant)
    thickness, width, _ = np.linalg.eigvalsh(np.cov(plant.T))
    gap = clearances.min() - site.terrain.thickness
    if gap < LEAST_GAP * size or thickness < THICKEST_SHEET**2 * width:
        return np.zeros((0, 3))
    low, middle = plant[clearances < clearances.min() + LOW * size, :2], plant[:, :2].mean(axis=0)
    stub = np.median(low, axis=0)
    # The tip of a hanging branch is as narrow, but is not under the middle.
    is_stub = np.median(np.linalg.norm(low - stub, axis=1)) < STUB * size
    is_under = np.linalg.norm(stub - middle) < UNDER * size
    place = stub if is_stub and is_under else middle
    is_above = np.linalg.norm(plant[:, :2] - place, axis=1) < ABOVE * size
    top = plant[is_above, 2].min(initial=np.median(plant[:, 2]))
    foot = top - site.terrain.clearances(np.r_[place, top][None])[0]
    heights = np.arange(foot, top, STEP * size)
    angles = GOLDEN_ANGLE * np.arange(len(heights))
    bark = np.c_[place + RADIUS * size * np.c_[np.cos(angles), np.sin(angles)], heights]
    return bark @ upright(site.up)
