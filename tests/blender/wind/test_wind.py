"""Import Scan, Bake Wind, its outputs, splats and forces."""

import addon_utils
import bpy
import numpy as np
import plyfile
import pytest
from bl_ext.user_default.piavatar.engine.io.harmonics import harmonics
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples.tree import build_tree
from bl_ext.user_default.piavatar.piavatar_addon.bakes.influence import influence_of
from builders import furthest, go_to, key_influence, positions, select, snapshot, track
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from swaying import Sway

ADDON = "bl_ext.user_default.piavatar"
POINTS = grow(3, orders=2).scan(12_000, np.random.default_rng(0))[0]
OUTPUTS = ["GEOMETRY_NODES", "SHAPE_KEYS", "POINT_CACHE"]


def import_points(folder, points=POINTS):
    path = folder / "Bäume & 木.xyz"
    np.savetxt(path, points, "%.4f")
    assert bpy.ops.piavatar.import_scan(filepath=str(path)) == {"FINISHED"}
    return bpy.context.object


def bake(output="GEOMETRY_NODES"):
    bpy.context.scene.piavatar.wind_output = output
    assert bpy.ops.piavatar.bake_wind() == {"FINISHED"}


def test_a_scan_in_map_coordinates_imports_upright_at_the_origin_and_sways(tmp_path):
    scan = import_points(tmp_path, POINTS[:, [0, 2, 1]] * (1, 1, -1) + (5e5, 250, -6e6))
    assert bpy.context.selected_objects == [scan]
    sway = Sway([scan])
    assert furthest(sway.rest - sway.rest[0], POINTS - POINTS[0]) < 1e-3
    assert abs(sway.rest[:, 2].min()) < 0.02
    bake()
    sway.watch()
    assert sway.base() * sway.height < 1e-3
    assert 0.01 < sway.tips() < 0.05
    assert sway.speed_ratio() > 2
    assert sway.stretch() < 0.05
    assert sway.seam() < 1.5
    assert furthest(sway.at(3.5), sway.at(3.5 + 7 * sway.loop)) < 1e-4


def test_bark_and_loose_leaves_sway_as_one_tree_even_in_a_storm():
    bark, leaves = objects = build_tree()
    leaves.data.transform(leaves.matrix_world.Translation((-1, 2, 0)))
    leaves.location = (1, -2, 0)
    sway, rest = Sway(objects), (positions(bark, 1), positions(leaves, 1))
    bark.piavatar.wind_preset = "STORM"
    bake()
    sway.watch()
    assert sway.left_behind() == 0
    assert sway.stretch(joined=True) < 0.05
    gaps, twigs = cKDTree(rest[0]).query(rest[1][::4])
    now = np.linalg.norm(positions(bark, 30)[twigs] - positions(leaves, 30)[::4], axis=1)
    assert np.percentile(np.abs(now - gaps), 99) < 0.01


def test_all_outputs_play_the_same_without_the_addon_and_clear_exactly(tmp_path, scene):
    scan = import_points(tmp_path)
    scan.rotation_euler.z, scan.scale, scan.piavatar.loop_frames = 0.7, (2, 2, 1.5), 40
    before, name, frames = snapshot(), scan.name, (-7, 1, 13, 95)
    results = []
    for output in OUTPUTS:
        bake(output)
        bpy.ops.wm.save_mainfile()
        bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, use_scripts=False)
        addon_utils.disable(ADDON)
        results.append(track(bpy.data.objects[name], frames))
        addon_utils.enable(ADDON)
    assert furthest(results[0][0], results[0][1]) > 0.05
    assert max(furthest(result, results[0]) for result in results) < 1e-4
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


@pytest.mark.parametrize("output", OUTPUTS)
def test_strength_can_be_keyed_for_all_of_a_trees_objects(output, tmp_path):
    halves = [import_points(tmp_path, points) for points in (POINTS[::2], POINTS[1::2])]
    rest = [positions(half, 1) for half in halves]
    select(*halves)
    halves[0].piavatar.loop_frames = 30
    bake(output)
    full = [positions(half, 8) for half in halves]
    key_influence(influence_of(halves[1]), {7: 0.0, 9: 1.0})
    for half, still, moved in zip(halves, rest, full, strict=True):
        assert furthest(positions(half, 8), 0.5 * (still + moved)) < 1e-4


def test_each_copy_in_a_forest_has_its_own_phase_and_outlives_the_others_clear(tmp_path):
    scan = import_points(tmp_path)
    bake()
    bpy.ops.object.duplicate(linked=True)
    copy = bpy.context.object
    copy.location.x = 5
    own = positions(copy, 9)
    assert furthest(own - (5, 0, 0), positions(scan, 9)) > 0.03
    select(scan)
    bpy.ops.piavatar.clear_bake()
    assert furthest(positions(copy, 9), own) == 0


def test_a_wind_force_field_sets_the_direction(tmp_path):
    bpy.ops.object.effector_add(type="WIND", rotation=(np.pi / 2, 0, 0))
    scan = import_points(tmp_path)
    rest = positions(scan, 1)
    scan.piavatar.gustiness = 0
    bake()
    lean = (positions(scan, 1) - rest).mean(axis=0)
    assert lean[1] < -5 * abs(lean[0])


def test_a_painted_group_pins(tmp_path):
    scan = import_points(tmp_path)
    limb = np.nonzero(POINTS[:, 0] > 0.6 * POINTS[:, 0].max())[0]
    scan.vertex_groups.new(name='A "limb"').add(limb.tolist(), 1.0, "REPLACE")
    scan.piavatar.pin_group = 'A "limb"'
    sway = Sway([scan])
    bake()
    assert sway.watch().reach[limb].max() < 1e-6
    assert sway.tips() > 0.005


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="point cloud objects cannot be made")
def test_a_point_cloud_object_sways(tmp_path):
    import_points(tmp_path).modifiers.clear()
    bpy.ops.object.convert(target="POINTCLOUD")
    sway = Sway([bpy.context.object])
    bake()
    assert 0.01 < sway.watch().tips() < 0.05


def evaluated_attribute(obj, name, field, width):
    data = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.attributes[name].data
    values = np.empty((len(data), width), np.float32)
    data.foreach_get(field, values.ravel())
    return values


def test_splats_turn_and_stretch_with_their_branch_and_so_does_their_colour(tmp_path):
    rng, count = np.random.default_rng(1), len(POINTS) // 2
    centres = POINTS[:count, [0, 2, 1]] * (1, -1, 1)
    turns = Rotation.random(count, 2)
    # Each splat has a twin a little way along its first axis, which shows how that axis moves.
    points = np.r_[centres, centres + 2e-3 * turns.apply([1, 0, 0])]
    colours = rng.normal(size=(3, 15))
    columns = {
        **dict(zip("xyz", points.T, strict=True)),
        **{f"rot_{n}": np.tile(turns.as_quat()[:, n - 1], 2) for n in range(4)},
        **{f"scale_{n}": np.log(size) for n, size in enumerate((0.05, 0.01, 0.01))},
        **{f"f_rest_{n}": value for n, value in enumerate(colours.ravel())},
        **dict.fromkeys(("f_dc_0", "f_dc_1", "f_dc_2", "opacity"), 1.0),
    }
    rows = np.zeros(len(points), [(name, "f4") for name in columns])
    for name, column in columns.items():
        rows[name] = column
    plyfile.PlyData([plyfile.PlyElement.describe(rows, "vertex")]).write(tmp_path / "splats.ply")
    bpy.ops.piavatar.import_scan(filepath=str(tmp_path / "splats.ply"))
    splats = bpy.context.object
    splats.piavatar.wind_preset, splats.piavatar.wood_stiffness = "STORM", 0.6
    rest = positions(splats, 1)
    bake()

    go_to(max(range(1, 60, 4), key=lambda frame: furthest(positions(splats, frame), rest)))
    moved = evaluated_attribute(splats, "position", "vector", 3)
    now = Rotation.from_quat(
        evaluated_attribute(splats, "rotation", "value", 4)[:count, [1, 2, 3, 0]]
    )
    axes = (
        now.apply([1, 0, 0]) * evaluated_attribute(splats, "scale", "vector", 3)[:count, :1] / 0.05
    )
    twins = (moved[count:] - moved[:count]) / 2e-3
    top = centres[:, 1] < -3
    assert np.median(np.linalg.norm(twins - turns.apply([1, 0, 0]), axis=1)[top]) > 0.04
    assert np.median(np.linalg.norm(twins - axes, axis=1)[top]) < 0.004

    red = np.array(
        [evaluated_attribute(splats, f"radiance:sh_{n}", "vector", 3)[:count, 0] for n in range(15)]
    )
    view = np.array([[0.6, 0.0, 0.8]])
    seen = harmonics((now * turns.inv()).apply(view[0]))
    before = (harmonics(view) @ colours[0])[0]
    assert np.median(np.abs((seen * red.T).sum(axis=1) - before)[top]) < 0.25 * np.median(
        np.abs(seen @ colours[0] - before)[top]
    )


@pytest.mark.parametrize("basis", ["BRANCHES", "SPECTRUM"])
def test_a_force_is_layered_over_the_wind_and_dies_away(basis, tmp_path, scene):
    scan = import_points(tmp_path)
    before = snapshot()
    bake()
    frames, tip = (9, 30, 4000), POINTS[:, 0].argmax()
    wind = track(scan, frames)
    scene.piavatar.drag_basis = basis
    bpy.ops.piavatar.apply_force(location=POINTS[tip], force=(0, 20, 0), frame=10, duration=24)
    pushed = track(scan, frames) - wind
    assert np.abs(pushed[[0, 2]]).max() < 1e-5
    assert pushed[1, tip, 1] > 0.005
    bake()
    assert furthest(track(scan, frames), wind + pushed) < 1e-5
    bpy.ops.piavatar.clear_drags()
    assert furthest(track(scan, frames), wind) < 1e-6
    bpy.ops.piavatar.apply_force(location=POINTS[tip], force=(0, 20, 0))
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


@pytest.mark.parametrize(
    ("name", "content"),
    [("empty.ply", b""), ("junk.laz", b"junk"), ("words.txt", b"no points here")],
)
def test_a_file_that_cannot_be_read_is_refused_by_name(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RuntimeError, match=name):
        bpy.ops.piavatar.import_scan(filepath=str(tmp_path / name))
    assert not bpy.data.objects


def test_a_selection_with_no_points_is_refused_by_name():
    with pytest.raises(RuntimeError, match="Nothing is selected"):
        bpy.ops.piavatar.bake_wind()
    bpy.ops.object.add(type="MESH")
    bpy.context.object.name = "Hollow"
    with pytest.raises(RuntimeError, match="'Hollow' has no points"):
        bpy.ops.piavatar.bake_wind()


def test_baking_the_bark_again_takes_its_leaves_along():
    bark, leaves = build_tree()
    gaps, twigs = cKDTree(positions(bark, 1)).query(positions(leaves, 1))
    bake()
    select(bark)
    bark.piavatar.wind_direction = np.pi
    bake()
    parted = np.linalg.norm(positions(leaves, 30) - positions(bark, 30)[twigs], axis=1) - gaps
    assert np.percentile(np.abs(parted), 99) < 0.03
