"""What a shot will cost on this machine, from a trial of its first frame."""

import time
from typing import Any

import numpy as np
import warp as wp

from ..shot import Shot
from . import overlaps
from .baking import Baking

LIBRARIES = 330e6  # bytes that Python, Warp and scipy take
ALWAYS = 2**30  # as a step: flesh that is stirred until then never sleeps


def time_frame(baking: Baking) -> float:
    start = time.perf_counter()
    baking.step()
    return time.perf_counter() - start


def estimate(shot: Shot) -> dict[str, Any]:
    """Seconds for a frame with all flesh at rest and with all of it moving; bytes of memory."""
    baking = Baking(shot)
    solver = baking.solver
    wp.load_module(overlaps, "cpu")  # which the first frame would else compile
    at_rest = time_frame(baking)
    solver.flesh.stirred.fill_(ALWAYS)
    statuses = solver.skeletons.statuses.numpy().copy()
    statuses["has_departed"] = True
    solver.skeletons.statuses.assign(statuses)
    moving = time_frame(baking)
    arrays = [array for name, array in solver.arrays.named().items() if name != "skins.offsets"]
    return {
        "particles": baking.particle_counts(),
        "legless": baking.legless(),
        "frame_seconds": sorted([at_rest, moving]),
        # The host keeps its own copy of the tables, and what they were made from.
        "memory": LIBRARIES + 3 * float(np.sum([array.capacity for array in arrays])),
    }
