"""The layers of `training.unet`, to run without torch. Features are (B, n, width), in float32."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ...geometry.products import product
from ...shot import Array
from .pyramid import Pyramid

GATHERED = 1 << 18  # numbers at a time, so that they stay in the processor's cache


@dataclass
class Weights:
    """Those of one module, among all of its network's by their names in torch."""

    values: Mapping[str, Array]
    modules: set[str]  # the prefix of each
    prefix: str = ""

    @classmethod
    def of(cls, values: Mapping[str, Array]) -> "Weights":
        ends = ((name, end) for name in values for end, mark in enumerate(name) if mark == ".")
        return cls(values, {name[: end + 1] for name, end in ends})

    def __truediv__(self, name: str | int) -> "Weights":
        return Weights(self.values, self.modules, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Array:
        return self.values[self.prefix + name]

    def members(self) -> list["Weights"]:
        """Of a list of modules."""
        paths = (self / number for number in itertools.count())
        return list(itertools.takewhile(lambda member: member.prefix in self.modules, paths))


def times(features: Array, matrix: Array) -> Array:
    """features @ matrix.T."""
    rows = features.reshape(-1, features.shape[-1])
    return product(rows.astype(np.float32, copy=False), matrix.T).reshape(*features.shape[:-1], -1)


def linear(layer: Weights, features: Array) -> Array:
    result = times(features, layer["weight"])
    result += layer["bias"]
    return result


def silu(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values / (1 + np.exp(-values))


def halves(values: Array) -> list[Array]:
    middle = values.shape[-1] // 2
    return [values[..., :middle], values[..., middle:]]


def perceptron(layers: Weights, features: Array) -> Array:
    return linear(layers / 2, silu(linear(layers / 0, features)))


def layer_norm(features: Array) -> Array:
    width = features.shape[-1]
    centred = features - np.einsum("...i->...", features)[..., None] / width
    centred *= (np.einsum("...i,...i", centred, centred)[..., None] / width + 1e-5) ** -0.5
    return centred


def convolve(features: Array, table: Array, matrix: Array) -> Array:
    """(B, m, out) from the rows in an (m, k) table, in which n stands for zeros."""
    batch, count, width = features.shape
    padded = np.zeros((batch, count + 1, width), np.float32)
    padded[:, :-1] = features
    result = np.empty((batch, len(table), len(matrix)), np.float32)
    step = GATHERED // (batch * matrix.shape[1]) + 1
    for start in range(0, len(table), step):
        rows = padded.take(table[start : start + step], axis=1)
        result[:, start : start + step] = times(rows.reshape(*rows.shape[:2], -1), matrix)
    return result


def modulate(layer: Weights, features: Array, embedding: Array) -> Array:
    scale, shift = halves(linear(layer / "film", embedding)[:, None])
    normal = layer_norm(features)
    normal *= 1 + scale
    normal += shift
    return normal


def residual_block(block: Weights, features: Array, embedding: Array, neighbours: Array) -> Array:
    normal = modulate(block / "modulation", features, embedding)
    shared, gate = halves(linear(block / "narrow", normal))
    around = convolve(shared, neighbours, block["kernel"])
    return features + linear(block / "out", np.concatenate([silu(around), around * gate], axis=2))


def attention(block: Weights, features: Array, embedding: Array, distances: Array) -> Array:
    nearness, modulations = np.exp(block["nearness"]), block / "modulations"
    asked = linear(block / "ask", modulate(modulations / 0, features, embedding))
    by_head = asked.reshape(*asked.shape[:2], 3, len(nearness), -1)
    query, key, value = by_head.transpose(2, 0, 3, 1, 4)
    scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5 - nearness * distances
    answers = (softmax(scores, axis=3) @ value).swapaxes(1, 2).reshape(features.shape)
    features = features + linear(block / "answer", answers)
    gate, wide = halves(linear(block / "widen", modulate(modulations / 1, features, embedding)))
    return features + linear(block / "out", silu(gate) * wide)


def unet(net: Weights, features: Array, embedding: Array, pyramid: Pyramid) -> tuple[Array, Array]:
    """The features of the finest level, and of the coarsest."""
    skips = []
    for level, down in enumerate((net / "downs").members()):
        for block in (net / "descent" / level).members():
            features = residual_block(block, features, embedding, pyramid.neighbours[level])
        skips.append(features)
        features = convolve(features, pyramid.children[level], down["weight"]) + down["bias"]
    distances = np.linalg.norm(pyramid.places[:, None] - pyramid.places, axis=2)
    for block in (net / "middle").members():
        features = attention(block, features, embedding, distances)
    coarsest = features
    for level, skip in reversed(list(enumerate(skips))):
        split = linear(net / "ups" / level, features).reshape(len(skip), -1, skip.shape[2])
        features = skip + split.take(pyramid.slots[level], axis=1)
        for block in (net / "ascent" / level).members():
            features = residual_block(block, features, embedding, pyramid.neighbours[level])
    return features, coarsest
