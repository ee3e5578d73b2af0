"""Wind in the world: turned duplicates, gust fronts, keyed weather and fluttering leaves."""

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.tree import add_bark, add_leaves
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import get_attribute
from bl_ext.user_default.piavatar.piavatar_addon.wind.data_meshes import (
    CELL,
    data_mesh,
    load_bake,
    wind_nodes_of,
)
from bl_ext.user_default.piavatar.piavatar_addon.wind.played import played_wind
from builders import furthest, positions, snapshot, stale, track
from scenery import key
from swaying import POINTS, WOOD, add_cloud, add_field, bake, lag_between

TOP = POINTS[:, 2] > 4
ADDON = "bl_ext.user_default.piavatar"


def duplicate(obj, location, turn=0.0, scale=(1, 1, 1)):
    bpy.context.collection.objects.link(copy := obj.copy())
    copy.location, copy.rotation_euler.z, copy.scale = location, turn, scale
    return copy


def top_offsets(obj, frames):
    """(F, 3) of the crown's middle, in the world."""
    moved = track(obj, frames)
    rest = POINTS @ np.array(obj.matrix_world)[:3, :3].T + obj.location
    return (moved - rest)[:, TOP].mean(axis=1)


def test_turned_scaled_and_mirrored_duplicates_lean_downwind_and_play_what_the_engine_says(scene):
    bake(tree := add_cloud(), wind_direction=1.0)
    lean = top_offsets(tree, range(1, 25)).mean(axis=0)
    for turn, scale in ((0.7, (1, 1, 1)), (3.0, (1.4, 1.4, 1.4)), (-2.0, (-1, 1, 1.2))):
        copy = duplicate(tree, (9, -4, 0), turn, scale)
        x, y, _ = top_offsets(copy, range(1, 25)).mean(axis=0)
        assert np.arctan2(y, x) == pytest.approx(1.0, abs=0.3)
        assert np.hypot(x, y) / abs(scale[0]) == pytest.approx(np.hypot(*lean[:2]), rel=0.35)

    voxels = load_bake("", data_mesh(copy, "Voxels")).rig.voxels
    voxels.point_cells = get_attribute(data_mesh(copy, "Points").data, CELL)
    to_rig, world = np.reshape(wind_nodes_of(copy)["to_rig"], (4, 4)), np.array(copy.matrix_world)
    offsets = voxels.spread(POINTS @ to_rig[:3, :3].T + to_rig[:3, 3]) @ played_wind(copy, scene)(
        7.5
    )
    expected = (POINTS + offsets @ np.linalg.inv(to_rig[:3, :3]).T) @ world[:3, :3].T + world[:3, 3]
    assert furthest(positions(copy, 7.5), expected) < 1e-4


def test_a_gust_reaches_a_duplicate_downwind_later_by_the_winds_speed():
    bake(tree := add_cloud(), loop_frames=192, wind_speed=8)
    copies = [duplicate(tree, place) for place in ((12, 0, 0), (0, 12, 0))]
    first, behind, beside = (top_offsets(obj, range(1, 193, 2))[:, 0] for obj in (tree, *copies))
    assert 2 * lag_between(first, behind) == pytest.approx(24 * 12 / 8, abs=4)
    assert np.corrcoef(first, beside)[0, 1] < 0.9


@pytest.mark.parametrize("output", ["GEOMETRY_NODES", "POINT_CACHE"])
def test_a_calm_rises_to_a_storm_and_turns_with_no_pop(output, scene):
    tree, scene.frame_end, scene.piavatar.wind_output = add_cloud(), 120, output
    key(tree.piavatar, "wind_speed", {10: 0.0, 60: 20.0})
    key(tree.piavatar, "wind_direction", {70: 0.0, 100: np.pi / 2})
    key(tree.piavatar, "gustiness", {105: 0.5, 112: 0.0})
    key(tree.piavatar, "flutter", {105: 0.5, 112: 0.0})
    before = snapshot()
    bake(tree)
    assert not stale()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, use_scripts=False)
    addon_utils.disable(ADDON)
    tops = top_offsets(tree := bpy.data.objects["Tree"], range(1, 121))
    addon_utils.enable(ADDON)
    assert np.abs(tops[:9]).max() < 1e-6
    assert tops[55:70, 0].mean() > max(2 * tops[20:35, 0].mean(), 0.05)
    assert tops[-1, 1] > 4 * abs(tops[-1, 0])
    assert np.ptp(tops[113:], axis=0).max() < 1e-5
    jerks = np.linalg.norm(np.diff(tops, 2, axis=0), axis=1)
    assert jerks.max() < 1.5 * jerks[58:100].max() < np.linalg.norm(tops[-1])

    tree.piavatar.wind_speed = 3
    tree.piavatar.keyframe_insert("wind_speed", frame=30)
    assert "keys on the wind of 'Tree' changed" in stale()
    tree.piavatar.keyframe_delete("wind_speed", frame=30)
    bpy.ops.piavatar.clear_bake()
    assert snapshot().keys() == before.keys()
    assert snapshot()["objects"] == before["objects"]


def test_a_fields_strength_turn_and_keys_count(scene):
    tree, field, scene.frame_end = add_cloud(), add_field(strength=4), 40
    bake(tree, gustiness=0, flutter=0, wind_speed=5)
    steady = top_offsets(tree, [1])[0]
    field.field.strength = 1
    bake(tree, wind_speed=10)
    assert top_offsets(tree, [1])[0] == pytest.approx(steady, abs=1e-5)

    key(field.field, "strength", {1: 0.0, 20: 1.0})
    field.rotation_mode = "XYZ"
    key(field, "rotation_euler", {20: (np.pi / 2, 0, 0), 40: (np.pi / 2, 0, np.pi / 2)})
    bake(tree)
    calm, blowing, turned = top_offsets(tree, [1, 20, 40])
    assert np.abs(calm).max() < 1e-6
    assert np.linalg.norm(blowing - steady) < 0.2 * np.linalg.norm(steady)
    assert turned[0] > 3 * abs(turned[1])
    scene.piavatar.wind_output = "SHAPE_KEYS"
    with pytest.raises(RuntimeError, match=r"'Tree' is keyed.*Geometry Nodes or Point Cache"):
        bpy.ops.piavatar.bake_wind()


def test_each_leaf_turns_about_its_stalk_in_every_output(scene):
    bark, leaves = add_bark(WOOD), add_leaves(WOOD, np.random.default_rng(0), 1500)
    rest, results = positions(leaves, 1).reshape(-1, 4, 3), []
    for output in ("GEOMETRY_NODES", "POINT_CACHE", "SHAPE_KEYS"):
        scene.piavatar.wind_output = output
        bake(bark, leaves, gustiness=0)
        results.append(track(leaves, range(1, 25)).reshape(24, -1, 4, 3))
    assert furthest(results[0], results[1]) < 1e-4
    assert furthest(results[0], results[2]) < 2e-3
    moved = results[0]
    normals = np.cross(moved[:, :, 2] - moved[:, :, 0], moved[:, :, 3] - moved[:, :, 1])
    turns = normals / np.linalg.norm(normals, axis=2, keepdims=True)
    assert np.median(np.linalg.norm(turns - turns.mean(axis=0), axis=2).max(axis=0)) > 0.2
    stalks, tips = (np.median(np.ptp(moved[:, :, n], axis=0).max(axis=1)) for n in (0, 2))
    assert tips > 5 * stalks
    lengths = [np.linalg.norm(each[..., 2, :] - each[..., 0, :], axis=-1) for each in (moved, rest)]
    assert np.percentile(np.abs(lengths[0] / lengths[1] - 1), 99) < 0.05
