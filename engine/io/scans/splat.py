"""The .splat files of antimatter15's viewer: 32 bytes a splat, and no header."""

from pathlib import Path

import numpy as np

from ...errors import BakeError
from .scan import Scan, Splats, base_from_colours, check_count, splat_scan

RECORD = np.dtype(
    [("position", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("rotation", "u1", 4)]
)


def read_splat(path: Path) -> Scan:
    count, rest = divmod(path.stat().st_size, RECORD.itemsize)
    if rest:
        raise BakeError("it is cut off or not a .splat file: its size is no multiple of 32 bytes")
    check_count(count)
    records = np.fromfile(path, RECORD)
    # With no header, this is the only sign that the bytes are something else.
    if (records["scale"] < 0).any():
        raise BakeError("it is damaged or not a .splat file: some splats have a negative size")
    rgba = records["rgba"].astype(np.float32) / 255
    splats = Splats(
        scales=records["scale"],
        rotations=records["rotation"].astype(np.float32) - 128,
        opacities=rgba[:, 3],
        base=base_from_colours(rgba[:, :3]),
        harmonics=np.empty((count, 0, 3)),
    )
    return splat_scan(records["position"], splats, "-Y")
