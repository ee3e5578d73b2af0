"""A modelled garden: two trees, a house and a post on a sloping lawn, with one press."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.tree import build_tree
from bl_ext.user_default.piavatar.piavatar_addon.jobs.overlays import dots_in, plants_of
from bl_ext.user_default.piavatar.piavatar_addon.wind.picking import pick_place
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import STILL, findings
from builders import furthest, positions, select, stale
from mathutils import Vector

FRAMES = (3, 20.5, 47, 90)


def modelled_garden():
    trees = [build_tree(), build_tree()]
    for obj in trees[1]:
        obj.location, obj.scale, obj.rotation_euler.z = (-5, 0, -0.4), (0.7,) * 3, 2
    bpy.ops.mesh.primitive_plane_add(size=24, rotation=(0, -0.08, 0))
    built = [bpy.context.object]
    bpy.ops.mesh.primitive_cube_add(size=4, location=(3.8, 0, 2))
    built.append(bpy.context.object)
    bpy.ops.mesh.primitive_cylinder_add(radius=0.06, depth=3, location=(0, -6, 1.4))
    built.append(bpy.context.object)
    select(*trees[0], *trees[1], *built)
    return trees, built


def moves_of(obj, rest):
    return max(furthest(positions(obj, frame), rest[obj]) for frame in FRAMES)


@pytest.mark.parametrize("output", ["GEOMETRY_NODES", "SHAPE_KEYS"])
def test_each_tree_sways_and_what_is_built_does_not(output):
    trees, built = modelled_garden()
    rest = {obj: positions(obj, 1) for obj in bpy.context.selected_objects}
    bpy.context.scene.piavatar.wind_output = output
    assert bpy.ops.piavatar.bake_wind() == {"FINISHED"}
    assert max(moves_of(obj, rest) for obj in built) < 5e-3
    for bark, leaves in trees:
        assert 0.02 < moves_of(leaves, rest) < 1.5
        ends = np.array([edge.vertices for edge in bark.data.edges]).T
        now = positions(bark, 47)
        spans = (
            np.linalg.norm(each[ends[0]] - each[ends[1]], axis=1) for each in (now, rest[bark])
        )
        assert np.percentile(np.abs(np.subtract(*spans)), 99) < 0.02
    lead = next(obj for obj in rest if obj.get("piavatar_bake", {}).get("wind"))
    assert findings(lead)["plants"] == 2
    (first, one), (second, other) = plants_of(lead)
    assert one != other
    assert sorted([first[0, 0], second[0, 0]]) == pytest.approx([-5, 0], abs=0.3)
    assert (np.abs(dots_in(lead, STILL) - (3.8, 0, 2)).max(axis=1) < 2.3).mean() > 0.8


@pytest.mark.parametrize("basis", ["BRANCHES", "SPECTRUM"])
def test_a_force_on_one_plant_leaves_the_other_to_its_wind(basis):
    (pushed, other), _ = modelled_garden()
    crown = positions(pushed[1], 1)
    bpy.ops.piavatar.bake_wind()
    before = [positions(tree[1], 12) for tree in (pushed, other)]
    bpy.context.scene.piavatar.drag_basis = basis
    bpy.ops.piavatar.apply_force(location=crown[crown[:, 2].argmax()], force=(0, 100, 0), frame=1)
    assert furthest(positions(pushed[1], 12), before[0]) > 0.005
    # Their crowns touch, so a few of the one's leaves may have been taken for the other's.
    moves = np.linalg.norm(positions(other[1], 12) - before[1], axis=1)
    assert np.percentile(moves, 90) < 1e-5


def test_a_cube_is_refused_unless_it_is_marked_as_a_plant():
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    with pytest.raises(RuntimeError, match="'Cube' has no plant in it"):
        bpy.ops.piavatar.bake_wind()
    cube.vertex_groups.new(name="Hedge").add([0], 1.0, "REPLACE")
    cube.piavatar.plant_group = "Hedge"
    assert bpy.ops.piavatar.bake_wind() == {"FINISHED"}


@pytest.mark.parametrize(("bare", "has_ground"), [(1.0, False), (1.0, True), (0.4, True)])
def test_a_fir_that_is_modelled_from_cones_is_a_plant(bare, has_ground):
    add = bpy.ops.mesh
    add.primitive_cone_add(vertices=8, radius1=0.18, radius2=0.12, location=(0, 0, 1))
    for tier in range(3):
        place = (0, 0, bare + 1.1 + 1.2 * tier)
        add.primitive_cone_add(vertices=10, radius1=1.7 - 0.4 * tier, depth=2.2, location=place)
    if has_ground:
        add.primitive_grid_add(size=14)
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.join()
    rest = positions(fir := bpy.context.object, 1)
    bpy.ops.piavatar.bake_wind()
    moves = np.linalg.norm(positions(fir, 30) - rest, axis=1)
    assert moves[rest[:, 2].argmax()] > 0.02
    assert moves[rest[:, 2] < 0.01].max() < 1e-3


def test_large_cards_of_leaves_are_no_roofs():
    add, rng = bpy.ops.mesh, np.random.default_rng(0)
    add.primitive_cone_add(vertices=8, radius1=0.5, radius2=0.1, depth=14, location=(0, 0, 7))
    for place in rng.normal((0, 0, 11), (1.5, 1.5, 2), (25, 3)):
        add.primitive_plane_add(size=4.5, location=place, rotation=rng.uniform(0, 3, 3))
    add.primitive_grid_add(size=40)
    add.primitive_cube_add(size=5, location=(13, 0, 2.5))
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.join()
    rest = positions(scene := bpy.context.object, 1)
    bpy.ops.piavatar.bake_wind()
    moves = np.linalg.norm(positions(scene, 30) - rest, axis=1)
    assert moves[rest[:, 2] > 8].min() > 5e-3 > moves[rest[:, 0] > 10].max()


def test_a_click_holds_a_tree_until_it_is_cleared():
    (held, free), built = modelled_garden()
    rest = {obj: positions(obj, 1) for obj in bpy.context.selected_objects}
    bpy.ops.piavatar.bake_wind()
    bpy.ops.piavatar.mark_plant(location=(0, 0, 1))
    bpy.ops.piavatar.mark_still(location=(0, 0, 1))
    assert [spot.kind for obj in rest for spot in obj.piavatar.spots] == ["STILL"]
    assert "settings" in stale()
    bpy.ops.piavatar.bake_wind()
    assert not stale()
    assert max(moves_of(obj, rest) for obj in (held[0], *built)) < 5e-3 < moves_of(free[1], rest)
    assert np.median(np.linalg.norm(positions(held[1], 47) - rest[held[1]], axis=1)) < 1e-4
    bpy.ops.piavatar.clear_marks()
    assert stale()


@pytest.mark.parametrize("has_faces", [True, False])
def test_a_ray_picks_the_near_side_of_a_mesh_or_a_cloud_at_rest(has_faces):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=5, location=(0, 0, 3))
    ball = bpy.context.object
    if not has_faces:
        points = [vertex.co[:] for vertex in ball.data.vertices]
        ball.data.clear_geometry()
        ball.data.from_pydata(points, [], [])
    ball.modifiers.new("Sway", "DISPLACE").direction = "X"
    origin = Vector((10, 0, 3))
    assert pick_place([ball], origin, Vector((-1, 0, 0)))[:] == pytest.approx((1, 0, 3), abs=0.08)
    assert pick_place([ball], origin, Vector((0, 1, 0))) is None
