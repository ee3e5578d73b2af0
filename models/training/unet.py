"""A sparse U-Net with attention at its coarsest level. Features are (B, n, width)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...engine.trees.diffusion.pyramid import Pyramid
from .convolution import Convolve, gather

HEADS = 4


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Modulation(nn.Module):
    """Normalise, then scale and shift by a (B, embedding) vector."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__()
        self.film = zeroed(nn.Linear(embedding, 2 * width))

    def forward(self, features: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = self.film(embedding)[:, None].chunk(2, dim=2)
        normal = functional.layer_norm(features, features.shape[-1:])
        return torch.addcmul(shift, normal, 1 + scale)


class ResBlock(nn.Module):
    """Gated, since the tree's shape says how much of its neighbours' motion a voxel shares."""

    def __init__(self, width: int, narrow: int, embedding: int) -> None:
        super().__init__()
        self.modulation = Modulation(width, embedding)
        self.narrow, self.out = nn.Linear(width, 2 * narrow), zeroed(nn.Linear(2 * narrow, width))
        self.kernel = nn.Parameter(torch.randn(narrow, 27 * narrow) / (6 * narrow) ** 0.5)

    def forward(
        self, features: Tensor, embedding: Tensor, convolve: Convolve, level: int
    ) -> Tensor:
        shared, gate = self.narrow(self.modulation(features, embedding)).chunk(2, dim=2)
        around = convolve(shared, self.kernel, level)
        return features + self.out(torch.cat([functional.silu(around), around * gate], dim=2))


class Attention(nn.Module):
    """Each head looks over a reach of its own."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__()
        self.modulations = nn.ModuleList(Modulation(width, embedding) for _ in range(2))
        self.ask, self.answer = nn.Linear(width, 3 * width), zeroed(nn.Linear(width, width))
        self.widen, self.out = nn.Linear(width, 4 * width), zeroed(nn.Linear(2 * width, width))
        self.nearness = nn.Parameter(torch.linspace(-1, 2.5, HEADS)[:, None, None])

    def forward(self, features: Tensor, embedding: Tensor, distances: Tensor) -> Tensor:
        asked = self.ask(self.modulations[0](features, embedding)).unflatten(2, (3, HEADS, -1))
        query, key, value = asked.permute(2, 0, 3, 1, 4)
        scores = query @ key.mT / query.shape[-1] ** 0.5 - self.nearness.exp() * distances
        features = features + self.answer((scores.softmax(3) @ value).transpose(1, 2).flatten(2))
        gate, wide = self.widen(self.modulations[1](features, embedding)).chunk(2, dim=2)
        return features + self.out(functional.silu(gate) * wide)


class Level(NamedTuple):
    width: int
    narrow: int = 0  # the width of its convolutions, which take most of the time
    blocks: int = 0  # on the way down, and again on the way up


class UNet(nn.Module):
    def __init__(self, levels: Sequence[Level], embedding: int) -> None:
        super().__init__()
        self.descent, self.ascent = (
            nn.ModuleList(
                nn.ModuleList(ResBlock(width, narrow, embedding) for _ in range(blocks))
                for width, narrow, blocks in levels[:-1]
            )
            for _ in range(2)
        )
        widths = [level.width for level in levels]
        self.downs = nn.ModuleList(nn.Linear(8 * fine, coarse) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(nn.Linear(coarse, 8 * fine) for fine, coarse in pairwise(widths))
        self.middle = nn.ModuleList(Attention(widths[-1], embedding) for _ in range(2))

    def forward(
        self, features: Tensor, embedding: Tensor, pyramid: Pyramid, convolve: Convolve
    ) -> tuple[Tensor, Tensor]:
        """The features of the finest level, and of the coarsest."""
        skips = []
        for level, (blocks, down) in enumerate(zip(self.descent, self.downs, strict=True)):
            for block in blocks.children():
                features = block(features, embedding, convolve, level)
            skips.append(features)
            features = down(gather(features, pyramid.children[level]))
        distances = (pyramid.places[:, None] - pyramid.places).square().sum(2).sqrt()
        for block in self.middle:
            features = block(features, embedding, distances)
        coarsest = features
        for level in reversed(range(len(skips))):
            split = self.ups[level](features).unflatten(2, (8, -1)).flatten(1, 2)
            features = skips[level] + gather(split, pyramid.slots[level][:, None])
            for block in self.ascent[level].children():
                features = block(features, embedding, convolve, level)
        return features, coarsest
