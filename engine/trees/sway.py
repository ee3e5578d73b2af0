"""Size a generator's motion to the tree, keep it from tearing the scan, and add flutter.

The same gale would not move a stout tree visibly and would flatten a slender one, so the top is
scaled to sway by a share of the height.
"""

from collections.abc import Iterable

import numpy as np

from ..presets import WIND_SPEEDS
from ..shot import Array
from .gauges import Gauges
from .physical import REFERENCE_SPEED
from .rigging import TreeRig
from .tree import Tree

REACH = 0.03  # of the height, at the top, at that speed and default gustiness
LEAN = 0.57  # of the sway about it
FURTHEST = 0.045  # of the height, for any branch then
FLUTTER_STRETCH = 0.01  # between neighbours then, at default flutter
MOST_STRETCH, MOST_STORM_STRETCH = 0.04, 0.042  # between any neighbours; between joined ones
# Where the crown alone would stretch too far, or the trunk not move, the trunk takes on more.
TRUNK_SHARES = (0.0, 0.2, 0.4, 0.55, 0.7, 0.85, 0.95)
LEAST_TRUNK_SWAY = 0.1  # at half height, of the top's
MOST_FOR_TRUNKS_SAKE = 0.7
HELPING = 0.93  # of the stretch before
GROWTH = 1.15  # sway goes as this power of speed: crowns streamline, so not as its square
GREATEST_STRENGTH = 4.0  # of the sway at the reference speed
FLUTTER_BINS = 4
GREATEST_ROCKING = 0.04  # rad, of a clump of leaves at each of those
GREATEST_FLUTTER = 1.4  # of that at the reference speed
SLIGHT_EXCESS = 1.25  # over those bounds: the trunk takes that on, and no stiffer fit is tried
GREATEST_CUT = 2.0  # of the sway, where nothing else keeps it within them
TOP_PROBES, PEAK_INSTANTS = 64, 377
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
    turns[: max(bins - FLUTTER_BINS, 1)] = 0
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
    return float(min((speed / REFERENCE_SPEED) ** GROWTH / stiffness, GREATEST_STRENGTH))


class Sway:
    """Motions are (1 + K, J, 6) of the nodes, the lean first, and at the reference speed."""

    def __init__(self, rig: TreeRig, tree: Tree, cycles: Array) -> None:
        self.rig, self.tree, self.cycles = rig, tree, cycles
        self.length = rig.stance.height - max(rig.stance.root[2], 0)  # m, above its pot
        self.gauges = gauges = Gauges(rig, tree)
        flutter = fluttering(rig, 1 + len(cycles), tree.wind.seed)
        faint = gauges.stretch(self._changes(1e-3 * flutter))
        self.flutter = flutter * min(1e-3 * FLUTTER_STRETCH / (faint or 1e-30), GREATEST_ROCKING)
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
        scales = np.r_[LEAN / (lean or 1), np.full(len(self.cycles), 1 / (sway or 1))][
            :, None, None
        ]
        return self._to_reach(scales * tops) * scales * motions

    def _to_reach(self, tops: Array) -> float:
        """The factor for these amplitudes of the top probes, by their very furthest in the loop."""
        some, count = tops[:, :TOP_PROBES], PEAK_INSTANTS
        peaks = np.linalg.norm(over_loop(self.cycles, some, count), axis=2).max(axis=0)
        return float(REACH * self.length / (peaks.mean() or 1))

    def _overreach(self, reach: Array) -> float:
        return float(reach.max() / (FURTHEST * self.length))

    def _overstretch(self, changes: Array) -> float:
        """Above 1 where the scan would tear, now or in a storm."""
        stormy = strength_of(WIND_SPEEDS["STORM"], 1.0) * changes
        stormy += GREATEST_FLUTTER * self._flutter_changes
        return max(
            self.gauges.stretch(changes + self._flutter_changes) / MOST_STRETCH,
            self.gauges.stretch(stormy, joined=True) / MOST_STORM_STRETCH,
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
        for share in TRUNK_SHARES:
            offsets = own_offsets + share * (bent_offsets - own_offsets)
            reach = reaches(self.cycles, offsets)
            scales[share] = scale = self._to_reach(offsets[:, is_top])
            changes = scale * (own_changes + share * (bent_changes - own_changes))
            excesses[share] = max(self._overreach(scale * reach), self._overstretch(changes))
            trunk_moves = reach[is_middle].min() >= LEAST_TRUNK_SWAY * reach[is_top].mean()
            if excesses[share] <= 1 and (trunk_moves or share >= MOST_FOR_TRUNKS_SAKE):
                break
        if excesses[share] > 1:
            share = min(excesses, key=lambda share: excesses[share])
        scale = scales[share] / np.clip(excesses[share], 1, GREATEST_CUT)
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
            if stretch <= SLIGHT_EXCESS or stretch > HELPING * least:
                break
            least = stretch
        return self.shared_with_trunk(own)

    def as_asked(self, motions: Array) -> Array:
        """At the wind's own speed, gustiness and flutter."""
        wind = self.tree.wind
        strength = strength_of(wind.speed, self.tree.stiffness)
        motions = strength * motions
        motions[1:] *= 2 * wind.gustiness
        return motions + min(strength, GREATEST_FLUTTER) * 2 * wind.flutter * self.flutter
