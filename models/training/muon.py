"""Muon in single precision. torch's own works in bfloat16, which on a CPU doubles a step's time."""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.9, 0.03
QUINTIC = (3.4445, -4.775, 2.0315)  # Jordan et al., 2024


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, fifth = QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + fifth * gram @ gram) @ matrix
    return matrix


class Muon(torch.optim.Optimizer):
    """Scaled so that a learning rate means what it does for AdamW."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (each for each in group["params"] if each.grad is not None):
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                ahead = weight.grad.lerp(velocity.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                change = 0.2 * max(weight.shape) ** 0.5 * orthogonalised(ahead) + DECAY * weight
                weight.sub_(group["lr"] * change)
