"""Small E57 files, written without the reader's code."""

import struct
from dataclasses import dataclass, field

import numpy as np

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
COLOURS = ("colorRed", "colorGreen", "colorBlue")


@dataclass
class Sweep:
    """One scan. A field is the attributes of its element, and its stream of bytes."""

    count: int
    fields: dict[str, tuple[str, bytes]]
    xml: str = field(default="")


def floats(values, dtype="<f8"):
    precision = ' precision="single"' * (dtype == "<f4")
    return f'type="Float"{precision}', np.asarray(values, dtype).tobytes()


def integers(values, low, high, scale=None, offset=0.0):
    """With a `scale`, the values are those before it."""
    steps = (np.asarray(values, np.int64) - low).astype("<u8")
    bits = np.unpackbits(steps.view("u1").reshape(-1, 8), axis=1, bitorder="little")
    stream = np.packbits(bits[:, : (high - low).bit_length()], bitorder="little").tobytes()
    kind = f'"ScaledInteger" scale="{scale}" offset="{offset}"' if scale else '"Integer"'
    return f'type={kind} minimum="{low}" maximum="{high}"', stream


def numbers(name, **values):
    inner = "".join(f'<{key} type="Float">{value or ""}</{key}>' for key, value in values.items())
    return f'<{name} type="Structure">{inner}</{name}>'


def pose(quaternion, translation):
    turn = numbers("rotation", **dict(zip("xyzw", map(float, quaternion), strict=True)))
    shift = numbers("translation", **dict(zip("xyz", map(float, translation), strict=True)))
    return f'<pose type="Structure">{turn}{shift}</pose>'


def sweep(points, colours=None, full=255):
    """To a millimetre, as scanners store them."""
    steps = np.round(1000 * points).astype(int)
    low, high = int(steps.min()), int(steps.max())
    fields = {n: integers(v, low, high, 0.001) for n, v in zip(CARTESIAN, steps.T, strict=True)}
    if colours is None:
        return Sweep(len(points), fields)
    fields |= {n: integers(v, 0, full) for n, v in zip(COLOURS, colours.T, strict=True)}
    limits = {f"{n}{end}": v for n in COLOURS for end, v in (("Minimum", 0), ("Maximum", full))}
    return Sweep(len(points), fields, numbers("colorLimits", **limits))


def packets(streams, piece):
    """Each has `piece` bytes of each stream, so a number can span two."""
    for start in range(0, max(map(len, streams)), piece):
        parts = [stream[start : start + piece] for stream in streams]
        body = struct.pack(f"<{len(parts) + 1}H", len(parts), *map(len, parts)) + b"".join(parts)
        body += bytes(-len(body) % 4)
        yield struct.pack("<BBH", 1, 0, len(body) + 3) + body


def physical(offset):
    return offset + 4 * (offset // 1020)


def paged(data):
    """With a CRC-32C after each 1020 bytes."""
    rows = np.frombuffer(data + bytes(-len(data) % 1020), "u1").reshape(-1, 1020)
    table = np.arange(256, dtype="u4")
    for _ in range(8):
        table = np.where(table & 1, table >> 1 ^ 0x82F63B78, table >> 1).astype("u4")
    sums = np.full(len(rows), 0xFFFFFFFF, "u4")
    for column in rows.T:
        sums = table[(sums ^ column) & 255] ^ sums >> 8
    return np.c_[rows, (~sums).astype(">u4")[:, None].view("u1")].tobytes()


def unpaged(data):
    return b"".join(data[start : start + 1020] for start in range(0, len(data), 1024))


def e57(sweeps, piece=50):
    body, scans = bytes(48), ""
    for number, each in enumerate(sweeps):
        data = b"".join(packets([stream for _, stream in each.fields.values()], piece))
        prototype = "".join(f"<{name} {kind}/>" for name, (kind, _) in each.fields.items())
        scans += (
            f'<vectorChild type="Structure"><guid type="String">{number}</guid>{each.xml}'
            f'<points type="CompressedVector" fileOffset="{physical(len(body))}" '
            f'recordCount="{each.count}"><prototype type="Structure">{prototype}</prototype>'
            "</points></vectorChild>"
        )
        body += struct.pack("<B7xQQQ", 1, 32 + len(data), physical(len(body) + 32), 0) + data
    xml = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<e57Root type="Structure" '
        'xmlns="http://www.astm.org/COMMIT/E57/2010-e57-v1.0" xmlns:own="urn:example">'
        '<formatName type="String">ASTM E57 3D Imaging Data File</formatName>'
        '<guid type="String">a test</guid><versionMajor type="Integer">1</versionMajor>'
        '<versionMinor type="Integer"/>'
        f'<data3D type="Vector" allowHeterogeneousChildren="1">{scans}</data3D></e57Root>'
    ).encode()
    length = -(-(len(body) + len(xml)) // 1020) * 1024
    header = struct.pack(
        "<8sIIQQQQ", b"ASTM-E57", 1, 0, length, physical(len(body)), len(xml), 1024
    )
    return paged(header + body[48:] + xml)
