"""Any scan file to a `Scan`. The format modules give a refusal's cause; the name is added here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import BakeError
from ...limits import MOST_FILE_BYTES, require_at_most
from ...shot import Array
from . import MESH_SUFFIXES, SUFFIXES
from .colmap import cameras_beside, is_part_of_model, read_colmap
from .e57 import read_e57
from .las import read_las
from .pictures import Decoder, decode_with_pillow
from .ply import read_ply
from .scan import Scan, Splats
from .sog import read_sog
from .sog_files import META
from .splat import read_splat
from .spz import read_spz
from .text import read_text

READERS = {
    ".ply": read_ply,
    ".las": read_las,
    ".laz": read_las,
    ".e57": read_e57,
    ".splat": read_splat,
    ".spz": read_spz,
    ".bin": read_colmap,
    ".ini": read_colmap,
}
SOG_SUFFIXES = (".sog", ".json")
COLMAP_FOLDER = re.compile(r"[0-9]{0,2}|sparse|dense")


def read_scan(path: Path, decode: Decoder = decode_with_pillow) -> Scan:
    """The file's finite points, or a BakeError that names the file and the cause."""
    suffix = path.suffix.lower()
    # Rows that overflow or hold NaN are dropped afterwards.
    with refusals_by_name(path), np.errstate(all="ignore"):
        if suffix in MESH_SUFFIXES:
            raise BakeError("only Import Scan, in Blender, reads this format")
        if suffix not in SUFFIXES:
            raise BakeError(f"scans are read from {', '.join(SUFFIXES + MESH_SUFFIXES)} files")
        check_size(path)
        if is_part_of_model(path):
            return finite_part(read_colmap(path))
        is_sog = suffix in SOG_SUFFIXES
        scan = finite_part(
            read_sog(path, decode) if is_sog else READERS.get(suffix, read_text)(path)
        )
        return replace(scan, cameras=cameras_beside(path, scan.positions))


def distinct_scans(paths: list[Path]) -> list[Path]:
    """Of files that were picked together: one for each scan, without those that only serve one."""
    scans: dict[Path, Path] = {}
    for path in paths:
        if is_part_of_model(path):
            scans.setdefault(path.parent, path)
        elif path.suffix.lower() not in (".bin", ".json", ".ini") or path.name.lower() == META:
            scans[path] = path
    return list(scans.values()) or paths


def name_of(path: Path) -> str:
    """A scan of several files has the name of its folder, or of the project that holds that."""
    if not (path.name.lower() == META or is_part_of_model(path)):
        return path.stem
    names = (folder.name for folder in path.absolute().parents)
    return next((name for name in names if not COLMAP_FOLDER.fullmatch(name)), path.stem)


def check_size(path: Path) -> None:
    if path.stat().st_size == 0:
        raise BakeError("the file is empty")
    require_at_most("it", path.stat().st_size, MOST_FILE_BYTES, "bytes")


@contextmanager
def refusals_by_name(path: Path) -> Iterator[None]:
    try:
        yield
        return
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
    return part_of(scan, keep)


def part_of(scan: Scan, keep: Array) -> Scan:
    """With the (N,) points that are kept, and the faces that use only those."""
    splat_arrays = list(vars(scan.splats).values()) if scan.splats else []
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
