"""A bake's results on disk, which its worker appends to while Blender reads. Needs only numpy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..io.array_files import append
from ..shot import Array

CELL = np.dtype([("position", "<f4", 3), ("rotation", "<f2", 4), ("strain", "<f2")])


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


def append_samples(
    folder: Path, body: int, times: Array, values: Array, bones: Array | None
) -> None:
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
    """(samples,) frames since the first."""
    return np.fromfile(folder / f"body{body}.times", "<f8")


def read_sample(
    folder: Path, body: int, sample: int, shape: tuple[int, int], rows: slice = slice(None)
) -> Array:
    """Those `rows` of one that has that shape."""
    (start, end, _), width = rows.indices(shape[0]), shape[1]
    path, offset = folder / f"body{body}.values", 4 * width * (shape[0] * sample + start)
    return np.fromfile(path, "<f4", width * (end - start), offset=offset).reshape(-1, width)


def append_bend(folder: Path, tree: int, plant: int, frame: int, motions: Array) -> None:
    """(J, 7) of a plant's nodes: see `Baking.bends`. Frames at which it is still are left out."""
    append(folder / f"tree{tree}.{plant}.motions", motions.astype("<f4"))
    append(folder / f"tree{tree}.{plant}.frames", np.array([frame], "<i4"))


def read_bends(folder: Path, tree: int) -> Iterator[tuple[int, Array, Array]]:
    """Each plant that was bent: its number, (T,) frames since the first, and (T, J, 7) motions."""
    for path in sorted(folder.glob(f"tree{tree}.*.frames")):
        if len(frames := np.fromfile(path, "<i4")):
            motions = np.fromfile(path.with_suffix(".motions"), "<f4")
            yield int(path.suffixes[0][1:]), frames, motions.reshape(len(frames), -1, 7)
