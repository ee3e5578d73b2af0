"""Run the trained networks with onnxruntime."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...engine.errors import BakeError
from ...engine.shot import Array
from .cloud import Cloud
from .diffusion import Canvas, envelope, sample
from .pyramid import ENCODER_LEVELS, make_pyramid

WEIGHTS = Path(__file__).parent / "weights"
CHECKSUMS, VERSION = "checksums.json", 1  # of the networks' inputs and outputs
MOST_THREADS = 4  # each holds a bin's working memory


@dataclass(frozen=True)
class Sampler:
    encoder: Path = WEIGHTS / "encoder.onnx"
    denoiser: Path = WEIGHTS / "denoiser.onnx"
    resolution: int = 32  # finer scores no better, and takes longer
    steps: int = 6


def checked_bytes(path: Path) -> bytes:
    """A changed byte would not stop a network from loading, only from being right."""
    remedy = "Install PIAvatar again, or choose the Physical generator"
    try:
        data, sums = path.read_bytes(), json.loads(path.with_name(CHECKSUMS).read_bytes())
        is_whole = (sums["version"], sums[path.name]) == (VERSION, hashlib.sha256(data).hexdigest())
    except FileNotFoundError as error:
        name = Path(error.filename).name
        raise BakeError(f"the Learned generator's file {name} is missing. {remedy}") from None
    except (ValueError, KeyError, TypeError):
        is_whole = False
    if not is_whole:
        raise BakeError(f"the Learned generator's file {path.name} is damaged. {remedy}")
    return data


def load_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some builds report to their maker by default
    try:
        import onnxruntime
    except ImportError as error:
        raise BakeError(
            f"the Learned generator needs onnxruntime, which does not load here ({error}). "
            "Choose the Physical generator"
        ) from None
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network:
    def __init__(self, path: Path) -> None:
        data, runtime = checked_bytes(path), load_runtime()
        options = runtime.SessionOptions()
        # Bins run side by side instead, so a seed's result does not depend on the cores.
        options.intra_op_num_threads = 1
        self._session = runtime.InferenceSession(data, options, ["CPUExecutionProvider"])

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        return self._session.run(None, {f"input{n}": array for n, array in enumerate(inputs)})


class SpectrumModel:
    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self.encoder, self.denoiser = Network(sampler.encoder), Network(sampler.denoiser)

    def generate(self, cloud: Cloud, ratios: Array, seed: int) -> tuple[Array, Array]:
        """(1 + K, n, 3) complex offsets of the cloud's voxels, in its axes, and the (K, n) sizes
        that they are expected to have.

        The lean, then the amplitude under a unit gust at each ratio to the first frequency.
        """
        pyramid, _ = make_pyramid(cloud.cubes, cloud.places, ENCODER_LEVELS)
        inputs = [cloud.features(), ratios.astype(np.float32), *pyramid.flat()]
        codes, lean, shapes, gains = self.encoder(inputs)
        canvas = Canvas(cloud, self.sampler.resolution)
        codes, coarse_shapes = canvas.pool @ codes, np.ascontiguousarray(shapes @ canvas.pool.T)

        def field(bin_: int) -> Array:
            def denoise(noisy: Array, level: Array) -> Array:
                conditions = np.array([[*level, ratios[bin_], canvas.resolution]], np.float32)
                own = (*canvas.views(noisy, level), codes, coarse_shapes[bin_, None], conditions)
                return self.denoiser([*own, *canvas.pyramid.flat()])[0]

            rng = np.random.default_rng([seed, 2, bin_])
            return sample(denoise, canvas, self.sampler.steps, rng)[0]

        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
            fields = np.array(list(threads.map(field, range(len(ratios)))))
        spectra = (fields * envelope(coarse_shapes)).view(np.complex64)
        # Few steps leave a field smaller than it should be.
        sizes = np.sqrt((np.abs(spectra) ** 2).sum(axis=2).mean(axis=1))
        spectra *= (np.exp(gains) / sizes)[:, None, None]
        return np.r_[lean[None], spectra[:, canvas.voxels]], np.exp(gains)[:, None] * shapes
