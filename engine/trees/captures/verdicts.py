"""Gather what is known before a capture is segmented: from the artist, and from a mesh's pieces."""

from dataclasses import dataclass

import numpy as np

from ...shot import Array
from ..planting import Stance, face_samples
from ..tree import Tree
from .ground import Ground
from .modelled import MARKED, PLANT, SIMPLE, UNKNOWN, Judge
from .pieces import measure_pieces

FURTHEST_SPOT = 1.0  # m from any point: what it was on has since been deleted or moved


@dataclass
class Cloud:
    """First a tree's own points, and then samples of its faces."""

    points: Array  # (M, 3) rig space, m
    pins: Array  # (M,)
    corners: Array  # (samples,) the vertex of its face that each sample is nearest to

    def spread(self, values: Array) -> Array:
        """(M,) from those of the tree's own points."""
        return np.r_[values, values[self.corners]]


def cloud_of(tree: Tree, stance: Stance, count: int) -> Cloud:
    """With that many samples, if it has faces."""
    corners, weights = face_samples(tree, count)
    points = stance.place(tree.points)
    pins = np.zeros(len(points), "f4") if tree.pins is None else tree.pins
    return Cloud(
        np.r_[points, np.einsum("nk,nki->ni", weights, points[corners])],
        np.r_[pins, (weights * pins[corners]).sum(axis=1)],
        corners[np.arange(len(corners)), weights.argmax(axis=1)],
    )


def nearest_points(points: Array, spots: Array) -> Array:
    """The number of the one that each of a few spots is on, if any."""
    found = []
    for spot in spots:
        (near,) = np.nonzero(np.abs(points[:, 0] - spot[0]) < FURTHEST_SPOT)
        gaps = np.linalg.norm(points[near] - spot, axis=1)
        found += [near[gaps.argmin()]] if gaps.min(initial=np.inf) < FURTHEST_SPOT else []
    return np.array(found, int)


def verdicts_on(tree: Tree, stance: Stance, cloud: Cloud, ground: Ground) -> tuple[Array, Array]:
    """(M,) a verdict on each; and the numbers of points whose things are yet to be held."""
    count, verdicts = len(tree.points), np.full(len(cloud.points), UNKNOWN, np.int8)
    growing, still = (
        nearest_points(cloud.points, stance.place(np.reshape(spots, (-1, 3))))
        for spots in (tree.plant_spots, tree.still_spots)
    )
    if tree.marks is not None:
        growing = np.r_[growing, np.flatnonzero(cloud.spread(tree.marks > 0.5))]
    own = cloud.points[:count]
    faces = tree.triangles if len(cloud.corners) else None
    if faces is not None and (pieces := measure_pieces(own, ground.clearances(own), faces)):
        judge, labels = Judge(pieces, ground.slack), cloud.spread(pieces.labels)
        still = np.array([point for point in still if not judge.hold(labels[point])], int)
        verdicts = np.r_[judge.judge(), UNKNOWN][labels]
        # A scan may be all one piece, and a mark on that cannot mean the whole.
        marked = np.intersect1d(labels[growing], np.flatnonzero(pieces.counts < SIMPLE))
        verdicts[np.isin(labels, marked)] = PLANT
    verdicts[growing] = MARKED
    return verdicts, still
