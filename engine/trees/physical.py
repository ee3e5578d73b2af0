"""The physical generator: a tree's steady response to turbulent drag, its mean lean, and flutter.

Frequencies and shapes are the beams' own. Size is not: the same gale would not move a stout tree
visibly and would flatten a slender one, so the top is scaled to sway by a share of the height.
"""

from dataclasses import dataclass

import numpy as np

from ..presets import WIND_SPEEDS
from ..shot import Array
from .beams import Frame
from .gauges import Gauges
from .rigging import TreeRig
from .spectrum import FREQUENCIES, VoxelSpectrum
from .tree import Tree, Wind

REFERENCE_SPEED = WIND_SPEEDS["WIND"]
LEAN, SWAY = 0.012, 0.021  # of the height, at the top, at that speed and default gustiness
FURTHEST = 0.045  # of the height, for any branch then
FLUTTER_STRETCH = 0.01  # between neighbours then, at default flutter
MOST_STRETCH, MOST_STORM_STRETCH = 0.04, 0.042  # between any neighbours; between joined ones
# Where the crown alone would stretch too far, or the trunk not move, the trunk takes on more.
TRUNK_SHARES = (0.0, 0.2, 0.4, 0.55, 0.7)
LEAST_TRUNK_SWAY = 0.1  # at half height, of the top's
MODES = 32  # higher ones follow the load without ringing
GROWTH = 1.15  # sway goes as this power of speed: crowns streamline, so not as its square
GREATEST_STRENGTH = 4.0  # of the sway at the reference speed

TRUNK_DAMPING, BRANCH_DAMPING = 0.07, 0.12
FASTEST_TRUNK = 2.5  # Hz; a stiffer plant is slowed to this, or it would only buzz
FASTEST_BIN = 7.0  # Hz
LOOP_PERIODS, LOOP_SECONDS = 4, 8.0  # the least of each, in a loop of automatic length
EDDY_LENGTH = 2.0  # of the height
CROSSWIND = (1.0, 0.75, 0.4)  # turbulence along the wind, across it, and upward
EDDIES = 6  # plane waves at each frequency
COHERENCE_DECAY = 1.5  # their wavenumber across the wind, of that along it
FLUTTER_BINS = 4
GREATEST_ROCKING = 0.04  # rad, of a clump of leaves at each of those
GREATEST_FLUTTER = 1.4  # of that at the reference speed
GREATEST_CUT = 2.0  # of the sway, to keep within those bounds
INSTANTS = 48  # of the loop, at which stretch is measured


@dataclass
class Timing:
    frequency: float  # the first natural frequency, Hz
    loop_frames: int
    first_cycles: int  # that the first mode makes in a loop
    speed_up: float  # of the motion as played, over the physical


def choose_timing(frequency: float, wind: Wind) -> Timing:
    """The first mode makes whole cycles, so that it resonates on a bin."""
    played = min(frequency, FASTEST_TRUNK, wind.fps / 8)
    periods = max(LOOP_PERIODS, int(np.ceil(LOOP_SECONDS * played)))
    frames = wind.loop_frames or round(periods * wind.fps / played)
    cycles = max(1, round(played * frames / wind.fps))
    return Timing(frequency, frames, cycles, cycles * wind.fps / frames / frequency)


def choose_cycles(timing: Timing, wind: Wind) -> Array:
    """Up to K bins, evenly spread in octaves from the loop's own to the fastest to be seen."""
    fastest = int(timing.loop_frames * min(FASTEST_BIN / wind.fps, 0.3))
    fastest = max(fastest, timing.first_cycles)
    for count in range(FREQUENCIES, 4 * FREQUENCIES):
        cycles = np.unique(np.round(np.geomspace(1, fastest, count)).astype(int))
        if len(cycles) >= FREQUENCIES:
            break
    cycles = cycles[:FREQUENCIES]
    cycles[np.abs(np.log(cycles / timing.first_cycles)).argmin()] = timing.first_cycles
    return cycles


def von_karman(frequencies: Array, length: float, speed: float) -> Array:
    """The spectral density of the wind's speed, per Hz, for unit variance."""
    return 4 * length / speed / (1 + 70.8 * (frequencies * length / speed) ** 2) ** (5 / 6)


def wind_axes(direction: Array) -> Array:
    """(3, 3) along the wind, across it, and upward."""
    along = np.r_[direction[:2], 0.0] if np.hypot(*direction[:2]) > 1e-6 else np.array([1.0, 0, 0])
    along /= np.linalg.norm(along)
    return np.array([along, (-along[1], along[0], 0.0), (0.0, 0.0, 1.0)])


def gust(rng: np.random.Generator, places: Array, wavenumber: float) -> Array:
    """(J, 3) complex velocity, as eddies that the wind carries by.

    Places are in the wind's axes.
    """
    waves = wavenumber * np.c_[np.ones(EDDIES), COHERENCE_DECAY * rng.normal(size=(EDDIES, 2))]
    field = np.exp(-1j * places @ waves.T) @ np.exp(2j * np.pi * rng.random((EDDIES, 3)))
    return CROSSWIND * field / np.sqrt((np.abs(field) ** 2).mean(axis=0))


def buffeting(
    rig: TreeRig, frame: Frame, modes: tuple[Array, Array], ratios: Array, wind: Wind
) -> Array:
    """(1 + K, J, 6) node motions.

    The lean, then an amplitude at each ratio to the first frequency.
    """
    own_frequencies, shapes = modes
    frequencies, first = own_frequencies[0] * ratios, int(np.abs(ratios - 1).argmin())
    axes = wind_axes(rig.stance.to_rig[:3, :3] @ wind.direction)
    branches, height = rig.branches, rig.stance.height
    rng = np.random.default_rng(wind.seed)
    places = branches.positions @ axes.T
    exposure = np.clip(places[:, 2] / height, 0.05, None) ** 0.4
    drags = (exposure * (2 * branches.radii * frame.lengths + branches.leaf_areas))[:, None]

    # A stiff tree meets faster air, so that each of its bins has eddies of about its own size.
    speed = REFERENCE_SPEED * max(frequencies[first] * height / REFERENCE_SPEED, 0.3) ** 0.5
    bandwidths = np.gradient(frequencies) if len(frequencies) > 1 else frequencies.copy()
    bandwidths[first] = np.pi * TRUNK_DAMPING * frequencies[first]
    sizes = np.sqrt(von_karman(frequencies, EDDY_LENGTH * height, speed) * bandwidths)
    airs = [
        size * gust(rng, places, 2 * np.pi * f / speed) @ axes
        for f, size in zip(frequencies, sizes, strict=True)
    ]
    loads = np.array([frame.as_load(drags * air) for air in (axes[0], *airs)])

    static = frame.static.solve(loads.real.T).T + 1j * frame.static.solve(loads.imag.T).T
    beats = np.r_[0, frequencies][:, None] / own_frequencies
    damping = np.where(own_frequencies < 1.2 * own_frequencies[0], TRUNK_DAMPING, BRANCH_DAMPING)
    ringing = (1 / (1 - beats**2 + 2j * damping * beats) - 1) / (2 * np.pi * own_frequencies) ** 2
    return frame.on_nodes(static + (ringing * (loads @ shapes.T)) @ shapes)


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


def sized(gauges: Gauges, cycles: Array, motions: Array, is_top: Array) -> Array:
    """Scale the lean and the sway to their shares of the height."""
    tops = gauges.offsets(motions)[:, is_top]
    lean = np.linalg.norm(tops[0], axis=1).mean()
    tops[0] = 0
    sway = reaches(cycles, tops).mean()
    scales = np.r_[LEAN / (lean or 1), np.full(len(cycles), SWAY / (sway or 1))]
    return gauges.rig.stance.height * scales[:, None, None] * motions


def fit_sway(rig: TreeRig, gauges: Gauges, cycles: Array, buffeted: Array, flutter: Array) -> Array:
    """The sway at the reference speed, within what the scan can take without tearing."""
    heights = gauges.probes[:, 2] - rig.stance.root[2]
    moves = np.abs(gauges.offsets(buffeted)).any(axis=(0, 2))
    levels = heights / heights[moves].max(initial=1e-9)
    is_top = (levels >= 0.9) & (levels <= 1)
    is_middle = np.abs(levels - 0.5) <= np.abs(levels - 0.5).min() + 0.03
    own = sized(gauges, cycles, buffeted, is_top)
    own_offsets = gauges.offsets(own)
    bent = sized(gauges, cycles, trunk_bending(rig, own_offsets[:, is_top].mean(axis=1)), is_top)
    bent_offsets = gauges.offsets(bent)
    own_changes, bent_changes, flutter_changes = (
        over_loop(cycles, gauges.changes(motions), INSTANTS) for motions in (own, bent, flutter)
    )
    storm = strength_of(WIND_SPEEDS["STORM"], 1.0)

    excesses = {}
    for share in TRUNK_SHARES:
        reach = reaches(cycles, own_offsets + share * (bent_offsets - own_offsets))
        changes = own_changes + share * (bent_changes - own_changes)
        in_storm = gauges.stretch(storm * changes + GREATEST_FLUTTER * flutter_changes, joined=True)
        excesses[share] = max(
            reach.max() / (FURTHEST * rig.stance.height),
            gauges.stretch(changes + flutter_changes) / MOST_STRETCH,
            in_storm / MOST_STORM_STRETCH,
        )
        if (
            excesses[share] <= 1
            and reach[is_middle].min() >= LEAST_TRUNK_SWAY * reach[is_top].mean()
        ):
            break
    if excesses[share] > 1:
        share = min(excesses, key=lambda share: excesses[share])
    return (own + share * (bent - own)) / np.clip(excesses[share], 1, GREATEST_CUT)


def strength_of(speed: float, stiffness: float) -> float:
    return float(min((speed / REFERENCE_SPEED) ** GROWTH / stiffness, GREATEST_STRENGTH))


def generate(rig: TreeRig, tree: Tree) -> tuple[VoxelSpectrum, Timing]:
    """The spectrum is in rig space."""
    wind, frame, gauges = tree.wind, Frame(rig.branches), Gauges(rig, tree)
    modes = frame.modes(MODES)
    timing = choose_timing(float(modes[0][0] * np.sqrt(tree.stiffness)), wind)
    cycles = choose_cycles(timing, wind)
    flutter = fluttering(rig, 1 + len(cycles), wind.seed)
    faint = gauges.stretch(over_loop(cycles, gauges.changes(1e-3 * flutter), INSTANTS))
    flutter *= 1e-3 * FLUTTER_STRETCH / max(faint, 1e-3 * FLUTTER_STRETCH / GREATEST_ROCKING)
    buffeted = buffeting(rig, frame, modes, cycles / timing.first_cycles, wind)

    strength = strength_of(wind.speed, tree.stiffness)
    motions = strength * fit_sway(rig, gauges, cycles, buffeted, flutter)
    motions[1:] *= 2 * wind.gustiness
    motions += min(strength, GREATEST_FLUTTER) * 2 * wind.flutter * flutter
    lean, *coefficients = rig.voxel_offsets(motions.astype(np.complex64))
    return VoxelSpectrum(timing.loop_frames, cycles, np.array(coefficients), lean.real), timing
