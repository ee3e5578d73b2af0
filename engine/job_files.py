"""The files through which Blender and the worker talk. They last for one bake. Needs only numpy."""

import itertools
import time
from pathlib import Path

import numpy as np

from .records import decode, encode
from .shot import Animation, Array, Body, Regions, Shot


def save_shot(shot: Shot, folder: Path) -> None:
    """An array that is already a memory map of a .npy file in `folder` is not written again."""
    numbers = itertools.count()

    def put(array: Array) -> str:
        if isinstance(array, np.memmap) and Path(str(array.filename)).parent.samefile(folder):
            array.flush()
            return Path(str(array.filename)).name
        np.save(folder / (name := f"array{next(numbers)}.npy"), array)
        return name

    (folder / "shot.part").write_text(encode(shot, put))
    (folder / "shot.part").replace(folder / "shot.json")


def load_shot(folder: Path) -> Shot:
    """Waits until it has been saved."""
    while not (folder / "shot.json").exists():
        time.sleep(0.01)

    def get(name: str) -> Array:
        return np.asarray(np.load(folder / name, mmap_mode="r"))

    shot: Shot = decode((folder / "shot.json").read_text(), get, (Shot, Body, Animation, Regions))
    return shot


def append_rows(folder: Path, body: int, times: Array, values: Array, bones: Array | None) -> None:
    for name, array, kind in (
        ("values", values, "f4"),
        ("bones", bones, "f4"),
        ("times", times, "f8"),
    ):
        if array is not None:
            with open(folder / f"body{body}.{name}", "ab") as file:
                file.write(array.astype(f"<{kind}").tobytes())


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
