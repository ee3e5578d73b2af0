"""A frame as it stands in wind: under its own weight, and with supple twigs."""

import numpy as np
from scipy import sparse

from ..geometry.geodesics import subtree_sums
from ..shot import Array
from .beams import Frame, factorised
from .branches import Branches

GRAVITY = 9.81  # m/s²
BUCKLING_SAFETY = 4.0  # trees bear about this many times their weight, however thin they scan
POWER_STEPS = 10
# Young wood is softer, forks give, and a scan makes thin wood look thicker than it is.
YOUNG_SHARES = (0.03, 0.2)  # of the plant's mass that wood bears: all young, then all mature
YOUNG_STIFFNESS = 0.15  # of mature wood's


def string_stiffnesses(spans: Array, tensions: Array) -> Array:
    """(E, 12, 12) the geometric stiffness of beams under (E,) tensions, N."""
    lengths = np.linalg.norm(spans, axis=1)[:, None, None] + 1e-9
    across = np.eye(3) - spans[:, :, None] * spans[:, None] / lengths**2
    apart = np.kron([-1, 0, 1, 0], np.eye(3))
    return apart.T @ (tensions[:, None, None] / lengths * across) @ apart


class LivingFrame(Frame):
    """Weight softens what stands, and stiffens what hangs."""

    def __init__(self, branches: Branches) -> None:
        super().__init__(branches)
        borne = subtree_sums(branches.parents, self.node_masses)[self.pairs[:, 1]]  # kg
        rises = self.spans[:, 2] / (np.linalg.norm(self.spans, axis=1) + 1e-9)
        hanging, standing = (
            self.joined(string_stiffnesses(self.spans, part.clip(0)), self.pairs)
            for part in (-GRAVITY * borne * rises, GRAVITY * borne * rises)
        )
        # Hz. It is that of mature wood, with which it agrees with measured trees.
        self.first_frequency = self.sway_frequency(hanging - self._bearable(standing))

        young = YOUNG_STIFFNESS ** np.interp(borne / borne.max(), YOUNG_SHARES, (1, 0))
        self.stiffness += hanging + self.joined(self.beams * (young[:, None, None] - 1), self.pairs)
        self.static = factorised(self.stiffness)
        self.stiffness -= self._bearable(standing)
        self.static = factorised(self.stiffness)

    def _bearable(self, softening: sparse.csc_matrix) -> sparse.csc_matrix:
        """As much of it as leaves the frame safe from buckling, by power iteration."""
        shape, buckling = np.random.default_rng(0).normal(size=len(self.masses)), 0.0
        for _ in range(POWER_STEPS):
            shape = self.static.solve(softening @ shape)
            buckling = float(np.linalg.norm(shape))
            shape /= buckling or 1
        return softening / max(BUCKLING_SAFETY * buckling, 1)
