"""Write the networks' weights by their names, with matrices of half precision, and read them."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...engine.trees.diffusion.model import CHECKSUMS, VERSION, load_weights
from .model import Model


def export(model: Model, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sums = {}
    for name, network in (("encoder.npz", model.encoder), ("denoiser.npz", model.denoiser)):
        arrays: dict[str, Any] = {
            key: values.cpu().numpy().astype(np.float16 if values.ndim == 2 else np.float32)
            for key, values in network.state_dict().items()
        }
        np.savez(folder / name, **arrays)
        sums[name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    (folder / CHECKSUMS).write_text(json.dumps({"version": VERSION, **sums}, indent=2) + "\n")


def load_into(model: Model, folder: Path) -> None:
    for name, network in model.named_children():
        values = load_weights(folder / f"{name}.npz").values
        network.load_state_dict({key: torch.tensor(values[key]) for key in values})
