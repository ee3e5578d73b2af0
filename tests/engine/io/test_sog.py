"""SOG splats give back what was written, in a zip or a folder, or are refused by name."""

import io
import struct
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
from colmap_writer import save
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.reading import name_of, read_scan
from PIL import Image
from scan_samples import FEW, assert_same_splats
from scan_writers import gaussians
from sog_writer import as_bytes, sog_files, zipped


def saved(folder, files, is_bundled):
    if not is_bundled:
        return save(as_bytes(files), folder / "Bäume & 木") / "meta.json"
    return save({"Bäume & 木.sog": zipped(files)}, folder) / "Bäume & 木.sog"


@pytest.mark.parametrize("is_bundled", [False, True])
@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("degree", range(4))
def test_each_version_is_read(tmp_path, is_bundled, version, degree):
    splats = gaussians(degree=degree)
    scan = read_scan(path := saved(tmp_path, sog_files(splats, version), is_bundled))
    assert_same_splats(scan, splats, 0.025, turn=0.012)
    assert (scan.usual_up, name_of(path)) == ("-Y", "Bäume & 木")


def test_version_3_has_a_palette_of_more_than_sixteen_bits(tmp_path):
    splats = gaussians(66_000, 1)
    scan = read_scan(saved(tmp_path, sog_files(splats), False))
    assert np.abs(scan.splats.harmonics - splats["harmonics"]).max() < 0.01


def test_flat_splats_get_a_thickness_that_can_be_drawn(tmp_path):
    files = sog_files(FEW | {"scales": FEW["scales"] * (1, 1, 1e-9)})
    files["meta.json"]["model"] = "2dgs"
    scales = read_scan(saved(tmp_path, files, True)).splats.scales
    assert scales[:, 2] == pytest.approx(0.01 * FEW["scales"][:, :2].min(axis=1), rel=0.1)


def test_a_folder_that_was_zipped_by_hand_is_read(tmp_path):
    (tmp_path / "plant.sog").write_bytes(zipped(sog_files(FEW), "plant/"))
    assert_same_splats(read_scan(tmp_path / "plant.sog"), FEW, 0.025)


def saved_again(data, kind, **options):
    Image.open(io.BytesIO(data)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_pictures_may_be_png_or_have_metadata(tmp_path):
    files = sog_files(FEW)
    files["sh0_0.webp"] = saved_again(files["sh0_0.webp"], "PNG")
    files["quats_0.webp"] = saved_again(files["quats_0.webp"], "WEBP", lossless=True, xmp=b"<a/>")
    assert_same_splats(read_scan(saved(tmp_path, files, True)), FEW, 0.025)


def described(**changes):
    return lambda files: files["meta.json"].update(changes)


def repainted(change):
    return lambda files: files.update({"scales_0.webp": change(files["scales_0.webp"])})


def sized(data, width, height):
    return data[:21] + struct.pack("<I", width - 1 | height - 1 << 14) + data[25:]


FAULTS = {
    "version 4": described(version=4),
    "no points": described(count=0),
    "limit is 50,000,000": described(count=50_000_001),
    "times its size": described(count=40_000_000),
    "do not fit its splats": described(count=1000),
    "wrong value": described(count="many"),
    "lacks 'files'": described(quats={}),
    '"gone.webp" is missing': described(quats={"files": ["gone.webp"]}),
    "16384 by 16384 pixels": repainted(lambda data: sized(data, 16384, 16384)),
    "scales_0.webp. is cut off": repainted(lambda data: data[:-20]),
    "scales_0.webp. is damaged": repainted(lambda data: sized(data, 16, 9)),
    "lossy": repainted(lambda data: saved_again(data, "WEBP")),
    "not a WebP": repainted(lambda data: saved_again(data, "TIFF")),
    "limit is 1,000,000": described(comments=[" " * 1_000_000]),
    "streamed": lambda files: files.update({"meta.json": {"lodLevels": 3}}),
    "not the meta.json of SOG": lambda files: files.update({"meta.json": [1]}),
}


@pytest.mark.parametrize("is_bundled", [False, True])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_refusal_names_the_file_and_its_cause(tmp_path, is_bundled, cause):
    FAULTS[cause](files := sog_files(FEW))
    path = saved(tmp_path, files, is_bundled)
    with pytest.raises(BakeError, match=f"{path.name}.*{cause}"):
        read_scan(path)


@pytest.mark.parametrize("way", ["../{}", "a/../../{}", "..\\{}", "C:{}", "//server/share/{}", ""])
def test_a_picture_outside_the_folder_is_not_read(tmp_path, way):
    files = sog_files(FEW)
    (outside := tmp_path / "other.webp").write_bytes(files["quats_0.webp"])
    files["meta.json"]["quats"]["files"] = [way.format(outside.name) or str(outside)]
    with pytest.raises(BakeError, match="outside its folder"):
        read_scan(saved(tmp_path, files, False))


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights there")
def test_a_link_does_not_lead_out_of_the_folder(tmp_path):
    path = saved(tmp_path, sog_files(FEW), False)
    inside = path.with_name("quats_0.webp")
    inside.symlink_to(inside.rename(tmp_path / "other.webp"))
    with pytest.raises(BakeError, match="outside its folder"):
        read_scan(path)


def test_a_zip_whose_method_cannot_be_bounded_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "plant.sog", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("meta.json", "{}")
    with pytest.raises(BakeError, match="another method than Deflate"):
        read_scan(tmp_path / "plant.sog")


@pytest.mark.parametrize("is_admitted", [False, True])
def test_a_zip_bomb_is_refused_in_little_memory(tmp_path, is_admitted):
    data = bytearray(zipped(sog_files(FEW) | {"means_1.webp": bytes(70_000_000)}))
    if not is_admitted:  # its size in the zip's directory
        struct.pack_into("<I", data, data.rindex(b"means_1.webp") - 22, 1000)
    (tmp_path / "plant.sog").write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(BakeError, match="the limit is" if is_admitted else "damaged"):
            read_scan(tmp_path / "plant.sog")
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()
