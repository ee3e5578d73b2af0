"""Any scan file to a `Scan`. The format modules give a refusal's cause; the name is added here."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import BakeError
from ...limits import MOST_FILE_BYTES, require_at_most
from . import SUFFIXES
from .las import read_las
from .ply import read_ply
from .scan import Scan, Splats
from .splat import read_splat
from .spz import read_spz
from .text import read_text

READERS = {
    ".ply": read_ply,
    ".las": read_las,
    ".laz": read_las,
    ".splat": read_splat,
    ".spz": read_spz,
}


def read_scan(path: Path) -> Scan:
    """The file's finite points, or a BakeError that names the file and the cause."""
    suffix = path.suffix.lower()
    try:
        if suffix not in SUFFIXES:
            raise BakeError(f"scans are read from {', '.join(SUFFIXES)} files")
        if path.stat().st_size == 0:
            raise BakeError("the file is empty")
        require_at_most("it", path.stat().st_size, MOST_FILE_BYTES, "bytes")
        # Rows that overflow or hold NaN are dropped afterwards.
        with np.errstate(all="ignore"):
            return finite_part(READERS.get(suffix, read_text)(path))
    except BakeError as error:
        cause = str(error)
    except FileNotFoundError:
        cause = f"there is no such file in {path.parent}"
    except OSError as error:
        cause = error.strerror or str(error)
    except MemoryError:
        cause = "there is not enough memory for it"
    raise BakeError(f'Cannot read "{path.name}": {cause}.')


def finite_part(scan: Scan) -> Scan:
    """The scan without points or splats that are not finite, nor the faces that use them."""
    splat_arrays = list(vars(scan.splats).values()) if scan.splats else []
    keep = np.ones(len(scan.positions), bool)
    for values in (scan.positions, *splat_arrays):
        if not (is_finite := np.isfinite(values)).all():
            keep &= is_finite.all(axis=tuple(range(1, values.ndim)))
    if not keep.any():
        raise BakeError("it has no points with finite values")
    if scan.face_sizes is not None and scan.face_vertices is not None:
        sizes, vertices = scan.face_sizes, scan.face_vertices
        owners = np.repeat(np.arange(len(sizes)), sizes)
        whole = sizes >= 3
        whole[owners[~keep[vertices]]] = False
        renumbered = (np.cumsum(keep) - 1)[vertices[whole[owners]]]
        scan = replace(
            scan,
            face_sizes=sizes[whole].astype(np.int32) if whole.any() else None,
            face_vertices=renumbered.astype(np.int32) if whole.any() else None,
        )
    if keep.all():
        return scan
    return replace(
        scan,
        positions=scan.positions[keep],
        colours=None if scan.colours is None else scan.colours[keep],
        splats=Splats(*(values[keep] for values in splat_arrays)) if splat_arrays else None,
    )
