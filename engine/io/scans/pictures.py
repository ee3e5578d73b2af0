"""The lossless pictures that splats are stored in. Blender decodes them itself, with no Pillow."""

import io
import struct
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...errors import BakeError
from ...shot import Array

# From a file's bytes to (height, width, 4) bytes of RGBA, from the top row, or a ValueError.
Decoder: TypeAlias = Callable[[bytes], Array]
PNG = b"\x89PNG\r\n\x1a\n"


def picture_size(data: bytes) -> tuple[int, int]:
    """Its width and height from its header, since a few bytes can decode to a gigabyte."""
    if len(data) >= 30 and data.startswith(PNG):
        return struct.unpack_from(">II", data, 16)
    if len(data) < 26 or (data[:4], data[8:12]) != (b"RIFF", b"WEBP"):
        raise BakeError("is not a WebP or PNG picture")
    if 8 + int.from_bytes(data[4:8], "little") > len(data):
        raise BakeError("is cut off")
    if data[12:16] == b"VP8L":
        bits = int.from_bytes(data[21:25], "little")
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    if data[12:16] == b"VP8X" and b"VP8L" in data:
        return 1 + int.from_bytes(data[24:27], "little"), 1 + int.from_bytes(data[27:30], "little")
    raise BakeError("is damaged, or was saved with lossy compression, which spoils splats")


def decode_with_pillow(data: bytes) -> Array:
    from PIL import Image

    try:
        return np.asarray(Image.open(io.BytesIO(data), formats=["WEBP", "PNG"]).convert("RGBA"))
    except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(error) from None
