"""Run a list of compiled CPU kernels on several threads, without going back to Python.

A substep has dozens of short kernels, and waking a thread takes longer than most of them. So while
a list runs, the workers watch their mailboxes. The leader posts a call in each, runs its own, and
then takes back any that is still there. A worker that is late, or has no core, holds nobody up.
"""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue

import warp as wp

from .threads import on_each_device

EMPTY, TAKEN = wp.constant(wp.uint64(0)), wp.constant(wp.uint64(1))  # else, a call's address
IS_RUNNING = 0  # the leader's mailbox says this instead
MAILBOX_WIDTH = 16  # numbers, so that no two share a line of cache
SPINS = 200_000  # looks at a mailbox, in about 0.1 ms, before the core is offered to another thread
if sys.platform == "win32":
    YIELD = ctypes.windll.kernel32.SwitchToThread
else:
    YIELD = ctypes.CDLL(None).sched_yield


@wp.struct
class Call:
    """Of a native function with two arguments: a kernel's bounds and its parameters."""

    function: wp.uint64
    first: wp.uint64
    second: wp.uint64


@wp.struct
class Task:
    """Calls that run side by side, no more than there are threads."""

    calls: wp.vec2i  # a range
    flag: wp.uint64  # the address of an int, or 0
    otherwise: int  # the task to go on with if that int is 0


def on_cpu(snippet: str, otherwise: str = "") -> str:
    return on_each_device(otherwise, snippet)


BOX = f"(mailboxes.data + {MAILBOX_WIDTH} * thread)"


@wp.func_native(on_cpu(f"return __atomic_load_n({BOX}, __ATOMIC_ACQUIRE);", "return 0;"))
def look(mailboxes: wp.array2d[wp.uint64], thread: int) -> wp.uint64: ...
@wp.func_native(on_cpu(f"__atomic_store_n({BOX}, value, __ATOMIC_RELEASE);"))
def post(mailboxes: wp.array2d[wp.uint64], thread: int, value: wp.uint64) -> None: ...
@wp.func_native(on_cpu(f"return __sync_bool_compare_and_swap({BOX}, call, 1);", "return false;"))
def take(mailboxes: wp.array2d[wp.uint64], thread: int, call: wp.uint64) -> bool: ...
@wp.func_native(
    on_cpu("auto c = (wp::uint64*)call; ((void (*)(wp::uint64, wp::uint64))c[0])(c[1], c[2]);")
)
def make(call: wp.uint64) -> None: ...
@wp.func_native(on_cpu("return (wp::uint64)(calls.data + index);", "return 0;"))
def address_of(calls: wp.array[Call], index: int) -> wp.uint64: ...
@wp.func_native(on_cpu("return !flag || *(volatile int*)flag;", "return false;"))
def is_set(flag: wp.uint64) -> bool: ...


@wp.func
def answer(mailboxes: wp.array2d[wp.uint64], thread: int) -> None:
    """Make the call that waits in a mailbox, if one does."""
    call = look(mailboxes, thread)
    if call > TAKEN and take(mailboxes, thread, call):
        make(call)
        post(mailboxes, thread, EMPTY)


@wp.func
def spin(spins: int, pause: wp.array[Call]) -> int:
    if spins == SPINS:
        make(address_of(pause, 0))
    return (spins + 1) % (SPINS + 1)


@wp.kernel(enable_backward=False)
def follow(mailboxes: wp.array2d[wp.uint64], pause: wp.array[Call], thread: int) -> None:
    spins = int(0)
    while look(mailboxes, IS_RUNNING) != EMPTY:
        answer(mailboxes, thread)
        spins = spin(spins, pause)


@wp.kernel(enable_backward=False)
def lead(
    mailboxes: wp.array2d[wp.uint64],
    pause: wp.array[Call],
    calls: wp.array[Call],
    tasks: wp.array[Task],
    repeats: int,
) -> None:
    for _ in range(repeats):
        index = int(0)
        while index < tasks.shape[0]:
            task = tasks[index]
            count = wp.where(is_set(task.flag), task.calls[1] - task.calls[0], -1)
            index = wp.where(count < 0, task.otherwise, index + 1)
            for thread in range(1, count):
                post(mailboxes, thread, address_of(calls, task.calls[0] + thread))
            if count > 0:
                make(address_of(calls, task.calls[0]))
            for thread in range(1, count):
                answer(mailboxes, thread)
            spins = int(0)
            for thread in range(1, count):
                while look(mailboxes, thread) != EMPTY:
                    spins = spin(spins, pause)


def address(function: object) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


def work(alarms: SimpleQueue, following: wp.Launch) -> None:
    while alarms.get():
        following.launch()


class ThreadPool:
    def __init__(self, count: int) -> None:
        self.count = count
        self._mailboxes = wp.zeros((count, MAILBOX_WIDTH), dtype=wp.uint64, device="cpu")
        self._boxes = self._mailboxes.numpy()
        self._pause = wp.zeros(1, dtype=Call, device="cpu")
        self._pause.numpy()["function"] = address(YIELD)
        self._alarms: list[SimpleQueue] = [SimpleQueue() for _ in range(1, count)]
        for thread, alarms in enumerate(self._alarms, 1):
            following = self._launch(follow, thread)
            threading.Thread(target=work, args=(alarms, following), daemon=True).start()
            weakref.finalize(self, alarms.put, False)

    def _launch(self, kernel: wp.Kernel, *inputs: object) -> wp.Launch:
        arguments = [self._mailboxes, self._pause, *inputs]
        return wp.launch(kernel, 1, arguments, device="cpu", record_cmd=True)

    def runner(self, calls: wp.array, tasks: wp.array) -> Callable[[int], None]:
        """Calling the result runs those tasks in order, so many times."""
        leading = self._launch(lead, calls, tasks, 1)

        def run(repeats: int) -> None:
            leading.set_param_by_name("repeats", repeats)
            self._boxes[IS_RUNNING, 0] = 1
            try:
                for alarms in self._alarms:
                    alarms.put(True)
                leading.launch()
            finally:
                self._boxes[IS_RUNNING, 0] = 0

        return run
