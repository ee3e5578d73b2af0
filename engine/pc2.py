"""Write PC2 point caches, a row at a time. Needs only numpy."""

import struct
from collections.abc import Iterable
from pathlib import Path

from .shot import Array

HEADER = struct.Struct("<12siiffi")  # signature, version, vertices, start, sampling, rows


def write_pc2(path: Path, rows: Iterable[Array]) -> None:
    """Each row is (V, 3) positions."""
    with open(path, "wb") as file:
        file.seek(HEADER.size)
        count = vertices = 0
        for row in rows:
            file.write(row.astype("<f4").tobytes())
            count, vertices = count + 1, len(row)
        file.seek(0)
        file.write(HEADER.pack(b"POINTCACHE2", 1, vertices, 0.0, 1.0, count))
