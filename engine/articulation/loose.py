"""Loose links, such as a tail's: those whose bones are weaker than the rest of their skeleton."""

import numpy as np

from ..shot import Array, Body
from .tuning import LOOSE_STIFFNESS


def weakened_bones(body: Body) -> Array:
    """The bones that are ever weaker than their parent, or than the firmest if they have none."""
    strengths = np.asarray(body.pose_strength)
    if strengths.ndim < 2 or body.animation is None:
        return np.zeros(0, int)
    with_firmest = np.c_[strengths, strengths.max(axis=1)]
    return np.flatnonzero((strengths < with_firmest[:, body.animation.parents]).any(axis=0))


def loose_links(body: Body, bones: Array) -> Array:
    """(links,) whether each is ever weaker than the root, given the bones that they follow."""
    strengths = np.asarray(body.pose_strength)
    if strengths.ndim < 2:
        return np.zeros(len(bones), bool)
    return np.asarray((strengths[:, bones] < strengths[:, bones[:1]]).any(axis=0))


def loose_tuning(
    hangs: Array, joints: Array, centres: Array, is_loose: Array
) -> tuple[Array, Array]:
    """For each link, the frequency of its chain at half strength, rad/s, and its count of links.

    A chain swings as a pendulum of its length does, only faster. Its joints are springs in series,
    so each is stiffened by their count, and it moves alike however many bones it has.
    """
    members = is_loose | np.eye(len(hangs), dtype=bool)
    tops, depths = (hangs & members).argmax(axis=1), hangs.sum(axis=1)
    counts = (hangs * depths[:, None]).max(axis=0) - depths[tops] + 1
    tips = 2 * centres - joints
    lengths = (hangs * np.linalg.norm(tips[:, None] - joints, axis=2)).max(axis=0)[tops]
    return np.sqrt(LOOSE_STIFFNESS / np.maximum(lengths, 1e-3)), counts
