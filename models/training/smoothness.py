"""Local spectrum smoothness, the loss of DynamicTree's second stage of training."""

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch import Tensor

NEAREST, FALL_OFF, IMAGINARY_WEIGHT = 5, 0.5, 0.5  # the paper's κ, α and λ


def local_spectrum_smoothness(spectra: Tensor, cubes: np.ndarray) -> Tensor:
    """The paper's loss on (B, n, 3, 2) spectra: near voxels should move alike."""
    distances, nearest = cKDTree(cubes).query(cubes, np.arange(2, NEAREST + 2).clip(1, len(cubes)))
    nearness = torch.as_tensor(np.exp(-FALL_OFF * distances)).to(spectra)
    around = spectra.index_select(1, torch.as_tensor(nearest.ravel(), device=spectra.device))
    differences = around.unflatten(1, nearest.shape) - spectra[:, :, None]
    real, imaginary = (differences.square().sum(dim=3) + 1e-8).sqrt().unbind(3)
    return (nearness * (real + IMAGINARY_WEIGHT * imaginary)).sum(dim=2).mean()
