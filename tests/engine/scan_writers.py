"""Small scan files, written without the readers' code."""

import gzip
import io
import struct

import laspy
import numpy as np

SH_0 = 0.5 / np.sqrt(np.pi)
PLY_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "u2": "ushort", "u4": "uint"}


def cloud(count=40):
    """Positions to a millimetre, and colours as bytes."""
    rng = np.random.default_rng(0)
    return rng.uniform(-9, 9, (count, 3)).round(3), rng.integers(0, 256, (count, 3))


def gaussians(count=300, degree=0):
    rng = np.random.default_rng(1)
    rotations = rng.normal(size=(count, 4))
    return {
        "positions": rng.uniform(-1, 1, (count, 3)),
        "scales": np.exp(rng.uniform(-6, -2, (count, 3))),
        "rotations": rotations / np.linalg.norm(rotations, axis=1, keepdims=True),
        "opacities": rng.uniform(0.05, 0.95, count),
        "base": rng.uniform(-1.5, 1.5, (count, 3)),
        "harmonics": rng.uniform(-0.9, 0.9, (count, (degree + 1) ** 2 - 1, 3)),
    }


def fields(names, values, dtype="f4"):
    return {name: column.astype(dtype) for name, column in zip(names, values.T, strict=True)}


def numbered(prefix, values, dtype="f4"):
    return fields([f"{prefix}_{index}" for index in range(values.shape[1])], values, dtype)


def ply(elements, encoding="binary_little_endian", faces=None):
    order = ">" if "big" in encoding else "<"
    header, body = ["ply", f"format {encoding} 1.0", "comment a test"], b""
    for name, columns in elements.items():
        types = {key: column.dtype.str[1:] for key, column in columns.items()}
        rows = np.rec.fromarrays(
            list(columns.values()), [(key, order + code) for key, code in types.items()]
        )
        header.append(f"element {name} {len(rows)}")
        header += [f"property {PLY_TYPES[code]} {key}" for key, code in types.items()]
        body += text(rows.tolist()).encode() if encoding == "ascii" else rows.tobytes()
    if faces is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        for face in faces:
            row = [len(face), *face]
            binary = struct.pack(f"{order}B{len(face)}i", *row)
            body += text([row]).encode() if encoding == "ascii" else binary
    return "\n".join([*header, "end_header", ""]).encode() + body


def text(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def by_channel(harmonics):
    return np.concatenate([harmonics[..., channel] for channel in range(3)], axis=1)


def splat_fields(splats):
    opacities = splats["opacities"]
    return (
        fields("xyz", splats["positions"])
        | numbered("f_dc", splats["base"])
        | numbered("f_rest", by_channel(splats["harmonics"]))
        | {"opacity": np.log(opacities / (1 - opacities)).astype("f4")}
        | numbered("scale", np.log(splats["scales"]))
        | numbered("rot", splats["rotations"])
    )


def smallest_three(quaternion):
    largest = int(np.abs(quaternion).argmax())
    return largest, np.delete(quaternion * np.sign(quaternion[largest]), largest)


def pack(shares, widths, word=0):
    for share, width in zip(shares, widths, strict=True):
        word = word << width | round(float(share) * (2**width - 1))
    return word


def compressed_ply(splats, colour_ranges=True):
    names = ["x", "y", "z", "scale_x", "scale_y", "scale_z", "r", "g", "b"]
    values = np.c_[splats["positions"], np.log(splats["scales"]), 0.5 + SH_0 * splats["base"]]
    chunks = np.split(values, range(256, len(values), 256))
    low, high = (np.array([bound(chunk, axis=0) for chunk in chunks]) for bound in (np.min, np.max))
    if not colour_ranges:
        low[:, 6:], high[:, 6:] = 0, 1
    words = []
    for index, row in enumerate(values):
        shares = (row - low[index // 256]) / (high - low)[index // 256]
        largest, rest = smallest_three(splats["rotations"][index])
        words.append(
            [
                pack(shares[:3], (11, 10, 11)),
                pack(rest * np.sqrt(0.5) + 0.5, (10, 10, 10), largest),
                pack(shares[3:6], (11, 10, 11)),
                pack([*shares[6:], splats["opacities"][index]], (8, 8, 8, 8)),
            ]
        )
    kept = 9 if colour_ranges else 6
    packed = ["packed_position", "packed_rotation", "packed_scale", "packed_color"]
    elements = {
        "chunk": fields([f"min_{name}" for name in names[:kept]], low[:, :kept])
        | fields([f"max_{name}" for name in names[:kept]], high[:, :kept]),
        "vertex": fields(packed, np.array(words), "u4"),
    }
    if splats["harmonics"].size:
        elements["sh"] = numbered("f_rest", (by_channel(splats["harmonics"]) / 8 + 0.5) * 256, "u1")
    return ply(elements)


def as_bytes(values):
    return np.clip(np.round(values), 0, 255).astype(np.uint8)


def splat(splats):
    floats = np.c_[splats["positions"], splats["scales"]].astype("<f4").view(np.uint8)
    rgba = np.c_[0.5 + SH_0 * splats["base"], splats["opacities"]]
    return np.c_[floats, as_bytes(255 * rgba), as_bytes(128 * splats["rotations"] + 128)].tobytes()


def spz(splats, version, count=None, flags=0, extra=b""):
    """`count` overrides the header's, and `extra` follows the last field."""
    xyzw = splats["rotations"][:, [1, 2, 3, 0]]
    rotations = as_bytes((xyzw[:, :3] * np.sign(xyzw[:, 3:]) + 1) * 127.5).tobytes()
    if version > 2:
        rotations = b""
        for word, rest in map(smallest_three, xyzw):
            for value in rest:
                word = pack([value < 0, abs(value) * np.sqrt(2)], (1, 9), word)
            rotations += struct.pack("<I", word)
    fixed = [round(float(value) * 4096) for value in splats["positions"].ravel()]
    streams = [
        b"".join(value.to_bytes(3, "little", signed=True) for value in fixed),
        as_bytes(255 * splats["opacities"]).tobytes(),
        as_bytes(255 * (0.15 * splats["base"] + 0.5)).tobytes(),
        as_bytes(16 * (np.log(splats["scales"]) + 10)).tobytes(),
        rotations,
        as_bytes(128 * splats["harmonics"] + 128).tobytes(),
    ]
    streams = [stream for stream in streams if stream]
    sizes = [len(stream) * (count or len(xyzw)) // len(xyzw) for stream in streams]
    streams[-1] += extra
    degree = round(np.sqrt(splats["harmonics"].shape[1] + 1)) - 1
    header = struct.pack("<4sIIBBB", b"NGSP", version, count or len(xyzw), degree, 12, flags)
    if version < 4:
        return gzip.compress(header + b"\0" + b"".join(streams), mtime=0)
    import zstandard

    packed = [zstandard.compress(stream) for stream in streams]
    table = np.array([[len(stream) for stream in packed], sizes], "<u8").T.tobytes()
    return header + struct.pack("<BI12x", len(packed), 32) + table + b"".join(packed)


def las(positions, colours=None, point_format=2, compress=False):
    data = laspy.create(point_format=point_format)
    data.header.scales = [0.001] * 3
    data.header.offsets = np.floor(positions[0])
    data.x, data.y, data.z = positions.T
    if colours is not None:
        data.red, data.green, data.blue = colours.T
    file = io.BytesIO()
    data.write(file, do_compress=compress, laz_backend=laspy.LazBackend.Lazrs)
    return file.getvalue()
