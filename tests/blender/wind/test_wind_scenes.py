"""Trees of curves and modifiers, Wind fields, and when a tree's bake is stale."""

import json

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.tree import add_bark, add_leaves, add_quads
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import findings, wind_field
from builders import furthest, go_to, positions, select, shown, snapshot, stale
from scenery import add_empty, key, put_away
from scipy.spatial import cKDTree
from swaying import POINTS, WOOD, add_cloud, add_field, bake


def add_bevelled_wood():
    curve = bpy.data.curves.new("Wood", "CURVE")
    curve.dimensions, curve.bevel_depth, curve.bevel_resolution = "3D", 1.0, 2
    for start, end, radius in zip(WOOD.starts, WOOD.ends, WOOD.radii, strict=True):
        points = curve.splines.new("POLY").points
        points.add(1)
        for point, place in zip(points, (start, end), strict=True):
            point.co, point.radius = (*place, 1), radius
    bpy.context.collection.objects.link(obj := bpy.data.objects.new("Wood", curve))
    return obj


def surface(obj, frame):
    go_to(frame)
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
    return np.array([vertex.co for vertex in mesh.vertices])


@pytest.mark.parametrize("curve_leads", [True, False])
def test_a_bevelled_curve_and_its_leaves_are_one_tree(curve_leads):
    wood, leaves = add_bevelled_wood(), add_leaves(WOOD, np.random.default_rng(0))
    bark, stalks = surface(wood, 1), positions(leaves, 1)[::4]
    gaps, twigs = cKDTree(bark).query(stalks)
    bake(*((wood, leaves) if curve_leads else (leaves, wood)))
    moved, now = surface(wood, 9), positions(leaves, 9)[::4]
    assert furthest(moved, bark) > 0.05
    assert np.abs(np.linalg.norm(now - moved[twigs], axis=1) - gaps).max() < 0.01
    assert not stale()
    wood.data.splines[3].points[1].co.x += 0.1
    assert "'Wood' was edited" in stale()
    bpy.ops.piavatar.clear_bake()
    assert not wood.modifiers


def test_a_swaying_curve_is_exported_as_a_mesh(tmp_path):
    wood = add_bevelled_wood()
    bake(wood, loop_frames=8)
    wood.location.x = 2
    expected = np.add(surface(wood, 4), (2, 0, 0))
    for suffix in ("pc2", "glb"):
        bpy.ops.piavatar.export_bake(
            filepath=str(tmp_path / f"wood.{suffix}"), tree_motion="MORPHS"
        )
    (cache,) = tmp_path.glob("*.pc2")
    rows = np.fromfile(cache, "<f4", offset=32).reshape(-1, len(expected), 3)
    assert furthest(rows[3], expected) < 1e-4
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "wood.glb"))
    assert cKDTree(expected).query(positions(bpy.data.objects["Wood_baked"], 3))[0].max() < 2e-3


@pytest.mark.parametrize("output", ["GEOMETRY_NODES", "SHAPE_KEYS", "POINT_CACHE"])
def test_both_halves_of_a_mirrored_tree_lean_downwind(output, scene):
    half = add_cloud(np.c_[np.abs(POINTS[:, 0]), POINTS[:, 1:]])
    mirror = half.modifiers.new("Mirror", "MIRROR")
    scene.piavatar.wind_output = output
    before, rest = snapshot(), positions(half, 1)
    bake(half, gustiness=0, flutter=0)
    leans = (positions(shown(half), 5) - rest)[:, 0]
    left, right = (leans[(rest[:, 2] > 4) & (side * rest[:, 0] > 0.2)] for side in (-1, 1))
    assert min(left.min(), right.min()) > 0.005
    assert left.mean() == pytest.approx(right.mean(), rel=0.3)
    assert not stale()
    mirror.use_axis[1] = True
    assert "modifiers or shape keys of 'Tree' changed" in stale()
    mirror.use_axis[1] = False
    select(shown(half))
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_limbs_that_an_array_turns_round_the_trunk_all_lean_downwind():
    limbs = add_cloud(POINTS[POINTS[:, 0] > -0.25])
    array = limbs.modifiers.new("Array", "ARRAY")
    array.count, array.use_relative_offset, array.use_object_offset = 3, False, True
    array.offset_object = add_empty("Turn", (0, 0, 0))
    array.offset_object.rotation_euler.z = 2 * np.pi / 3
    rest = positions(limbs, 1)
    bake(limbs, gustiness=0, flutter=0, wind_speed=15)
    assert (positions(limbs, 5) - rest)[rest[:, 2] > 4, 0].min() > 0.005


def test_a_modelled_tree_on_a_wide_plane_sways_as_it_does_alone():
    bark = add_bark(WOOD)
    bake(bark)
    alone = findings(bark)
    plane = add_quads(
        "Plane", 20.0 * np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]), np.arange(4)
    )
    rest = positions(plane, 1)
    bake(bark, plane)
    assert furthest(positions(plane, 9), rest) < 1e-5
    for name in ("height", "frequency"):
        assert findings(bark)[name] == pytest.approx(alone[name], rel=0.05)


def test_a_scan_with_a_far_stray_is_imported_upright_with_its_foot_at_the_origin(tmp_path):
    points = np.r_[POINTS, [(0, 0, -3000), (9e4, 0, 0)]][:, [0, 2, 1]] * (1, 1, -1)
    np.savetxt(tmp_path / "tree.xyz", np.add(points, (5e4, 250, -6e4)), "%.4f")
    bpy.ops.piavatar.import_scan(filepath=str(tmp_path / "tree.xyz"))
    assert furthest(positions(bpy.context.object, 1)[: len(POINTS)], POINTS) < 0.1


def test_only_a_field_that_blows_counts(scene):
    add_field(rotation=(0, 0, 0))
    add_field(strength=0)
    add_field().hide_set(True)
    add_field().hide_viewport = True
    add_field().hide_render = True
    put_away(add_field())
    tree = add_cloud()
    rest = positions(tree, 1)
    bake(tree, gustiness=0, wind_direction=np.pi / 2)
    lean = (positions(tree, 1) - rest).mean(axis=0)
    assert lean[1] > 5 * abs(lean[0])
    assert not stale()

    add_field(strength=0.5)
    key((rising := add_field()).field, "strength", {1: 0.0, 20: 3.0})
    go_to(1)
    assert wind_field(scene) == rising
    assert "Wind force field changed" in stale()


def test_a_trees_bake_is_stale_after_any_input_changes_and_says_which(scene):
    field, root = add_field(), add_empty("Root", (0, 0, 0.3))
    tree, rest = add_cloud(POINTS[::2]), add_cloud(POINTS[1::2], "Rest")
    pins = tree.data.attributes.new("Pins", "FLOAT", "POINT")
    bake(tree, rest, tree_root=root, pin_group=pins.name)
    go_to(7)
    field.location.x = 3
    assert not stale()
    for data, name, value, reason in (
        (field.field, "strength", -1, "Wind force field changed"),
        (field.field, "strength", 5, "Wind force field changed"),
        (field.rotation_euler, "z", np.pi, "Wind force field changed"),
        (field, "hide_render", True, "Wind force field changed"),
        (scene.render, "fps", 60, "frame rate changed"),
        (scene, "frame_start", 5, "first frame changed"),
        (scene.unit_settings, "scale_length", 0.5, "units changed"),
        (root.location, "z", 1, "root of 'Tree' changed"),
        (tree.piavatar, "tree_root", None, "root of 'Tree' changed"),
        (tree.piavatar, "seed", 4, "settings of 'Tree' changed"),
        (tree.scale, "z", 2, "'Tree' was turned or scaled"),
        (rest.location, "x", 2, "'Rest' was moved against the rest"),
    ):
        before = getattr(data, name)
        setattr(data, name, value)
        assert reason in stale()
        setattr(data, name, before)
        assert not stale()

    for value in (1, 0):
        tree.data.attributes["Pins"].data[7].value = value
        assert stale() == value * "The pins of 'Tree' changed"

    for obj in (tree, rest, root):
        obj.location.x += 40.3
    select(tree, rest)
    bpy.ops.object.duplicate()
    for copy in bpy.context.selected_objects:
        copy.location.y, copy.rotation_euler.z = 9, 1
    assert not stale()
    bpy.data.batch_remove([rest, *bpy.context.selected_objects])
    assert "has lost an object" in stale()


def test_a_bake_that_knew_fewer_inputs_is_judged_by_those_and_keeps_its_drags(scene):
    tree = add_cloud()
    bake(tree, real_height=6)
    tip = POINTS[:, 0].argmax()
    wind = positions(tree, 20)
    bpy.ops.piavatar.apply_force(location=POINTS[tip], force=(0, 20, 0), frame=1, duration=24)
    pushed = (positions(tree, 20) - wind)[tip]
    version, inputs = json.loads(tree["piavatar_bake"]["inputs"])
    older = {"Tree": {kind: inputs["Tree"][kind] for kind in ("shape", "settings")}}
    tree["piavatar_bake"]["inputs"] = json.dumps([version, older])
    assert not stale()
    tree.piavatar.real_height = 7  # which gives it other voxels, as a newer version may
    assert "settings of 'Tree' changed" in stale()
    bake(tree, wind_speed=0)
    assert furthest(positions(tree, 20)[[tip]] - POINTS[tip], pushed[None]) < 0.2 * np.linalg.norm(
        pushed
    )
