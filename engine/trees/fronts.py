"""Gusts ride on the wind, so each copy of a plant sways by where it stands."""

from dataclasses import dataclass

import numpy as np

from ..shot import Array
from .timing import Timing
from .tree import Wind
from .weather import Weather

WHOLE_TREE = 1.3  # times the first frequency: in slower bins, a tree moves as a whole
SLANTS = (0.3, 0.9)  # a gust's wavenumber across the wind, of that along it
OWN_RINGING = 0.15  # cycles either way, that the first mode differs by from plant to plant
SCATTER = 9.0  # rad in one height of the plant


@dataclass
class Fronts:
    """For each of K bins."""

    waves: Array  # (K, 3) the wave vector in the world, cycles in a metre
    spreads: Array  # (K,) cycles either way, that plants in the same gust differ by
    scatters: Array  # (K, 3) rad/m: the sine of its product with a place is as good as random
    is_slow: Array  # (K,) whether the plant moves as a whole

    def shifts(self, places: Array) -> Array:
        """(..., K) cycles, for plants that stand at (..., 3) m from the one that was baked."""
        return self.spreads * np.sin(places @ self.scatters.T) - places @ self.waves.T


def fronts_of(cycles: Array, timing: Timing, wind: Wind, weather: Weather, height: float) -> Fronts:
    rng, count, along = np.random.default_rng(0), len(cycles), np.array(wind.direction)
    slants = rng.uniform(*SLANTS, count) * (-1) ** np.arange(count)
    rates, ratios = cycles * wind.fps / timing.loop_frames, cycles / timing.first_cycles
    ways = along + np.outer(slants, np.cross((0, 0, 1), along))
    angles = rng.uniform(0, 2 * np.pi, count)
    scatters = np.c_[np.cos(angles), np.sin(angles), 0 * angles] * rng.uniform(1, 2, (count, 1))
    is_slow = ratios <= WHOLE_TREE
    spreads = np.where(is_slow, OWN_RINGING * np.minimum(ratios, 1), 0.5)
    waves = rates[:, None] / weather.front_speed() * ways
    return Fronts(waves, spreads, SCATTER / height * scatters, is_slow)
