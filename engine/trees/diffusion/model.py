"""DynamicTree's diffusion model: from a cloud to its voxel spectrum, by the trained networks."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from ...errors import BakeError
from ...runtime.cores import array_threads
from ...shot import Array
from .cloud import Cloud
from .layers import Weights
from .networks import Denoising, encode
from .pyramid import ENCODER_LEVELS, make_pyramid
from .sampling import Canvas, envelope, sample

WEIGHTS = Path(__file__).parents[3] / "models" / "spectrum" / "weights"
CHECKSUMS, VERSION = "checksums.json", 2  # of the weights' names, and the networks' inputs
BATCH = 4  # bins
MOST_THREADS = 4  # each holds a batch's working memory


@dataclass(frozen=True)
class Sampler:
    encoder: Path = WEIGHTS / "encoder.npz"
    denoiser: Path = WEIGHTS / "denoiser.npz"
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


def load_weights(path: Path) -> Weights:
    with np.load(io.BytesIO(checked_bytes(path))) as arrays:
        return Weights.of({name: arrays[name].astype(np.float32) for name in arrays})


class SpectrumModel:
    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self.encoder, self.denoiser = load_weights(sampler.encoder), load_weights(sampler.denoiser)

    def generate(self, cloud: Cloud, ratios: Array, seed: int) -> tuple[Array, Array]:
        """(1 + K, n, 3) complex offsets of the cloud's voxels, in its axes, and the (K, n) sizes
        that they are expected to have.

        The lean, then the amplitude under a unit gust at each ratio to the first frequency.
        """
        # Batches run side by side instead, so a seed's result does not depend on the cores.
        with threadpool_limits(1):
            return self._generate(cloud, ratios.astype(np.float32), seed)

    def _generate(self, cloud: Cloud, ratios: Array, seed: int) -> tuple[Array, Array]:
        pyramid, _ = make_pyramid(cloud.cubes, cloud.places, ENCODER_LEVELS)
        codes, lean, shapes, gains = encode(self.encoder, cloud.features(), ratios, pyramid)
        canvas = Canvas(cloud, self.sampler.resolution)
        denoiser = Denoising(self.denoiser, canvas.pool @ codes, canvas.pyramid)
        coarse_shapes = shapes @ canvas.pool.T

        def draw(bins: Array) -> Array:
            def denoise(noisy: Array, levels: Array) -> Array:
                conditions = np.c_[levels, ratios[bins], 0 * levels + canvas.resolution]
                return denoiser(*canvas.views(noisy, levels), coarse_shapes[bins], conditions)

            rngs = [np.random.default_rng([seed, 2, bin_]) for bin_ in bins]
            return sample(denoise, canvas, self.sampler.steps, rngs)

        batches = np.split(np.arange(len(ratios)), range(BATCH, len(ratios), BATCH))
        with array_threads(MOST_THREADS) as pool:
            fields = np.concatenate(list(pool.map(draw, batches)))
        spectra = (fields * envelope(coarse_shapes)).view(np.complex64)
        # Few steps leave a field smaller than it should be.
        sizes = np.sqrt((np.abs(spectra) ** 2).sum(axis=2).mean(axis=1))
        spectra *= (np.exp(gains) / sizes)[:, None, None]
        return np.r_[lean[None], spectra[:, canvas.voxels]], np.exp(gains)[:, None] * shapes
