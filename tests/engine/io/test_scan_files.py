"""PLY, LAS and splat files give back what was written, or are refused by name."""

import gzip
import struct
import sys
import tracemalloc

import numpy as np
import pytest
import scan_writers as write
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans import SUFFIXES
from piavatar.engine.io.scans.reading import read_scan
from scan_samples import (
    COLOURS,
    FEW,
    FILES,
    POINTS,
    POLYGONS,
    RGB,
    XYZ,
    assert_same_splats,
    assert_valid,
    damaged,
)

ON_THE_MAP = POINTS + np.array([512_345.0, 5_412_345.0, 250.0])
ENCODINGS = ("ascii", "binary_little_endian", "binary_big_endian")


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data)
        return read_scan(tmp_path / name)

    return read


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("dtype", "factor"), [("u1", 1), ("u2", 257), ("u2", 1), ("f4", 1 / 255), ("f8", 1)]
)
def test_ply_points_keep_positions_and_colours_in_any_field_order(read, encoding, dtype, factor):
    fields = write.fields("xyz", ON_THE_MAP, "f8") | write.fields(RGB, COLOURS * factor, dtype)
    scan = read("tree.PLY", write.ply({"vertex": dict(reversed(fields.items()))}, encoding))
    assert np.array_equal(scan.positions, ON_THE_MAP)
    assert scan.colours == pytest.approx(COLOURS / 255, abs=1e-6)
    assert (scan.splats, scan.face_sizes, scan.usual_up) == (None, None, "Z")


def test_a_text_ply_keeps_digits_that_its_declared_type_would_lose(read):
    data = write.ply({"vertex": write.fields("xyz", ON_THE_MAP, "f8")}, "ascii", [])
    scan = read("tree.ply", data.replace(b"double", b"float").replace(b"\n", b"\r\n"))
    assert np.array_equal(scan.positions, ON_THE_MAP)
    assert scan.face_sizes is None


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("faces", [POLYGONS, [[0, 1, 2], [3, 2, 1]]])
def test_a_ply_mesh_keeps_its_polygons(read, encoding, faces):
    scan = read("mesh.ply", write.ply({"vertex": XYZ}, encoding, faces))
    assert scan.face_sizes.tolist() == [len(face) for face in faces]
    assert np.array_equal(scan.face_vertices, np.concatenate(faces))


def test_a_vertex_that_is_not_finite_goes_with_its_faces(read):
    points = POINTS.copy()
    points[3, 1] = np.nan
    fields = write.fields("xyz", points, "f8") | write.fields(RGB, COLOURS, "u1")
    scan = read("mesh.ply", write.ply({"vertex": fields}, faces=[*POLYGONS, [1, 2]]))
    assert scan.colours == pytest.approx(np.delete(COLOURS, 3, axis=0) / 255)
    assert scan.face_sizes.tolist() == [3, 5]
    assert np.array_equal(scan.positions[scan.face_vertices], POINTS[POLYGONS[0] + POLYGONS[2]])


@pytest.mark.parametrize("degree", range(5))
def test_a_splat_ply_is_read_up_to_degree_three_in_any_field_order(read, degree):
    splats = write.gaussians(degree=degree)
    fields = write.splat_fields(splats | {"rotations": 3 * splats["rotations"]})
    scan = read("plant.ply", write.ply({"vertex": dict(sorted(fields.items()))}))
    assert_same_splats(scan, splats, 1e-5)
    assert scan.usual_up == "-Y"


def test_splats_with_two_scales_are_flat(read):
    fields = write.splat_fields(FEW)
    del fields["scale_2"]
    scales = read("plant.ply", write.ply({"vertex": fields})).splats.scales
    assert scales[:, :2] == pytest.approx(FEW["scales"][:, :2], rel=1e-5)
    assert (scales[:, 2] > 0).all()
    assert (scales[:, 2] < 0.02 * scales[:, :2].min(axis=1)).all()


def test_splats_that_were_merged_have_a_linear_opacity_that_can_pass_one(read):
    fields = without(write.splat_fields(FEW), "opacity")["vertex"]
    fields["opacity_linear"] = (1.5 * FEW["opacities"]).astype("f4")
    splats = read("plant.ply", write.ply({"vertex": fields})).splats
    assert splats.opacities == pytest.approx(np.minimum(1.5 * FEW["opacities"], 1), abs=1e-6)


def test_broken_splats_are_dropped_and_fully_opaque_ones_kept(read):
    fields = write.splat_fields(FEW)
    fields["opacity"][0], fields["scale_1"][1], fields["x"][2] = np.inf, np.nan, np.inf
    for index in range(4):
        fields[f"rot_{index}"][0] = 0
    splats = read("plant.ply", write.ply({"vertex": fields})).splats
    assert splats.opacities == pytest.approx([1, *FEW["opacities"][3:]], abs=1e-6)
    assert splats.rotations[0].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(("degree", "colour_ranges"), [(0, False), (1, True), (3, True)])
def test_a_compressed_ply_is_read_across_chunks(read, degree, colour_ranges):
    splats = write.gaussians(degree=degree)
    scan = read("plant.compressed.ply", write.compressed_ply(splats, colour_ranges))
    assert_same_splats(scan, splats, 0.02)
    assert scan.usual_up == "-Y"


def test_a_splat_file_is_read(read):
    scan = read("plant.splat", write.splat(write.gaussians()))
    assert_same_splats(scan, write.gaussians(), 0.01)
    assert scan.usual_up == "-Y"


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("degree", [0, 2, 4])
def test_an_spz_file_is_read(read, version, degree):
    splats = write.gaussians(degree=degree)
    scan = read("plant.spz", write.spz(splats, version))
    # Version 2 derives w, poorly where it is small.
    assert_same_splats(scan, splats, 0.02, turn=0.12 if version == 2 else 0.003)
    assert scan.usual_up == "Y"


def test_spz_extensions_are_skipped(read):
    assert_same_splats(read("plant.spz", write.spz(FEW, 3, flags=2, extra=bytes(20))), FEW, 0.02)


def test_spz_version_4_names_the_module_that_it_lacks(read, monkeypatch):
    data = write.spz(FEW, 4)
    monkeypatch.setitem(sys.modules, "zstandard", None)
    with pytest.raises(BakeError, match="needs the zstandard module"):
        read("plant.spz", data)


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(("point_format", "factor"), [(2, 1), (3, 257), (7, 257), (10, 1)])
def test_las_keeps_map_coordinates_and_either_colour_depth(read, compress, point_format, factor):
    data = write.las(ON_THE_MAP, COLOURS * factor, point_format, compress)
    scan = read("tree.laz" if compress else "tree.las", data)
    assert scan.positions == pytest.approx(ON_THE_MAP, abs=1e-8)
    assert scan.colours == pytest.approx(COLOURS / 255, abs=1e-6)


@pytest.mark.parametrize("point_format", [0, 2, 6])
def test_a_laz_of_several_chunks_and_no_colour_is_read(read, point_format):
    points = write.cloud(50_100)[0]
    scan = read("tree.laz", write.las(points, None, point_format, compress=True))
    assert np.abs(scan.positions - points).max() < 1e-9
    assert scan.colours is None


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_missing_empty_and_foreign_files_are_refused_by_name(read, tmp_path, suffix):
    with pytest.raises(BakeError, match=f"gone{suffix}.*no such file"):
        read_scan(tmp_path / f"gone{suffix}")
    with pytest.raises(BakeError, match=f"oak{suffix}.*empty"):
        read(f"oak{suffix}", b"")
    with pytest.raises(BakeError, match=f"oak{suffix}"):
        read(f"oak{suffix}", np.random.default_rng(0).bytes(640))
    (tmp_path / f"folder{suffix}").mkdir()
    with pytest.raises(BakeError, match=f"folder{suffix}"):
        read_scan(tmp_path / f"folder{suffix}")


def without(fields, name):
    return {"vertex": {key: values for key, values in fields.items() if key != name}}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.stl", b"solid", "scans are read from .ply"),
        ("a.ply", write.ply({"vertex": write.fields("xyz", POINTS[:0])}), "no points"),
        ("a.ply", write.ply({"vertex": write.fields("xyz", POINTS * np.nan)}), "no points"),
        ("a.ply", write.ply(without(XYZ, "z")), 'lacks the property "z"'),
        ("a.ply", write.ply(without(write.splat_fields(FEW), "rot_3")), '"rot_3"'),
        ("a.ply", write.ply(without(write.splat_fields(FEW), "f_rest_8")), "no colour degree"),
        ("a.ply", write.ply({"vertex": XYZ}, faces=[[0, 1, 40]]), "vertex that does not exist"),
        ("a.spz", write.spz(FEW, 1), "version 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(read, name, data, cause):
    with pytest.raises(BakeError, match=cause):
        read(name, data)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [0.63, 0.96])
def test_a_cut_off_file_is_refused_by_name(read, name, share):
    data = FILES[name]()
    with pytest.raises(BakeError, match=f"{name}.*cut off"):
        read(name, data[: int(share * len(data))])


def patched(name, start, number):
    data = bytearray(FILES[name]())
    struct.pack_into("<I", data, start(data) if callable(start) else start, number)
    return data


def points_start(laz):
    return struct.unpack_from("<I", laz, 96)[0]


def chunk_count_start(laz):
    return struct.unpack_from("<q", laz, points_start(laz))[0] + 4


BOASTS = {
    "points.ply": lambda: FILES["points.ply"]().replace(b"vertex 40", b"vertex 40000000"),
    "text.ply": lambda: FILES["text.ply"]().replace(b"vertex 40", b"vertex 40000000"),
    "faces.ply": lambda: FILES["mesh.ply"]().replace(b"face 60", b"face 600000000"),
    "points.las": lambda: patched("tree.las", 107, 40_000_000),
    "records.las": lambda: patched("tree.las", 100, 4_000_000_000),
    "points.laz": lambda: patched("tree.laz", 107, 40_000_000),
    "chunks.laz": lambda: patched("tree.laz", chunk_count_start, 4_000_000_000),
    "layers.laz": lambda: patched("layered.laz", lambda laz: points_start(laz) + 48, 2**32 - 1),
    "short v3.spz": lambda: write.spz(FEW, 3, count=40_000_000),
    "short v4.spz": lambda: write.spz(FEW, 4, count=40_000_000),
    "long v3.spz": lambda: write.spz(FEW, 3, extra=bytes(10_000_000)),
    "long v4.spz": lambda: write.spz(FEW, 4, extra=bytes(10_000_000)),
}


@pytest.mark.parametrize("name", BOASTS)
def test_a_header_that_disagrees_with_its_file_is_refused_in_little_memory(read, name):
    data = BOASTS[name]()
    tracemalloc.start()
    try:
        with pytest.raises(BakeError, match=r"cut off|damaged"):
            read(name, data)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


def test_a_laz_chunk_that_claims_no_bytes_is_not_decompressed(read):
    data = patched("layered.laz", lambda laz: chunk_count_start(laz) + 4, 0)
    with pytest.raises(BakeError, match="compressed points are damaged"):
        read("tree.laz", data)


def sparse(path, start, size):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)


def zeros_as_spz(path):
    header = struct.pack("<4sIIBBBB", b"NGSP", 3, 5_000_000, 0, 12, 0, 0)
    path.write_bytes(gzip.compress(header + bytes(100_000_000), 6))


ENDLESS = {
    "huge.splat": (lambda path: sparse(path, b"", 17_000_000_000), "limit is 16,000,000,000"),
    "many.splat": (lambda path: sparse(path, b"", 32 * 60_000_000), "limit is 50,000,000"),
    "many.xyz": (lambda path: sparse(path, b"1.5 2.5 3.5\n" * 600, 10**9), "limit of 50,000,000"),
    "one line.xyz": (lambda path: sparse(path, b"1.5 2.5", 10**9), "does not end"),
    "all header.ply": (lambda path: sparse(path, b"ply\ncomment ", 10**9), "does not end"),
    "zeros.spz": (zeros_as_spz, "times its size, and the limit is 200"),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_file_past_a_limit_is_refused_in_little_memory(tmp_path, name):
    make, cause = ENDLESS[name]
    make(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(BakeError, match=f"{name}.*{cause}"):
            read_scan(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()
        (tmp_path / name).unlink()


def test_the_limit_on_points_is_stated(read):
    with pytest.raises(BakeError, match="limit is 50,000,000"):
        read("plant.spz", write.spz(FEW, 3, count=50_000_001))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes_give_valid_points_or_a_refusal(read, name):
    rng = np.random.default_rng(0)
    original = FILES[name]()
    for _ in range(60):
        try:
            assert_valid(read(name, damaged(original, rng)))
        except BakeError as error:
            assert name in str(error)
