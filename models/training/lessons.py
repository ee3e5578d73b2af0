"""What one tree teaches: its tensors, drawn from a lesson's number alone, and its losses."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor, nn
from torch.nn import functional

from ...engine.trees.diffusion.pyramid import ENCODER_LEVELS, Pyramid, make_pyramid
from ...engine.trees.diffusion.sampling import LEAST_NOISE, MOST_NOISE, Canvas, envelope
from ..dataset.examples import KEPT_DRAWS, Example, load_example
from .convolution import Convolve, by_gathering, by_spconv
from .network import Denoiser, Encoder

# Resolution: how often it is drawn, and how many fields at a time.
RESOLUTIONS = {32: (0.6, 4), 64: (0.3, 2), 128: (0.1, 1)}
NEAREST, FALL_OFF, IMAGINARY_WEIGHT = 5, 0.5, 0.5  # the paper's κ, α and λ
LARGEST_VALUE = 6.0  # of a field: past it, the amplitude was mistaken
MIRROR = np.array([1, -1, 1], np.float32)


class Losses(NamedTuple):
    amplitude: Tensor
    gain: Tensor
    lean: Tensor
    diffusion: Tensor
    smoothness: Tensor


def bin_weights(ratios: Tensor) -> Tensor:
    """Roughly how much each bin shows."""
    return 1 / (1 + (ratios.log2() / 2).square())


def local_spectrum_smoothness(spectra: Tensor, cubes: np.ndarray) -> Tensor:
    """The paper's loss on (B, n, 3, 2) spectra: near voxels should move alike."""
    distances, nearest = cKDTree(cubes).query(cubes, np.arange(2, NEAREST + 2).clip(1, len(cubes)))
    nearness = torch.as_tensor(np.exp(-FALL_OFF * distances)).to(spectra)
    around = spectra.index_select(1, torch.as_tensor(nearest.ravel(), device=spectra.device))
    differences = around.unflatten(1, nearest.shape) - spectra[:, :, None]
    real, imaginary = (differences.square().sum(dim=3) + 1e-8).sqrt().unbind(3)
    return (nearness * (real + IMAGINARY_WEIGHT * imaginary)).sum(dim=2).mean()


@dataclass
class Lesson:
    example: Example
    features: np.ndarray
    pyramid: Pyramid
    grids: list[np.ndarray]
    canvas: Canvas
    bins: np.ndarray  # (B,)
    fields: np.ndarray  # (B, m, 6) on the canvas, over each bin's expected size
    levels: np.ndarray  # (B,)
    noise: np.ndarray  # (B, m, 6)


class Lessons(torch.utils.data.Dataset):
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(folder.glob("*.npz"))

    def __getitem__(self, number: int) -> Lesson:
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
        return Lesson(
            example,
            cloud.features(),
            *make_pyramid(cloud.cubes, cloud.places, ENCODER_LEVELS),
            canvas,
            bins,
            np.array([canvas.pool @ field for field in fields]).view(np.float32),
            levels,
            canvas.noise(levels, rng),
        )


class Pupil(nn.Module):
    """Both networks. Calling it gives their losses on a lesson."""

    def __init__(self, spconv: Any = None) -> None:
        super().__init__()
        self.encoder, self.denoiser, self.spconv = Encoder(), Denoiser(), spconv

    def tensor(self, array: np.ndarray) -> Tensor:
        dtype = torch.float32 if array.dtype.kind == "f" else None
        return torch.as_tensor(array, dtype=dtype, device=self.encoder.gain_head.bias.device)

    def layout(self, pyramid: Pyramid, grids: list[np.ndarray]) -> tuple[Pyramid, Convolve]:
        pyramid = torch.utils._pytree.tree_map(self.tensor, pyramid)
        if self.spconv:
            return pyramid, by_spconv(self.spconv, [*map(self.tensor, grids)])
        return pyramid, by_gathering(pyramid.neighbours)

    def forward(self, lesson: Lesson, smoothly: bool) -> Losses:
        example, ratios = lesson.example, self.tensor(lesson.example.ratios)
        layout = self.layout(lesson.pyramid, lesson.grids)
        codes, lean, shapes, gains = self.encoder(self.tensor(lesson.features), ratios, *layout)
        probes, amplitudes = self.tensor(example.probes), self.tensor(example.amplitudes)
        sizes, weights = amplitudes.square().mean(dim=1).sqrt(), bin_weights(ratios)
        errors = (shapes[:, probes] - amplitudes / sizes[:, None]).square().mean(dim=1)
        gain_errors = functional.smooth_l1_loss(gains, sizes.log(), reduction="none")
        return Losses(
            (errors.sqrt() * weights).sum() / weights.sum(),
            (gain_errors * weights).sum() / weights.sum(),
            (lean[probes] - self.tensor(example.lean)).square().sum(dim=1).mean().sqrt(),
            *self.denoising(lesson, codes, shapes.detach(), smoothly),
        )

    def denoising(
        self, lesson: Lesson, codes: Tensor, shapes: Tensor, smoothly: bool
    ) -> tuple[Tensor, Tensor]:
        canvas, levels = lesson.canvas, lesson.levels
        voxels = self.tensor(canvas.voxels)
        codes = codes.new_zeros(len(canvas.cubes), codes.shape[1]).index_add(0, voxels, codes)
        codes = codes / voxels.bincount()[:, None]
        amplitudes = shapes[lesson.bins].cpu().numpy() @ canvas.pool.T
        clean = (lesson.fields / envelope(amplitudes)).clip(-LARGEST_VALUE, LARGEST_VALUE)
        conditions = np.c_[
            levels, lesson.example.ratios[lesson.bins], 0 * levels + canvas.resolution
        ]
        denoised = self.denoiser(
            *map(self.tensor, canvas.views(clean + lesson.noise, levels)),
            codes,
            self.tensor(amplitudes),
            self.tensor(conditions),
            *self.layout(canvas.pyramid, canvas.grids),
        )
        # Errors matter where the tree moves, and are smaller where there is less noise.
        weights = self.tensor(amplitudes.clip(max=1) * np.sqrt(1 + 1 / levels)[:, None])
        diffusion = (weights * (denoised - self.tensor(clean)).square().mean(dim=2)).mean()
        if not smoothly:
            return diffusion, 0 * diffusion
        spectra = (denoised * self.tensor(envelope(amplitudes))).unflatten(2, (3, 2))
        return diffusion, local_spectrum_smoothness(spectra, canvas.cubes) * canvas.resolution / 32
