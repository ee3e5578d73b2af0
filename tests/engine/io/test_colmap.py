"""A COLMAP model is read from any of its files, as text or binary, or is refused by name."""

import re
import struct

import numpy as np
import pytest
import scan_writers as write
from colmap_writer import model, save
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.reading import distinct_scans, name_of, read_scan
from scan_samples import CAMERAS, COLOURS, FOLDERS, POINTS, assert_valid, one_damaged


def assert_whole(scan):
    assert np.array_equal(scan.positions, POINTS)
    assert scan.colours == pytest.approx(COLOURS / 255)
    assert scan.cameras == pytest.approx(CAMERAS)


@pytest.mark.parametrize("suffix", [".bin", ".txt"])
def test_any_file_of_a_model_gives_all_of_it(tmp_path, suffix):
    others = dict.fromkeys(["project.ini", f"rigs{suffix}", f"frames{suffix}"], b"1")
    folder = save(model(POINTS, COLOURS, CAMERAS, suffix) | others, tmp_path / "Oak/sparse/0")
    for path in (paths := sorted(folder.iterdir())):
        assert_whole(read_scan(path))
        assert name_of(path) == "Oak"
    assert len(distinct_scans(paths)) == 1


SAVINGS = {
    "on Windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "with no comments": lambda data: data.split(b"\n", 2)[2],
    "with blank lines": lambda data: data.replace(b"\n", b" \n\n"),
    "with no blank lines": lambda data: data.replace(b"\n\n", b"\n").rstrip(),
    "by a script": lambda data: re.sub(rb" (\d+) (\d+) (\d+) 0\.5", rb" \1.0 \2.0 \3.0 0", data),
    "with tabs": lambda data: data.replace(b" ", b"\t"),
    "with many keypoints": lambda data: data.replace(b"-1\n", b"-1" + b" 1 2 3" * 180_000 + b"\n"),
}


@pytest.mark.parametrize("how", SAVINGS)
def test_text_is_read_however_it_was_saved(tmp_path, how):
    files = {name: SAVINGS[how](data) for name, data in FOLDERS["text model"]().items()}
    assert_whole(read_scan(save(files, tmp_path) / "images.txt"))


@pytest.mark.parametrize("suffix", [".bin", ".txt"])
def test_the_points_need_no_other_file_but_the_others_need_them(tmp_path, suffix):
    for name, data in model(POINTS, COLOURS, CAMERAS, suffix).items():
        path = save({name: data}, tmp_path / name) / name
        if name.startswith("points3D"):
            assert np.array_equal(read_scan(path).positions, POINTS)
        else:
            with pytest.raises(BakeError, match=f"{name}.*no points3D file beside it"):
                read_scan(path)


def test_a_plain_list_of_points_may_have_the_same_name(tmp_path):
    (tmp_path / "points3D.txt").write_text(write.text(POINTS))
    assert np.array_equal(read_scan(tmp_path / "points3D.txt").positions, POINTS)


def test_what_was_made_from_a_model_beside_it_gets_its_cameras(tmp_path):
    save(FOLDERS["binary model"](), tmp_path / "sparse/0")
    for name, points in {"fused.ply": POINTS[:9] + 0.01, "turned.ply": POINTS[:, ::-1]}.items():
        (tmp_path / name).write_bytes(write.ply({"vertex": write.fields("xyz", points)}))
    assert read_scan(tmp_path / "fused.ply").cameras == pytest.approx(CAMERAS)
    assert read_scan(tmp_path / "turned.ply").cameras is None
    (tmp_path / "sparse/0/images.bin").write_bytes(b"?")
    assert read_scan(tmp_path / "fused.ply").cameras is None


FAULTS = [
    ("points3D.bin", lambda data: struct.pack("<Q", 2**60) + data[8:], "holds less"),
    ("points3D.bin", lambda data: struct.pack("<Q", 39) + data[8:], "holds more"),
    ("points3D.bin", lambda data: data[:51] + b"\xff" * 8 + data[59:], "holds less"),
    ("points3D.bin", lambda data: bytes(8), "no points"),
    ("images.bin", lambda data: data[:-9], "cut off"),
    ("images.bin", lambda data: data[:12] + bytes(32) + data[44:], "not a rotation"),
    ("points3D.txt", lambda data: data.replace(b": 40", b": 50000001"), "limit is 50,000,000"),
    ("points3D.txt", lambda data: data[: data.index(b"\n61 ")], "declares 40 entries.*has 20"),
    ("points3D.txt", lambda data: data.replace(b"\n4 ", b"\n4 #N/A "), "line 4 "),
    ("points3D.txt", lambda data: data + bytes(2_000_000), "does not end"),
    ("images.txt", lambda data: data.replace(b".", b","), "line 3 .*not a picture's pose"),
]


@pytest.mark.parametrize(("name", "change", "cause"), FAULTS)
def test_a_refusal_names_the_file_that_is_at_fault(tmp_path, name, change, cause):
    files = model(POINTS, COLOURS, CAMERAS, name[-4:])
    save(files | {name: change(files[name])}, tmp_path)
    with pytest.raises(BakeError, match=f"cameras.*{name}.*{cause}"):
        read_scan(tmp_path / f"cameras{name[-4:]}")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", FOLDERS)
def test_a_damaged_file_of_several_gives_valid_points_or_a_refusal(tmp_path, kind):
    rng, files = np.random.default_rng(0), FOLDERS[kind]()
    for _ in range(60):
        path = save(one_damaged(files, rng), tmp_path) / next(iter(files))
        try:
            assert_valid(read_scan(path))
        except BakeError as error:
            assert path.name in str(error)
