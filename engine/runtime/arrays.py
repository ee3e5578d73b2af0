"""The arrays of the solver's systems: how they are declared, made, saved and given to kernels.

A system is a Warp struct of arrays. A function that is not inlined copies the systems that it is
given, so long ones that run often are marked `inline=True`.
"""

import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from ..shot import Array

# Set before any kernel is declared: adjoints would triple the time to compile.
wp.config.enable_backward = False

Tables = dict[str, Array]  # host arrays, by name
Starts = Counter[str]  # how many rows each table has so far
Rows = dict[str, slice]  # that one body has in each table
Extent = tuple[str | int, ...]  # a name stands for the length of that table, or for that count
Launch = Callable[[Any], object]  # takes a `Thread`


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


def table(struct: Any, count: int, **columns: Any) -> Array:
    rows = np.zeros(count, struct.numpy_dtype())
    for name, column in columns.items():
        rows[name] = column
    return rows


class Arrays:
    """A shot's tables, in which body follows body, and the systems that are made from them."""

    def __init__(self, device: wp.Device) -> None:
        self.device, self.counts = device, Starts(threads=1)
        self.systems: dict[str, Any] = {}
        self.modules: dict[Any, None] = {}  # of the kernels that will be launched, in order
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
            return wp.array(self.table(start), **options)
        if start is None or 0 in shape:
            return wp.empty(shape, **options)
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
                values = self._allocate(layout, old).numpy()
                values[..., :kept] = old.numpy()[..., :kept]
                resized = wp.array(values, dtype=old.dtype, device=self.device)
                setattr(self.systems[name], field, resized)

    def save(self) -> Tables:
        return {name: array.numpy().copy() for name, array in self.named(lasting=True).items()}

    def restore(self, saved: Tables, keeping: Sequence[Rows] = ()) -> None:
        """Apart from the rows of the bodies that it is `keeping`."""
        for (name, field), layout in self._layouts.items():
            if (values := saved.get(f"{name}.{field}")) is not None:
                array = getattr(self.systems[name], field)
                for rows in (each[str(layout.shape[0])] for each in keeping):
                    values[rows] = array.numpy()[rows]
                array.assign(values)

    def kernel(self, kernel: wp.Kernel, items: str | int | Extent, *inputs: object) -> Launch:
        """Over those items. It gets the systems that it names, `thread`, and then the `inputs`."""
        names = inspect.signature(kernel.func).parameters
        size = self._size(items if isinstance(items, tuple) else (items,))
        if all(size):
            self.modules[kernel.module] = None

        def launch(thread: Any) -> None:
            known = self.systems | {"thread": thread}
            arguments = [known[name] for name in names if name in known]
            wp.launch(kernel, size, [*arguments, *inputs], device=self.device)

        return launch
