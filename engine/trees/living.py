"""A frame as it stands in wind: under its own weight, and with supple twigs."""

import numpy as np
from scipy import sparse

from ..geometry.geodesics import subtree_sums
from ..shot import Array
from .beams import YOUNG, Frame, beam_stiffnesses, factorised, touch_stiffnesses
from .branches import Branches
from .drag import unsheltered
from .habit import hanging, is_grass

GRAVITY = 9.81  # m/s²
BUCKLING_SAFETY = 4.0  # trees bear about this many times their weight, however thin they scan
POWER_STEPS = 10
# Hz √m: the first frequency times the root of the size. Measured trees have 0.7 or more, since a
# slower one could hardly stand. A scan that is slower has hidden some of its wood.
SLOWEST_PACE = 0.75
# Young wood is softer, forks give, and a scan makes thin wood look thicker than it is.
YOUNG_SHARES = (0.03, 0.2)  # of the plant's mass that wood bears: all young, then all mature
YOUNG_STIFFNESS = 0.4  # of mature wood's
# Leaves hide twigs, but those grow no stouter than their drag calls for. Under this pressure, Pa,
# each turns by at least so much over its own reach, rad.
PRESSURE, TWIG_TURN = 15.0, 0.085
LIMPEST = 2.0  # times that, at most, however thin a modeller has made it
LEAVES_TO_COME = 6.7  # times its own area, that bare wood is built to bear
STRAND_TURN, BLADE_TURN = 0.5, 0.6  # the same for what hangs, and for grass
SLIDING = 0.1  # of the stiffness between leaves that touch, since in wind they slide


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
        ends = self.pairs[:, 1]
        borne = subtree_sums(branches.parents, self.node_masses)[ends]  # kg
        rises = self.spans[:, 2] / (np.linalg.norm(self.spans, axis=1) + 1e-9)
        pulling, standing = (
            self.joined(string_stiffnesses(self.spans, part.clip(0)), self.pairs)
            for part in (-GRAVITY * borne * rises, GRAVITY * borne * rises)
        )
        # Hz. It is that of mature wood, with which it agrees with measured trees.
        self.first_frequency = self.sway_frequency(pulling - self._bearable(standing))
        slowest = SLOWEST_PACE / np.sqrt(np.ptp(branches.positions, axis=0).max())
        self.hidden = max(slowest / self.first_frequency, 1) ** 2  # times the stiffness that shows
        self.first_frequency *= np.sqrt(self.hidden)

        areas = branches.leaf_areas + 2 * branches.radii * self.lengths
        sides = [branches.positions[:, order] for order in ([0, 1, 2], [1, 0, 2])]
        exposures = np.mean([unsheltered(places, areas) for places in sides], axis=0)
        turns = np.full(self.count, BLADE_TURN if is_grass(branches) else TWIG_TURN)
        turns[ends] = np.maximum(turns[ends], STRAND_TURN * hanging(self.spans))
        radii = self._supple_radii(branches, exposures, borne, turns[ends])
        sliding = SLIDING * (exposures * TWIG_TURN / turns)[branches.touching].min(axis=1)
        self.stiffness = self.joined(beam_stiffnesses(self.spans, radii) * self.painted, self.pairs)
        self.stiffness += self.joined(
            sliding[:, None, None] * touch_stiffnesses(branches), branches.touching
        )
        self.stiffness += pulling
        self.static = factorised(self.stiffness)
        self.stiffness -= self._bearable(standing)
        self.static = factorised(self.stiffness)

    def _supple_radii(
        self, branches: Branches, exposures: Array, borne: Array, turns: Array
    ) -> Array:
        """(E,) m, of mature wood that bends as each beam does, which bears `borne` kg."""
        parents, ends = branches.parents, self.pairs[:, 1]
        lengths = np.zeros(self.count)
        lengths[ends] = np.linalg.norm(self.spans, axis=1)
        wood = exposures * 2 * branches.radii * self.lengths
        wood, areas = (
            subtree_sums(parents, each) for each in (wood, exposures * branches.leaf_areas)
        )
        areas += wood
        levers = subtree_sums(parents, areas * lengths)[ends] / areas[ends] + 1e-9  # m
        areas = np.maximum(areas, wood * (1 if is_grass(branches) else LEAVES_TO_COME))[ends]
        called_for = PRESSURE * areas * levers**2 / turns  # N m²
        mature = self.hidden * YOUNG * np.pi / 4 * branches.radii[ends] ** 4
        youth = np.interp(borne / self.node_masses.sum(), YOUNG_SHARES, (1, 0))
        needed = np.maximum(called_for / mature, 1e-8)
        shares = np.maximum(np.minimum(needed, YOUNG_STIFFNESS), needed / LIMPEST) ** youth
        return branches.radii[ends] * (self.hidden * shares) ** 0.25

    def _bearable(self, softening: sparse.csc_matrix) -> sparse.csc_matrix:
        """As much of it as leaves the frame safe from buckling, by power iteration."""
        shape, buckling = np.random.default_rng(0).normal(size=len(self.masses)), 0.0
        for _ in range(POWER_STEPS):
            shape = self.static.solve(softening @ shape)
            buckling = float(np.linalg.norm(shape))
            shape /= buckling or 1
        return softening / max(BUCKLING_SAFETY * buckling, 1)
