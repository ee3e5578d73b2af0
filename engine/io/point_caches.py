"""PC2 and MDD point caches: a header, then samples of (V, 3) float32. Needs only numpy."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..shot import Array


def pc2_header(vertices: int, samples: int, start: float = 0.0, step: float = 1.0) -> bytes:
    """`start` and `step` are in frames. The samples are little-endian."""
    return struct.pack("<12siiffi", b"POINTCACHE2", 1, vertices, start, step, samples)


def mdd_header(vertices: int, seconds: Sequence[float]) -> bytes:
    """With each sample's time. The samples are big-endian."""
    return struct.pack(f">ii{len(seconds)}f", len(seconds), vertices, *seconds)


def write_pc2(path: Path, samples: Iterable[Array]) -> None:
    with open(path, "wb") as file:
        count = vertices = 0
        file.write(pc2_header(vertices, count))
        for sample in samples:
            file.write(sample.astype("<f4", "C", copy=False).data)
            count, vertices = count + 1, len(sample)
        file.seek(0)
        file.write(pc2_header(vertices, count))
