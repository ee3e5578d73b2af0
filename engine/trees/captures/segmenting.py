"""Sort all that stands on a capture's ground into plants, and things that stay still."""

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.grains import pieces, thin
from ...geometry.grouping import group_best, group_means
from ...shot import Array
from ..strays import touching_pieces
from . import stems
from .clicks import clicked_grains
from .posts import TALLEST_POST, post_in
from .solids import TALLEST, is_building, is_solid
from .stems import STILL
from .structures import HIDDEN, find_structures, neighbourhoods_of, on_planes, widths_of
from .upstanding import Upstanding

LOWEST_PLANT, FEWEST_GRAINS = 0.5, 60  # m; anything less is litter
COARSER, MISSED = 2.2, 0.6  # times the grain; the share of what that finds
MOST_PLANTS = 400  # the largest
# A thing that stands by itself is no plant if this share of it is smooth, and it is squat.
ROCK, SQUAT = 0.5, 2.0  # the most that its height is of its width
SCATTERED = 0.2  # the share of its area in plan that its grains could cover
FENCE = 0.06  # its thickness over its length and its height
CLIMBER, BESIDE = 0.6, 6  # the share of it that is within so many links of a structure
MINOR, ENTWINED = 0.12, 0.1  # of a neighbour's grains; its links to that, for each of its own
BARE = 0.85  # of the height at which anything leaves a stem: below this it is judged as a post
TALLER = 1.15  # times
BARE_POLE = 0.8  # the share of its grains that are on its axis, if it bears nothing
LAMP_POST = 0.55  # and if it bears a lamp or a sign, and stands clear of any plant
STICK = 0.15  # m from its axis
OVERGROWN = 0.25  # of the grains of the plant whose crown it is in
THING = 3.0  # grains: the side of the cubes that hold a thing together where they touch
EAVES, HOUSED = 0.8, 0.6  # m in plan from a roof; the share of a facade that is so near under one


class Segmenter:
    def __init__(self, scene: Upstanding) -> None:
        self.scene, self.is_marked = scene, scene.is_marked
        self.grains, self.clearances, self.grain = scene.grains, scene.clearances, scene.grain
        self.around = neighbourhoods_of(self.grains)
        self.around.is_smooth &= ~scene.is_grown
        self.is_built, self.planes = find_structures(
            self.grains, self.clearances, self.around, self.is_marked, scene.ground.slack
        )
        self._add_rough_structures()
        self.is_built &= ~scene.is_grown
        self.network = stems.network_of(self.grains, self.around, self.grain)
        self.tallest = float(np.percentile(self.clearances, 99.9))
        self.is_foot = self.clearances < scene.ground.top + stems.FOOT * self.grain
        self._add_feet(~self.is_built, self.clearances < scene.ground.slack)

    def _add_feet(self, among: Array, is_sign: Array) -> bool:
        """Under each large thing that has none, but shows a sign of standing. True if any did."""
        if not len(own := np.flatnonzero(among)):
            return False
        _, cubes, labels = touching_pieces(self.grains[own] / (THING * self.grain))
        things, heights = labels[cubes], self.grains[own, 2]
        feet, signs = (np.bincount(things, each[own]) for each in (self.is_foot, is_sign))
        is_footless = (feet == 0) & (signs > 0) & (np.bincount(things) >= FEWEST_GRAINS)
        lowest = heights[group_best(things, -heights)]
        is_lowest = heights < lowest[things] + stems.FOOT * self.grain
        self.is_foot[own] |= is_footless[things] & is_lowest
        return bool(is_footless.any())

    def _add_rough_structures(self) -> None:
        """A noisy scan's walls are smooth only from afar. So is a crown, but that is not flat."""
        coarse = thin(self.grains, COARSER * self.grain)[1]
        means = group_means(
            coarse, np.c_[self.grains, self.clearances, self.is_marked, self.scene.is_grown]
        )
        around, is_marked = neighbourhoods_of(means[:, :3]), means[:, 4] > 0
        around.is_smooth &= means[:, 5] == 0
        slack = self.scene.ground.slack
        is_built, planes = find_structures(
            means[:, :3], means[:, 3], around, is_marked, slack, True
        )
        # Their margins are wider, so they serve only where the finer look has missed much.
        if self.is_built.sum() < MISSED * is_built[coarse].sum():
            self.is_built, self.planes = self.is_built | is_built[coarse], planes

    def _reach(self) -> Array:
        feet = stems.catchments(self.network, self.is_foot, self.is_built, self.tallest)
        feet = stems.with_fragments(feet, self.grains, self.network, self.tallest)
        # A modelled cone or card is one plant, however wide its foot is.
        links = self.network.links
        ties = links[(self.is_foot & self.scene.is_grown)[links].all(axis=1)]
        return stems.gather_feet(feet, ties, self.grains, self.clearances, self.network, self.grain)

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

    def _grains_of(self, owners: Array) -> list[Array]:
        return split_by(owners, np.arange(len(owners)), owners.max() + 1)

    def _is_grown(self, own: Array) -> bool:
        """Whether these grains stand on a modelled trunk, or are a modelled bush."""
        is_low = self.clearances[own] <= np.percentile(self.clearances[own], 5)
        return bool(self.scene.is_grown[own[is_low]].mean() > 0.5)

    def _is_under_eaves(self) -> Array:
        """(G,) a scan from the air has too few points on a facade to show that it is smooth."""
        is_roof = self.is_built & self.around.is_smooth & (np.abs(self.around.normals[:, 2]) > 0.5)
        if not len(roofs := self.grains[is_roof]):
            return is_roof
        search, reach = cKDTree(roofs[:, :2], balanced_tree=False), EAVES + 2 * self.grain
        nearest = search.query(self.grains[:, :2], distance_upper_bound=reach, workers=-1)[1]
        return self.grains[:, 2] < np.r_[roofs[:, 2] + reach, -np.inf][nearest]

    def _is_object(self, owners: Array) -> Array:
        """(plants,) which are rocks, cars, walls, fences or climbers."""
        is_near: Any = self.is_built
        if len(self.scene.built):
            search, reach = cKDTree(self.scene.built, balanced_tree=False), 2 * self.grain
            is_near = is_near | (search.query(self.grains, distance_upper_bound=reach)[0] < reach)
        is_close = self.around.distances < stems.GAP * self.grain
        for _ in range(BESIDE if is_near.any() else 0):
            is_near = (is_near[self.around.nearest] & is_close).any(axis=1)
        own = owners[is_owned := owners >= 0]
        smooth, near, housed = (
            np.bincount(own, each[is_owned]) / np.bincount(own)
            for each in (self.around.is_smooth, is_near, self._is_under_eaves())
        )
        thickness, length, heights = self._extents(owners)
        is_rock = (smooth > ROCK) & (heights < SQUAT * length) & (heights < TALLEST)
        is_fence = thickness < FENCE * np.minimum(length, 2 * heights)
        is_object = is_rock | (near > CLIMBER) | (housed > HOUSED)
        for plant, own in enumerate(self._grains_of(owners)):
            grains, lifts = self.grains[own], self.clearances[own]
            if self._is_grown(own):
                is_fence[plant] &= length[plant] > heights[plant]
            elif heights[plant] > LOWEST_PLANT and not is_object[plant]:
                is_object[plant] = is_solid(grains, lifts, self.grain)
                is_object[plant] |= is_building(grains, lifts, smooth[plant], housed[plant])
        return is_object | is_fence

    def _is_scatter(self, owners: Array) -> Array:
        """(plants,) which are a few grains spread wide and low, as on a hilltop that was missed."""
        thickness, length, heights = self._extents(owners)
        covered = np.bincount(owners + 1)[1:] * self.grain**2
        return (heights < thickness) & (covered < SCATTERED * thickness * length)

    def _post_grains(self, owners: Array) -> Array:
        """(G,) which are of posts. One that a crown touches has been taken for a stem of that."""
        points, point_grains = self.scene.points, self.scene.point_grains
        is_post, (neighbours, _) = np.zeros(len(owners), bool), self._neighbours(owners)
        sizes = np.bincount(owners + 1)[1:]
        heights = stems.heights_of(owners, self.clearances, len(sizes))
        is_suspect = (sizes >= FEWEST_GRAINS // 4) & (heights < TALLEST_POST)
        suspects = np.nonzero(np.r_[is_suspect, False][owners][point_grains])[0]
        by_plant = split_by(owners[point_grains[suspects]], suspects, len(sizes))
        poles = {}
        for plant, own in enumerate(self._grains_of(owners)):
            foot = own[self.is_foot[own]]
            if not (is_suspect[plant] and foot.size) or self._is_grown(own):
                continue
            aside = np.linalg.norm(
                self.grains[own, :2] - self.grains[foot, :2].mean(axis=0), axis=1
            )
            # A thin stick that bears nothing needs no rings to tell it from a tree.
            is_post[own] = neighbours[plant] == plant and np.percentile(aside, 97) < STICK
            is_pole = aside < aside[self.is_foot[own]].max() + 2 * self.grain
            bare = BARE * np.sort(np.r_[self.clearances[own[~is_pole]], [heights[plant]] * 3])[2]
            rows = by_plant[plant]
            lifts = points[rows, 2] - self.grains[foot, 2].min()
            if post := post_in(points[rows], lifts, bare):
                poles[plant] = own, is_pole.mean(), post
        for plant, (own, on_axis, (axis, radius, is_sure)) in poles.items():
            # A row of modelled trees is as plumb, but each has a crown of its own.
            other = neighbours[plant]
            is_peer = other in poles and poles[other][2][2] >= is_sure
            is_taken = other != plant and (not is_peer or heights[other] > TALLER * heights[plant])
            is_taken &= is_sure or sizes[plant] < (OVERGROWN if is_peer else 1) * sizes[other]
            if on_axis > LAMP_POST and other == plant:
                is_post[own] = True  # with its lamp or its sign
            elif on_axis > BARE_POLE or is_taken:
                from_axis = np.linalg.norm(self.grains[own, :2] - axis, axis=1)
                is_post[own[from_axis < radius + self.grain]] = True
        return is_post

    def plants(self) -> Array:
        """(G,) each grain's plant, from the largest down, or STILL."""
        owners = self._reach()
        # What is known to be a plant may stand on a roof or in a tub.
        if self._add_feet((owners < 0) & ~self.is_built, self.is_marked | self.scene.is_grown):
            owners = self._reach()
        if owners.max() < 0:
            return owners
        is_object = np.r_[self._is_object(owners), False][owners]
        # Where a crown hangs over one of those, it gets back what that had taken.
        is_low = self.clearances < TALLEST
        is_tall = np.bincount(owners + 1, ~is_low) > np.bincount(owners + 1) / 2
        is_object &= self.around.is_smooth | is_low | is_tall[owners + 1]
        is_new = is_object | self._post_grains(owners)
        is_new &= ~np.isin(owners, owners[self.is_marked & (owners >= 0)])
        if len(self.scene.still_spots):
            neighbours = self._neighbours(owners)[0]
            is_new |= clicked_grains(self.scene, self.around, owners, neighbours, self.is_foot)
        if is_new.any():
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

    def is_base(self, points: Array, point_grains: Array, plants: Array) -> Array:
        """(N,) which are where a stem leaves the ground, or whatever else it stands on."""
        is_base = (self.is_foot & (plants >= 0))[point_grains]
        if len(own := plants[point_grains[is_base]]):
            ground, lowest = self.scene.ground, np.full(own.max() + 1, np.inf)
            np.minimum.at(lowest, own, lifts := ground.clearances(points[is_base]))
            is_base[is_base] = lifts < lowest[own].clip(ground.top) + 1.5 * self.grain
        return is_base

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
