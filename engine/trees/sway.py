"""Size a generator's motion to the tree, keep it from tearing the scan, and add flutter.

The same gale would not move a stout tree visibly and would flatten a slender one, so the top is
scaled to sway by a share of the height.
"""

from collections.abc import Iterable

import numpy as np

from ..presets import WIND_SPEEDS
from ..shot import Array
from . import tuning
from .gauges import Gauges
from .rigging import TreeRig
from .tree import Tree

TOP_PROBES, PEAK_INSTANTS = 64, 377  # at which the top's reach is measured
INSTANTS = 48  # of the loop, at which stretch is measured


def trunk_bending(rig: TreeRig, tops: Array) -> Array:
    """(C, J, 6) node motions that move the top by (C, 3), bending only the lower trunk."""
    base, heights = rig.stance.root[2], rig.branches.positions[:, 2]
    length = heights.max() - base
    levels = np.linspace(0, 1, 101)
    slopes = np.interp(levels, (0.05, 0.5), (0, 1))
    shifts = np.cumsum(slopes) / 100
    slope, shift = (
        np.interp((heights - base) / length, levels, curve / shifts[-1])[:, None]
        for curve in (slopes, shifts)
    )
    level_tops = (tops * (1, 1, 0))[:, None]
    turns = np.cross((0, 0, 1), level_tops) * slope / length
    sideways = (rig.branches.positions - rig.stance.root) * (1, 1, 0)
    return np.concatenate([level_tops * shift + np.cross(turns, sideways), turns], axis=2)


def fluttering(rig: TreeRig, bins: int, seed: int) -> Array:
    """(1 + K, J, 6): each clump of leaves rocks on its twig, at the fastest frequencies."""
    branches = rig.branches
    rng = np.random.default_rng([seed, 1])
    turns = rng.normal(size=(bins, len(branches.parents), 3, 2)) @ (1, 1j)
    turns[: max(bins - tuning.FLUTTER_BINS, 1)] = 0
    turns *= (branches.leaf_areas > 0)[:, None] * (1 - branches.pins[:, None])
    stalks = branches.positions - branches.positions[branches.parents]
    return np.concatenate([np.cross(turns, stalks), turns], axis=2)


def over_loop(cycles: Array, motions: Array, count: int) -> Array:
    """(count, ...) values of a lean and K amplitudes, at instants on no bin's own beat."""
    instants = np.arange(count) * 0.618034 % 1
    turns = np.exp(2j * np.pi * np.outer(instants, np.r_[0, cycles])).astype(np.complex64)
    return np.tensordot(turns, motions, 1).real.copy()


def reaches(cycles: Array, offsets: Array) -> Array:
    """(P,) the furthest that each point gets from rest, m, for (1 + K, P, 3) amplitudes."""
    return np.linalg.norm(over_loop(cycles, offsets, 2 * INSTANTS), axis=2).max(axis=0)


def strength_of(speed: float, stiffness: float) -> float:
    return float(
        min((speed / tuning.REFERENCE_SPEED) ** tuning.GROWTH / stiffness, tuning.GREATEST_STRENGTH)
    )


class Sway:
    """Motions are (1 + K, J, 6) of the nodes, the lean first, and at the reference speed."""

    def __init__(self, rig: TreeRig, tree: Tree, cycles: Array) -> None:
        self.rig, self.tree, self.cycles = rig, tree, cycles
        self.length = rig.stance.height - max(rig.stance.root[2], 0)  # m, above its pot
        self.gauges = gauges = Gauges(rig, tree)
        flutter = fluttering(rig, 1 + len(cycles), tree.wind.seed)
        faint = gauges.stretch(self._changes(1e-3 * flutter))
        self.flutter = flutter * min(
            1e-3 * tuning.FLUTTER_STRETCH / (faint or 1e-30), tuning.GREATEST_ROCKING
        )
        self._flutter_changes = self._changes(self.flutter)

    def _changes(self, motions: Array) -> Array:
        return over_loop(self.cycles, self.gauges.changes(motions), INSTANTS)

    def _tops_and_middles(self, motions: Array) -> tuple[Array, Array]:
        """Which probes are near the top of what moves, and which at half that height."""
        heights = self.gauges.probes[:, 2] - self.rig.stance.root[2]
        moves = np.abs(self.gauges.offsets(motions)).any(axis=(0, 2))
        levels = heights / heights[moves].max(initial=1e-9)
        from_middle = np.abs(levels - 0.5)
        return (levels >= 0.9) & (levels <= 1), from_middle <= from_middle.min() + 0.03

    def _sized(self, motions: Array, is_top: Array) -> Array:
        """With the lean in proportion to the sway, and both together at their reach."""
        tops = self.gauges.offsets(motions)[:, is_top]
        lean = np.linalg.norm(tops[0], axis=1).mean()
        sway = reaches(self.cycles, np.r_[0 * tops[:1], tops[1:]]).mean()
        scales = np.r_[tuning.LEAN / (lean or 1), np.full(len(self.cycles), 1 / (sway or 1))][
            :, None, None
        ]
        return self._to_reach(scales * tops) * scales * motions

    def _to_reach(self, tops: Array) -> float:
        """The factor for these amplitudes of the top probes, by their very furthest in the loop."""
        some, count = tops[:, :TOP_PROBES], PEAK_INSTANTS
        peaks = np.linalg.norm(over_loop(self.cycles, some, count), axis=2).max(axis=0)
        return float(tuning.REACH * self.length / (peaks.mean() or 1))

    def _overreach(self, reach: Array) -> float:
        return float(reach.max() / (tuning.FURTHEST * self.length))

    def _overstretch(self, changes: Array) -> float:
        """Above 1 where the scan would tear, now or in a storm."""
        stormy = strength_of(WIND_SPEEDS["STORM"], 1.0) * changes
        stormy += tuning.GREATEST_FLUTTER * self._flutter_changes
        return max(
            self.gauges.stretch(changes + self._flutter_changes) / tuning.MOST_STRETCH,
            self.gauges.stretch(stormy, joined=True) / tuning.MOST_STORM_STRETCH,
        )

    def shared_with_trunk(self, motions: Array) -> Array:
        """Sized, with as much of it moved to the lower trunk as it takes to keep within bounds."""
        gauges, (is_top, is_middle) = self.gauges, self._tops_and_middles(motions)
        own = self._sized(motions, is_top)
        own_offsets = gauges.offsets(own)
        bent = self._sized(trunk_bending(self.rig, own_offsets[:, is_top].mean(axis=1)), is_top)
        bent_offsets = gauges.offsets(bent)
        own_changes, bent_changes = self._changes(own), self._changes(bent)
        excesses, scales = {}, {}
        for share in tuning.TRUNK_SHARES:
            offsets = own_offsets + share * (bent_offsets - own_offsets)
            reach = reaches(self.cycles, offsets)
            scales[share] = scale = self._to_reach(offsets[:, is_top])
            changes = scale * (own_changes + share * (bent_changes - own_changes))
            excesses[share] = max(self._overreach(scale * reach), self._overstretch(changes))
            trunk_moves = reach[is_middle].min() >= tuning.LEAST_TRUNK_SWAY * reach[is_top].mean()
            if excesses[share] <= 1 and (trunk_moves or share >= tuning.MOST_FOR_TRUNKS_SAKE):
                break
        if excesses[share] > 1:
            share = min(excesses, key=lambda share: excesses[share])
        scale = scales[share] / np.clip(excesses[share], 1, tuning.GREATEST_CUT)
        return scale * (own + share * (bent - own))

    def first_within_bounds(self, candidates: Iterable[Array]) -> Array:
        """Sized, from ever stiffer fits, for as long as those help."""
        least = np.inf
        for motions in candidates:
            own = self._sized(motions, self._tops_and_middles(motions)[0])
            reach = reaches(self.cycles, self.gauges.offsets(own))
            stretch = self._overstretch(self._changes(own))
            if max(self._overreach(reach), stretch) <= 1:
                return own
            if stretch <= tuning.SLIGHT_EXCESS or stretch > tuning.LEAST_GAIN * least:
                break
            least = stretch
        return self.shared_with_trunk(own)

    def as_asked(self, motions: Array) -> Array:
        """At the wind's own speed, gustiness and flutter."""
        wind = self.tree.wind
        strength = strength_of(wind.speed, self.tree.stiffness)
        motions = strength * motions
        motions[1:] *= 2 * wind.gustiness
        return motions + min(strength, tuning.GREATEST_FLUTTER) * 2 * wind.flutter * self.flutter
