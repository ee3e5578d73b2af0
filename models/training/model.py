"""The model that is trained: both networks, and their losses on a batch."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.trees.diffusion.pyramid import Pyramid
from ...engine.trees.diffusion.sampling import envelope
from .batches import Batch, bin_weights
from .convolution import Convolve, by_gathering, by_spconv
from .network import Denoiser, Encoder
from .smoothness import local_spectrum_smoothness

LARGEST_VALUE = 6.0  # of a field: past it, the amplitude was mistaken


class Losses(NamedTuple):
    amplitude: Tensor
    gain: Tensor
    lean: Tensor
    diffusion: Tensor
    smoothness: Tensor


class Model(nn.Module):
    """Calling it gives the losses."""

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

    def forward(self, batch: Batch, smoothly: bool) -> Losses:
        example, ratios = batch.example, self.tensor(batch.example.ratios)
        layout = self.layout(batch.pyramid, batch.grids)
        codes, lean, shapes, gains = self.encoder(self.tensor(batch.features), ratios, *layout)
        probes, amplitudes = self.tensor(example.probes), self.tensor(example.amplitudes)
        sizes, weights = amplitudes.square().mean(dim=1).sqrt(), bin_weights(ratios)
        errors = (shapes[:, probes] - amplitudes / sizes[:, None]).square().mean(dim=1)
        gain_errors = functional.smooth_l1_loss(gains, sizes.log(), reduction="none")
        return Losses(
            (errors.sqrt() * weights).sum() / weights.sum(),
            (gain_errors * weights).sum() / weights.sum(),
            (lean[probes] - self.tensor(example.lean)).square().sum(dim=1).mean().sqrt(),
            *self.denoising(batch, codes, shapes.detach(), smoothly),
        )

    def denoising(
        self, batch: Batch, codes: Tensor, shapes: Tensor, smoothly: bool
    ) -> tuple[Tensor, Tensor]:
        canvas, levels = batch.canvas, batch.levels
        voxels = self.tensor(canvas.voxels)
        codes = codes.new_zeros(len(canvas.cubes), codes.shape[1]).index_add(0, voxels, codes)
        codes = codes / voxels.bincount()[:, None]
        amplitudes = shapes[batch.bins].cpu().numpy() @ canvas.pool.T
        clean = (batch.fields / envelope(amplitudes)).clip(-LARGEST_VALUE, LARGEST_VALUE)
        conditions = np.c_[levels, batch.example.ratios[batch.bins], 0 * levels + canvas.resolution]
        denoised = self.denoiser(
            *map(self.tensor, canvas.views(clean + batch.noise, levels)),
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
