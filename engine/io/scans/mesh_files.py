"""Look over an OBJ, glTF or FBX file before Blender's importers, which allocate what it claims."""

import json
import re
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import numpy as np

from ...errors import BakeError
from ...limits import LONGEST_HEADER, MOST_POINTS, require_at_most, require_modest_expansion
from ...shot import Array
from .scan import check_count

GLB = struct.Struct("<4s4xII4x")  # its signature, its length, and that of its JSON
FBX = b"Kaydara FBX Binary  \0\x1a\0"
FBX_ARRAY = struct.Struct("<cI")  # the type and the number of its items
FBX_ITEM_BYTES = {b"b": 1, b"i": 4, b"f": 4, b"l": 8, b"d": 8}
VERTEX = re.compile(rb"^[ \t]*v[ \t]+(\S+[ \t]+\S+[ \t]+\S+)", re.M)
SHORTEST_VERTEX = len("v 0 0 0\n")
PIECE_BYTES = 1 << 24
ON_THE_MAP = 1e4  # beyond this, single precision is coarser than a millimetre
CUT_OFF = "it is cut off or damaged: it holds less than it declares"


def check_mesh_file(path: Path) -> None:
    check = {".obj": check_obj, ".fbx": check_fbx}.get(path.suffix.lower(), check_gltf)
    with path.open("rb") as file:
        try:
            check(file, path)
        except struct.error:
            raise BakeError(CUT_OFF) from None


def check_obj(file: BinaryIO, path: Path) -> None:
    if b"\0" in (start := file.read(LONGEST_HEADER)):
        raise BakeError("it is not an OBJ file, which is plain text")
    if b"\rv " in start and b"\n" not in start:
        raise BakeError(
            "it has classic Mac line ends (CR), which Blender's importer cannot read. "
            "Save it with Windows or Unix line ends"
        )
    if path.stat().st_size > SHORTEST_VERTEX * MOST_POINTS:
        file.seek(0)
        count = 0
        for piece in iter(partial(file.read, PIECE_BYTES), b""):
            if (count := count + piece.count(b"\nv ")) > MOST_POINTS:
                raise BakeError(f"it has more points than the limit of {MOST_POINTS:,}")


def far_vertices(path: Path) -> Array | None:
    """(V, 3) of an OBJ file in map coordinates, with the digits that Blender's importer drops."""
    with path.open("rb") as file:
        start = file.read(LONGEST_HEADER)
        try:
            first = VERTEX.search(start)
            if not first or max(abs(float(word)) for word in first[1].split()) < ON_THE_MAP:
                return None
            return np.loadtxt(VERTEX.findall(start + file.read()), ndmin=2)
        except ValueError:
            raise BakeError("it is damaged: a vertex is not three numbers") from None


def stored_bytes(buffer: dict[str, str], folder: Path) -> int:
    """Of a glTF buffer that is a file of its own."""
    if (uri := buffer.get("uri", "data:")).startswith("data:"):
        return 0
    if not (path := folder / unquote(uri)).is_file():
        raise BakeError(f'its file "{unquote(uri)[:60]}" is missing')
    if path.stat().st_size < int(buffer["byteLength"]):
        raise BakeError(f'its file "{path.name}" is cut off')
    return path.stat().st_size


def check_gltf(file: BinaryIO, path: Path) -> None:
    size = text_length = path.stat().st_size
    if file.read(4) == b"glTF":
        file.seek(0)
        _, length, text_length = GLB.unpack(file.read(GLB.size))
        if max(length, text_length) > size:
            raise BakeError(CUT_OFF)
    else:
        file.seek(0)
        if not file.read(LONGEST_HEADER).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            raise BakeError("it is not a glTF file")
        file.seek(0)
    try:
        scene = json.loads(file.read(text_length))
        counts = [int(accessor["count"]) for accessor in scene.get("accessors", ())]
        places = {
            part["attributes"]["POSITION"]
            for mesh in scene.get("meshes", ())
            for part in mesh["primitives"]
            if "POSITION" in part["attributes"]
        }
        check_count(sum(counts[index] for index in places))
        stored = sum(stored_bytes(buffer, path.parent) for buffer in scene.get("buffers", ()))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise BakeError("it is damaged, cut off or not a glTF file") from None
    # An accessor with no data stands for that many zeros.
    require_modest_expansion("it", size + stored, 4 * sum(map(abs, counts)))


def fbx_arrays(file: BinaryIO, size: int) -> Iterator[tuple[bytes, int]]:
    """The name and the unpacked bytes of each. A node's children follow its properties."""
    (version,) = struct.unpack("<I", file.read(4))
    node = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")
    last = 0  # where the top level's present node ends
    while True:
        is_top = file.tell() >= last
        end, count, length, name_length = node.unpack(file.read(node.size))
        if is_top and not end:
            return
        name, start, last = file.read(name_length), file.tell(), max(last, end)
        if max(end, start + length) > size or (not end and (count or length)):
            raise BakeError(CUT_OFF)
        if count == 1 and length >= FBX_ARRAY.size:
            kind, items = FBX_ARRAY.unpack(file.read(FBX_ARRAY.size))
            yield name, items * FBX_ITEM_BYTES.get(kind, 0)
        file.seek(start + length)


def check_fbx(file: BinaryIO, path: Path) -> None:
    if file.read(len(FBX)) != FBX:
        file.seek(0)
        if b"FBXHeaderExtension" not in file.read(LONGEST_HEADER):
            raise BakeError("it is not an FBX file")
        return  # text, which can claim nothing that it does not hold
    arrays = list(fbx_arrays(file, size := path.stat().st_size))
    points = sum(length for name, length in arrays if name == b"Vertices") // 24
    require_at_most("it", points, MOST_POINTS, "points")
    require_modest_expansion("it", size, sum(length for _, length in arrays))
