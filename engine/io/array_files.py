"""Arrays in files that grow, so that a long shot need not fit in memory."""

from pathlib import Path

import numpy as np

from ..shot import Array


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


def append(path: Path, array: Array) -> None:
    """Not through a memory map, which a full disk would turn into a crash."""
    with open(path, "ab") as file:
        file.write(array.tobytes())
