"""Submanifold sparse convolution, 3 × 3 × 3, with weights of shape (out, 27 × in)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Takes (B, n, in) features, the weights and a level's number to (B, n, out).
Convolve = Callable[[Tensor, Tensor, int], Tensor]


def gather(features: Tensor, table: Tensor) -> Tensor:
    """(B, m, k × C) rows of (B, n, C) by an (m, k) table, in which n stands for zeros."""
    padded = functional.pad(features, (0, 0, 0, 1))
    starts = torch.arange(features.shape[0], device=table.device) * padded.shape[1]
    return functional.embedding(starts[:, None, None] + table, padded.flatten(0, 1)).flatten(2)


class GatherAndMultiply(torch.autograd.Function):
    """Being a neighbour is mutual, so the gradient is a gather too: far quicker than a scatter."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, neighbours: Tensor) -> Tensor:
        ctx.save_for_backward(features, weight, neighbours)
        return gather(features, neighbours) @ weight.T

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, None]:
        features, weight, neighbours = ctx.saved_tensors
        slopes = gather(slope, neighbours).flatten(0, 1)
        mirrored = weight.unflatten(1, (27, -1)).flip(1).transpose(0, 1).flatten(0, 1)
        of_weight = (slopes.T @ features.flatten(0, 1)).unflatten(0, (27, -1))
        of_weight = of_weight.flip(0).transpose(0, 1).flatten(1)
        return (slopes @ mirrored).view_as(features), of_weight, None


def by_gathering(neighbours: list[Tensor]) -> Convolve:
    """Runs anywhere."""
    return lambda features, weight, level: GatherAndMultiply.apply(
        features, weight, neighbours[level]
    )


def by_spconv(spconv: Any, grids: list[Tensor]) -> Convolve:
    """With `spconv.pytorch` or its drop-in, on the (n, 3) cubes of each level."""
    known_pairs: dict[str, Any] = {}

    def convolve(features: Tensor, weight: Tensor, level: int) -> Tensor:
        batch, count, width = features.shape
        cubes = grids[level].int()
        samples = torch.arange(batch, device=cubes.device).int().repeat_interleave(count)
        indices = torch.column_stack([samples, cubes.repeat(batch, 1)])
        flat, shape = features.flatten(0, 1), (cubes.amax(dim=0) + 2).tolist()
        tensor = spconv.SparseConvTensor(flat, indices, shape, batch, indice_dict=known_pairs)
        layer = spconv.SubMConv3d(width, len(weight), 3, bias=False, indice_key=str(level))
        kernel = weight.unflatten(1, (3, 3, 3, width))
        result = torch.func.functional_call(layer, {"weight": kernel}, (tensor,))
        known_pairs.update(result.indice_dict)
        return result.features.unflatten(0, (batch, count))

    return convolve
