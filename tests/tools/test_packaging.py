"""The zip and the wheel. The Blender tests install this platform's zip."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

from extension_zip import build_zip, source_files, this_platform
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
    with zipfile.ZipFile(build_zip(this_platform(), tmp_path)) as archive:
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
