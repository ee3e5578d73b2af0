"""The kernels of holds and joints. The sweeps of `contact` meet both again, between these two."""

from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from .holding import place_held, start_holds
from .joints import remember_loads, start_joints


def tying_stage(arrays: Arrays) -> Stage:
    """Once the skeletons have their velocities, and before contacts are looked for."""
    return Stage(
        arrays.kernel(start_holds, int(arrays.counts["carried_links"] > 0)),
        arrays.kernel(start_joints, int(arrays.counts["couplings"] > 0)),
    )


def carrying_stage(arrays: Arrays) -> Stage:
    """Once all contacts have pushed."""
    return Stage(
        arrays.kernel(place_held, "carried_links"), arrays.kernel(remember_loads, "couplings")
    )
