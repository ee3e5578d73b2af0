"""The length of a tree's loop, and the frequencies in it."""

from dataclasses import dataclass, replace

import numpy as np

from ..shot import Array
from . import tuning
from .spectrum import FREQUENCIES
from .tree import Wind

LOOP_PERIODS, LOOP_SECONDS = 4, 8.0  # the least of each, in a loop of automatic length
SHARED_BINS, NEAR_BIN = 8, 0.03  # the most that many plants add, until each is this near to one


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


def share_loop(frequencies: list[float], wind: Wind) -> tuple[list[Timing], Array]:
    """One loop and its bins for many plants, with a bin at or near each one's first frequency."""
    slow = float(np.percentile(frequencies, 20))
    frames = wind.loop_frames or choose_timing(slow, wind).loop_frames * (
        1 + (len(frequencies) > 1)
    )
    timings = [choose_timing(each, replace(wind, loop_frames=frames)) for each in frequencies]
    cycles, wanted = choose_cycles(timings[0], wind), np.array([t.first_cycles for t in timings])
    while (misses := np.abs(np.log(wanted[:, None] / cycles))).min(axis=1).max() > NEAR_BIN:
        if len(cycles) >= FREQUENCIES + SHARED_BINS:
            break
        cycles = np.union1d(cycles, wanted[misses.min(axis=1).argmax()])
    nearest = cycles[misses.argmin(axis=1)].tolist()
    pairs = zip(frequencies, nearest, strict=True)
    return [Timing(own, frames, n, n * wind.fps / frames / own) for own, n in pairs], cycles
