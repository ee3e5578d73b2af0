"""Skinning decomposition: few rigid bones, and weights, that play a sampled motion.

It alternates between the bones and the weights, as in Le and Deng's *Smooth Skinning Decomposition
with Rigid Bones* (2012), and splits the bones that fit worst. Lengths are shares of the height.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from ..geometry.grains import thin
from ..runtime.cores import array_threads
from ..shot import Array
from .skin import INFLUENCES, Skin, fit_motions, misses
from .weights import fit_weights, smoothed

TOLERANCE = 0.01
MOST_BONES = 255  # a joint's number fits in a byte
# Bones that are cheap are added until the miss is this small, or a breeze would be one stiff lean.
FINE, OF_SWAY = 0.004, 0.1
MARGIN = 0.85  # of the tolerance, for the vertices and frames that the bones were not fitted to
GROWTH, LEAST_GAIN = 1.4, 0.03  # of a round: times the bones, and the share of the miss it removes
POSES, SAMPLES = 32, 5000  # that the bones are fitted to
REFITS, WORST_POSES, WORST_SAMPLES = 2, 8, 500
# No skeleton turns single leaves, so only this share of their miss counts. With all of it, the
# bones would go to a few leaves, and with none, large cards would be left behind.
LEAF_SHARE = 1 / 3
STILL = 1e-6


@dataclass
class Clip:
    """Its frames are read a few at a time, so that memory does not grow with their number."""

    rest: Array  # (V, 3) float32
    edges: Array  # (E, 2)
    flutters: Array  # (V,) whether each vertex is on a leaf that turns by itself
    frames: int
    read: Callable[[Array], Array]  # from frames' numbers to (V, frames, 3) float32 offsets


@dataclass
class Decomposition:
    skin: Skin
    motions: Array  # (bones, 4, frames, 3) see `Skin`
    misses: Array  # (V,) the furthest that each vertex is from its place, in any frame
    by_frame: Array  # (frames,) the worst miss in each, as it counts

    @property
    def is_close(self) -> bool:
        return bool(self.by_frame.max() <= TOLERANCE)


def spread_samples(rest: Array, offsets: Array) -> Array:
    """Vertices that move, evenly through space, so that a thin twig counts beside a dense trunk."""
    moving, size = np.flatnonzero(np.abs(offsets).max(axis=(1, 2)) > STILL), 1 / 200
    while len(moving) > SAMPLES:
        moving, size = moving[thin(rest[moving], size)[0]], 1.2 * size
    return moving


def split(skin: Skin, rest: Array, errors: Array, count: int) -> Skin:
    """Up to `count` bones. Each new one takes the part of an old one round its worst vertex."""
    bones, weights, owners, added = skin.bones.copy(), skin.weights.copy(), skin.owners, skin.count
    sizes = np.bincount(owners, minlength=skin.count)
    scores = np.bincount(owners, errors**4, skin.count) * (sizes >= 2)
    for bone in np.argsort(-scores)[: min(count - skin.count, np.count_nonzero(scores))]:
        own = np.flatnonzero(owners == bone)
        distances = np.linalg.norm(rest[own] - rest[own[errors[own].argmax()]], axis=1)
        part = own[np.argsort(distances)[: len(own) // 3 + 1]]
        bones[part], weights[part] = added, np.eye(INFLUENCES)[0]
        added += 1
    return Skin(bones, weights, added)


def grow_bones(rest: Array, offsets: Array, shares: Array, cheap: int) -> tuple[Array, Array]:
    """Their (bones, 4, poses, 3) motions, and the (V,) emphasis that those were fitted with.

    `shares` are how much of each vertex's miss counts.
    """
    sway = np.linalg.norm(offsets - offsets.mean(axis=1, keepdims=True), axis=2).max()
    aim, emphasis = min(FINE, max(OF_SWAY * sway, 100 * STILL)), shares
    whole = np.tile(np.eye(INFLUENCES, dtype=np.float32)[0], (len(rest), 1))
    skin, worsts = Skin(np.ones(whole.shape, np.int32), whole, 2), [np.inf, np.inf]
    while True:
        for _ in range(2):
            skin = fit_weights(rest, offsets, fit_motions(skin, rest, offsets, emphasis))
        motions = fit_motions(skin, rest, offsets, emphasis)
        errors = shares * misses(skin.blend(rest), motions, offsets).max(axis=1)
        worsts.append(worst := errors.max())
        # Past the cheap ones, bones are added only while they help.
        needs_more = worst > MARGIN * TOLERANCE and worst < (1 - LEAST_GAIN) ** 2 * worsts[-3]
        most = MOST_BONES if needs_more else cheap if worst > aim else 0
        grown = split(skin, rest, errors, max(skin.count, min(most, int(GROWTH * skin.count) + 1)))
        if grown.count == skin.count:
            return motions[np.union1d(0, skin.owners)], emphasis
        # Least squares would give up a few tips for the sake of the many.
        skin, emphasis = grown, shares * (1 + errors**2 / (np.mean(errors**2) + STILL**2))


def fit_clip(clip: Clip, poses: Array, extra: Array, cheap: int) -> Decomposition:
    """The `extra` vertices are sure to be among the samples."""
    rest, offsets, shares = clip.rest, clip.read(poses), np.where(clip.flutters, LEAF_SHARE, 1)
    samples = np.union1d(spread_samples(rest, offsets), [0, *extra])
    motions, emphasis = grow_bones(rest[samples], offsets[samples], shares[samples], cheap)
    skin = smoothed(fit_weights(rest, offsets, motions), rest, clip.edges)
    blend, parts, by_frame, by_vertex = skin.blend(rest), [], [], np.zeros(len(rest))

    def key(offsets: Array) -> None:
        parts.append(fit_motions(skin[samples], rest[samples], offsets[samples], emphasis))
        errors = misses(blend, parts[-1], offsets)
        by_frame.append((shares[:, None] * errors).max(axis=0))
        np.maximum(by_vertex, errors.max(axis=1), out=by_vertex)

    first, *others = np.split(np.arange(clip.frames), range(POSES, clip.frames, POSES))
    offsets = clip.read(first)
    with array_threads(1) as thread:  # which keys some frames while the next are read
        for numbers in others:
            keying, offsets = thread.submit(key, offsets), clip.read(numbers)
            keying.result()
    key(offsets)
    return Decomposition(skin, np.concatenate(parts, axis=2), by_vertex, np.concatenate(by_frame))


def decompose(clip: Clip, cheap: int) -> Decomposition:
    """It has more than `cheap` bones only if the tolerance needs them."""
    golden = (np.arange(POSES) * 0.618034 % 1 * clip.frames).astype(int)  # in step with no rhythm
    poses = np.unique(golden) if clip.frames > POSES else np.arange(clip.frames)
    extra = np.zeros(0, int)
    with threadpool_limits(1):
        best = fit_clip(clip, poses, extra, cheap)
        # A brief drag can fall between the poses, and a thin twig between the samples.
        for _ in range(REFITS):
            if best.is_close:
                break
            counted = best.misses * np.where(clip.flutters, LEAF_SHARE, 1)
            poses = np.union1d(poses, np.argsort(-best.by_frame)[:WORST_POSES])
            extra = np.union1d(extra, np.argsort(-counted)[:WORST_SAMPLES])
            fit = fit_clip(clip, poses, extra, cheap)
            if fit.by_frame.max() > (1 - LEAST_GAIN) * best.by_frame.max():
                break
            best = fit
    return best
