"""Sort all that stands on a capture's ground into plants, and things that stay still."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.grains import pieces, thin
from ...geometry.grouping import group_best, group_means
from ...shot import Array
from . import stems
from .stems import STILL
from .structures import (
    HIDDEN,
    TALLEST_POST,
    find_structures,
    neighbourhoods_of,
    on_planes,
    post_in,
    widths_of,
)

LOWEST_PLANT, FEWEST_GRAINS = 0.5, 60  # m; anything less is litter
COARSER, MISSED = 2.2, 0.6  # times the grain; the share of what that finds
MOST_PLANTS = 400  # the largest
# A thing that stands by itself is no plant if this share of it is smooth, and it is squat.
ROCK, SQUAT = 0.5, 2.0  # the most that its height is of its width
TALLEST_ROCK = 3.0  # m
SCATTERED = 0.2  # the share of its area in plan that its grains could cover
FENCE = 0.06  # its thickness over its length and its height
CLIMBER, BESIDE = 0.6, 6  # the share of it that is within so many links of a structure
MINOR, ENTWINED = 0.12, 0.1  # of a neighbour's grains; its links to that, for each of its own
BARE = 0.85  # of the height at which anything leaves a stem: below this it is judged as a post
TALLER = 1.15  # times
BARE_POLE = 0.8  # the share of its grains that are on its axis, if it bears nothing


class Segmenter:
    def __init__(
        self,
        grains: Array,
        clearances: Array,
        is_marked: Array,
        grain: float,
        top: float,
        roof: float,
    ) -> None:
        """For the (G, 3) grains that are above the ground's `top`, all in m.

        Whatever has a grain that `is_marked` is a plant, however smooth or straight it is. A flat
        face of more than `roof` m² is built, even if no wall is under it.
        """
        self.is_marked = is_marked
        self.grains, self.clearances, self.grain = grains, clearances, grain
        self.around = neighbourhoods_of(grains)
        self.is_built, self.planes = find_structures(
            grains, clearances, self.around, is_marked, roof
        )
        self._add_rough_structures(roof)
        self.network = stems.network_of(grains, self.around, grain)
        self.is_foot = clearances < top + stems.FOOT * grain
        self.tallest = float(np.percentile(clearances, 99.9))

    def _add_rough_structures(self, roof: float) -> None:
        """A noisy scan's walls are smooth only from afar. So is a crown, but that is not flat."""
        coarse = thin(self.grains, COARSER * self.grain)[1]
        means = group_means(coarse, np.c_[self.grains, self.clearances, self.is_marked])
        around, is_marked = neighbourhoods_of(means[:, :3]), means[:, 4] > 0
        is_built, planes = find_structures(means[:, :3], means[:, 3], around, is_marked, roof, True)
        # Their margins are wider, so they serve only where the finer look has missed much.
        if self.is_built.sum() < MISSED * is_built[coarse].sum():
            self.is_built, self.planes = self.is_built | is_built[coarse], planes

    def _reach(self) -> Array:
        feet = stems.catchments(self.network, self.is_foot, self.is_built, self.tallest)
        feet = stems.with_fragments(feet, self.grains, self.network, self.tallest)
        return stems.gather_feet(feet, self.grains, self.clearances, self.network, self.grain)

    def _neighbours(self, owners: Array) -> tuple[Array, Array]:
        """(plants,) the one that each touches most, or itself, and by how many links."""
        count, ends = owners.max() + 1, stems.borders(owners, self.network)[1]
        ends = np.r_[ends, ends[:, ::-1], np.arange(count).repeat(2).reshape(-1, 2)]
        pairs, links = np.unique(ends @ (count, 1), return_counts=True)
        best = group_best(pairs // count, links)
        return pairs[best] % count, links[best] - 1

    def _extents(self, owners: Array) -> tuple[Array, Array, Array]:
        """(plants,) each one's thickness and length in plan, and its height, m."""
        thickness, length = widths_of(owners[owners >= 0], self.grains[owners >= 0, :2]).T
        return thickness, length, stems.heights_of(owners, self.clearances, len(length))

    def _is_object(self, owners: Array) -> Array:
        """(plants,) which are rocks, fences or climbers."""
        is_near: Any = self.is_built
        is_close = self.around.distances < stems.GAP * self.grain
        for _ in range(BESIDE if is_near.any() else 0):
            is_near = (is_near[self.around.nearest] & is_close).any(axis=1)
        own = owners[is_owned := owners >= 0]
        smooth, near = (
            np.bincount(own, each[is_owned]) / np.bincount(own)
            for each in (self.around.is_smooth, is_near)
        )
        thickness, length, heights = self._extents(owners)
        is_rock = (smooth > ROCK) & (heights < SQUAT * length) & (heights < TALLEST_ROCK)
        return is_rock | (thickness < FENCE * np.minimum(length, 2 * heights)) | (near > CLIMBER)

    def _is_scatter(self, owners: Array) -> Array:
        """(plants,) which are a few grains spread wide and low, as on a hilltop that was missed."""
        thickness, length, heights = self._extents(owners)
        covered = np.bincount(owners + 1)[1:] * self.grain**2
        return (heights < thickness) & (covered < SCATTERED * thickness * length)

    def _post_grains(self, owners: Array, points: Array, point_grains: Array) -> Array:
        """(G,) which are of posts. One that a crown touches has been taken for a stem of that."""
        is_post, (neighbours, _) = np.zeros(len(owners), bool), self._neighbours(owners)
        sizes = np.bincount(owners + 1)[1:]
        heights = stems.heights_of(owners, self.clearances, len(sizes))
        is_suspect = (sizes >= FEWEST_GRAINS // 4) & (heights < TALLEST_POST)
        suspects = np.nonzero(np.r_[is_suspect, False][owners][point_grains])[0]
        by_plant = split_by(owners[point_grains[suspects]], suspects, len(sizes))
        poles = {}
        for plant, own in enumerate(split_by(owners, np.arange(len(owners)), len(sizes))):
            if not (is_suspect[plant] and (foot := own[self.is_foot[own]]).size):
                continue
            aside = np.linalg.norm(
                self.grains[own, :2] - self.grains[foot, :2].mean(axis=0), axis=1
            )
            is_pole = aside < aside[self.is_foot[own]].max() + 2 * self.grain
            bare = BARE * np.sort(np.r_[self.clearances[own[~is_pole]], [heights[plant]] * 3])[2]
            rows = by_plant[plant]
            lifts = points[rows, 2] - self.grains[foot, 2].min()
            if post := post_in(points[rows], lifts, bare):
                poles[plant] = own, is_pole.mean() > BARE_POLE, post
        for plant, (own, is_bare, (axis, radius)) in poles.items():
            # A row of modelled trees is as plumb, but each has a crown of its own.
            other = neighbours[plant]
            is_taken = other not in poles or heights[other] > TALLER * heights[plant]
            if is_bare and other == plant:
                is_post[own] = True  # with its lamp or its sign
            elif is_bare or is_taken:
                from_axis = np.linalg.norm(self.grains[own, :2] - axis, axis=1)
                is_post[own[from_axis < radius + self.grain]] = True
        return is_post

    def plants(self, points: Array, point_grains: Array) -> Array:
        """(G,) each grain's plant, from the largest down, or STILL. Posts are judged on points."""
        if (owners := self._reach()).max() < 0:
            return owners
        is_object = np.r_[self._is_object(owners), False][owners]
        # Where a crown hangs over one of those, it gets back what that had taken.
        is_object &= self.around.is_smooth | (self.clearances < TALLEST_ROCK)
        is_new = is_object | self._post_grains(owners, points, point_grains)
        if (is_new := is_new & ~np.isin(owners, owners[self.is_marked & (owners >= 0)])).any():
            self.is_built |= is_new
            if (owners := self._reach()).max() < 0:
                return owners

        # A strand or a branch that reaches the ground is one more foot of its tree.
        sizes, (neighbours, links) = np.bincount(owners + 1)[1:], self._neighbours(owners)
        heights = stems.heights_of(owners, self.clearances, len(sizes))
        is_minor = (sizes < MINOR * sizes[neighbours]) & (links > ENTWINED * sizes)
        is_minor &= heights > LOWEST_PLANT
        merged = pieces(np.c_[np.arange(len(sizes)), neighbours][is_minor], len(sizes))
        sizes = np.bincount(merged, sizes) * (np.bincount(merged, heights > LOWEST_PLANT) > 0)
        sizes[self._is_scatter(np.r_[merged, STILL][owners])] = 0
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        ranks[(sizes < FEWEST_GRAINS) | (ranks >= MOST_PLANTS)] = STILL
        is_hanging = is_minor & (heights < stems.AS_TALL * heights[neighbours])
        self.is_foot &= ~np.r_[is_hanging, False][owners]
        return np.r_[ranks[merged], STILL][owners]

    def is_on_structure(self, points: Array, point_grains: Array) -> Array:
        """(N,) which are of a wall or a roof, though their grains are mostly leaves."""
        is_on = np.zeros(len(points), bool)
        if self.planes:
            search = cKDTree(np.concatenate(self.planes), balanced_tree=False)
            is_near = search.query(self.grains, distance_upper_bound=HIDDEN)[0] < np.inf
            (near,) = np.nonzero((is_near & ~self.is_built)[point_grains])
            is_on[near] = on_planes(points[near], self.planes, self.grain)
        return is_on


def split_by(owners: Array, values: Array, count: int) -> list[Array]:
    """The values of each of `count` owners, in their order. Those of STILL are left out."""
    ends = np.cumsum(np.bincount(owners + 1, minlength=count + 1))
    return np.split(values[np.argsort(owners, kind="stable")], ends[:-1])[1:]
