"""Changes of normals that, summed by the morph targets' weights, shade every frame rightly.

Targets are not poses, so the normals of their own shapes do not add up to those of a frame.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..shot import Array
from .morphs import MOST_TARGETS, Morphs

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

    def change_at(frame: int) -> Array:
        # Rounded, so that what does not move has no change at all, and takes no room.
        return (normals_at(morphs.offsets(frame)) - rest).round(3)

    fitted = np.zeros((len(targets), *rest.shape), np.float32)
    for frame, shares in enumerate(np.linalg.pinv(weights, FAINTEST).T.astype(np.float32)):
        change = change_at(frame)
        for normals, share in zip(fitted, shares, strict=True):
            normals += share * change
    left = Morphs(rest.shape, TOLERANCE)
    for frame, row in enumerate(weights.astype(np.float32)):
        if len(targets) + left.count + 1 >= MOST_TARGETS:
            left.tolerance = np.inf
        left.add(change_at(frame) - np.tensordot(row, fitted, 1))
    moving = [Target(offsets, fit, by) for (offsets, by), fit in zip(targets, fitted, strict=True)]
    return moving + [Target(still, normals, by) for normals, by in left.targets()]
