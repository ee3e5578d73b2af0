"""Threads for numpy and scipy, which let go of Python's lock while they work on large arrays."""

import os
from concurrent.futures import ThreadPoolExecutor


def array_threads(most: int = 8) -> ThreadPoolExecutor:
    """A thread for each core. BLAS's own would wait for them, so limit those to one meanwhile."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, most))
