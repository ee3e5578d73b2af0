"""An independent beam model, by the flexibility method.

Unit loads and the work of their moments.
"""

import numpy as np
from piavatar.engine.trees.beams import DENSITY, SHEAR, YOUNG
from scipy.sparse.linalg import svds


def natural_frequencies(starts, ends, radii, parents, count=3):
    """Hz, for cylinders whose parents come first, each with its mass at its middle."""
    lengths = np.linalg.norm(ends - starts, axis=1)
    axes, middles = (ends - starts) / lengths[:, None], (starts + ends) / 2
    carries = np.eye(len(radii), dtype=bool)  # [mass, cylinder]
    for index, parent in enumerate(parents):
        if parent >= 0:
            carries[index] |= carries[parent]
    moments = np.cross(middles[:, None, None] - middles[None, :, None], np.eye(3))
    twists = np.einsum("mcfi,ci->mcf", moments, axes)[..., None] * axes[:, None]
    second = np.pi * radii**4 / 4
    bending, twisting = (
        np.sqrt(lengths / (modulus * second))[:, None, None] for modulus in (YOUNG, 2 * SHEAR)
    )
    weights = carries * np.sqrt(DENSITY * np.pi * radii**2 * lengths)[:, None]
    root = weights[..., None, None] * ((moments - twists) * bending + twists * twisting)
    values = svds(
        root.transpose(0, 2, 1, 3).reshape(3 * len(radii), -1), count, return_singular_vectors=False
    )
    return np.sort(1 / (2 * np.pi * values))
