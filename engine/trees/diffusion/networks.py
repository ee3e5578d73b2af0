"""The trained encoder and denoiser, on numpy. `training.network` has their twins in torch."""

import numpy as np

from ...shot import Array
from .layers import Weights, halves, layer_norm, linear, perceptron, silu, times, unet
from .pyramid import Pyramid
from .sampling import CHANNELS, VIEWS

KNOTS = 12
OCTAVE_RANGE = (-4.5, 6.0)  # from the first frequency, of the bins that were trained on


def hats(values: Array) -> Array:
    """(B, KNOTS) a soft one-hot code for (B,) values from 0 to 1."""
    from_knots = values.clip(0, 1)[:, None] * (KNOTS - 1) - np.arange(KNOTS, dtype=np.float32)
    return 2 * (1 - np.abs(from_knots) / 1.5).clip(0)


def frequency_code(ratios: Array) -> Array:
    octaves = np.log2(ratios).clip(*OCTAVE_RANGE)
    return hats(0.47 + 0.63 * octaves / (1 + np.abs(octaves)))


def encode(
    net: Weights, features: Array, ratios: Array, pyramid: Pyramid
) -> tuple[Array, Array, Array, Array]:
    """The codes, the lean, each bin's amplitudes and their gains, as `Encoder` gives them."""
    stem = perceptron(net / "stem", features)[None]
    fine, coarse = unet(net / "unet", stem, features[:1, -1:], pyramid)
    codes = perceptron(net / "coding", np.c_[fine[0], features])
    whole = np.tile(layer_norm(coarse[0].mean(axis=0)), (len(ratios), 1))
    bins = silu(perceptron(net / "bins", np.c_[frequency_code(ratios), whole]))
    shapes = np.logaddexp(0, codes[:, 0] + times(linear(net / "shape_head", bins), codes) / 4)
    shapes /= np.sqrt((shapes**2).mean(axis=1, keepdims=True) + 1e-12)
    lean = np.logaddexp(0, codes[:, :1]) * linear(net / "lean_head", codes)
    return codes, lean, shapes, linear(net / "gain_head", bins)[:, 0]


class Denoising:
    """The denoiser, for one tree's (n, CODE) codes."""

    def __init__(self, net: Weights, codes: Array, pyramid: Pyramid) -> None:
        self.net, self.pyramid = net, pyramid
        scale, shift = halves(linear(net / "from_codes", layer_norm(codes)))
        self.scale, self.shift = 1 + scale, shift.copy()

    def __call__(self, views: Array, shares: Array, shapes: Array, conditions: Array) -> Array:
        """(B, n, CHANNELS) clean fields, as `Denoiser` gives them."""
        net, (levels, ratios, resolutions) = self.net, conditions.T
        time, fineness = hats(0.8 + np.log(levels) / 5.7), np.log2(resolutions) - 6
        embedding = perceptron(net / "embedding", np.c_[time, frequency_code(ratios), fineness])
        seen = np.concatenate([views.reshape(*shapes.shape, -1), shares, shapes[..., None]], axis=2)
        features = linear(net / "from_views", seen) * self.scale + self.shift
        features, _ = unet(net / "unet", features, silu(embedding), self.pyramid)
        outputs = linear(net / "mix_head", features)
        weights, gains, rest = np.split(outputs, [VIEWS, VIEWS + CHANNELS], axis=2)
        mixed = np.einsum("bnvc,bnv->bnc", views, (weights + 1 / VIEWS) * shares)
        return rest + mixed * (1 + gains)
