"""Small SOG scenes, written without the reader's code, and with no library for pictures."""

import io
import json
import struct
import zipfile

import numpy as np

WIDTH = 16  # of a picture of few splats


def bits(value, count):
    return [value >> place & 1 for place in range(count)]


def webp(pixels):
    """Lossless, of (height, width, 4) bytes. Each byte has a prefix code of eight bits: itself."""
    height, width, _ = pixels.shape
    lengths = [0, *bits(8, 4), *bits(1 << 33, 36), 1, *bits(3, 3), *bits(254, 8)]
    start = [*bits(0x2F, 8), *bits(width - 1, 14), *bits(height - 1, 14), 1, *bits(0, 6)]
    codes = np.unpackbits(pixels[..., [1, 0, 2, 3]].astype("u1").ravel())
    header = np.array([*start, *lengths * 4, 1, 0, 0, 0], "u1")
    stream = np.packbits(np.r_[header, codes], bitorder="little").tobytes()
    chunk = b"VP8L" + struct.pack("<I", len(stream)) + stream + bytes(len(stream) % 2)
    return b"RIFF" + struct.pack("<I", len(chunk) + 4) + b"WEBP" + chunk


def picture(values, width=0):
    """Of (N, up to 4) bytes, row by row."""
    width = width or max(WIDTH, int(np.sqrt(len(values))))
    pixels = np.full((-(-len(values) // width) * width, 4), 255, "u1")
    pixels[: len(values), : values.shape[1]] = np.round(values)
    return webp(pixels.reshape(-1, width, 4))


def quantised(values, version, axis=0):
    """Their bytes, and how those are described. The codebook falls, as no range can."""
    low, high = (bound(values, axis if version == 1 else None) for bound in (np.min, np.max))
    steps = 255 * (values - low) / np.maximum(high - low, 1e-9)
    if version == 1:
        return steps, {"mins": low.tolist(), "maxs": high.tolist()}
    return 255 - steps, {"codebook": np.linspace(high, low, 256).tolist()}


def rotation_bytes(quaternions, version):
    if version == 3:
        w, axes = np.split(quaternions * np.sign(quaternions[:, :1]), [1], axis=1)
        lengths = np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30
        return 128 + 127 * axes / lengths * np.arctan2(lengths, w) * 2 / np.pi
    largest = np.abs(quaternions).argmax(axis=1)[:, None]
    positive = quaternions * np.sign(np.take_along_axis(quaternions, largest, 1))
    others = positive[np.arange(4) != largest].reshape(-1, 3)
    return np.c_[127.5 * (1 + np.sqrt(2) * others), 252 + largest]


def sog_files(splats, version=3):
    """By name. `meta.json` is still a dictionary."""
    logs = np.sign(splats["positions"]) * np.log1p(np.abs(splats["positions"]))
    count, low, high, opacities = len(logs), logs.min(axis=0), logs.max(axis=0), splats["opacities"]
    upper, lower = np.divmod(np.round(65535 * (logs - low) / (high - low)), 256)
    scales, sizes = quantised(np.log(splats["scales"]), version)
    if version == 1:
        colours, base = quantised(np.c_[splats["base"], np.log(opacities / (1 - opacities))], 1)
    else:
        colours, base = quantised(splats["base"], version)
        colours = np.c_[colours, 255 * opacities if version == 2 else 204 * np.sqrt(opacities)]
    fields = {
        "means": ({"mins": low.tolist(), "maxs": high.tolist()}, picture(lower), picture(upper)),
        "scales": (sizes, picture(scales)),
        "quats": ({}, picture(rotation_bytes(splats["rotations"], version))),
        "sh0": (base, picture(colours)),
    }
    if width := splats["harmonics"].shape[1]:
        entries, palette = quantised(splats["harmonics"][::-1].reshape(-1, 3), version, None)
        labels = np.arange(count)[::-1, None] >> np.array([0, 8, 16]) & 255
        palette |= {"count": count, "bands": round(np.sqrt(width + 1)) - 1}
        fields["shN"] = (palette, picture(entries, 64 * width), picture(labels))
    meta, files = {"version": version, "count": count} if version > 1 else {}, {}
    for field, (described, *pictures) in fields.items():
        own = {f"{field}_{number}.webp": data for number, data in enumerate(pictures)}
        meta[field] = described | {"files": list(own)} | ({} if version > 1 else {"shape": [count]})
        files |= own
    return {"meta.json": meta} | files


def as_bytes(files):
    return {n: d if isinstance(d, bytes) else json.dumps(d).encode() for n, d in files.items()}


def zipped(files, folder=""):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in as_bytes(files).items():
            archive.writestr(zipfile.ZipInfo(folder + name), data, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()
