"""A plant's motion in any wind, as a few shapes and a table of how much each one moves.

The lean and the sway are worked out for several headings and speeds. Those motions are much alike,
so their principal components take little more room than one spectrum.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ..geometry.products import product
from ..runtime.cores import array_threads
from ..shot import Array
from . import tuning
from .rigging import TreeRig
from .spectrum import VoxelSpectrum
from .tree import Wind

HARMONICS = 3  # of the heading. Sway about a lean has three
HEADINGS = 2 * np.pi * np.arange(2 * HARMONICS + 1) / (2 * HARMONICS + 1)  # rad, from the wind's
ORDERS = np.r_[0, np.repeat(np.arange(1, HARMONICS + 1), 2)]
LAGS = np.r_[0, np.tile((0, np.pi / 2), HARMONICS)]  # rad
SLOWEST_HALVED = 4.0  # m/s. Below the slowest knot, motion just fades with the speed
MOST_KNOTS = 4
SPARE_SHAPES, MORE_SHAPES = 13, 6  # over one spectrum's, and for each further speed
TOLERANCE = 0.004  # of the root mean square of a plant's motion
SAMPLED_NODES = 800
GIRTH = 0.15  # of the height: how far from a node its turn is judged
FLUTTER_WEIGHT = 3.0  # times that of the fastest sway
OWN_HEADING = 8.0  # times the weight of the others, since most trees are never turned


@dataclass
class Response:
    """A table's rows are the lean, the cosine and sine of each bin, then those of its flutter."""

    shapes: Array  # (B, n, 3) of the voxels, m
    speeds: Array  # (S,) rising, m/s
    table: Array  # (S, 2 HARMONICS + 1, rows, B), for the `harmonics` of the heading in rig space

    def rows(self, speed: float, heading: float) -> Array:
        """(rows, B)."""
        knots = np.r_[0, self.speeds]
        shares = [np.interp(speed, knots, hat) for hat in np.eye(len(knots))[1:]]
        return np.tensordot(np.outer(shares, harmonics(heading)), self.table, 2)

    def amounts(
        self, speed: float, heading: float, gustiness: float, flutter: float
    ) -> tuple[Array, Array]:
        """Of each shape: (B,) in the lean, and (K, B) complex in the bins."""
        rows = self.rows(speed, heading)
        waves, fluttering = np.split(rows[1::2] - 1j * rows[2::2], [-tuning.FLUTTER_BINS])
        waves *= 2 * gustiness
        waves[-tuning.FLUTTER_BINS :] += 2 * flutter * fluttering[-len(waves) :]
        return rows[0], waves

    def spectrum(self, wind: Wind, heading: float, frames: int, cycles: Array) -> VoxelSpectrum:
        lean, waves = self.amounts(wind.speed, heading, wind.gustiness, wind.flutter)
        lean, real, imaginary = (
            np.tensordot(each.astype(np.float32), self.shapes, 1)
            for each in (lean, waves.real, waves.imag)
        )
        return VoxelSpectrum(frames, cycles, real + 1j * imaginary, lean)


def harmonics(heading: Array | float) -> Array:
    """(..., 2 HARMONICS + 1): 1, and then the cosine and sine of each multiple of it."""
    return np.cos(np.multiply.outer(heading, ORDERS) - LAGS)


def knots_of(wind: Wind) -> Array:
    """(S,) the speeds to solve for, m/s."""
    speeds = max(wind.speed, 1e-3) / 2.0 ** np.arange(MOST_KNOTS)
    slowest = wind.speed if wind.slowest is None else wind.slowest
    count = 1 + (speeds[:-1] > max(slowest, SLOWEST_HALVED)).sum()
    return speeds[:count][::-1]


def principal_mixes(states: Sequence[Array], rigs: Sequence[TreeRig], weights: Array) -> Array:
    """(M, B) orthonormal mixes of M weighted motions, which span them in every plant at once."""
    gram, rng = np.zeros((len(weights),) * 2), np.random.default_rng(0)
    for maps, rig in zip(states, rigs, strict=True):
        some = rng.permutation(maps.shape[-3])[: max(SAMPLED_NODES // len(rigs), 60)]
        levers = np.array([1, *[GIRTH * rig.stance.height] * 3], np.float32)
        seen = (maps[..., some, :, :] * levers[:, None]).reshape(len(weights), -1).astype(float)
        own = np.outer(weights, weights) * product(seen, seen.T)
        gram += own / (np.trace(own) or 1)
    energies, mixes = eigh(gram, driver="evd")
    count = (np.cumsum(energies) > TOLERANCE**2 * energies.sum()).sum()
    speeds, _, rows = states[0].shape[:3]
    return mixes[:, ::-1][:, : np.clip(count, 1, rows + SPARE_SHAPES + MORE_SHAPES * (speeds - 1))]


def on_voxels(rig: TreeRig, maps: Array) -> Array:
    """(B, n, 3) offsets for (B, J, 4, 3) maps of the nodes: see `bending.node_maps`."""
    maps = maps.copy()
    maps[:, :, 0] -= np.einsum("ja,bjai->bji", rig.branches.positions, maps[:, :, 1:])
    columns = maps.transpose(1, 2, 0, 3).reshape(maps.shape[1], -1)
    blended = (rig.weights @ columns).reshape(-1, 4, 3 * len(maps))
    places = np.c_[np.ones(len(blended)), rig.voxels.positions].astype(np.float32)
    return (places[:, None] @ blended).reshape(len(blended), -1, 3).transpose(1, 0, 2)


def response_of(
    states: Sequence[Array], rigs: Sequence[TreeRig], wind: Wind, heading: float, cycles: Array
) -> Response:
    """From each plant's (S, HEADINGS, rows, J, 4, 3) maps, which start at that `heading`.

    That wind itself moves only the first 1 + 2 K shapes, so playback can mostly skip the others.
    """
    speeds = knots_of(wind)
    # Quick motions show more than their size says, and so do those in a light wind.
    paces = np.repeat(
        np.r_[np.sqrt(cycles), [FLUTTER_WEIGHT * np.sqrt(cycles[-1])] * tuning.FLUTTER_BINS], 2
    )
    by_heading = np.where(HEADINGS == 0, OWN_HEADING, 1)
    weights = np.einsum("s,h,r->shr", speeds[-1] / speeds, by_heading, np.r_[1, paces]).ravel()
    mixes = principal_mixes(states, rigs, weights)
    amounts = (mixes / weights[:, None]).reshape(*states[0].shape[:3], -1)
    table = np.einsum("th,shrb->strb", np.linalg.inv(harmonics(heading + HEADINGS)), amounts)
    lean, waves = Response(np.zeros(0), speeds, table).amounts(
        wind.speed, heading, wind.gustiness, wind.flutter
    )
    turn = np.linalg.qr(np.r_[[lean], waves.real, waves.imag].T, "complete")[0]
    mixing = (weights[:, None] * mixes @ turn).T.astype(np.float32)
    mixed = [
        product(mixing, maps.reshape(len(weights), -1)).reshape(-1, *maps.shape[3:])
        for maps in states
    ]
    with array_threads() as threads:
        shapes = list(threads.map(on_voxels, rigs, mixed))
    return Response(np.concatenate(shapes, axis=1), speeds, (table @ turn).astype(np.float32))
