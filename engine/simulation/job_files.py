"""The files through which Blender and the worker talk. Needs only numpy."""

import itertools
import time
from pathlib import Path
from typing import Any

import numpy as np

from ..io.file_system import patiently, put_in_place
from ..io.records import decode, encode
from ..shot import Animation, Array, Body, Goal, Regions, Shot

CELL = np.dtype([("position", "<f4", 3), ("rotation", "<f2", 4), ("strain", "<f2")])


class FrameFile:
    """(F, V, 3) positions in a .npy file, which is open only while one frame is written or read.

    A memory map would stop Windows from deleting it, and turn a full disk into a crash.
    """

    def __init__(self, path: Path, frame_count: int, vertex_count: int) -> None:
        self.path, self.shape = path, (frame_count, vertex_count, 3)
        with open(path, "wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": self.shape}
            np.lib.format.write_array_header_1_0(file, header)
            self._start = file.tell()

    def append(self, positions: Array) -> None:
        append(self.path, positions.astype("<f4"))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, frame: int) -> Array:
        count = 3 * self.shape[1]
        offset = self._start + 4 * count * range(len(self))[frame]
        return np.fromfile(self.path, "<f4", count, offset=offset).reshape(-1, 3)


def save_record(record: Shot | Goal, folder: Path, name: str) -> None:
    """A `FrameFile` has to be in `folder`, and is not written again."""
    numbers = itertools.count()

    def put(array: Array | FrameFile) -> str:
        if isinstance(array, FrameFile):
            return array.path.name
        np.save(folder / (file := f"{name}{next(numbers)}.npy"), array)
        return file

    (folder / "partial").write_text(encode(record, put))
    put_in_place(folder / "partial", folder / f"{name}.json")


def load_record(folder: Path, name: str) -> Any:
    """Waits until it has been saved."""
    while not (path := folder / f"{name}.json").exists():
        time.sleep(0.01)

    def get(file: str) -> Array:
        return np.asarray(np.load(folder / file, mmap_mode="r"))

    return decode(patiently(path.read_text), get, (Shot, Body, Animation, Regions, Goal))


def append(path: Path, array: Array) -> None:
    """Not through a memory map, which a full disk would turn into a crash."""
    with open(path, "ab") as file:
        file.write(array.tobytes())


def save_particles(folder: Path, cells: Array, places: Array, is_bone: Array) -> None:
    np.savez(folder / "particles.npz", cells=cells, places=places, is_bone=is_bone)


def append_cells(folder: Path, poses: Array, strains: Array) -> None:
    cells = np.empty(len(poses), CELL)
    cells["position"], cells["rotation"] = poses[:, :3], poses[:, 3:]
    cells["strain"] = strains.clip(0, 10)
    append(folder / "cells", cells)


def read_particles(folder: Path, frame: int) -> tuple[Array, Array, Array]:
    """At that many frames after the first: (P, 3) positions, m, strains, and which are bone."""
    with np.load(folder / "particles.npz") as file:
        owners, places, is_bone = file["cells"], file["places"], file["is_bone"]
    count = int(owners.max(initial=-1)) + 1
    cells = np.fromfile(folder / "cells", CELL, count, offset=frame * count * CELL.itemsize)[owners]
    axes, cosines = np.split(cells["rotation"].astype(np.float32), [3], axis=1)
    turned = places + 2 * np.cross(axes, np.cross(axes, places) + cosines * places)
    return cells["position"] + turned, cells["strain"], is_bone


def append_rows(folder: Path, body: int, times: Array, values: Array, bones: Array | None) -> None:
    for name, array, kind in (
        ("values", values, "f4"),
        ("bones", bones, "f4"),
        ("times", times, "f8"),
    ):
        if array is not None:
            append(folder / f"body{body}.{name}", array.astype(f"<{kind}"))


def read_bones(folder: Path, body: int, count: int) -> Array:
    """(frames after the first, count, 3, 4)."""
    return np.fromfile(folder / f"body{body}.bones", "<f4").reshape(-1, count, 3, 4)


def read_times(folder: Path, body: int) -> Array:
    """(rows,) frames since the first."""
    return np.fromfile(folder / f"body{body}.times", "<f8")


def read_row(folder: Path, body: int, row: int, shape: tuple[int, int]) -> Array:
    count = shape[0] * shape[1]
    path = folder / f"body{body}.values"
    return np.fromfile(path, "<f4", count, offset=4 * count * row).reshape(shape)
