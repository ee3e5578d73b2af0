"""A drag as it is shown, on today's bakes and on those that earlier versions stored."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.bakes.influence import set_input
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import set_attribute
from bl_ext.user_default.piavatar.piavatar_addon.wind.data_meshes import SHAPE, data_mesh
from bl_ext.user_default.piavatar.piavatar_addon.wind.dragging import Pull
from builders import furthest, go_to, played, positions, reopen, select, snapshot, track
from gltf_player import Player
from swaying import POINTS, add_cloud, bake

TIP, PULL = int(POINTS[:, 0].argmax()), np.array([0, 0.2, 0])


def pulled(tree, scene, point):
    pull = Pull(tree, scene, np.array(tree.data.vertices[point].co), point)
    pull.hold(1 / 60, PULL)
    pull.show()
    return pull


def spoil(tree, numbers):
    mesh = data_mesh(tree, "Voxels").data
    for number in numbers:
        set_attribute(
            mesh, SHAPE.format(number), "FLOAT_VECTOR", np.ones((len(mesh.vertices), 3)) * 1e6
        )
    mesh.update()


@pytest.mark.parametrize("has_recording", [False, True])
def test_a_drag_adds_the_same_at_the_held_frame_at_others_and_on_a_duplicate(has_recording, scene):
    bake(tree := add_cloud())
    if has_recording:
        bpy.ops.piavatar.apply_force(location=POINTS[TIP], force=(20, 0, 0), frame=2)
    set_input(tree.modifiers[0], "Strength", 1.5)
    scene.collection.objects.link(copy := tree.copy())
    copy.location.x = 7
    winds = [track(obj, (5, 9)) for obj in (tree, copy)]
    go_to(5)
    pull = pulled(tree, scene, TIP)
    first, *others = np.concatenate([track(obj, (5, 9)) for obj in (tree, copy)]) - np.concatenate(
        winds
    )
    assert first[TIP, 1] > 0.1
    assert furthest(np.array(others), first) < 1e-5
    pull.hide()
    assert furthest(track(tree, (5, 9)), winds[0]) < 1e-6


def test_neither_the_baked_wind_nor_a_held_one_reads_shapes_that_it_does_not_need(scene):
    bake(tree := add_cloud(), loop_frames=192)
    wind = positions(tree, 5)
    spoil(tree, [40])
    assert furthest(positions(tree, 5), wind) < 1e-6
    pulled(tree, scene, TIP)
    dragged = positions(tree, 5)
    spoil(tree, [0])
    assert furthest(positions(tree, 5), dragged) < 1e-6
    assert furthest(positions(tree, 6), dragged) > 1


def test_a_file_that_was_saved_in_a_drag_loses_it_with_the_next_bake(scene):
    bake(tree := add_cloud(), wind_speed=4)
    gentle = positions(tree, 5)
    bake(tree, wind_speed=12)
    pulled(tree, scene, TIP)
    bake(tree := reopen().objects["Tree"], wind_speed=4)
    assert furthest(positions(tree, 5), gentle) < 1e-5


@pytest.mark.parametrize("version", ["0.2.0", "wind-3"])
def test_an_earlier_bake_plays_and_can_be_dragged_exported_and_cleared(version, tmp_path):
    archive = Path(__file__).parents[1] / "released" / f"{version}.tar.xz"
    shutil.unpack_archive(archive, tmp_path / "old")
    scene = reopen(tmp_path / "old" / "shot.blend")
    select(tree := scene.objects["Tree"])
    count = len(tree.data.vertices)
    assert furthest(played(tree), np.reshape(scene["played"], (4, -1, 3))[:, -count:]) < 1e-4

    bpy.ops.piavatar.clear_drags()
    wind = positions(tree, 5)
    pull = pulled(tree, scene, count - 1)
    assert (positions(tree, 5) - wind)[-1] == pytest.approx(PULL, abs=0.02)
    pull.hide()
    assert furthest(positions(tree, 5), wind) < 1e-6

    bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "tree.glb"), selected_only=True)
    rest = np.array([vertex.co for vertex in tree.data.vertices])
    assert Player(tmp_path / "tree.glb").misses(rest, [(4 / 24, wind)]).max() < 0.01 * 5
    bpy.ops.piavatar.clear_bake()
    assert not tree.modifiers
    assert not [name for name in snapshot()["objects"] if name.startswith(".Tree")]
