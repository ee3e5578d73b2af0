"""A small file in each format, ways to damage one, and what any scan that is read must be."""

import gzip
import io
import re
import zipfile

import colmap_writer
import e57_writer
import numpy as np
import pytest
import scan_writers as write
import sog_writer
from photographed import ring

POINTS, COLOURS = write.cloud()
XYZ = write.fields("xyz", POINTS, "f8")
RGB = ("red", "green", "blue")
POLYGONS = [[0, 1, 2], [2, 3, 4, 5], [5, 6, 7, 8, 9]]
FEW = write.gaussians(20, 1)
CAMERAS = ring(5.0, np.random.default_rng(0))[::6]
# Scans of several files. The first is the one to pick.
FOLDERS = {
    "SOG 1": lambda: sog_writer.as_bytes(sog_writer.sog_files(FEW, 1)),
    "SOG 3": lambda: sog_writer.as_bytes(sog_writer.sog_files(FEW, 3)),
    "binary model": lambda: colmap_writer.model(POINTS, COLOURS, CAMERAS, ".bin"),
    "text model": lambda: colmap_writer.model(POINTS, COLOURS, CAMERAS, ".txt"),
}
FILES = {
    "points.ply": lambda: write.ply({"vertex": XYZ | write.fields(RGB, COLOURS, "u1")}),
    "text.ply": lambda: write.ply({"vertex": XYZ}, "ascii"),
    "mesh.ply": lambda: write.ply({"vertex": XYZ}, faces=POLYGONS * 20),
    "text mesh.ply": lambda: write.ply({"vertex": XYZ}, "ascii", POLYGONS),
    "splats.ply": lambda: write.ply({"vertex": write.splat_fields(FEW)}),
    "compressed.ply": lambda: write.compressed_ply(FEW),
    "tree.las": lambda: write.las(POINTS, COLOURS),
    "tree.laz": lambda: write.las(POINTS, COLOURS, compress=True),
    "layered.laz": lambda: write.las(POINTS, COLOURS, 7, compress=True),
    "plant.splat": lambda: write.splat(FEW),
    "v2.spz": lambda: write.spz(FEW, 2),
    "v3.spz": lambda: write.spz(FEW, 3),
    "v4.spz": lambda: write.spz(FEW, 4),
    "plant.sog": lambda: sog_writer.zipped(sog_writer.sog_files(FEW, 2)),
    "tree.e57": lambda: e57_writer.e57(two_sweeps()),
    "points3D.bin": lambda: FOLDERS["binary model"]()["points3D.bin"],
    "tree.pts": lambda: ("40\n" + write.text(np.c_[POINTS, COLOURS])).encode(),
}
HEADER = 400  # bytes, where one does the most harm
FIELDS = [
    b"\xff" * 8,
    b"\0" * 8,
    b"\xff\xff\xff\x7f",
    b"\0\0\0\x80",
    b"\0\0\0\x02",
    b"\0\0\xc0\x7f",
]
WORDS = b"0 -1 49999999 4294967296 1e400 nan 1,5 1.2.3 list uchar double face vertex".split()


def two_sweeps():
    first, second = e57_writer.sweep(POINTS, COLOURS), e57_writer.sweep(POINTS)
    first.fields["cartesianInvalidState"] = e57_writer.integers(np.arange(40) % 3, 0, 2)
    second.xml += e57_writer.pose((0, 0, 0.6, 0.8), (1, 2, 3))
    return [first, second]


def one_damaged(files, rng):
    victim = rng.choice(list(files))
    return files | {victim: damaged(files[victim], rng)}


def damaged(data, rng):
    """In one to three ways. Mostly under good checksums, which would else catch everything."""
    if data.startswith(b"ASTM-E57") and not len(data) % 1024 and rng.random() < 0.8:
        inner = e57_writer.unpaged(data)
        start = inner.index(b"<?xml") * rng.integers(2)
        inner = inner[:start] + damaged(inner[start:] + b"\0", rng)
        return e57_writer.paged(inner.ljust(len(data) // 1024 * 1020, b"\0"))
    if data.startswith(b"PK") and rng.random() < 0.8:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        return sog_writer.zipped(one_damaged(files, rng))
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.8:
        return gzip.compress(damaged(gzip.decompress(data), rng), mtime=0)
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(1 + (min(len(data), HEADER) if rng.random() < 0.6 else len(data)))
        length, field = rng.integers(1, 40), FIELDS[rng.integers(len(FIELDS))]
        word = re.compile(rb"[\w.]+|$").search(data, start)
        start, end, new = [
            (start, start + 1, rng.bytes(1)),
            (start, start + len(field), field),
            (start, start + length, b""),
            (start, start, data[start : start + length]),
            (*word.span(), WORDS[rng.integers(len(WORDS))]),
            (start, len(data), b""),
        ][rng.choice(6, p=[0.35, 0.25, 0.05, 0.05, 0.25, 0.05])]
        data = data[:start] + new + data[end:]
    return data


def assert_valid(scan):
    count = len(scan.positions)
    assert count and scan.positions.shape == (count, 3) and np.isfinite(scan.positions).all()
    if scan.colours is not None:
        assert scan.colours.shape == (count, 3) and np.abs(scan.colours - 0.5).max() <= 0.5
    if scan.face_sizes is not None:
        assert scan.face_sizes.sum() == len(scan.face_vertices)
        assert 0 <= scan.face_vertices.min() <= scan.face_vertices.max() < count
    if scan.cameras is not None:
        assert scan.cameras.shape[1:] == (3, 4) and np.isfinite(scan.cameras).all()
    if scan.splats:
        assert all(np.isfinite(values).all() for values in vars(scan.splats).values())
        assert np.linalg.norm(scan.splats.rotations, axis=1) == pytest.approx(1, abs=1e-5)


def assert_same_splats(scan, splats, tolerance, turn=None):
    assert scan.positions.dtype == np.float64
    assert scan.positions == pytest.approx(splats["positions"], abs=tolerance / 10)
    assert scan.splats.scales == pytest.approx(splats["scales"], rel=2 * tolerance)
    assert scan.splats.opacities == pytest.approx(splats["opacities"], abs=tolerance / 5)
    assert scan.splats.base == pytest.approx(splats["base"], abs=tolerance)
    assert scan.colours == pytest.approx(0.5 + write.SH_0 * splats["base"], abs=tolerance)
    assert scan.splats.harmonics == pytest.approx(splats["harmonics"][:, :15], abs=tolerance)
    signs = np.sign((scan.splats.rotations * splats["rotations"]).sum(axis=1, keepdims=True))
    assert signs * scan.splats.rotations == pytest.approx(
        splats["rotations"], abs=turn or tolerance
    )
