"""The files through which Blender and the worker talk. They last for one bake. Needs only numpy."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .shot import Animation, Array, Body, Shot

RECORDS = {record.__name__: record for record in (Shot, Body, Animation)}


def save_shot(shot: Shot, folder: Path) -> None:
    """An array that is already a memory map of a .npy file in `folder` is not written again."""
    names = (f"array{n}.npy" for n in range(1 << 30))

    def encode(value: Any) -> Any:
        if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": type(value).__name__, **members}
        if isinstance(value, np.memmap) and Path(str(value.filename)).parent.samefile(folder):
            value.flush()
            return {"array": Path(str(value.filename)).name}
        np.save(folder / (name := next(names)), value)
        return {"array": name}

    (folder / "shot.json").write_text(json.dumps(shot, default=encode))


def load_shot(folder: Path) -> Shot:
    def decode(members: dict[str, Any]) -> Any:
        if "array" in members:
            return np.asarray(np.load(folder / members["array"], mmap_mode="r"))
        return RECORDS[members.pop("record")](**members)

    shot: Shot = json.loads((folder / "shot.json").read_text(), object_hook=decode)
    return shot


def append_rows(folder: Path, body: int, times: Array, values: Array) -> None:
    with open(folder / f"body{body}.values", "ab") as file:
        file.write(values.astype("<f4").tobytes())
    with open(folder / f"body{body}.times", "ab") as file:
        file.write(times.astype("<f8").tobytes())


def read_times(folder: Path, body: int) -> Array:
    """(rows,) frames since the first."""
    return np.fromfile(folder / f"body{body}.times", "<f8")


def read_row(folder: Path, body: int, row: int, shape: tuple[int, int]) -> Array:
    count = shape[0] * shape[1]
    path = folder / f"body{body}.values"
    return np.fromfile(path, "<f4", count, offset=4 * count * row).reshape(shape)
