"""LAS and LAZ laser scans.

laspy and lazrs allocate whatever a file declares, and a failed allocation in lazrs ends the
process, so every size is checked against the file first.
"""

import struct
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from ...errors import BakeError
from ...limits import require_modest_expansion
from .las_units import PROJECTION, metres_per_unit
from .scan import Scan, check_count, unit_colours

# The signature, where the points start, and the number of variable-length records.
HEADER = struct.Struct("<4s92xII")
RECORD_HEADER_BYTES = 54
EXTENDED_RECORD = struct.Struct("<2x16sHQ32x")  # its user, its number and its length
LONGEST_PROJECTION, MOST_EXTENDED_RECORDS = 1 << 16, 1000
NOISE = (7, 18)  # classes of points: low and high
BATCH_BYTES = 1 << 24
# LAZ compressors with chunks, and the layers in a chunk for each item of LAS 1.4.
CHUNKED, LAYERED = 2, 3
ITEM_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}
CUT_OFF = "it is cut off or damaged: it holds less than its header declares"


def read_las(path: Path) -> Scan:
    try:
        with path.open("rb") as file:
            return read_points(file, path.stat().st_size)
    except struct.error:
        raise BakeError(CUT_OFF) from None
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, ArithmeticError) as error:
        raise BakeError(f"it is damaged ({error})") from None
    except BaseException as error:
        # A panic in lazrs has a class that cannot be imported and is no Exception.
        if type(error).__name__ != "PanicException":
            raise
        raise BakeError("its compressed points are damaged") from None


def read_points(file: BinaryIO, file_size: int) -> Scan:
    start = file.read(HEADER.size)
    if not start.startswith(b"LASF"):
        raise BakeError("it is not a LAS or LAZ file")
    _, points_start, record_count = HEADER.unpack(start)
    if not HEADER.size + record_count * RECORD_HEADER_BYTES <= points_start <= file_size:
        raise BakeError(CUT_OFF)
    file.seek(0)
    # The parallel backend allocates a whole chunk, of whatever size the file declares.
    reader = laspy.open(file, closefd=False, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False)
    header = reader.header
    units = metres_per_unit(projection_records(file, header, file_size))
    file.seek(points_start)
    check_count(header.point_count)
    if header.are_points_compressed:
        require_modest_expansion("it", file_size, header.point_count * header.point_format.size)
        check_chunks(file, header, file_size)
        file.seek(points_start)
    elif points_start + header.point_count * header.point_format.size > file_size:
        raise BakeError(CUT_OFF)

    has_colours = "red" in header.point_format.dimension_names
    positions, colours = [], []
    for batch in reader.chunk_iterator(BATCH_BYTES // header.point_format.size):
        classes = np.asarray(batch.classification)
        is_dropped = np.asarray(batch.withheld, bool) | np.isin(classes, NOISE)
        batch = batch[~is_dropped] if is_dropped.any() else batch
        whole = np.c_[batch.X, batch.Y, batch.Z]
        positions.append(whole * (header.scales * units) + header.offsets * units)
        if has_colours:
            colours.append(np.c_[batch.red, batch.green, batch.blue])
    if not any(map(len, positions)):
        raise BakeError("all of its points are marked as withheld or as noise")
    # A scanner with no camera leaves the colour fields at zero.
    is_coloured = any(batch.any() for batch in colours)
    shades = unit_colours(np.concatenate(colours)) if is_coloured else None
    return Scan(np.concatenate(positions), shades)


def projection_records(file: BinaryIO, header: laspy.LasHeader, file_size: int) -> dict[int, bytes]:
    """By their numbers, from before the points and after them."""
    records = {v.record_id: v.record_data_bytes() for v in header.vlrs if v.user_id == PROJECTION}
    start = header.start_of_first_evlr
    for _ in range(min(header.number_of_evlrs, MOST_EXTENDED_RECORDS)):
        if start + EXTENDED_RECORD.size > file_size:
            break
        file.seek(start)
        user, number, length = EXTENDED_RECORD.unpack(file.read(EXTENDED_RECORD.size))
        if user.rstrip(b"\0") == PROJECTION.encode():
            records[number] = file.read(min(length, LONGEST_PROJECTION))
        start += EXTENDED_RECORD.size + length
    return records


def read_number(file: BinaryIO, start: int, code: str) -> int:
    file.seek(start)
    return struct.unpack(code, file.read(struct.calcsize(code)))[0]


def check_chunks(file: BinaryIO, header: laspy.LasHeader, file_size: int) -> None:
    """Refuse a LAZ file whose chunks cannot hold its points, or do not fit in it."""
    record = header.vlrs[header.vlrs.index("LasZipVlr")].record_data
    settings = lazrs.LazVlr(record)
    point_size = header.point_format.size
    items = list(struct.iter_unpack("<HHH", record[34:]))  # type, bytes, version
    if sum(size for _, size, _ in items) != point_size:
        raise BakeError("its header is damaged")
    (compressor,) = struct.unpack_from("<H", record)
    if compressor not in (CHUNKED, LAYERED):
        raise BakeError("it has LAZ compression from before LASzip 2; save it again")

    chunk_start = header.offset_to_point_data + 8
    table_start = read_number(file, header.offset_to_point_data, "<q")
    if table_start == -1:
        # A writer that could not seek puts the table's place last.
        table_start = read_number(file, file_size - 8, "<q")
    if not chunk_start <= table_start <= file_size - 8:
        raise BakeError(CUT_OFF)
    # Each chunk but an empty last one starts with an uncompressed point.
    if (read_number(file, table_start + 4, "<I") - 1) * point_size > table_start - chunk_start:
        raise BakeError(CUT_OFF)
    file.seek(header.offset_to_point_data)
    chunks = lazrs.read_chunk_table(file, settings)  # points and bytes of each
    if sum(count for count, _ in chunks) < header.point_count:
        raise BakeError(CUT_OFF)
    if chunk_start + sum(size for _, size in chunks) > table_start:
        raise BakeError(CUT_OFF)

    # Extra bytes have a layer each.
    layer_count = sum(ITEM_LAYERS.get(kind, size) for kind, size, _ in items if kind >= 10)
    points_left = header.point_count
    for count, size in chunks:
        if layer_count and points_left > 0 and (count or size):
            file.seek(chunk_start + point_size + 4)
            layers = struct.unpack(f"<{layer_count}I", file.read(4 * layer_count))
            if point_size + 4 + 4 * layer_count + sum(layers) != size:
                raise BakeError("its compressed points are damaged")
        chunk_start, points_left = chunk_start + size, points_left - count
