"""The arrays of the solver's systems: how they are declared, made, saved and given to kernels.

A system is a Warp struct of arrays. A function that is not inlined copies the systems that it is
given, so long ones that run often are marked `inline=True`.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import warp as wp

from ..shot import Array
from .threads import BLOCK, GPU_BLOCK, GPU_TEAM, Thread, share_of

# Set before any kernel is declared: adjoints would triple the time to compile.
wp.config.enable_backward = False
# As on a GPU, a product and a sum are one instruction. And a kernel that was too long to be inlined
# in its loop would load the addresses of all its arrays again for each item.
wp.config.cpu_compiler_flags = f"{wp.config.cpu_compiler_flags} -ffp-contract=fast".replace(
    "-inline-threshold=9000", "-inline-threshold=40000"
)

Tables = dict[str, Array]  # host arrays, by name
Starts = Counter[str]  # how many rows each table has so far
Rows = dict[str, slice]  # that one body has in each table
Extent = tuple[str | int, ...]  # a name stands for the length of that table, or for that count
PARSING = threading.Lock()
CACHE_LINE = 128  # bytes


@dataclass
class Layout:
    shape: Extent = ()
    start: Any = 0  # a number, a struct's fields, a table's name, or None to leave it unwritten
    lasts: bool = False  # from one substep to the next


def fixed(table: str) -> Any:
    """A copy of that table. An array with no layout is that of the table with its own name."""
    return Layout(start=table)


def state(*shape: str | int, start: Any = 0) -> Any:
    return Layout(shape, start, lasts=True)


def scratch(*shape: str | int, start: Any = 0) -> Any:
    """It is written before it is read, so a checkpoint leaves it out."""
    return Layout(shape, start)


def system(declaration: type) -> Any:
    layouts = {name: each for name, each in vars(declaration).items() if isinstance(each, Layout)}
    for name in layouts:
        delattr(declaration, name)
    struct = wp.struct(declaration)
    struct.layouts = layouts
    return struct


@cache
def dtype_of(struct: Any) -> np.dtype:
    with PARSING:  # NumPy reads it as Python, which in 3.11 fails on two threads at once
        return np.dtype(struct.numpy_dtype())


def table(struct: Any, count: int, **columns: Any) -> Array:
    rows = np.zeros(count, dtype_of(struct))
    for name, column in columns.items():
        rows[name] = column
    return rows


@dataclass(eq=False)
class Launch:
    """A kernel over some items. One that takes a `thread` shares the first axis of those."""

    kernel: wp.Kernel
    size: tuple[int, ...]
    systems: dict[str, Any]
    inputs: tuple[object, ...]
    device: wp.Device
    block: int = BLOCK

    def commands(self, threads: int) -> Iterator[wp.Launch]:
        """One for each of that many threads, apart from those that get no item."""
        names = self.kernel.adj.arg_types
        for index in range(threads if "thread" in names else 1):
            thread, size = Thread(), self.size
            thread.index, thread.count = index, threads
            thread.block_bits = self.block.bit_length() - 1
            if "thread" in names:
                size = (share_of(size[0], index, threads, self.block), *size[1:])
            known = self.systems | {"thread": thread}
            arguments = [*(known[name] for name in names if name in known), *self.inputs]
            options = {"device": self.device, "block_dim": GPU_BLOCK, "record_cmd": True}
            if all(size):
                yield wp.launch(self.kernel, size, arguments, **options)

    def __call__(self) -> None:
        """Now, on this thread alone."""
        for command in self.commands(1):
            command.launch()


class Arrays:
    """A shot's tables, in which body follows body, and the systems that are made from them."""

    def __init__(self, device: wp.Device) -> None:
        self.device, self.counts = device, Starts(threads=1)
        self.team = GPU_TEAM if device.is_cuda else 1
        self.systems: dict[str, Any] = {}
        self._pieces: dict[str, list[Array]] = defaultdict(list)
        self._layouts: dict[tuple[str, str], Layout] = {}

    def add(self, tables: Tables) -> Rows:
        rows: Rows = defaultdict(lambda: slice(0, 0))
        for name, piece in tables.items():
            self._pieces[name].append(piece)
            rows[name] = slice(self.counts[name], self.counts[name] + len(piece))
            self.counts[name] += len(piece)
        return rows

    def table(self, name: str) -> Array:
        if len(pieces := self._pieces[name]) > 1:
            pieces[:] = [np.concatenate(pieces, dtype=pieces[0].dtype)]
        return pieces[0]

    def build(self, name: str, struct: Any, **shared: Any) -> Any:
        """Kernels get it as their parameter of that name. Other systems own what is `shared`."""
        self.systems[name] = built = struct()
        for field, declared in struct.vars.items():
            if field not in shared:
                layout = self._layouts[name, field] = struct.layouts.get(field, fixed(field))
                shared[field] = self._allocate(layout, declared.type)
            setattr(built, field, shared[field])
        return built

    def _size(self, shape: Extent) -> tuple[int, ...]:
        return tuple(self.counts[axis] if isinstance(axis, str) else axis for axis in shape)

    def _allocate(self, layout: Layout, kind: Any) -> wp.array:
        shape, start = self._size(layout.shape) or (0,) * kind.ndim, layout.start
        options = {"dtype": kind.dtype, "device": self.device}
        if isinstance(start, str) and self.counts[start]:
            values = self.table(start)
            if layout.shape[:1] == ("threads",):  # the first row has them
                values = np.pad(values[None], [(0, shape[0] - 1)] + [(0, 0)] * values.ndim)
            return wp.array(values, **options)
        if start is None or 0 in shape:
            return wp.empty(shape, **options)
        if (
            layout.shape[:1] == ("threads",)
            and shape[0] > 1
            and len(shape) <= 2
            and not layout.lasts
        ):
            # Cores that write to one line of cache take it from each other.
            width = shape[-1] if len(shape) == 2 else 1
            spare = -(-CACHE_LINE // wp.types.type_size_in_bytes(kind.dtype))
            rows = wp.zeros((shape[0], width + spare), **options)
            rows = rows[:, :width] if len(shape) == 2 else rows[:, 0]
            if start:
                rows.fill_(start)
            return rows
        if isinstance(start, dict):
            rows = table(kind.dtype, np.prod(shape, dtype=int), **start)
            return wp.array(rows.reshape(shape), **options)
        return wp.full(shape, start, **options) if start else wp.zeros(shape, **options)

    def named(self, lasting: bool = False) -> dict[str, wp.array]:
        """All that are not empty, or only those that outlast a substep."""
        chosen = (key for key, layout in self._layouts.items() if layout.lasts or not lasting)
        arrays = {f"{name}.{field}": getattr(self.systems[name], field) for name, field in chosen}
        return {name: array for name, array in arrays.items() if array.size}

    def resize(self, count: str, size: int) -> None:
        """Change the arrays whose last axis has that name. Graphs must then be captured again."""
        kept, self.counts[count] = min(self.counts[count], size), size
        for (name, field), layout in self._layouts.items():
            if layout.shape[-1:] == (count,):
                old = getattr(self.systems[name], field)
                resized = self._allocate(layout, old)
                if layout.lasts:
                    values = resized.numpy().copy()
                    values[..., :kept] = old.numpy()[..., :kept]
                    resized.assign(values)
                setattr(self.systems[name], field, resized)

    def save(self) -> Tables:
        return {name: array.numpy().copy() for name, array in self.named(lasting=True).items()}

    def restore(self, saved: Tables, keeping: Sequence[Rows] = ()) -> None:
        """Apart from the rows of the bodies that it is `keeping`."""
        for (name, field), layout in self._layouts.items():
            if (values := saved.get(f"{name}.{field}")) is not None:
                array = getattr(self.systems[name], field)
                by_thread = int(layout.shape[0] == "threads" and len(layout.shape) == 2)
                for rows in (each[str(layout.shape[by_thread])] for each in keeping):
                    where = (slice(None), rows)[-1 - by_thread :]
                    values[where] = array.numpy()[where]
                array.assign(values)

    def take_over(
        self, old: "Arrays", prefixes: tuple[str, ...], bodies: Sequence[tuple[Rows | None, Rows]]
    ) -> None:
        """The state so named. Each body is its rows there, or None to start anew, and here."""
        owned = {name for _, here in bodies for name, rows in here.items() if rows.stop}
        theirs = old.named(lasting=True)
        for name, array in self.named(lasting=True).items():
            if not (name.startswith(prefixes) and name in theirs):
                continue
            values, before = array.numpy().copy(), theirs[name].numpy()
            system, field = name.split(".")
            shape = self._layouts[system, field].shape
            axes = [axis for axis, table in enumerate(shape) if table in owned]
            if values.shape == before.shape and not axes:
                values = before
            for there, here in bodies if axes else ():
                whole, table = (slice(None),) * axes[0], str(shape[axes[0]])
                if there:
                    values[(*whole, here[table])] = before[(*whole, there[table])]
            array.assign(values)

    def kernel(
        self, kernel: wp.Kernel, items: str | int | Extent, *inputs: object, block: int = BLOCK
    ) -> Launch:
        """Over those items. It gets the systems that it names, `thread`, and then the `inputs`."""
        size = self._size(items if isinstance(items, tuple) else (items,))
        return Launch(kernel, size, self.systems, inputs, self.device, block)


class Mirror:
    """An array that the host reads or writes often. On a CPU, its `values` are the array itself."""

    def __init__(self, array: wp.array) -> None:
        self.array, self.values = array, array.numpy()

    @classmethod
    def of(cls, arrays: Arrays, shape: int | tuple[int, ...], dtype: Any) -> "Mirror":
        return cls(wp.zeros(shape, dtype=dtype, device=arrays.device))

    def send(self, values: Array | float | None = None) -> None:
        if values is not None:
            self.values[...] = values
        if self.array.device.is_cuda:
            self.array.assign(self.values)

    def fetch(self) -> Array:
        if self.array.device.is_cuda:
            self.values = self.array.numpy()
        return self.values
