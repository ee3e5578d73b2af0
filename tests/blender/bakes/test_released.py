"""Files that earlier releases saved, with `released/make.py`, open whole."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.bakes.record import record_of
from bl_ext.user_default.piavatar.piavatar_addon.jobs.overlays import branches_of
from builders import furthest, new_file, played, reopen, select, simulate, stale

BAKED = ("Leg", "Ball", "Soft", "Tree")


def unpacked(version, folder):
    shutil.unpack_archive(Path(__file__).parents[1] / "released" / f"{version}.tar.xz", folder)
    return folder / "shot.blend"


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_released_file_plays_as_it_did_and_can_be_baked_again_and_cleared(version, tmp_path):
    scene = reopen(unpacked(version, tmp_path / version))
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


@pytest.mark.parametrize("arrival", ["opened", "appended", "linked", "overridden"])
def test_an_old_record_is_migrated_however_it_arrives(arrival, tmp_path):
    path = unpacked("0.2.0", tmp_path / "old")
    saved = path.read_bytes()
    before = np.reshape(reopen(path)["played"], (4, -1, 3)).copy()  # the view dies with the file
    assert "stretch" not in bpy.data.objects["Leg"]["piavatar_bake"]
    if arrival != "opened":
        scene = new_file(tmp_path / "new.blend", last_frame=8)
        with bpy.data.libraries.load(str(path), link=arrival != "appended") as (source, target):
            target.objects = [name for name in source.objects if not name.startswith(".")]
        for obj in target.objects:
            scene.collection.objects.link(obj)
        if arrival == "overridden":
            scene.objects["Leg"].override_create(remap_local_usages=True)
    for _ in range(2):
        objects = [bpy.context.scene.objects[name] for name in BAKED]
        assert bool(objects[0].override_library) == (arrival == "overridden")
        assert [(record_of(obj)["version"], record_of(obj)["stretch"]) for obj in objects] == [
            (1, 1)
        ] * 4
        assert furthest(played(*objects), before) < 1e-4
        assert len(branches_of(objects[-1]))
        reopen()
    assert arrival == "opened" or path.read_bytes() == saved


def test_records_with_only_the_first_releases_items_still_work(tmp_path):
    reopen(unpacked("0.2.0", tmp_path / "old"))
    objects = [bpy.data.objects[name] for name in BAKED]
    for obj in objects:
        for item in ("id", "inputs", "branches"):
            obj["piavatar_bake"].pop(item, None)
    assert not stale()
    assert not len(branches_of(objects[-1]))
    select(objects[0])
    assert bpy.ops.piavatar.bake_pose() == {"FINISHED"}
    select(*objects)
    bpy.ops.piavatar.clear_bake()
    assert set(bpy.data.objects.keys()) == {"Leg Rig", *BAKED}


def test_a_record_of_a_newer_release_is_not_cleared(tmp_path):
    reopen(unpacked("0.2.0", tmp_path / "old"))
    select(ball := bpy.data.objects["Ball"])
    ball["piavatar_bake"]["version"] = 99
    with pytest.raises(RuntimeError, match="'Ball' was baked by a newer PIAvatar"):
        bpy.ops.piavatar.clear_bake()
    assert len(ball.constraints) == 1
