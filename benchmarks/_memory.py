"""The memory that bakes take."""

import resource

from bl_ext.user_default.piavatar.engine.runtime.worker_process import spare


def worker_memory() -> float:
    """GB, of the largest so far. It stops the worker, since only one that has ended is counted."""
    spare.stop()
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
