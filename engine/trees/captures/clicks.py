"""Find how much of a scan the artist means by a click that says "this stays still"."""

import numpy as np

from ...shot import Array
from .solids import TALLEST
from .stems import heights_of
from .structures import Neighbourhoods, smooth_faces
from .upstanding import Upstanding

SPOT = 0.5  # m around a click
UNDER = 0.3  # of a tree's height: what stands this near to it is under its crown


def clicked_grains(
    scene: Upstanding, around: Neighbourhoods, owners: Array, neighbours: Array, is_foot: Array
) -> Array:
    """(G,) which to hold. `neighbours` are, for each plant, the one that it touches most."""
    is_held, faces = np.zeros(len(owners), bool), smooth_faces(around)
    heights = heights_of(owners, scene.clearances, len(neighbours))
    for spot in scene.still_spots[owners[scene.still_spots] >= 0]:
        is_own, other = owners == owners[spot], neighbours[owners[spot]]
        offsets = scene.grains - scene.grains[spot]
        aside, is_near = np.linalg.norm(offsets[:, :2], axis=1), np.abs(offsets).max(axis=1) < SPOT
        is_over_foot = (aside[is_own & is_foot] < 2 * SPOT).any()
        if (aside[(owners == other) & ~is_own & is_foot] < UNDER * heights[other]).any():
            # A post or a car under a crown, which gets its twigs back.
            is_own &= (aside < SPOT) | (scene.clearances < TALLEST)
        elif not is_over_foot and around.is_smooth[is_near].mean() > 0.5:
            # A chimney in a crown, which goes on swaying.
            is_face = np.isin(faces, faces[is_near]) & around.is_smooth
            is_own &= is_near | is_face[around.nearest].any(axis=1)
        is_held |= is_own
    return is_held
