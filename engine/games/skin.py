"""Linear blend skinning, and the rigid motions of its bones that best give a pose."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..shot import Array

INFLUENCES = 4  # bones on a vertex, which every engine takes
SWEEPS = 6  # a fixed number, so that a pose always gives the same bones, and a loop closes
# How much a bone keeps to its own vertices. With none, a thinly blended one leaves its branch.
AFFINITY = 0.02
STEADYING = 1e-3  # of a bone's spread. Vertices along a line do not say how it twists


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


def procrustes(gram: Array, moments: Array) -> Array:
    """(4, poses, 3) the rigid motions nearest to solving (4, 4) gram @ motion = moments."""
    if gram[3, 3] < 1e-12:
        return np.zeros_like(moments)
    centre, shift = gram[3, :3] / gram[3, 3], moments[3] / gram[3, 3]
    spread = gram[:3, :3] - np.outer(centre, gram[3, :3])
    spread += (STEADYING * np.trace(spread) + 1e-9 * gram[3, 3]) * np.eye(3)
    u, _, vt = np.linalg.svd(
        spread + moments[:3].swapaxes(0, 1) - gram[3, :3, None] * shift[:, None]
    )
    u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]
    turns = u @ vt - np.eye(3)
    return np.concatenate([turns.swapaxes(0, 1), [shift - centre @ turns]])


def fit_motions(skin: Skin, rest: Array, offsets: Array, emphasis: Array) -> Array:
    """(bones, 4, poses, 3) for (V, poses, 3) offsets, by least squares with (V,) weights.

    Each bone first follows its own vertices, and then makes up for what the others leave.
    """
    rest, flat = rest.astype(float), offsets.reshape(len(rest), -1)
    blend, shape = skin.blend(rest), (skin.count, 4, *offsets.shape[1:])
    weighted = blend.T @ sparse.diags(emphasis)
    gram, moments = (weighted @ blend).toarray(), (weighted @ flat).reshape(shape)
    alone = (weighted @ homogeneous(rest)).reshape(-1, 4, 4)
    motions = np.zeros(shape)
    for bone in range(1, skin.count):
        motions[bone] = procrustes(alone[bone], moments[bone])
    for bone in [*range(1, skin.count)] * SWEEPS:
        own, motions[bone] = slice(4 * bone, 4 * bone + 4), 0
        others = gram[own] @ motions.reshape(len(gram), -1)
        left = (1 + AFFINITY) * moments[bone] - others.reshape(shape[1:])
        motions[bone] = procrustes(gram[own, own] + AFFINITY * alone[bone], left)
    return motions
