"""Write Gaussian splats in the PLY layout of 3DGS."""

from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from plyfile import PlyData, PlyElement
from scipy.special import logit

from ...shot import Array
from .scan import Splats

TINY = 1e-7  # keeps logarithms finite


def write_splats(path: Path, positions: Array, splats: Splats) -> None:
    numbered = {
        "f_dc": splats.base,
        "f_rest": splats.harmonics.transpose(0, 2, 1).reshape(len(positions), -1),
        "opacity": logit(splats.opacities.astype(float).clip(TINY, 1 - TINY))[:, None],
        "scale": np.log(np.maximum(np.abs(splats.scales), TINY**2)),
        "rot": splats.rotations,
    }
    names = ["x", "y", "z"]
    for name, values in numbered.items():
        names += [name] if name == "opacity" else [f"{name}_{n}" for n in range(values.shape[1])]
    table = np.concatenate([positions, *numbered.values()], axis=1, dtype="<f4")
    rows = unstructured_to_structured(table, names=names)
    PlyData([PlyElement.describe(rows, "vertex")], byte_order="<").write(path)
