"""The physical generator: the steady response of a frame of beams to turbulent drag."""

import numpy as np

from ..shot import Array
from . import tuning
from .branches import Branches
from .drag import Drag, damping_of
from .living import LivingFrame

MODES = 32  # higher ones follow the load without ringing
BELOW_RAYLEIGH = 0.9  # about where the lower of the two sideways modes lies
EDDY_LENGTH = 1.0  # of the height, as in a canopy
SMALLEST_EDDY = 3.0  # m, since a low plant stands in the wake of larger things
STEPS_IN_BAND = 24
FOREST_PACES = (1.2, 2.8)  # Hz √m: forest trees have 0.7 to 1.2, and those in the open more
FOREST_HEIGHTS = (6.0, 14.0)  # m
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


def bands_of(ratios: Array) -> Array:
    """(K, STEPS_IN_BAND + 1) across all that each bin stands for: what is nearer to no other."""
    own, numbers = np.unique(ratios, return_inverse=True)
    edges = np.r_[0, np.sqrt(own[1:] * own[:-1]), 1.3 * own[-1]]
    return np.linspace(edges[:-1], edges[1:], STEPS_IN_BAND + 1, axis=1)[numbers]


class Buffeting:
    def __init__(self, branches: Branches, height: float) -> None:
        self.branches, self.height = branches, height
        self.frame = LivingFrame(branches)
        self.frequencies, self.shapes = self.frame.modes(MODES)
        # The mode in which the whole tree sways, which a loose twig's may lie below.
        self.frequency = self.frame.first_frequency
        supple = self.frame.sway_frequency()
        misses = np.abs(self.frequencies / supple - BELOW_RAYLEIGH)
        self.resonance = self.frequencies[misses.argmin()]
        self.damping = damping_of(branches, self.frame.lengths)
        # A plant that is too quick to be shown is played slower, so it is as soft as that implies.
        self.softness = max(supple / tuning.FASTEST_TRUNK, 1) ** 2
        self.played = min(self.frequency, tuning.FASTEST_TRUNK)  # Hz
        # A tree that is tall and slow grew so among others, which keep the wind off it.
        crowding = np.interp(self.frequency * height**0.5, FOREST_PACES, (1, 0))
        crowding *= np.interp(height, FOREST_HEIGHTS, (0, 1))
        self.exposure = float(np.interp(crowding, (0, 1), (tuning.OPEN_WIND, tuning.FOREST_WIND)))

    def drag(self, axes: Array, speed: float = tuning.REFERENCE_SPEED) -> Drag:
        """In a wind with these `wind_axes` that has this speed in the open, m/s."""
        lengths = self.frame.lengths
        return Drag(self.branches, lengths, self.height, axes, self.exposure * speed)

    def _air(self, speed: float) -> float:
        """m/s, at which eddies pass the plant."""
        return max(self.exposure * speed, tuning.SLOWEST_EDDIES)

    def _variances(self, bands: Array, speed: float) -> Array:
        """(K, STEPS_IN_BAND) of the air's speed within each step of the bands, as shares of all."""
        edges = bands * self.played
        length = max(EDDY_LENGTH * self.height, SMALLEST_EDDY)
        return von_karman(0.5 * (edges[:, 1:] + edges[:, :-1]), length, speed) * np.diff(edges)

    def gust_sizes(self, ratios: Array, speed: float = tuning.REFERENCE_SPEED) -> Array:
        """(K,) the air's amplitude at these ratios to the first frequency, of its mean speed."""
        variances = self._variances(bands_of(ratios), self._air(speed))
        return tuning.TURBULENCE * np.sqrt(2 * variances.sum(axis=1))

    def gains(self, ratios: Array, speed: float) -> Array:
        """(K, MODES) each mode's response over its static one, with all its power in each band.

        So a limb rings in the bin that is nearest to its own frequency, however few the bins are.
        """
        bands, own = bands_of(ratios), self.frequencies / self.resonance
        beats = 0.5 * (bands[:, 1:] + bands[:, :-1])[..., None] / own
        gains = 1 / (1 - beats**2 + 2j * self.damping * beats)
        shares = self._variances(bands, speed)[..., None]
        shares /= shares.sum(axis=1, keepdims=True)
        sizes = np.sqrt((shares * np.abs(gains) ** 2).sum(axis=1))
        return sizes * np.exp(1j * np.angle((shares * gains).sum(axis=1)))

    def motions(
        self,
        ratios: Array,
        axes: Array,
        rng: np.random.Generator,
        speed: float = tuning.REFERENCE_SPEED,
    ) -> Array:
        """(1 + K, J, 6) of the nodes if they moved linearly, in a wind with these `wind_axes`.

        The lean, then the amplitude under a unit gust at each ratio to the first frequency.
        """
        frame, drag = self.frame, self.drag(axes, speed)
        speed, places = self._air(speed), self.branches.positions @ axes.T
        wavenumbers = 2 * np.pi * ratios * self.played / speed
        gusting, steady = drag.gusting(), np.outer(drag.on_wood + drag.on_leaves, axes[0])
        forces = [(gusting * gust(rng, places, each)) @ axes for each in wavenumbers]
        loads = self.softness * np.array([frame.as_load(force) for force in (steady, *forces)])

        motions = frame.static.solve(loads.real.T).T + 1j * frame.static.solve(loads.imag.T).T
        ringing = (self.gains(ratios, speed) - 1) / (2 * np.pi * self.frequencies) ** 2
        motions[1:] += (ringing * (loads[1:] @ self.shapes.T)) @ self.shapes
        return frame.on_nodes(motions)
