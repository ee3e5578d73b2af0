"""A CPU's threads share each kernel's items, and keep its stages in order."""

import numpy as np
import pytest
import warp as wp
from piavatar.engine.runtime import thread_pool
from piavatar.engine.runtime.arrays import Arrays
from piavatar.engine.runtime.graphs import Stage, capture
from piavatar.engine.runtime.thread_pool import ThreadPool
from piavatar.engine.runtime.threads import Thread, own_item

ARRAYS = Arrays(wp.get_device("cpu"))


@wp.kernel
def visit(thread: Thread, visits: wp.array2d[int]):
    visits[thread.index, own_item(thread, wp.tid())] += 1


@wp.kernel
def add_mirrored(thread: Thread, source: wp.array[int], target: wp.array[int]):
    item = own_item(thread, wp.tid())
    target[item] = (target[item] + 3 * source[source.shape[0] - 1 - item]) % 1009


@wp.kernel
def count_down(left: wp.array[int], runs: wp.array[int]):
    left[0] -= 1
    runs[0] += 1


def on_cpu(values):
    return wp.array(values, dtype=int, device="cpu")


@pytest.mark.parametrize("seed", range(12))
def test_each_item_goes_to_exactly_one_thread(seed):
    threads, bits, items = np.random.default_rng(seed).integers((1, 0, 1), (6, 6, 300)).tolist()
    block = 2**bits
    visits = on_cpu(np.zeros((threads, items)))
    stage = Stage(ARRAYS.kernel(visit, items, visits, block=block))
    capture([stage], ARRAYS.device, ThreadPool(threads))()
    assert (
        visits.numpy().tolist() == np.eye(threads)[:, np.arange(items) // block % threads].tolist()
    )


@pytest.mark.parametrize("has_workers", [True, False])
def test_a_kernel_sees_all_that_the_one_before_wrote(has_workers, monkeypatch):
    if not has_workers:  # as when they get no core
        monkeypatch.setattr(thread_pool, "work", lambda *_: None)
    first, second = np.random.default_rng(0).integers(0, 1009, (2, 5000))
    ours = on_cpu(first), on_cpu(second)
    stage = Stage(*(ARRAYS.kernel(add_mirrored, 5000, *pair) for pair in (ours, ours[::-1])))
    capture([stage], ARRAYS.device, ThreadPool(3))(400)
    for _ in range(400):
        second = (second + 3 * first[::-1]) % 1009
        first = (first + 3 * second[::-1]) % 1009
    assert ours[0].numpy().tolist() == first.tolist()


@pytest.mark.parametrize(("start", "expected"), [(0, 0), (3, 3), (9, 5)])
def test_a_stage_repeats_for_as_long_as_it_is_due(start, expected):
    left, runs, after = on_cpu([start]), on_cpu([0]), on_cpu([0])
    looping = Stage(ARRAYS.kernel(count_down, 1, left, runs), when=left, repeats=5)
    last = Stage(ARRAYS.kernel(count_down, 1, on_cpu([0]), after))
    capture([Stage(looping), last], ARRAYS.device, ThreadPool(2))()
    assert (runs.numpy()[0], after.numpy()[0]) == (expected, 1)
