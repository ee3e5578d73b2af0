"""The two networks: an encoder that reads a tree once, and a denoiser for each bin and step."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.trees.diffusion.cloud import FEATURES
from ...engine.trees.diffusion.networks import KNOTS, OCTAVE_RANGE
from ...engine.trees.diffusion.pyramid import Pyramid
from ...engine.trees.diffusion.sampling import CHANNELS, VIEWS
from .convolution import Convolve
from .unet import Level, UNet, zeroed

CODE = 32  # numbers that describe a voxel
EMBEDDING = 64
ENCODER = (Level(16), Level(32, 16, 1), Level(64, 32, 1), Level(80, 48, 2), Level(96))
DENOISER = (Level(32, 16, 1), Level(48, 32, 1), Level(64, 48, 1), Level(80))


def hats(values: Tensor) -> Tensor:
    """(B, KNOTS) a soft one-hot code for (B,) values from 0 to 1."""
    knots = torch.arange(KNOTS, device=values.device)
    return 2 * (1 - (values.clamp(0, 1)[:, None] * (KNOTS - 1) - knots).abs() / 1.5).relu()


def frequency_code(ratios: Tensor) -> Tensor:
    """Finest near the first frequency, where the response changes fastest."""
    octaves = ratios.log2().clamp(*OCTAVE_RANGE)
    return hats(0.47 + 0.63 * octaves / (1 + octaves.abs()))


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, coarse = ENCODER[0].width, ENCODER[-1].width
        self.stem = perceptron(FEATURES, CODE, fine)  # a stride-2 convolution of the finer grid
        self.unet = UNet(ENCODER, 1)
        self.coding = perceptron(fine + FEATURES, CODE, CODE)
        self.bins = perceptron(KNOTS + coarse, 2 * EMBEDDING, EMBEDDING)
        self.shape_head = zeroed(nn.Linear(EMBEDDING, CODE))
        self.gain_head = nn.Linear(EMBEDDING, 1)
        self.lean_head = zeroed(nn.Linear(CODE, 3))

    def forward(
        self, features: Tensor, ratios: Tensor, pyramid: Pyramid, convolve: Convolve
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For (n, FEATURES) voxels and (K,) ratios to the first frequency.

        Returns (n, CODE) codes, the (n, 3) lean, the (K, n) amplitudes of each bin with a root mean
        square of 1, and the (K,) logarithms of their sizes under a unit gust, over the lean's.
        """
        fine, coarse = self.unet(self.stem(features)[None], features[:1, -1:], pyramid, convolve)
        codes = self.coding(torch.cat([fine[0], features], dim=1))
        whole = functional.layer_norm(coarse[0].mean(dim=0), coarse.shape[-1:])
        bins = self.bins(torch.cat([frequency_code(ratios), whole.expand(ratios.shape[0], -1)], 1))
        bins = functional.silu(bins)
        shapes = functional.softplus(codes[:, 0] + self.shape_head(bins) @ codes.T / 4)
        shapes = shapes * (shapes.square().mean(dim=1, keepdim=True) + 1e-12).rsqrt()
        lean = functional.softplus(codes[:, :1]) * self.lean_head(codes)
        return codes, lean, shapes, self.gain_head(bins)[:, 0]


class Denoiser(nn.Module):
    """Motion is linear in the wind, so the clean field is mostly a mix of the noisy one's views."""

    def __init__(self) -> None:
        super().__init__()
        width = DENOISER[0].width
        self.embedding = perceptron(2 * KNOTS + 1, EMBEDDING, EMBEDDING)
        self.from_codes = nn.Linear(CODE, 2 * width)
        self.from_views = nn.Linear(VIEWS * (CHANNELS + 1) + 1, width)
        self.unet = UNet(DENOISER, EMBEDDING)
        self.mix_head = zeroed(nn.Linear(width, VIEWS + 2 * CHANNELS))

    def forward(
        self,
        views: Tensor,
        shares: Tensor,
        codes: Tensor,
        shapes: Tensor,
        conditions: Tensor,
        pyramid: Pyramid,
        convolve: Convolve,
    ) -> Tensor:
        """(B, n, CHANNELS) clean fields, from `Canvas.views` and what the encoder gave.

        `conditions`, (B, 3), are the noise level, the bin's ratio and the resolution.
        """
        levels, ratios, resolutions = conditions.T
        time, fineness = hats(0.8 + levels.log() / 5.7), resolutions.log2()[:, None] - 6
        embedding = self.embedding(torch.cat([time, frequency_code(ratios), fineness], dim=1))
        scale, shift = self.from_codes(functional.layer_norm(codes, (CODE,))).chunk(2, dim=1)
        seen = self.from_views(torch.cat([views.flatten(2), shares, shapes[..., None]], dim=2))
        features = torch.addcmul(shift, seen, 1 + scale)
        features, _ = self.unet(features, functional.silu(embedding), pyramid, convolve)
        weights, gains, rest = self.mix_head(features).split([VIEWS, CHANNELS, CHANNELS], 2)
        mixed = (views * ((weights + 1 / VIEWS) * shares)[..., None]).sum(dim=2)
        return torch.addcmul(rest, mixed, 1 + gains)
