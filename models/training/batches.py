"""A batch is several noisy fields of one tree. It is drawn from its number alone."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...engine.trees.diffusion.pyramid import ENCODER_LEVELS, Pyramid, make_pyramid
from ...engine.trees.diffusion.sampling import LEAST_NOISE, MOST_NOISE, Canvas
from ..dataset.examples import KEPT_DRAWS, Example, load_example

# Resolution: how often it is drawn, and how many fields at a time.
RESOLUTIONS = {32: (0.6, 4), 64: (0.3, 2), 128: (0.1, 1)}
MIRROR = np.array([1, -1, 1], np.float32)


def bin_weights(ratios: Tensor) -> Tensor:
    """Roughly how much each bin shows."""
    return 1 / (1 + (ratios.log2() / 2).square())


@dataclass
class Batch:
    example: Example
    features: np.ndarray
    pyramid: Pyramid
    grids: list[np.ndarray]
    canvas: Canvas
    bins: np.ndarray  # (B,)
    fields: np.ndarray  # (B, m, 6) on the canvas, over each bin's expected size
    levels: np.ndarray  # (B,)
    noise: np.ndarray  # (B, m, 6)


class Batches(torch.utils.data.Dataset):
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(folder.glob("*.npz"))

    def __getitem__(self, number: int) -> Batch:
        epoch, place = divmod(number, len(self.paths))
        rng = np.random.default_rng([1, number])
        order = np.random.default_rng(epoch).permutation(len(self.paths))
        example = load_example(self.paths[order[place]])
        resolution = int(rng.choice(list(RESOLUTIONS), p=[p for p, _ in RESOLUTIONS.values()]))
        shown = bin_weights(torch.as_tensor(example.ratios)).numpy()
        bins = rng.choice(len(shown), RESOLUTIONS[resolution][1], p=shown / shown.sum())
        fields = example.fields(rng.integers(KEPT_DRAWS, size=len(bins)), bins)
        fields /= np.sqrt((example.amplitudes[bins] ** 2).mean(axis=1))[:, None, None]
        fields *= np.exp(2j * np.pi * rng.random((len(bins), 1, 1)))
        if (epoch + order[place]) % 2:
            example = replace(example, cloud=example.cloud.mirrored(), lean=example.lean * MIRROR)
            fields *= MIRROR
        cloud = example.cloud
        canvas = Canvas(cloud, resolution)
        levels = LEAST_NOISE * (MOST_NOISE / LEAST_NOISE) ** rng.random(len(bins))
        return Batch(
            example,
            cloud.features(),
            *make_pyramid(cloud.cubes, cloud.places, ENCODER_LEVELS),
            canvas,
            bins,
            np.array([canvas.pool @ field for field in fields]).view(np.float32),
            levels,
            canvas.noise(levels, rng),
        )
