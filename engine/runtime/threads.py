"""Share a kernel's items between the threads of a CPU, and one item between those of a GPU.

Warp's CPU kernels use one core, and their atomics are plain additions. So each thread takes its own
blocks of the items, and its own row of whatever is summed. Rows are added in a fixed order.

A GPU thread is slow by itself, so a team of them shares a long job, such as a skeleton. On a CPU a
team has one member.
"""

import warp as wp

from .cores import cores

BLOCK = 64  # neighbouring items that usually go to one thread; always a power of two
WHOLE = 0  # as a block: every thread gets every item
SAMPLES_PER_THREAD = 1500  # with fewer, a thread costs more than it saves
GPU_TEAM = 32  # a warp
GPU_BLOCK = 64  # threads; small blocks spread a small kernel over the whole card


@wp.struct
class Thread:
    index: int
    count: int
    block_bits: int  # a division would cost more than all the rest of a short kernel


@wp.func
def own_item(thread: Thread, number: int) -> int:
    """The item that has that number among a thread's own."""
    blocks = thread.index + (thread.count - 1) * (number >> thread.block_bits)
    return number + (blocks << thread.block_bits)


@wp.func
def total_of(rows: wp.array2d[float], item: int) -> float:
    total = float(0.0)
    for row in range(rows.shape[0]):
        total += rows[row, item]
    return total


@wp.func
def note_greatest(rows: wp.array2d[float], row: int, item: int, value: float) -> None:
    """It seldom writes, so threads seldom wait for each other. What is no number is infinite."""
    if not value <= rows[row, item]:
        wp.atomic_max(rows, row, item, wp.where(value == value, value, wp.inf))


def share_of(items: int, index: int, count: int, block: int) -> int:
    """How many of them are that thread's."""
    if block == WHOLE:
        return items
    rounds, left = divmod(items, count * block)
    return rounds * block + min(max(left - index * block, 0), block)


def on_each_device(gpu: str, cpu: str) -> str:
    return f"\n#ifdef __CUDA_ARCH__\n{gpu}\n#else\n{cpu}\n#endif\n"


@wp.func_native(on_each_device(f"return {GPU_TEAM};", "return 1;"))
def team_size() -> int: ...


@wp.func_native(on_each_device("__syncwarp();", ""))
def meet_team() -> None:
    """Wait until all its members are here, and see what they have written."""


@wp.func_native(
    on_each_device("for (int n = 16; n; n /= 2) own += __shfl_xor_sync(~0u, own, n);", "")
    + "return own;"
)
def team_sum(own: float) -> float: ...


def threads_for(device: wp.Device, samples: int, threads: int) -> int:
    """`threads` is what was asked for, or 0."""
    usual = min(cores(), max(samples // SAMPLES_PER_THREAD, 1))
    return 1 if device.is_cuda else threads or usual
