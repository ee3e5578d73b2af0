"""Niantic's .spz: one gzip stream in versions 2 and 3, a Zstandard stream a field in version 4."""

import gzip
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...errors import BakeError
from ...limits import require_modest_expansion
from ...shot import Array
from .scan import HARMONIC_COUNTS, Scan, Splats, check_count, splat_scan, whole_quaternions

MAGIC = b"NGSP"
GZIP_MAGIC = b"\x1f\x8b"
HEADER = struct.Struct("<4sIIBBBB")
HAS_EXTENSIONS = 0x2
MAX_EXTENSION_BYTES = 1 << 20
PIECE_BYTES = 1 << 20
# Bytes span 1 / 0.15 of the base coefficient, which leaves room for colours outside 0 to 1.
BASE_SCALE = 0.15
CUT_OFF = "it is cut off: it holds less than its header declares"
TOO_LONG = "it is damaged: it expands to more than its header declares"


@dataclass
class Header:
    version: int
    count: int
    degree: int
    fraction_bits: int
    flags: int
    stream_count: int  # version 4

    def field_sizes(self) -> list[int]:
        """Bytes of the positions, opacities, colours, scales, rotations and harmonics."""
        widths = (9, 1, 3, 3, 3 if self.version == 2 else 4, 3 * HARMONIC_COUNTS[self.degree])
        return [self.count * width for width in widths]


def read_spz(path: Path) -> Scan:
    size = path.stat().st_size
    with path.open("rb") as file:
        read_fields = gzip_fields if file.peek(2).startswith(GZIP_MAGIC) else zstd_fields
        try:
            header, fields = read_fields(file, size)
        except (EOFError, struct.error):
            raise BakeError(CUT_OFF) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise BakeError(f"it is damaged ({error})") from None
    return decode(header, fields)


def parse_header(data: bytes, versions: tuple[int, ...]) -> Header:
    if not data.startswith(MAGIC):
        raise BakeError("it is not an SPZ file")
    header = Header(*HEADER.unpack(data)[1:])
    if header.version not in (2, 3, 4):
        raise BakeError(f"it is SPZ version {header.version}, and only versions 2 to 4 are read")
    if header.version not in versions or header.degree > 4 or header.fraction_bits > 30:
        raise BakeError("its header is damaged")
    check_count(header.count)
    return header


def expand(read: Callable[[int], bytes], size: int) -> Array:
    """(size,) bytes, read in pieces so that memory follows the data and not the header's claim."""
    data = bytearray()
    while len(data) < size:
        piece = read(min(size - len(data), PIECE_BYTES))
        if not piece:
            raise BakeError(CUT_OFF)
        data += piece
    return np.frombuffer(data, np.uint8)


def gzip_fields(file: BinaryIO, file_size: int) -> tuple[Header, list[Array]]:
    with gzip.GzipFile(fileobj=file) as stream:
        header = parse_header(stream.read(HEADER.size), (2, 3))
        require_modest_expansion("it", file_size, sum(header.field_sizes()))
        fields = [expand(stream.read, size) for size in header.field_sizes()]
        # Reading to the end also verifies the checksum.
        spare = MAX_EXTENSION_BYTES if header.flags & HAS_EXTENSIONS else 0
        if len(stream.read(spare + 1)) > spare:
            raise BakeError(TOO_LONG)
    return header, fields


def zstd_fields(file: BinaryIO, file_size: int) -> tuple[Header, list[Array]]:
    header = parse_header(file.read(HEADER.size), (4,))
    try:
        import zstandard
    except ImportError:
        raise BakeError(
            "SPZ version 4 needs the zstandard module, which this Python lacks. "
            "Use a Blender from blender.org, or convert the file to PLY"
        ) from None
    (table_start,) = struct.unpack("<I", file.read(4))
    file.seek(table_start)
    table = [struct.unpack("<QQ", file.read(16)) for _ in range(header.stream_count)]
    # A field with no bytes has no stream.
    if [size for _, size in table] != [size for size in header.field_sizes() if size]:
        raise BakeError("it is damaged: its table of streams does not match its header")
    require_modest_expansion("it", file_size, sum(header.field_sizes()))
    if file.tell() + sum(packed for packed, _ in table) > file_size:
        raise BakeError(CUT_OFF)
    fields = [np.empty(0, np.uint8)] * 6
    for index, (packed, size) in enumerate(table):
        try:
            with zstandard.ZstdDecompressor().stream_reader(file.read(packed)) as stream:
                fields[index] = expand(stream.read, size)
                if stream.read(1):
                    raise BakeError(TOO_LONG)
        except zstandard.ZstdError as error:
            raise BakeError(f"it is damaged ({error})") from None
    return header, fields


def decode(header: Header, fields: list[Array]) -> Scan:
    count = header.count
    positions, opacities, colours, scales, rotations, harmonics = fields
    # In the top three bytes of an int32, a 24-bit number keeps its sign.
    padded = np.zeros((count, 3, 4), np.uint8)
    padded[..., 1:] = positions.reshape(count, 3, 3)
    harmonics = harmonics.reshape(count, HARMONIC_COUNTS[header.degree], 3)
    splats = Splats(
        scales=np.exp(scales.reshape(count, 3).astype(np.float32) / 16 - 10),
        rotations=np.roll(xyzw_rotations(rotations, header.version), 1, axis=1),
        opacities=opacities / 255,
        base=(colours.reshape(count, 3).astype(np.float32) / 255 - 0.5) / BASE_SCALE,
        harmonics=harmonics.astype(np.float32) / 128 - 1,
    )
    return splat_scan(padded.view("<i4")[..., 0] / 2.0 ** (8 + header.fraction_bits), splats, "Y")


def xyzw_rotations(data: Array, version: int) -> Array:
    """(N, 4) quaternions with w last."""
    if version == 2:
        xyz = data.reshape(-1, 3) / 127.5 - 1
        return whole_quaternions(xyz, np.full(len(xyz), 3))
    # Two bits name the largest component; each of the others has a sign bit and nine more.
    words = data.view("<u4")
    parts = words[:, None] >> np.array([20, 10, 0], np.uint32)
    smallest = np.where(parts & 512, -1, 1) * (parts & 511) * (np.sqrt(0.5) / 511)
    return whole_quaternions(smallest, words >> 30)
