"""The zip and the wheel. The Blender tests install this platform's zip."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from extension_zip import (
    EDITIONS,
    PLATFORMS,
    SCIPY,
    build_zip,
    edition_for,
    manifest_of,
    source_files,
    this_platform,
    without_tests,
)
from workspace import ROOT

DROP = """
import sys
sys.path.insert(0, sys.argv[1])
import numpy as np
import piavatar
from piavatar.engine.bake import bake
from piavatar.engine.shot import Body, Shot

assert piavatar.__file__.startswith(sys.argv[1]) and "bpy" not in sys.modules
faces = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
*_, (rows,) = bake(Shot([Body("Stone", "RIGID", np.eye(4, 3, -1), faces)], frame_count=25))
assert abs(rows.values[-1, 2, 3] + 9.81 / 2) < 0.02
"""


def test_the_zip_has_its_wheels_and_no_stray_files(tmp_path):
    path = build_zip(edition_for("3.11"), tmp_path)
    assert path.stat().st_size < 200e6
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wheels = {name for name in names if name.endswith(".whl")}
    assert manifest["version"] == project["version"]
    assert manifest["platforms"] == [this_platform()]
    assert {f"./{name}" for name in wheels} == set(manifest["wheels"])
    assert not any("numpy" in name for name in wheels)
    assert not any(
        name.startswith((".", "tests", "tools")) or "__pycache__" in name for name in names
    )


def test_a_zip_that_is_too_large_fails_the_build_and_is_not_left_behind(tmp_path):
    with pytest.raises(SystemExit, match="must have fewer than 1,000,000"):
        build_zip(edition_for("3.11"), tmp_path, 1_000_000)
    assert not any(tmp_path.iterdir())


def test_each_blender_has_just_one_zip():
    for target in PLATFORMS:
        own = [edition for edition in EDITIONS if edition.target == target]
        pythons = [python for edition in own for python in edition.pythons]
        assert pythons == (["3.11", "3.13"] if target == "windows-x64" else list(SCIPY))
        assert len({edition.label for edition in own}) == len(own)
    old, new = (tomllib.loads(manifest_of(edition, [])) for edition in EDITIONS[:2])
    assert old["blender_version_max"] == new["blender_version_min"] == "5.1.0"
    assert old["blender_version_min"] < "5" and "blender_version_max" not in new


def test_a_wheel_loses_only_its_tests(tmp_path):
    kept = [
        "a/__init__.py",
        "a/_testutils.py",
        "a-1.dist-info/tests/LICENSE",
        "a-1.dist-info/RECORD",
    ]
    rows = [f"{name},,\n" for name in (*kept, "a/b/tests/data.npz")]
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        for row in rows:
            wheel.writestr(row[:-3], "".join(rows))
    with zipfile.ZipFile(without_tests(tmp_path / "a.whl")) as wheel:
        assert wheel.namelist() == kept
        assert wheel.read(kept[-1]).decode() == "".join(rows[:-1])


def test_pip_installs_all_of_it_and_the_engine_simulates_without_blender(tmp_path):
    checkout, site = tmp_path / "any name", tmp_path / "site"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "dist", "demo", "build"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, checkout],
        check=True,
    )
    for source in source_files():
        assert source.name == "LICENSE" or (site / "piavatar" / source.relative_to(ROOT)).exists()
    subprocess.run([sys.executable, "-I", "-c", DROP, site], check=True)


def test_the_manifest_refuses_a_blender_that_installs_another_pythons_wheels():
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text())
    assert tuple(map(int, manifest["blender_version_min"].split("."))) >= (4, 2, 13)
