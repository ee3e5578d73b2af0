"""Share a kernel's items between the threads of a CPU.

Warp's CPU kernels use one core, and their atomics are plain additions. So each thread takes its own
blocks of the items, and its own row of whatever is summed. Rows are added in a fixed order.
"""

import os

import warp as wp

BLOCK = 16  # neighbouring items that go to one thread
MOST_THREADS = 8
SAMPLES_PER_THREAD = 2500  # with fewer, waking a thread costs more than it saves


@wp.struct
class Thread:
    index: int
    count: int


@wp.func
def thread_of(item: int, threads: int) -> int:
    return (item // BLOCK) % threads


@wp.func
def is_in(thread: Thread, item: int) -> bool:
    return thread_of(item, thread.count) == thread.index


def threads_for(device: wp.Device, samples: int, threads: int) -> int:
    """`threads` is what was asked for, or 0."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    usual = min(cores or 1, MOST_THREADS, max(samples // SAMPLES_PER_THREAD, 1))
    return 1 if device.is_cuda else threads or usual
