"""What a shot will cost on this machine, from a trial of its first frame."""

import time
from typing import Any

import numpy as np
import warp as wp

from ..bodies.rows import array_fields
from ..mpm.state import Model, State
from ..shot import Shot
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
    at_rest = time_frame(baking)
    solver.state.stirred.fill_(ALWAYS)
    solver.state.departed.fill_(1)
    moving = time_frame(baking)
    arrays: list[wp.array] = [
        getattr(struct, name)
        for struct, kind in ((solver.model, Model), (solver.state, State))
        for name in array_fields(kind)
    ]
    return {
        "particles": baking.particle_counts(),
        "frame_seconds": sorted([at_rest, moving]),
        # The host keeps its own copy of the tables, and what they were made from.
        "memory": LIBRARIES + 3 * float(np.sum([array.capacity for array in arrays])),
    }
