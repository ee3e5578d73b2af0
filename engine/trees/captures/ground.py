"""Find a capture's ground, as heights on a raster. It may slope, and things may hide it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...geometry.grains import pieces, thin
from ...geometry.grouping import group_best
from ...shot import Array
from ..standing import span

CELLS = (4, 8, 16)  # grains; under dense crowns the ground has too few points for small ones
MOST_CELLS = 1500  # along a side
STEEPEST = 0.9  # from one cell to the next: a wall or a car's side is a greater step
NEAR = 1.5  # cells: ground beyond a wall is no further than this from the level of the rest
FEWEST_CELLS, LEAST_COVER = 100, 0.35  # and the share of all cells that have anything in them
DENSER = 1.7  # times the layer above it. The underside of a crown or a hedge is not
ROUGHEST = 0.17  # of a cell: points that fill the layer evenly have 0.22
DEVIATIONS = 3.5  # of its points from its surface, up to its top
SLACK, FLOOR_SLACK = 0.6, 0.25  # m, as under a car's body; of the height, where no ground was seen
SUNK, UNDERNEATH = 0.03, 0.002  # of the height, under the ground; the share of grains that are
STACKED = 0.35  # the most cells in plan that those fill, for each of them
CLOSED = 0.8  # the share of its cells that are covered, and of its rim that walls rise from


@dataclass
class Ground:
    corner: Array  # (2,) of the raster, m
    cell: float  # m
    heights: Array  # (X, Y) at the cells' middles, m
    top: float = 0.0  # how far above that its own points reach, m
    slack: float = SLACK  # how far above it a thing may begin, and still stand on it, m

    def clearances(self, points: Array) -> Array:
        """(N,) how far above it they are, m."""
        places = ((points[:, :2] - self.corner) / self.cell - 0.5).T
        return points[:, 2] - ndimage.map_coordinates(self.heights, places, order=1, mode="nearest")


def filled(values: Array, is_known: Array) -> Array:
    """Gaps take the nearest value, and are then smoothed, so that a slope goes on under a house."""
    nearest = ndimage.distance_transform_edt(~is_known, return_distances=False, return_indices=True)
    result = values[tuple(nearest)]
    for width in (9, 9, 5, 3):
        result = np.where(is_known, values, ndimage.uniform_filter(result, width, mode="nearest"))
    return result


def walkable_pieces(lowest: Array, is_seen: Array, cell: float) -> Array:
    """(X, Y) the piece that each cell is in, where no step between neighbours is too steep."""
    numbers, links = np.arange(lowest.size).reshape(lowest.shape), []
    for ahead, behind in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        is_gentle = np.abs(lowest[ahead] - lowest[behind]) < STEEPEST * cell
        is_gentle &= is_seen[ahead] & is_seen[behind]
        links.append(np.c_[numbers[ahead][is_gentle], numbers[behind][is_gentle]])
    return pieces(np.concatenate(links), lowest.size).reshape(lowest.shape)


def ground_at(grains: Array, grain: float, cell: float) -> Ground | None:
    corner = grains[:, :2].min(axis=0)
    x, y = ((grains[:, :2] - corner) / cell).astype(int).T
    shape = (x.max() + 1, y.max() + 1)
    seen, owners = np.unique(x * shape[1] + y, return_inverse=True)
    lowest, is_seen = np.zeros(shape), np.zeros(shape, bool)
    lowest.flat[seen], is_seen.flat[seen] = grains[group_best(owners, -grains[:, 2]), 2], True
    labels = walkable_pieces(lowest, is_seen, cell)
    is_ground = labels == np.bincount(labels[is_seen]).argmax()
    is_ground |= is_seen & (np.abs(lowest - filled(lowest, is_ground)) < NEAR * cell)
    if is_ground.sum() < max(FEWEST_CELLS, LEAST_COVER * len(seen)):
        return None
    ground = Ground(corner, cell, ndimage.median_filter(filled(lowest, is_ground), 3))

    # The lowest points lie under its middle, and on a slope at the low side of their cells.
    for reach in (0.6 * cell, 0.3 * cell):
        clearances = ground.clearances(grains)
        is_near = (np.abs(clearances) < reach) & is_ground[x, y]
        cells = x[is_near] * shape[1] + y[is_near]
        sums, counts = (
            ndimage.uniform_filter(np.bincount(cells, each, lowest.size).reshape(shape), 3)
            for each in (clearances[is_near], np.ones(len(cells)))
        )
        ground.heights += sums / (counts + 1e-6)
    clearances = ground.clearances(grains)
    roughness = 1.5 * np.median(np.abs(clearances[is_near])) if is_near.any() else np.inf
    ground.top = float(DEVIATIONS * roughness + 0.5 * grain)
    within, over = (
        np.sum(np.abs(clearances - level) < ground.top) for level in (0, 2 * ground.top)
    )
    return ground if within > DENSER * over and roughness < ROUGHEST * cell else None


def is_really_ground(ground: Ground, grains: Array, grain: float) -> bool:
    """A roof, a solid crown's underside and a box's bottom are as smooth. But they are parts of a
    thing, whose trunk or walls go on below them, or whose sides close over them."""
    clearances = ground.clearances(grains)
    height, width = np.ptp(clearances), np.ptp(grains[:, :2], axis=0).min()
    if width > 4 * height:
        return True
    below = grains[clearances < -max(SUNK * height, 2 * ground.top)]
    # A lower terrace is below it too, but is spread out and not stacked up.
    columns = len(thin(below * (1, 1, 0), grain)[0]) if len(below) else 0
    if len(below) > UNDERNEATH * len(grains) and columns < STACKED * len(below):
        return False
    cells = ((grains[:, :2] - ground.corner) / ground.cell).astype(int)
    is_own, is_covered, is_rising = masks = np.zeros((3, *ground.heights.shape), bool)
    is_over = clearances > ground.top
    kinds = (
        np.abs(clearances) <= ground.top,
        is_over,
        is_over & (clearances < ground.top + ground.cell),
    )
    for mask, is_kind in zip(masks, kinds, strict=True):
        mask[tuple(cells[is_kind].T)] = True
    is_inside = ndimage.binary_erosion(ndimage.binary_fill_holes(is_own))
    walled = ndimage.binary_dilation(is_rising)[is_own & ~is_inside].mean()
    # A forest's floor is covered too, but has as much undergrowth inside as at its rim.
    is_hollow = is_rising[is_inside].sum() < 0.5 * is_inside.sum()
    return not (is_hollow and min(walled, is_covered[is_own].mean()) > CLOSED)


def find_ground(grains: Array, grain: float) -> Ground | None:
    """For upright points that are about a `grain` apart, m. None if they stand on no wide one."""
    least = max(grain, np.ptp(grains[:, :2], axis=0).max() / (MOST_CELLS * CELLS[0]))
    ground = next(filter(None, (ground_at(grains, grain, cell * least) for cell in CELLS)), None)
    return ground if ground and is_really_ground(ground, grains, grain) else None


def floor_under(points: Array) -> Ground:
    """A level stand-in for ground that was not scanned. None of the points are its own."""
    low, high = span(points[:, 2])
    return Ground(np.zeros(2), 1.0, np.full((1, 1), low), -np.inf, FLOOR_SLACK * (high - low))
