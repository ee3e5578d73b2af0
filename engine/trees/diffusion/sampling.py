"""The diffusion process, as training and sampling share it.

What diffuses is one bin's spectrum over its expected amplitude: a field of about unit size, with
the real and the imaginary part of each axis as six channels. A noise level is the deviation that
the noise has in the mean over all voxels, so it means the same at any resolution.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...geometry.grains import cube_numbers, thin
from ...shot import Array
from ..spectrum import CORNERS, RESOLUTION
from .cloud import Cloud, averaging
from .pyramid import DENOISER_LEVELS, make_pyramid

CHANNELS = 6
MOST_NOISE, LEAST_NOISE = 3.0, 0.01
BLURS = (32, 16, 8, 4)  # grids that the noisy field is averaged on
VIEWS = len(BLURS) + 2  # with the field itself, and its mean
FAINTEST = 0.05  # of the usual amplitude; it keeps the field finite where the tree is still


def envelope(amplitudes: Array) -> Array:
    """(K, n, 1) what takes the diffused field to the spectrum, for (K, n) amplitudes."""
    usual = np.sqrt((amplitudes**2).mean(axis=1, keepdims=True))
    return 0.5 * (amplitudes + FAINTEST * usual)[..., None]


def trilinear(places: Array) -> sparse.csr_matrix:
    """(n, nodes) weights on the grid of whole numbers."""
    low = np.floor(places)
    within = (places - low)[:, None].astype(np.float32)
    weights = np.where(CORNERS, within, 1 - within).prod(axis=2)
    nodes = cube_numbers((low.astype(np.int64)[:, None] + CORNERS).reshape(-1, 3))
    return sparse.csr_matrix((weights.ravel(), nodes, len(CORNERS) * np.arange(len(places) + 1)))


class Canvas:
    """The voxels that a spectrum is generated on: a cloud's, or coarser ones."""

    def __init__(self, cloud: Cloud, resolution: int) -> None:
        chosen, self.voxels = thin(cloud.cubes, RESOLUTION // resolution)
        self.cubes = cloud.cubes[chosen] // (RESOLUTION // resolution)
        self.resolution, self.pool = resolution, averaging(self.voxels)
        places = self.pool @ cloud.places
        self.pyramid, self.grids = make_pyramid(self.cubes, places, DENOISER_LEVELS)
        self._blurs, crowds = [], [np.ones(len(places))]
        for grid in BLURS:
            spread = trilinear(places * grid / (RESOLUTION * cloud.size))
            masses = np.maximum(spread.sum(axis=0).A1, 1e-9)
            self._blurs.append((spread, masses[:, None]))
            crowds.append(1 + 4 * (spread @ masses - 0.3).clip(0))
        # (n, VIEWS) about how much of the noise's variance is left in each view, at level 1.
        self.variances = len(places) / np.c_[*crowds, np.full(len(places), len(places))]

    def noise(self, levels: Array, rng: np.random.Generator) -> Array:
        """(B, n, CHANNELS) at (B,) levels."""
        white = rng.standard_normal((len(levels), len(self.cubes), CHANNELS), np.float32)
        return white * (levels * len(self.cubes) ** 0.5).astype(np.float32)[:, None, None]

    def views(self, noisy: Array, levels: Array) -> tuple[Array, Array]:
        """(B, n, VIEWS, CHANNELS) noisy fields at each blur, and each one's share of signal.

        They are scaled to unit size. Averaging so much noise would be slow for a network to learn.
        """
        columns = noisy.transpose(1, 0, 2).reshape(noisy.shape[1], -1)
        blurred = [spread @ (spread.T @ columns / masses) for spread, masses in self._blurs]
        views = np.stack([columns, *blurred, 0 * columns + columns.mean(axis=0)], axis=1)
        views = views.reshape(len(columns), VIEWS, len(noisy), CHANNELS).transpose(2, 0, 1, 3)
        shares = ((1 + levels[:, None, None] ** 2 * self.variances) ** -0.5).astype(np.float32)
        return views * shares[..., None], shares


def sample(
    denoise: Callable[[Array, Array], Array],
    canvas: Canvas,
    steps: int,
    rngs: list[np.random.Generator],
) -> Array:
    """(B, n, CHANNELS) by DDIM, one for each of `rngs`.

    `denoise` takes noisy fields and their levels to clean ones.
    """
    levels = np.geomspace(MOST_NOISE, 2 * LEAST_NOISE, steps, dtype=np.float32)
    # The mean is drawn by itself, so a seed sways the whole tree alike whatever its voxels are.
    means = np.array([rng.standard_normal((1, CHANNELS), np.float32) for rng in rngs])
    field = np.concatenate([canvas.noise(levels[:1], rng) for rng in rngs])
    field += levels[0] * means - field.mean(axis=1, keepdims=True)
    for level, after in zip(levels, (*levels[1:], 0.0), strict=True):
        clean = denoise(field, np.full(len(rngs), level))
        field = clean + (field - clean) * (after / level)
    return field
