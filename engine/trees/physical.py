"""The physical generator: the steady response of a frame of beams to turbulent drag."""

import numpy as np

from ..shot import Array
from . import tuning
from .beams import Frame
from .branches import Branches

MODES = 32  # higher ones follow the load without ringing
BELOW_RAYLEIGH = 0.9  # about where the lower of the two sideways modes lies
EDDY_LENGTH = 2.0  # of the height
CROSSWIND = (1.0, 0.75, 0.4)  # turbulence along the wind, across it, and upward
EDDIES = 6  # plane waves at each frequency
COHERENCE_DECAY = 1.5  # their wavenumber across the wind, of that along it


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


def air_speed(frequency: float, height: float) -> float:
    """m/s. A stiff tree meets faster air, so that each bin has eddies of about its own size."""
    return tuning.REFERENCE_SPEED * max(frequency * height / tuning.REFERENCE_SPEED, 0.3) ** 0.5


def gust_sizes(frequency: float, height: float, ratios: Array) -> Array:
    """(K,) the air's amplitude in bins at these ratios to a tree's first `frequency`, Hz."""
    frequencies = frequency * ratios
    bandwidths = np.gradient(frequencies) if len(frequencies) > 1 else frequencies.copy()
    bandwidths[np.abs(ratios - 1).argmin()] = np.pi * tuning.TRUNK_DAMPING * frequency
    densities = von_karman(frequencies, EDDY_LENGTH * height, air_speed(frequency, height))
    return np.sqrt(densities * bandwidths)


class Buffeting:
    def __init__(self, branches: Branches, height: float) -> None:
        self.branches, self.height, self.frame = branches, height, Frame(branches)
        self.frequencies, self.shapes = self.frame.modes(MODES)
        # The mode in which the whole tree sways, which a loose twig's may lie below.
        self.frequency = self.frame.sway_frequency()
        self.resonance = self.frequencies[
            np.abs(self.frequencies / self.frequency - BELOW_RAYLEIGH).argmin()
        ]

    def motions(self, ratios: Array, axes: Array, rng: np.random.Generator) -> Array:
        """(1 + K, J, 6) of the nodes, in a wind with these `wind_axes`.

        The lean, then the amplitude under a unit gust at each ratio to the first frequency.
        """
        branches, frame, own = self.branches, self.frame, self.frequencies
        frequencies, speed = self.resonance * ratios, air_speed(self.resonance, self.height)
        places = branches.positions @ axes.T
        exposure = np.clip(places[:, 2] / self.height, 0.05, None) ** 0.4
        drags = (exposure * (2 * branches.radii * frame.lengths + branches.leaf_areas))[:, None]
        airs = [gust(rng, places, 2 * np.pi * f / speed) @ axes for f in frequencies]
        loads = np.array([frame.as_load(drags * air) for air in (axes[0], *airs)])

        static = frame.static.solve(loads.real.T).T + 1j * frame.static.solve(loads.imag.T).T
        beats = np.r_[0, frequencies][:, None] / own
        damping = np.where(
            np.abs(own / self.resonance - 1) < 0.2, tuning.TRUNK_DAMPING, tuning.BRANCH_DAMPING
        )
        ringing = (1 / (1 - beats**2 + 2j * damping * beats) - 1) / (2 * np.pi * own) ** 2
        return frame.on_nodes(static + (ringing * (loads @ self.shapes.T)) @ self.shapes)
