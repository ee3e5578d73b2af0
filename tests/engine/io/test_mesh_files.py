"""What OBJ, glTF and FBX files claim is checked before Blender's importers believe it."""

import json
from contextlib import suppress

import mesh_writers as write
import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.mesh_files import check_mesh_file, far_vertices
from scan_samples import POINTS, damaged


@pytest.mark.parametrize("kind", ["glb", "fbx"])
@pytest.mark.parametrize(
    ("count", "cause"), [(50_000_001, "limit is 50,000,000"), (40_000_000, "times its size")]
)
def test_a_count_that_the_file_cannot_hold_is_refused(tmp_path, kind, count, cause):
    (path := tmp_path / f"tree.{kind}").write_bytes(getattr(write, kind)(POINTS))
    check_mesh_file(path)
    path.write_bytes(getattr(write, kind)(POINTS, count))
    with pytest.raises(BakeError, match=cause):
        check_mesh_file(path)


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_a_cut_off_file_is_refused_and_other_damage_raises_nothing_else(tmp_path, kind):
    rng, data, path = np.random.default_rng(0), getattr(write, kind)(POINTS), tmp_path / f"a.{kind}"
    for length in rng.integers(30, len(data), 30):
        path.write_bytes(data[:length])
        with pytest.raises(BakeError, match="cut off"):
            check_mesh_file(path)
        path.write_bytes(damaged(data, rng))
        with suppress(BakeError):
            check_mesh_file(path)


def test_only_an_obj_in_map_coordinates_has_its_vertices_read_again(tmp_path):
    (path := tmp_path / "tree.obj").write_bytes(write.obj(POINTS))
    assert far_vertices(path) is None
    path.write_bytes(
        write.obj(POINTS + 6e6, [(0, 1, 2)], POINTS).replace(b"\n", b"\r\nvn 0 0 1\r\n")
    )
    assert np.abs(far_vertices(path) - 6e6 - POINTS).max() < 1e-6


def test_an_obj_with_line_ends_that_blender_cannot_read_is_told_so(tmp_path):
    (path := tmp_path / "tree.obj").write_bytes(write.obj(POINTS).replace(b"\n", b"\r\n"))
    check_mesh_file(path)
    path.write_bytes(write.obj(POINTS).replace(b"\n", b"\r"))
    with pytest.raises(BakeError, match="line ends"):
        check_mesh_file(path)


def test_a_gltf_names_its_own_file_that_is_missing_or_cut_off(tmp_path):
    data = write.glb(POINTS)
    scene = json.loads(data[20 : data.index(b"BIN") - 4])
    scene["buffers"][0]["uri"] = "my%20tree.bin"
    (path := tmp_path / "tree.gltf").write_text(json.dumps(scene))
    for cause, length in (("missing", 479), ("cut off", 480)):
        with pytest.raises(BakeError, match=f'"my tree.bin" is {cause}'):
            check_mesh_file(path)
        (tmp_path / "my tree.bin").write_bytes(bytes(length))
    check_mesh_file(path)
