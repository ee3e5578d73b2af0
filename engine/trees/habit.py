"""Tell the plants that are loose strands or blades from those that are a frame of wood."""

import numpy as np

from ..shot import Array
from .branches import Branches

HANGING = (0.4, 0.8)  # fall over length, of what does not hang at all, and of what wholly does
WEEPING = 0.25  # of its length hangs. Upright trees have under 0.1, and palms up to 0.2
MANY_STEMS = 8
HERB_HEIGHT = 1.5  # m


def hanging(spans: Array) -> Array:
    """(E,) from 0 to 1, for (E, 3) spans of wood from their parents."""
    return np.interp(-spans[:, 2] / (np.linalg.norm(spans, axis=1) + 1e-9), HANGING, (0, 1))


def is_weeping(branches: Branches) -> bool:
    spans = (branches.positions - branches.positions[branches.parents])[branches.parents >= 0]
    lengths = np.linalg.norm(spans, axis=1)
    return bool(lengths[hanging(spans) > 0.75].sum() > WEEPING * lengths.sum())


def has_many_stems(branches: Branches) -> bool:
    return bool((branches.parents < 0).sum() >= MANY_STEMS)


def is_grass(branches: Branches) -> bool:
    return has_many_stems(branches) and bool(np.ptp(branches.positions[:, 2]) < HERB_HEIGHT)


def is_loose(branches: Branches) -> bool:
    """Its parts slide past each other."""
    return is_weeping(branches) or has_many_stems(branches)
