"""The length of a tree's loop, and the frequencies in it."""

from dataclasses import dataclass

import numpy as np

from ..shot import Array
from . import tuning
from .spectrum import FREQUENCIES
from .tree import Wind

LOOP_PERIODS, LOOP_SECONDS = 4, 8.0  # the least of each, in a loop of automatic length


@dataclass
class Timing:
    frequency: float  # the first natural frequency, Hz
    loop_frames: int
    first_cycles: int  # that the first mode makes in a loop
    speed_up: float  # of the motion as played, over the physical


def choose_timing(frequency: float, wind: Wind) -> Timing:
    """The first mode makes whole cycles, so that it resonates on a bin."""
    played = min(frequency, tuning.FASTEST_TRUNK, wind.fps / 8)
    periods = max(LOOP_PERIODS, int(np.ceil(LOOP_SECONDS * played)))
    frames = wind.loop_frames or round(periods * wind.fps / played)
    cycles = max(1, round(played * frames / wind.fps))
    return Timing(frequency, frames, cycles, cycles * wind.fps / frames / frequency)


def choose_cycles(timing: Timing, wind: Wind) -> Array:
    """Up to K bins, evenly spread in octaves from the loop's own to the fastest to be seen."""
    fastest = int(timing.loop_frames * min(tuning.FASTEST_BIN / wind.fps, 0.3))
    fastest = max(fastest, timing.first_cycles)
    for count in range(FREQUENCIES, 4 * FREQUENCIES):
        cycles = np.unique(np.round(np.geomspace(1, fastest, count)).astype(int))
        if len(cycles) >= FREQUENCIES:
            break
    cycles = cycles[:FREQUENCIES]
    cycles[np.abs(np.log(cycles / timing.first_cycles)).argmin()] = timing.first_cycles
    return cycles
