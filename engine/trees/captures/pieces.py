"""Measure each connected piece of a mesh: a modelled trunk, a crown, a card of leaves, a wall."""

from dataclasses import dataclass

import numpy as np

from ...geometry.grains import welded_pieces
from ...geometry.grouping import group_sums
from ...shot import Array

MEASURED = 100_000  # triangles, the largest
PLUMB, LEVEL = 0.03, 0.999  # the upward part of a face's normal
FOOT = 0.15  # of a piece's height


@dataclass
class Pieces:
    """Of each that was measured. Lengths are in m, and shares are of its area."""

    labels: Array  # (N,) each vertex's piece, or -1
    counts: Array  # of triangles
    areas: Array  # m²
    centres: Array  # (P, 3)
    spreads: Array  # (P, 3, 3) its covariance, m²
    boxes: Array  # (P, 2, 3) its lowest and its highest corner
    lifts: Array  # of its lowest point above the ground
    feet: Array  # (P, 2) the middle of its lowest part, in plan
    foot_widths: Array
    plumb: Array  # the share that is
    level: Array
    slopes: Array  # (P, 2) the mean upward part of its other faces' normals, and the deviation
    hollows: Array  # how far the planes of its faces pass from its centre, on average


def boxes_of(groups: Array, corners: Array) -> Array:
    """(groups, 2, 3) around (T, 3, 3) triangles, which are sorted by group."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    low, high = np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)
    return np.stack([low.min(axis=1), high.max(axis=1)], axis=1)


def measure_pieces(points: Array, clearances: Array, triangles: Array) -> Pieces | None:
    """For upright (N, 3) vertices and their (N,) heights above the ground, m. None with no area."""
    labels = welded_pieces(points, triangles)
    counts = np.bincount(labels[triangles[:, 0]], minlength=labels.max() + 1)
    first, second, third = (points[column].astype("f4") for column in triangles.T)
    normals = np.cross(second - first, third - first)
    areas = np.linalg.norm(normals, axis=1) / 2
    if not len(kept := np.argsort(-areas)[: min(MEASURED, np.count_nonzero(areas))]):
        return None
    kept = kept[np.argsort(labels[triangles[kept, 0]], kind="stable")]
    measured, own = np.unique(labels[triangles[kept, 0]], return_inverse=True)
    corners, areas = points[triangles[kept]], areas[kept]
    normals, totals = normals[kept] / (2 * areas[:, None]), np.bincount(own, areas)

    def means(values: Array) -> Array:
        return group_sums(own, (values.T * areas / totals[own]).T)

    centres, boxes = means(corners.mean(axis=1)), boxes_of(own, corners)
    # The middles of a triangle's sides give its second moments exactly.
    middles = (corners + np.roll(corners, 1, axis=1)) / 2 - centres[own, None]
    lifts, lows = np.full(len(totals), np.inf), clearances[triangles[kept]].min(axis=1)
    np.minimum.at(lifts, own, lows)
    is_foot = lows <= (lifts + FOOT * (boxes[:, 1, 2] - boxes[:, 0, 2]))[own]
    feet, upward = boxes_of(own[is_foot], corners[is_foot])[..., :2], np.abs(normals[:, 2])
    level = means(1.0 * (upward > LEVEL))
    slopes, squares = (means(upward**n * (upward <= LEVEL)) / (1.0001 - level) for n in (1, 2))
    numbers = np.full(len(counts), -1)
    numbers[measured] = np.arange(len(measured))
    return Pieces(
        numbers[labels],
        counts[measured],
        totals,
        centres,
        means(middles.swapaxes(1, 2) @ middles / 3),
        boxes,
        lifts,
        feet.mean(axis=1),
        np.ptp(feet, axis=1).max(axis=1),
        means(1.0 * (upward < PLUMB)),
        level,
        np.c_[slopes, np.sqrt((squares - slopes**2).clip(0))],
        means(np.abs((normals * middles[:, 0]).sum(axis=1))),
    )
