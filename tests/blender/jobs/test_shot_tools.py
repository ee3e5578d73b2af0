"""Roles, examples, the check, the report, overlays, Match a Target and the command line."""

import json
import subprocess

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.jobs import command_line
from bl_ext.user_default.piavatar.piavatar_addon.jobs.overlays import particles_of
from builders import (
    add_ball,
    add_empty,
    add_floor,
    add_kick,
    add_leg,
    furthest,
    only_when_touched,
    played,
    positions,
    reopen,
    report,
    select,
    simulate,
    snapshot,
    track,
)


def test_a_role_goes_to_the_character_that_a_mesh_belongs_to():
    rig, leg = add_leg()
    select(leg)
    for role in ("AVATAR", "NONE", "COLLIDER"):
        bpy.ops.piavatar.set_role(role=role)
        assert (rig.piavatar.role, leg.piavatar.role) == (role, "NONE")


@pytest.mark.parametrize(
    ("example", "roles"),
    [
        ("KICK", ["AVATAR", "COLLIDER", "PROP"]),
        ("PUNCH", ["AVATAR", "AVATAR", "COLLIDER"]),
        ("TREE", []),
        ("FOREST", []),
        ("BUSH", ["AVATAR", "COLLIDER", "TREE", "TREE"]),
    ],
)
def test_an_example_gets_a_scene_of_its_own(example, roles, scene):
    bpy.ops.piavatar.add_example(example=example)
    built = bpy.context.scene
    assert built != scene and not scene.objects and scene.frame_end == 12
    assert built.camera and bpy.context.selected_objects
    assert sorted(o.piavatar.role for o in built.objects if o.piavatar.role != "NONE") == roles


def test_every_disabled_button_says_why():
    for name in ("bake_pose", "bind_splats", "clear_drags", "export_bake", "match_target", "paint"):
        with pytest.raises(RuntimeError, match=r"poll\(\) (Select|Choose|Nothing)"):
            getattr(bpy.ops.piavatar, name)()
    add_ball()
    bpy.ops.object.mode_set(mode="EDIT")
    with pytest.raises(RuntimeError, match="Go to Object Mode"):
        bpy.ops.piavatar.simulate_avatar()


def test_every_setting_and_button_has_a_tooltip(scene):
    groups = (scene.piavatar.bl_rna, add_ball().piavatar.bl_rna)
    described = [
        p for g in groups for p in g.properties if p.identifier not in ("rna_type", "name")
    ]
    described += [getattr(bpy.ops.piavatar, name).get_rna_type() for name in dir(bpy.ops.piavatar)]
    assert [each.identifier for each in described if len(each.description) < 10] == []


def test_the_check_foretells_the_bake_and_changes_nothing(tmp_path):
    add_kick()
    before = snapshot()
    bpy.ops.piavatar.check()
    expected = report()
    assert snapshot() == before
    assert expected["errors"] == []
    assert expected["warnings"] == [
        "'Ball' has nothing to land on: give the floor the Collider role"
    ]
    assert 0 < expected["seconds"][0] <= expected["seconds"][1]
    simulate()
    assert report()["particles"] == expected["particles"]
    assert expected["particles"]["Leg Rig"] > 1000
    (cache,) = (tmp_path / "piavatar_cache").iterdir()
    assert 0.2 < expected["disk"] / cache.stat().st_size < 3


def test_the_check_lists_every_problem_by_object():
    bpy.data.objects.remove(add_kick()[1])
    add_ball((2, 0, 0), role="AVATAR").name = "Statue"
    bpy.ops.piavatar.check()
    first, second = report()["errors"]
    assert "'Leg Rig' has no rendered mesh" in first
    assert "'Statue' has no armature" in second and "Rig it" in second


def test_the_report_finds_a_foot_that_is_animated_into_the_floor(scene):
    rig, leg = add_leg()
    rig.piavatar.role = "AVATAR"
    add_floor().location.z = 0.1
    simulate()
    overlap, points = report()["overlap"], positions(leg, 6)
    assert set(overlap["bodies"]) == {"Leg Rig", "Plane"}
    assert (overlap["frame"], overlap["depth"]) == pytest.approx((6, 0.02), abs=0.002)
    scene.frame_set(1)
    bpy.ops.piavatar.show_overlap()
    assert scene.frame_current == 6
    assert furthest(np.array(scene.cursor.location), points[points[:, 2].argmin()]) < 0.02


def test_the_overlays_show_where_the_blow_landed(scene):
    _, _, ball = add_kick(mass=30)
    start = positions(ball, 1).mean(axis=0)
    only_when_touched()
    simulate()
    assert (report()["overlap"] or {"depth": 0})["depth"] < 0.01

    def dots(frame, **switches):
        for name in ("show_particles", "show_bones", "show_strain"):
            setattr(scene.piavatar, name, switches.get(name, False))
        scene.frame_set(frame)
        return particles_of(scene).dots(scene)[0]

    flesh, bones = dots(7, show_particles=True), dots(7, show_bones=True)
    assert len(flesh) + len(bones) == report()["particles"]["Leg Rig"]
    assert len(flesh) > len(bones) > 0
    assert len(dots(3, show_strain=True)) == 0
    assert furthest(np.median(dots(7, show_strain=True), axis=0), start) < 0.4


def test_match_a_target_finds_a_known_mass(scene):
    _, _, ball = add_kick(location=(0, 0.42, 0.26), mass=3.0)
    scene.frame_start, scene.frame_end = 5, 20
    simulate()
    centres = track(ball, np.arange(5, 20, 0.05)).mean(axis=1)
    top = centres[:, 2].argmax()
    landing = centres[top + np.argmax(centres[top:, 2] < 0.121)]
    assert landing[2] < 0.121 and landing[1] > 1
    scene.piavatar.match_target = add_empty("Spot", (*landing[:2], 0))
    ball.piavatar.mass = 0.7
    bpy.ops.piavatar.match_target()
    assert ball.piavatar.mass == pytest.approx(3.0, rel=0.1)
    assert furthest(track(ball, [15]).mean(axis=1), centres[200]) < 0.1


def run_command(tmp_path, *arguments):
    status = command_line.main([*arguments, "--report", str(tmp_path / "report.json")])
    written = json.loads((tmp_path / "report.json").read_text())
    assert written["exit_code"] == status
    return written


def test_the_command_line_tells_a_bad_shot_from_a_bad_machine(tmp_path):
    assert command_line.main(["bake", "--frames", "1"]) == 2
    assert "nothing to simulate" in run_command(tmp_path, "bake")["errors"][0]
    add_kick()
    assert run_command(tmp_path, "bake", "--scene", "Other")["exit_code"] == 3
    assert run_command(tmp_path, "check", "--frames", "4", "4")["exit_code"] == 3
    (tmp_path / "piavatar_cache").touch()
    assert run_command(tmp_path, "bake", "--frames", "1", "4")["exit_code"] == 4


@pytest.mark.skipif(not bpy.app.binary_path, reason="the bpy wheel has no command line")
def test_the_command_line_bakes_and_saves(tmp_path):
    _, leg, _ = add_kick(mass=30)
    add_floor()
    animation = played(leg)
    bpy.ops.wm.save_mainfile()
    command = [bpy.app.binary_path, "-b", bpy.data.filepath, "--command", "piavatar", "bake"]
    done = subprocess.run(
        [*command, "--report", "r.json"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "PIAvatar: 100% Baked 'Leg Rig', 'Ball', frames 1 to 12" in done.stdout
    assert json.loads((tmp_path / "r.json").read_text())["frames"] == [1, 12]
    reopen(bpy.data.filepath)
    assert furthest(played("Leg"), animation) > 0.05
    assert subprocess.run([*command, "--scene", "Other"], capture_output=True).returncode == 3
