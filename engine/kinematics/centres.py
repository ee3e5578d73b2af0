"""The centre that each vertex turns about, when its bones turn apart."""

import itertools

import numpy as np

from ..geometry.grouping import group_sums
from ..shot import BONES_PER_VERTEX, Array
from .skinning import Skin


def rotation_levers(skin: Skin, areas: Array) -> Array:
    """(V, 3) from its centre to each vertex, m, given the (V,) area that each stands for.

    The skin that two bones share is a stack of rings, each with its own ratio of their weights.
    A line is fitted through the middles of those rings.
    """
    slots = np.array(list(itertools.combinations(range(BONES_PER_VERTEX), 2)))
    bones, weights = skin.bones[:, slots], skin.weights[:, slots].astype(float)
    vertices, pairs = np.nonzero((weights.prod(axis=2) > 0) & (bones[..., 0] != bones[..., 1]))
    levers = np.zeros(skin.positions.shape)
    if not len(vertices):
        return levers
    bones, weights, points = (
        bones[vertices, pairs],
        weights[vertices, pairs],
        skin.positions[vertices],
    )
    ratios = np.where(bones[:, 0] < bones[:, 1], weights[:, 0], weights[:, 1]) / weights.sum(axis=1)
    keys = bones.min(axis=1).astype(np.int64) * (bones.max() + 1) + bones.max(axis=1)
    joints, shared = np.unique(keys, return_inverse=True)[1], weights.prod(axis=1)
    masses = shared * (areas[vertices] + 1e-12)
    masses /= np.bincount(joints, masses)[joints]

    def mean(values: Array) -> Array:
        return group_sums(joints, masses[:, None] * values)[joints]

    along = ratios[:, None] - mean(ratios[:, None])
    centres = mean(points) + along * mean(along * points) / (mean(along**2) + 1e-3)
    levers = group_sums(vertices, shared[:, None] * (points - centres), len(levers))
    return levers / (np.bincount(vertices, shared, len(levers)) + 1e-30)[:, None]
