"""Saving, renaming, editing and undoing around a bake."""

import shutil
from pathlib import Path

import bpy
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.common.extension import EXTENSION
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of
from builders import (
    add_ball,
    add_kick,
    furthest,
    new_file,
    played,
    reopen,
    select,
    simulate,
    snapshot,
    stale,
)


def test_each_file_plays_its_own_bake(tmp_path):
    new_file(None)
    add_kick()
    bakes = {}
    for name, mass in (("a/first", 2), ("a/second", 30), ("b/third", None)):
        if mass:
            bpy.data.objects["Ball"].piavatar.mass = mass
        if name == "a/first":
            simulate()
        (tmp_path / name).parent.mkdir(exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / f"{name}.blend"))
        if name == "a/second":
            simulate()
            bpy.ops.wm.save_mainfile()
        bakes[name] = played("Leg", "Ball")
    assert furthest(bakes["a/first"], bakes["a/second"]) > 0.05
    assert furthest(bakes["a/second"], bakes["b/third"]) == 0
    for folder in "ab":
        shutil.move(tmp_path / folder, tmp_path / f"moved {folder}")
    for name, baked in bakes.items():
        reopen(tmp_path / f"moved {name}.blend")
        assert bpy.data.objects["Leg"].modifiers[0].filepath.startswith("//piavatar_cache")
        assert furthest(played("Leg", "Ball"), baked) == 0


def test_a_copy_takes_its_cache_along_and_the_open_file_keeps_its_own(tmp_path):
    _, leg, _ = add_kick()
    simulate()
    baked, path = played(leg), leg.modifiers[0].filepath
    (tmp_path / "farm").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "farm" / "copy.blend"), copy=True)
    assert leg.modifiers[0].filepath == path
    shutil.rmtree(tmp_path / "piavatar_cache")
    reopen(tmp_path / "farm" / "copy.blend")
    assert furthest(played("Leg"), baked) == 0


def test_odd_names_write_only_inside_the_cache_folder(tmp_path):
    folder = tmp_path / "odd" / "Bäume & 木"
    folder.mkdir(parents=True)
    new_file(folder / "shot.blend")
    rig, leg, ball = add_kick(is_soft=True)
    rig.name, leg.name, ball.name = 'a"] + \\', "mixamorig:Body", "../x"
    start = played(ball, frames=[1])
    simulate()
    written = {path.parent for path in (tmp_path / "odd").rglob("*.pc2")}
    assert written == {folder / "piavatar_cache"}
    assert furthest(played(ball), start) > 0.3


def test_the_preferences_can_choose_the_cache_folder(tmp_path):
    _, leg, _ = add_kick()
    preferences = bpy.context.preferences.addons[EXTENSION].preferences
    preferences.cache_folder = str(tmp_path / "studio" / "caches")
    try:
        simulate()
    finally:
        preferences.cache_folder = ""
    bpy.ops.wm.save_mainfile()
    assert [Path(leg.modifiers[0].filepath)] == list((tmp_path / "studio" / "caches").iterdir())


def test_a_bake_is_fresh_until_what_it_came_from_changes(scene, tmp_path):
    rig, leg, ball = add_kick()
    simulate()
    baked = played(leg, ball)
    leg.name, rig.name, ball.name = "Limb", "Skeleton", "Football"
    scene.frame_set(7)
    assert furthest(played(leg, ball), baked) == 0
    assert not stale()

    key = curves_of(rig.animation_data.action)[0].keyframe_points[1].co
    for data, name, reason in (
        (leg.data.vertices[5].co, "x", "was edited"),
        (key, "y", "its animation or modifiers changed"),
        (ball.location, "z", "'Football' was moved"),
        (ball.piavatar, "mass", "settings of 'Football' changed"),
        (scene, "frame_end", "frame range changed"),
        (scene.render, "fps", "frame rate changed"),
    ):
        before = getattr(data, name)
        setattr(data, name, before + 1)
        assert reason in stale()
        setattr(data, name, before)
        assert not stale()
    add_ball((2, 0, 0)).name = "Other"
    assert "'Other' has joined the shot" in stale()
    shutil.rmtree(tmp_path / "piavatar_cache")
    assert "cache of 'Limb' is missing" in stale()


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_a_duplicate_keeps_the_bake_when_the_original_is_cleared(output):
    rig, leg, ball = add_kick()
    simulate(output)
    baked = played(leg, ball)
    select(rig, leg, ball)
    bpy.ops.object.duplicate()
    select(rig, ball)
    bpy.ops.piavatar.clear_bake()
    assert furthest(played("Leg.001", "Ball.001"), baked) < 1e-6
    assert furthest(played(leg, ball), baked) > 0.1


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_clear_and_undo_leave_an_action_and_two_strips_as_they_were(output):
    rig, _, _ = add_kick()
    for start in (20, 40):
        action = rig.animation_data.action.copy()
        strip = rig.animation_data.nla_tracks.new().strips.new("Take", start, action)
        strip.extrapolation = "NOTHING"
    before = snapshot()
    bpy.ops.ed.undo_push(message="Before")
    simulate(output)
    bpy.ops.ed.undo_push(message="Baked")
    baked = played("Leg", "Ball")
    bpy.ops.ed.undo()
    assert snapshot() == before
    bpy.ops.ed.redo()
    assert furthest(played("Leg", "Ball"), baked) == 0
    select(*bpy.context.scene.objects)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before
