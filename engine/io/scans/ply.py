"""PLY files: points, meshes and Gaussian splats."""

import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyListProperty, PlyParseError

from ...errors import BakeError
from ...limits import LONGEST_HEADER
from ...shot import Array
from .compressed_ply import decode_compressed
from .ply_fields import columns, harmonics, names, numbered
from .scan import Scan, Splats, as_discs, check_count, colours_from_base, splat_scan, unit_colours

FACE_LISTS = {"vertex_indices", "vertex_index"}
COLOUR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
)
# The lists of a triangle mesh. Knowing their lengths, plyfile needs no loop over the faces.
TRIANGLE_LISTS = {"face": {"vertex_indices": 3, "vertex_index": 3, "texcoord": 6}}
CUT_OFF = "it is cut off: it holds less than its header declares"


def read_ply(path: Path) -> Scan:
    try:
        # numpy warns of empty lists and blank lines, which are harmless or refused.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            elements = read_elements(path)
    except UnicodeError:
        raise BakeError("it is not a PLY file, or has characters that are not ASCII") from None
    except (PlyParseError, ValueError, OverflowError) as error:
        raise BakeError(f"it is damaged, cut off or not a PLY file ({error})") from None
    vertices = elements["vertex"]
    fields = names(vertices)
    if "packed_position" in fields:
        return decode_compressed(elements)
    positions = columns(vertices, "xyz", np.float64)
    if "scale_0" in fields and "rot_0" in fields:
        return splat_scan(positions, splats(vertices), "-Y")
    scan = Scan(positions, colours(vertices))
    if len(elements.get("face", ())):
        scan.face_sizes, scan.face_vertices = polygons(elements["face"], len(positions))
    return scan


def read_elements(path: Path) -> dict[str, Array]:
    """Each element's rows, as a structured array."""
    with path.open("rb") as file:
        if b"end_header" not in file.read(LONGEST_HEADER):
            raise BakeError("it is damaged, cut off or not a PLY file: its header does not end")
        file.seek(0)
        # The public call allocates all that a header declares before it reads a row.
        header = PlyData._parse_header(file)
        check_count(header["vertex"].count if "vertex" in header else 0)
        declared = sum(element.count * least_row_bytes(element, header.text) for element in header)
        if any(
            element.count < 0 or (element.count and not element.properties) for element in header
        ):
            raise BakeError("its header is damaged")
        # The last line of text may have no line end.
        if declared > path.stat().st_size - file.tell() + header.text:
            raise BakeError(CUT_OFF)
        elements = {}
        first = header.elements[0]
        if header.text and first.name == "vertex" and not first.dtype().hasobject:
            elements["vertex"] = text_rows(file, first)
            if not any(element.count for element in header.elements[1:]):
                return elements
    try:
        data = PlyData.read(str(path), known_list_len=TRIANGLE_LISTS)
    except PlyElementParseError:
        if header.text:
            raise
        data = PlyData.read(str(path))
    return {element.name: element.data for element in data} | elements


def least_row_bytes(element: PlyElement, text: bool) -> int:
    if text:
        return 2 * len(element.properties)
    return sum(
        np.dtype(
            field.len_dtype if isinstance(field, PlyListProperty) else field.val_dtype
        ).itemsize
        for field in element.properties
    )


def text_rows(file: BinaryIO, element: PlyElement) -> Array:
    """Faster than plyfile, and keeps every digit of map coordinates that are declared as float."""
    dtype = [
        (field.name, "f8" if field.name.lower() in ("x", "y", "z") else field.dtype())
        for field in element.properties
    ]
    rows = np.loadtxt(file, dtype, comments=None, ndmin=1, max_rows=element.count)
    if len(rows) < element.count:
        raise BakeError(CUT_OFF)
    return rows


def splats(vertices: Array) -> Splats:
    scales = np.exp(numbered(vertices, "scale", 3 if "scale_2" in names(vertices) else 2))
    if "opacity_linear" in names(vertices):  # of splats that were merged, so it can pass 1
        opacities = columns(vertices, ["opacity_linear"]).clip(0, 1)
    else:
        opacities = 1 / (1 + np.exp(-columns(vertices, ["opacity"])))
    return Splats(
        scales=as_discs(scales) if scales.shape[1] == 2 else scales,
        rotations=numbered(vertices, "rot", 4),
        opacities=opacities[:, 0],
        base=numbered(vertices, "f_dc", 3),
        harmonics=harmonics(vertices),
    )


def colours(vertices: Array) -> Array | None:
    fields = names(vertices)
    for channels in COLOUR_NAMES:
        if fields.keys() >= set(channels):
            dtype = vertices.dtype[fields[channels[0]]]
            # Writers that declare char mean bytes.
            return unit_colours(columns(vertices, channels, "u1" if dtype == "i1" else dtype))
    return colours_from_base(numbered(vertices, "f_dc", 3)) if "f_dc_2" in fields else None


def polygons(faces: Array, vertex_count: int) -> tuple[Array, Array]:
    """(F,) sizes, and the corners of every face in one row."""
    lists = [name for name in faces.dtype.names or () if name in FACE_LISTS - names(faces).keys()]
    if not lists:
        raise BakeError('its faces lack the list "vertex_indices"')
    rows = faces[lists[0]]
    if rows.ndim == 2:
        sizes, corners = np.full(len(rows), rows.shape[1]), rows.ravel()
    else:
        sizes, corners = np.array([len(row) for row in rows]), np.concatenate(list(rows))
    corners = np.array(corners, np.int64)
    if ((corners < 0) | (corners >= vertex_count)).any():
        raise BakeError("it is damaged: a face uses a vertex that does not exist")
    return sizes, corners
