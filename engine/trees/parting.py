"""Part all of a scan's points into its plant, what floats near that, and the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grains import heading_of, rung, thin
from ..geometry.grouping import group_best
from ..shot import Array
from .strays import is_lonely, main_body, size_of, some_of, touching_pieces
from .surveying import Site
from .terrain import Terrain, fit_terrain

# All of these are shares of the plant's size.
GRAIN = 1 / 250
SEARCHED = 1.2  # from its middle, along each axis
NEAR_GROUND = 0.45  # from its foot
COLUMN = 1 / 30
FOOT = 0.025  # just above the ground, where stems are seen
LEAST_GAP = 0.006
FLOATING = 0.25  # the furthest that a stray follows the plant from

FLARE = 0.35  # how much a stem may widen or lean, for each step down into the ground
STOUT = 0.5  # of the stoutest foot: less is a branch that touches the ground


@dataclass
class Parts:
    """Numbers of points. All the others stay still."""

    plant: Array
    floaters: Array  # they have no say in its shape, but move with what is nearest
    bases: Array  # where each stem leaves the ground, if there are several


def ground_clearances(
    terrain: Terrain, grains: Array, plant: Array, size: float
) -> tuple[Array, float]:
    """How far above the ground's middle the grains are, and how far its top is.

    The ground near the foot is fitted anew, with its smaller bumps.
    """
    clearances = terrain.clearances(grains)
    foot = np.median(plant[plant[:, 2] <= np.percentile(plant[:, 2], 2)], axis=0)
    is_near = np.abs(grains - foot)[:, :2].max(axis=1) < NEAR_GROUND * size
    is_low = np.abs(clearances) < 2 * terrain.thickness + FOOT * size
    near = some_of(grains[is_near & is_low], 8000)
    if len(near):
        near = near[thin(near * (1, 1, 0), COLUMN * size)[0]]  # stems stand in few of the columns
        local = fit_terrain(near, near[np.abs(terrain.clearances(near)) < terrain.thickness])
        if (
            local
            and local.spread > 0.3 * NEAR_GROUND * size
            and local.thickness < terrain.thickness
        ):
            clearances -= terrain.thickness - local.thickness
            clearances[is_near] = local.clearances(grains[is_near])
            terrain = local
    return clearances, terrain.thickness + GRAIN * size


def sunk_stem(grains: Array, clearances: Array, foot: Array, top: float, size: float) -> Array:
    """The grains that carry a `foot` on down, from the `top` of the ground to its middle.

    On a slope, it is cut off level.
    """
    level = np.median(grains[foot, 2] - clearances[foot]) - GRAIN * size
    is_between = (grains[:, 2] > level) & (grains[:, 2] < grains[foot, 2].max())
    sunk = np.nonzero((clearances <= top) & is_between)[0]
    reaches = GRAIN * size + FLARE * (top - clearances[sunk].clip(0))
    search = cKDTree(grains[foot, :2])
    gaps = search.query(grains[sunk, :2], distance_upper_bound=reaches.max(initial=0))[0]
    return sunk[gaps < reaches]


def above_any_gap(heights: Array, size: float) -> Array:
    """All but what hangs under the foot, beyond a gap that is longer than itself."""
    low = np.sort(heights[heights < heights.min() + 0.1 * size])
    is_gap = np.diff(low) > np.maximum(low[:-1] - low[0], LEAST_GAP * size)
    return heights >= low[1:][is_gap].max(initial=low[0])


def stout_feet(grains: Array, foot: Array, stems: Array, size: float) -> list[Array]:
    """The numbers of the grains of each. `stems` are the pieces that they belong to."""
    numbers = np.nonzero(foot)[0]
    _, cubes, labels = touching_pieces(grains[numbers] * (1, 1, 0) / (FOOT * size))
    patches = labels[cubes]
    counts, owners = np.bincount(patches), stems[numbers[group_best(patches, patches)]]
    largest = np.array([counts[owners == owner].max() for owner in owners])
    return [numbers[patches == patch] for patch in np.nonzero(counts >= STOUT * largest)[0]]


def part_scan(points: Array, site: Site, is_to_scale: bool) -> Parts:
    """The points are upright. Unless they are to scale, their units must not matter."""
    size, middle = size_of(site.plant), (site.plant.min(axis=0) + site.plant.max(axis=0)) / 2
    if not size:
        return Parts(np.arange(len(points)), np.zeros(0, int), np.zeros(0, int))
    rounded = rung(size) if is_to_scale else size
    top_point = site.plant[site.plant[:, 2].argmax()]
    searched = np.nonzero(np.abs(points - middle).max(axis=1) < SEARCHED * size)[0]
    turned = (points[searched] - top_point) @ heading_of(site.plant).T
    chosen, point_grains = thin(turned, GRAIN * rounded)
    grains = points[searched[chosen]]
    clearances, top = np.full(len(grains), np.inf), 0.0
    if site.terrain:
        clearances, top = ground_clearances(site.terrain, grains, site.plant, size)
    is_low, standing = clearances < top + FOOT * size, np.nonzero(clearances > top)[0]
    crowded = standing[~is_lonely(grains[standing], rounded)]
    body = main_body(grains[crowded], is_low[crowded], size)
    is_plant, stems = np.zeros(len(grains), bool), np.full(len(grains), -1)
    is_plant[crowded], stems[crowded] = body.is_kept, body.pieces
    is_plant[is_plant] = above_any_gap(grains[is_plant, 2], size)

    feet = stout_feet(grains, foot, stems, size) if (foot := is_plant & is_low).any() else []
    is_base = np.zeros(len(grains), bool)
    for stem in feet:
        stem = np.r_[stem, sunk_stem(grains, clearances, stem, top, size)]
        is_plant[stem] = True
        is_lowest = grains[stem, 2] < grains[stem, 2].min() + 2 * GRAIN * size
        is_base[stem] = (len(feet) > 1) & is_lowest
    is_floater = ~is_plant & ~is_low & ~np.isin(stems, stems[is_low & (stems >= 0)])
    if is_floater.any():
        search = cKDTree(grains[is_plant], balanced_tree=False, compact_nodes=False)
        gaps = search.query(grains[is_floater], distance_upper_bound=FLOATING * size, eps=0.3)[0]
        is_floater[is_floater] = 2 * gaps < grains[is_floater, 2] - grains[is_plant, 2].min()

    return Parts(*(searched[kind[point_grains]] for kind in (is_plant, is_floater, is_base)))
