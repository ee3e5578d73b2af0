"""Files that earlier releases saved, with `released/make.py`, open whole."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from builders import furthest, played, reopen, select, simulate, stale

BAKED = ("Leg", "Ball", "Soft", "Tree")


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_released_file_plays_as_it_did_and_can_be_baked_again_and_cleared(version, tmp_path):
    archive = Path(__file__).parents[1] / "released" / f"{version}.tar.xz"
    shutil.unpack_archive(archive, tmp_path / version)
    scene = reopen(tmp_path / version / "shot.blend")
    objects = [bpy.data.objects[name] for name in BAKED]
    before = np.reshape(scene["played"], (4, -1, 3))
    assert furthest(played(*objects), before) < 1e-4
    assert not stale()
    assert bpy.data.objects["Leg Rig"].piavatar.stiffness == 30
    assert objects[-1].piavatar.wind_speed == 7

    select(objects[-1])
    assert bpy.ops.piavatar.bake_wind() == {"FINISHED"}
    select(objects[0])
    simulate()
    assert [len(obj.modifiers) + len(obj.constraints) for obj in objects] == [2, 1, 1, 1]
    select(*objects)
    bpy.ops.piavatar.clear_bake()
    assert [len(obj.modifiers) + len(obj.constraints) for obj in objects] == [1, 0, 0, 0]
    assert set(bpy.data.objects.keys()) == {"Leg Rig", *BAKED}
