"""Score a generator's motion against a tree's true one, at a sample of its voxels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...engine.shot import Array
from ...engine.trees.diffusion.cloud import averaging, voxelise_cloud
from ...engine.trees.physical import Buffeting
from ...engine.trees.rigging import carried
from ...engine.trees.timing import choose_cycles, choose_timing
from ...engine.trees.tree import Wind
from ...engine.trees.wind_bake import WindBake
from .specimens import Specimen

PROBES, PAIRS, TRUE_DRAWS = 1500, 4000, 24
TOP_SWAY = 0.01  # of the height, as a root mean square: about that of a default bake


@dataclass
class Motion:
    """Without the lean, and at any scale."""

    ratios: Array  # (K,) to the generator's own first frequency
    amplitudes: Array  # (draws, K, N, 3) complex, at `Judge.points`


class Scores(NamedTuple):
    amplitude: float  # relative error of each voxel's root mean square sway
    frequency: float  # octaves between its distributions of energy over frequency
    together: float  # mean error in how much pairs of voxels move together, from -1 to 1
    stretch: float  # between nearest points, at the 99th percentile


class Judge:
    def __init__(self, tree: Specimen, rng: np.random.Generator) -> None:
        _, voxels = voxelise_cloud(tree.points / tree.height)
        chosen = averaging(voxels)[rng.integers(voxels.max() + 1, size=PROBES)]
        some = rng.integers(len(tree.points), size=PAIRS)
        pairs = np.c_[some, cKDTree(tree.points).query(tree.points[some], 2)[1][:, 1]]
        self.points, numbers = np.unique(np.r_[pairs.ravel(), chosen.indices], return_inverse=True)
        self.pairs, self.to_probes = numbers[: pairs.size].reshape(-1, 2), chosen[:, self.points]
        self.tree, self.places = tree, tree.points[self.points]
        self.beams, self.rng = Buffeting(tree.branches, tree.height), rng
        timing = choose_timing(self.beams.frequency, Wind())
        self.ratios = choose_cycles(timing, Wind()) / timing.first_cycles
        self.truth = self._summary(self.true_motion(TRUE_DRAWS))

    def true_motion(self, draws: int) -> Motion:
        tree, ratios = self.tree, self.ratios
        motions = self.beams.motions(np.tile(ratios, draws), np.eye(3), self.rng)[1:]
        gusts = np.tile(self.beams.gust_sizes(ratios), draws)
        motions = (gusts[:, None, None] * motions).astype(np.complex64)
        offsets = carried(
            tree.weights()[self.points], tree.branches.positions, self.places, motions
        )
        return Motion(ratios, offsets.reshape(draws, len(ratios), -1, 3))

    def baked_motion(self, bake: WindBake) -> Motion:
        spread = bake.rig.voxels.spread(bake.rig.stance.place(self.tree.points))[self.points]
        offsets = np.array([spread @ amplitudes for amplitudes in bake.spectrum.coefficients])
        return Motion(bake.spectrum.cycles / bake.timing.first_cycles, offsets[None])

    def rule_of_thumb(self) -> Motion:
        """One damped oscillator in the same gusts, whose sway grows with the height squared."""
        ratios = self.ratios
        gusts = self.beams.gust_sizes(ratios)
        phases = np.exp(2j * np.pi * self.rng.random((len(ratios), 3))) * (1, 0.75, 0)
        tops = (gusts / (1 - ratios**2 + 0.14j * ratios))[:, None] * phases
        return Motion(ratios, (tops[:, None] * self.places[:, 2:] ** 2)[None])

    def _summary(self, motion: Motion) -> tuple[Array, Array, Array]:
        """Each probe's sway, its cumulative energy over octaves, and all pairs' correlations."""
        columns = motion.amplitudes.transpose(2, 0, 1, 3)
        at_probes = self.to_probes @ columns.reshape(len(columns), -1)
        energies = (np.abs(at_probes.reshape(-1, *columns.shape[1:])) ** 2).sum(axis=(1, 3))
        totals = energies.sum(axis=1) + 1e-12 * energies.sum()
        is_below = np.log2(motion.ratios)[:, None] <= np.arange(-5, 7, 0.05) + 0.025
        unit = at_probes / np.sqrt(totals)[:, None]
        together = (unit @ unit.conj().T).real
        return np.sqrt(totals / totals.mean()), energies @ is_below / totals[:, None], together

    def stretch(self, motion: Motion) -> float:
        instants = np.exp(2j * np.pi * self.rng.random((24, len(motion.ratios))))
        offsets = np.tensordot(instants, motion.amplitudes[0], 1).real
        is_top = self.places[:, 2] > 0.9 * self.places[:, 2].max()
        top = np.sqrt((offsets[:, is_top] ** 2).sum(axis=2).mean())
        moved = np.r_[0 * offsets[:1], offsets] * TOP_SWAY * self.tree.height / top + self.places
        lengths = np.linalg.norm(moved[:, self.pairs[:, 0]] - moved[:, self.pairs[:, 1]], axis=2)
        return float(np.percentile(np.abs(lengths / lengths[0] - 1).max(axis=0), 99))

    def score(self, motion: Motion) -> Scores:
        """Voxels count for frequency and togetherness by how much they truly sway."""
        sway, energies, together = self._summary(motion)
        true_sway, true_energies, true_together = self.truth
        weights = true_sway / true_sway.sum()
        return Scores(
            float(np.sqrt(((sway - true_sway) ** 2).mean())),
            float(0.05 * np.abs(energies - true_energies).sum(axis=1) @ weights),
            float(weights @ np.abs(together - true_together) @ weights),
            self.stretch(motion),
        )
