"""Linear blend skinning, and the rigid motions of its bones that best give a pose."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..geometry.products import product
from ..shot import Array

INFLUENCES = 4  # bones on a vertex, which every engine takes
SWEEPS = 6  # a fixed number, so that a pose always gives the same bones, and a loop closes
# How much a bone keeps to its own vertices. With none, a thinly blended one leaves its branch.
AFFINITY = 0.02
STEADYING = 1e-3  # of a bone's spread. Vertices along a line do not say how it twists
WEIGHTLESS = 1e-12


@dataclass
class Skin:
    """Bone 0 is the root, which never moves.

    A bone's motion is (4, 3), and moves a point p by (p, 1) @ motion. So rest is all zeros.
    """

    bones: Array  # (V, INFLUENCES)
    weights: Array  # (V, INFLUENCES) which sum to 1
    count: int  # of bones

    def __getitem__(self, vertices: Array) -> "Skin":
        return Skin(self.bones[vertices], self.weights[vertices], self.count)

    @property
    def owners(self) -> Array:
        """(V,) each vertex's heaviest bone."""
        return self.bones[np.arange(len(self.bones)), self.weights.argmax(axis=1)]

    def table(self) -> sparse.csr_matrix:
        """(V, bones) all the weights."""
        starts, shape = INFLUENCES * np.arange(len(self.bones) + 1), (len(self.bones), self.count)
        return sparse.csr_matrix((self.weights.flatten(), self.bones.flatten(), starts), shape)

    def blend(self, rest: Array) -> sparse.csr_matrix:
        """(V, 4 bones), which takes the bones' motions to the offsets of (V, 3) points."""
        values = self.weights[:, :, None] * homogeneous(rest)[:, None]
        columns = 4 * self.bones[:, :, None] + np.arange(4)
        entries = (values.ravel(), columns.ravel(), 4 * INFLUENCES * np.arange(len(rest) + 1))
        return sparse.csr_matrix(entries, shape=(len(rest), 4 * self.count))


def homogeneous(points: Array) -> Array:
    return np.c_[points, np.ones(len(points), points.dtype)]


def misses(blend: sparse.csr_matrix, motions: Array, offsets: Array) -> Array:
    """(V, poses) distances from (V, poses, 3) offsets, for (bones, 4, poses, 3) motions."""
    shown = blend @ motions.reshape(blend.shape[1], -1).astype(blend.dtype)
    left = shown.reshape(offsets.shape) - offsets
    return np.sqrt(np.einsum("vfi,vfi->vf", left, left))


def procrustes(grams: Array, moments: Array) -> Array:
    """(B, 4, poses, 3) the rigid motions nearest to solving (B, 4, 4) grams @ motions = moments."""
    totals, firsts = grams[:, 3:, 3:], grams[:, 3:, :3]
    masses = np.maximum(totals, WEIGHTLESS)
    centres, shifts = firsts / masses, moments[:, 3] / masses
    spreads = grams[:, :3, :3] - centres.swapaxes(1, 2) * firsts
    spreads += (STEADYING * np.einsum("bii", spreads)[:, None, None] + 1e-9 * masses) * np.eye(3)
    u, _, vt = np.linalg.svd(
        spreads[:, None] + moments[:, :3].swapaxes(1, 2) - firsts[..., None] * shifts[:, :, None]
    )
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    turns = u @ vt - np.eye(3)
    shifts = shifts - (centres[:, None] @ turns)[:, :, 0]
    motions = np.concatenate([turns.swapaxes(1, 2), shifts[:, None]], axis=1)
    return motions * (totals[..., None] >= WEIGHTLESS)


def rounds_of(are_joined: Array) -> list[Array]:
    """All bones but the root, as sets in which none shares a vertex, by that (B, B) table.

    To fit set after set is the same as to fit bone after bone.
    """
    rounds = np.zeros(len(are_joined), int)
    for bone in range(1, len(rounds)):
        rounds[bone] = 1 + rounds[:bone][are_joined[bone, :bone]].max(initial=0)
    return [np.flatnonzero(rounds == number) for number in range(1, rounds.max() + 1)]


def fit_motions(skin: Skin, rest: Array, offsets: Array, emphasis: Array) -> Array:
    """(bones, 4, poses, 3) for (V, poses, 3) offsets, by least squares with (V,) weights.

    Each bone first follows its own vertices, and then makes up for what the others leave.
    """
    rest, flat = rest.astype(float), offsets.reshape(len(rest), -1)
    blend, count, shape = skin.blend(rest), skin.count, (-1, 4, *offsets.shape[1:])
    weighted = (blend.T @ sparse.diags(emphasis)).tocsr()
    gram, moments = (weighted @ blend).toarray(), (weighted @ flat).reshape(shape)
    alone = (weighted @ homogeneous(rest)).reshape(-1, 4, 4)
    blocks, bones = gram.reshape(count, 4, count, 4), np.arange(count)
    own = blocks[bones, :, bones] + AFFINITY * alone
    blocks[bones, :, bones] = 0
    motions = procrustes(alone, moments)
    motions[0] = 0
    for some in rounds_of(blocks.any(axis=(1, 3))) * SWEEPS:
        others = product(blocks[some].reshape(-1, len(gram)), motions.reshape(len(gram), -1))
        left = (1 + AFFINITY) * moments[some] - others.reshape(shape)
        motions[some] = procrustes(own[some], left)
    return motions
