"""Changes of normals that, summed by the morph targets' weights, shade every frame rightly.

Targets are not poses, so the normals of their own shapes do not add up to those of a frame.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import pinv

from ..geometry.products import product
from ..shot import Array
from .morphs import BATCH, MOST_TARGETS, Morphs

TOLERANCE = 0.04  # for each coordinate of a unit normal, which is at most 4°
FAINTEST = 1e-3  # of the strongest blend of weights: fitting to less would take huge changes


@dataclass
class Target:
    offsets: Array  # (V, 3)
    normals: Array  # (N, 3) changes
    weights: Array  # (frames,) 0 to 1


def shaded_targets(morphs: Morphs, normals_at: Callable[[Array], Array]) -> list[Target]:
    """A least-squares fit to the targets that there are, and more for whatever that leaves.

    `normals_at` gives the (N, 3) unit normals for (V, 3) offsets.
    """
    if not (targets := list(morphs.targets())):
        return []
    still = np.zeros(morphs.shape, np.float32)
    rest, weights = normals_at(still), np.column_stack([weights for _, weights in targets])

    def changes_in(frames: slice) -> Array:
        """(F, 3 N). Rounded, so that what does not move has no change, and takes no room."""
        changes = np.array([normals_at(offsets) - rest for offsets in morphs.offsets(frames)])
        return changes.round(3).reshape(len(changes), -1)

    batches = [slice(start, start + BATCH) for start in range(0, len(weights), BATCH)]
    shares = pinv(weights, rtol=FAINTEST).astype(np.float32)
    fitted = np.zeros((len(targets), rest.size), np.float32)
    for frames in batches:
        fitted += product(shares[:, frames], changes_in(frames))
    left = Morphs(rest.shape, TOLERANCE, MOST_TARGETS - len(targets) - 1)
    for frames in batches:
        left.add(changes_in(frames) - product(weights[frames].astype(np.float32), fitted))
    fitted = fitted.reshape(-1, *rest.shape)
    moving = [Target(offsets, fit, by) for (offsets, by), fit in zip(targets, fitted, strict=True)]
    return moving + [Target(still, normals, by) for normals, by in left.targets()]
