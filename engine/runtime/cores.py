"""Threads for numpy, scipy and Warp, which let go of Python's lock while they work."""

import operator
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MOST_THREADS = 8


def cores() -> int:
    """That this process may use, and that are worth using."""
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(found or 1, MOST_THREADS)


def array_threads(most: int = MOST_THREADS) -> ThreadPoolExecutor:
    """A thread for each core. BLAS's own would wait for them, so limit those to one meanwhile."""
    return ThreadPoolExecutor(min(cores(), most))


def side_by_side(threads: int, *jobs: Callable[[], Any]) -> list[Any]:
    """Their results."""
    with array_threads(threads) as pool:
        return list(pool.map(operator.call, jobs))
