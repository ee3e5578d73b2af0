"""Skinning decomposition: few rigid bones, and weights, that play a sampled motion.

It alternates between the bones and the weights, as in Le and Deng's *Smooth Skinning Decomposition
with Rigid Bones* (2012), and splits the bones that fit worst. Lengths are shares of the height.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..geometry.grains import thin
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
STILL = 1e-6
Reader = Callable[[Array], Array]  # from frames' numbers to (V, frames, 3) float32 offsets


@dataclass
class Decomposition:
    skin: Skin
    motions: Array  # (bones, 4, frames, 3) see `Skin`
    miss: float  # the furthest that any vertex is from its place, in any frame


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


def grow_bones(rest: Array, offsets: Array, cheap: int) -> tuple[Array, Array]:
    """Their (bones, 4, poses, 3) motions, and the (V,) emphasis that those were fitted with."""
    sway = np.linalg.norm(offsets - offsets.mean(axis=1, keepdims=True), axis=2).max()
    aim, emphasis = min(FINE, max(OF_SWAY * sway, 100 * STILL)), np.ones(len(rest))
    whole = np.tile(np.eye(INFLUENCES, dtype=np.float32)[0], (len(rest), 1))
    skin, worsts = Skin(np.ones(whole.shape, np.int32), whole, 2), [np.inf, np.inf]
    while True:
        for _ in range(2):
            skin = fit_weights(rest, offsets, fit_motions(skin, rest, offsets, emphasis))
        motions = fit_motions(skin, rest, offsets, emphasis)
        errors = misses(skin.blend(rest), motions, offsets).max(axis=1)
        worsts.append(worst := errors.max())
        # What is left when more bones no longer help is the flutter of single leaves.
        needs_more = worst > MARGIN * TOLERANCE and worst < (1 - LEAST_GAIN) ** 2 * worsts[-3]
        most = MOST_BONES if needs_more else cheap if worst > aim else 0
        grown = split(skin, rest, errors, max(skin.count, min(most, int(GROWTH * skin.count) + 1)))
        if grown.count == skin.count:
            return motions[np.union1d(0, skin.owners)], emphasis
        # Least squares would give up a few tips for the sake of the many.
        skin, emphasis = grown, 1 + errors**2 / (np.mean(errors**2) + STILL**2)


def fit_clip(
    rest: Array, edges: Array, read: Reader, frames: int, poses: Array, extra: Array, cheap: int
) -> tuple[Decomposition, Array, Array]:
    """With each frame's worst miss and each vertex's. The `extra` vertices are sure to count."""
    offsets = read(poses)
    samples = np.union1d(spread_samples(rest, offsets), [0, *extra])
    motions, emphasis = grow_bones(rest[samples], offsets[samples], cheap)
    skin = smoothed(fit_weights(rest, offsets, motions), rest, edges)
    blend, parts, by_frame, by_vertex = skin.blend(rest), [], [], np.zeros(len(rest))
    for start in range(0, frames, POSES):
        offsets = read(np.arange(start, min(start + POSES, frames)))
        parts.append(fit_motions(skin[samples], rest[samples], offsets[samples], emphasis))
        errors = misses(blend, parts[-1], offsets)
        by_frame.append(errors.max(axis=0))
        by_vertex = np.maximum(by_vertex, errors.max(axis=1))
    fit = Decomposition(skin, np.concatenate(parts, axis=2), float(by_vertex.max()))
    return fit, np.concatenate(by_frame), by_vertex


def decompose(rest: Array, edges: Array, read: Reader, frames: int, cheap: int) -> Decomposition:
    """For (V, 3) points and (E, 2) edges. Only the tolerance calls for over `cheap` bones.

    Frames are read a few at a time, so the memory for them does not grow with their number.
    """
    golden = (np.arange(POSES) * 0.618034 % 1 * frames).astype(int)  # in step with no rhythm
    poses, extra = np.unique(golden) if frames > POSES else np.arange(frames), np.zeros(0, int)
    best, by_frame, by_vertex = fit_clip(rest, edges, read, frames, poses, extra, cheap)
    # A brief drag can fall between the poses, and a thin twig between the samples.
    for _ in range(REFITS):
        if best.miss <= TOLERANCE:
            break
        poses = np.union1d(poses, np.argsort(-by_frame)[:WORST_POSES])
        extra = np.union1d(extra, np.argsort(-by_vertex)[:WORST_SAMPLES])
        fit, by_frame, by_vertex = fit_clip(rest, edges, read, frames, poses, extra, cheap)
        if fit.miss > (1 - LEAST_GAIN) * best.miss:
            break
        best = fit
    return best
