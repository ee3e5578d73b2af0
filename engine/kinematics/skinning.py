"""Linear blend skinning on the host: find a body's rest pose, and pose points of it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..geometry.grouping import group_heaviest
from ..shot import BONES_PER_VERTEX, Animation, Array, Body

NEARLY_RIGID = 0.02


@dataclass
class Skin:
    """Points in reference space, and the bones that carry them."""

    positions: Array  # (N, 3) m
    bones: Array  # (N, 4), heaviest first
    weights: Array  # (N, 4)

    def blended(self, matrices: Array) -> Array:
        """(N, 3, 4) each point's mean of the bones' (B, 3, 4) matrices."""
        return (self.weight_matrix(len(matrices)) @ matrices.reshape(-1, 12)).reshape(-1, 3, 4)

    def posed(self, matrices: Array) -> Array:
        """(N, 3) m."""
        blended = self.blended(matrices)
        return np.einsum("nij,nj->ni", blended[:, :, :3], self.positions) + blended[:, :, 3]

    def weight_matrix(self, bone_count: int) -> sparse.csr_matrix:
        starts = BONES_PER_VERTEX * np.arange(len(self.bones) + 1)
        entries = (self.weights.ravel(), self.bones.ravel(), starts)
        return sparse.csr_matrix(entries, shape=(len(self.bones), bone_count), copy=True)

    def marks(self) -> Array:
        """(N, 3) that are near each other for points with like weights, and else about 2 apart."""
        ways = np.sin(self.bones[..., None] * np.array([2.1, 3.7, 5.3]))  # one for each bone
        return np.einsum("nk,nki->ni", self.weights, ways)

    def parted(self) -> Array:
        """(N, 3) its positions, nudged so that only points with the same weights coincide, m."""
        return self.positions + 2e-4 * np.ptp(self.positions) * self.marks().round(2)

    def take(self, rows: Array | slice) -> "Skin":
        return Skin(self.positions[rows], self.bones[rows], self.weights[rows])

    def resampled(self, blend: sparse.csr_matrix) -> "Skin":
        """The skin of points that are means of these."""
        entries = (blend @ self.weight_matrix(int(self.bones.max()) + 1)).tocoo()
        shape = (blend.shape[0], BONES_PER_VERTEX)
        return Skin(
            blend @ self.positions, *group_heaviest(entries.row, entries.col, entries.data, shape)
        )


def standing_still(vertex_count: int) -> Animation:
    """One bone that never moves."""
    weights = np.zeros((vertex_count, BONES_PER_VERTEX))
    weights[:, 0] = 1
    bones = np.zeros(weights.shape, np.int32)
    return Animation(
        np.zeros(1), np.eye(3, 4)[None, None], np.array([-1]), np.zeros((1, 3)), bones, weights
    )


def matrices_at(animation: Animation, times: Array) -> Array:
    """(len(times), B, 3, 4), linear between the animation's own times."""
    places = np.interp(times, animation.times, np.arange(len(animation.times)))
    before = animation.matrices[np.floor(places).astype(int)]
    after = animation.matrices[np.ceil(places).astype(int)]
    return before + (after - before) * (places % 1)[:, None, None, None]


def rotations_of(matrices: Array) -> Array:
    """(..., 3, 3) the rotations nearest to (..., 3, 4) matrices."""
    axes = matrices[..., :3].reshape(-1, 3, 3)
    turns = axes / (np.linalg.norm(axes, axis=(1, 2), keepdims=True) / np.sqrt(3) + 1e-30)
    squares = turns.swapaxes(1, 2) @ turns
    is_far = np.abs(squares - np.eye(3)).max(axis=(1, 2), initial=0) >= NEARLY_RIGID
    is_far |= (turns[:, 0] * np.cross(turns[:, 1], turns[:, 2])).sum(axis=1) <= 0
    for _ in range(2):  # Newton-Schulz, which is far quicker than an SVD
        turns = 1.5 * turns - 0.5 * turns @ (turns.swapaxes(1, 2) @ turns)
    left, _, right = np.linalg.svd(axes[is_far])
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    turns[is_far] = left @ right
    return turns.reshape(*matrices.shape[:-1], 3)


def unskin(body: Body) -> tuple[Skin, Animation]:
    """The rest pose, in which limbs are apart, at the full size that the body has in the world.

    Returns the animation too, restated to start from that reference space.
    """
    animation = body.animation or standing_still(len(body.vertices))
    order = np.argsort(-animation.vertex_weights, axis=1, kind="stable")
    bones = np.take_along_axis(animation.vertex_bones, order, axis=1)
    vertices, first = animation.full_vertices, animation.full_matrices
    if vertices is None or first is None:
        vertices, first = body.vertices, matrices_at(animation, np.zeros(1))[0]
    skin = Skin(vertices, bones, np.take_along_axis(animation.vertex_weights, order, axis=1))
    scales = np.cbrt(np.linalg.det(first[bones[:, 0], :, :3]))
    scale = np.sort(scales)[len(scales) // 2] or 1.0  # negative for a mirrored rig
    first, matrices = (each / [scale, scale, scale, 1.0] for each in (first, animation.matrices))

    restated = replace(animation, matrices=matrices, heads=scale * animation.heads)
    if animation.rest_vertices is not None:
        return replace(skin, positions=scale * animation.rest_vertices), restated
    blended = skin.blended(first)
    # Where the pose has collapsed the skin, the heaviest bone's rotation alone is undone.
    collapsed = np.abs(np.linalg.det(blended[:, :, :3])) < 0.1
    heaviest = first[bones[collapsed, 0]]
    heads = scale * animation.heads[bones[collapsed, 0]]
    turned = rotations_of(heaviest)
    blended[collapsed, :, :3] = turned
    blended[collapsed, :, 3] = heaviest[..., 3] + np.einsum(
        "nij,nj->ni", heaviest[..., :3] - turned, heads
    )
    rest = np.linalg.solve(blended[:, :, :3], (vertices - blended[:, :, 3])[..., None])[..., 0]
    return replace(skin, positions=rest), restated


def moves_rigidly(animation: Animation) -> bool:
    axes = animation.matrices[..., :3]
    keeps_shape = np.allclose(axes @ axes.swapaxes(-1, -2), np.eye(3), atol=1e-4)
    return keeps_shape and animation.frames is None and len(animation.parents) == 1
