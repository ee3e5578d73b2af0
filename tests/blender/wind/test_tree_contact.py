"""Trees with the Tree role in Simulate Avatar: what bends, what stays, and what clears."""

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.trees.bends import Bend
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.piavatar_addon.bakes.record import Take
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import get_attribute, set_attribute
from bl_ext.user_default.piavatar.piavatar_addon.jobs.stale_bakes import why_contact_stale
from bl_ext.user_default.piavatar.piavatar_addon.wind.contact_layers import all_rows, contacts_in
from bl_ext.user_default.piavatar.piavatar_addon.wind.contact_playback import (
    BentPlant,
    attach_contact,
)
from bl_ext.user_default.piavatar.piavatar_addon.wind.data_meshes import data_mesh, load_bake
from builders import (
    add_ball,
    furthest,
    go_to,
    new_file,
    positions,
    reopen,
    select,
    simulate,
    snapshot,
    stale,
    track,
)
from scenery import add_box, add_points, key
from scipy.spatial.transform import Rotation

ADDON = "bl_ext.user_default.piavatar"
HEIGHT = 2.0
POINTS = grow(3, HEIGHT, orders=2).scan(5000, np.random.default_rng(0))[0]
FRAMES = (1, 2, 8, 10.5, 12)


def add_splats():
    tree = add_points(POINTS.tolist())
    tree.name, tree.piavatar.generator, tree.piavatar.up_axis = "Tree", "PHYSICAL", "Z"
    set_attribute(tree.data, "scale", "FLOAT_VECTOR", np.full((len(POINTS), 3), 0.01))
    set_attribute(tree.data, "rotation", "QUATERNION", np.tile(np.eye(4)[0], (len(POINTS), 1)))
    select(tree)
    return tree


@pytest.fixture(scope="module")
def baked(tmp_path_factory):
    """A file with a tree of splats that has wind, and a recorded drag."""
    new_file(path := tmp_path_factory.mktemp("contact") / "tree.blend")
    add_splats().piavatar.wind_speed = 3.0
    bpy.ops.piavatar.bake_wind()
    bpy.ops.piavatar.apply_force(location=POINTS[POINTS[:, 2].argmax()], force=(0, 1, 0), frame=1)
    bpy.ops.wm.save_mainfile()
    return path


@pytest.fixture
def tree(baked, tmp_path):
    reopen(baked)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    return bpy.data.objects["Tree"]


def duplicate(obj, **placement):
    select(obj)
    bpy.ops.object.duplicate(linked=True)
    for name, value in placement.items():
        setattr(bpy.context.object, name, value)
    bpy.context.view_layer.update()
    return bpy.context.object


def contact_stale():
    return " ".join(why_contact_stale(bpy.context.scene, contacts_in(bpy.context.scene)))


def turns_of(obj, frame):
    go_to(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return Rotation.from_quat(np.roll(get_attribute(shown, "rotation"), -1, axis=1))


def test_a_collider_bends_only_the_turned_and_scaled_duplicate_that_it_meets(tree):
    copy = duplicate(tree, location=(6, 0, 0), rotation_euler=(0, 0, 2), scale=(1.5,) * 3)
    select(tree, copy)
    bpy.ops.piavatar.set_role(role="TREE")
    wall = add_box("Wall", (0, 0, 0), (2, 6, 6), "COLLIDER")
    edge = positions(copy, 1)[:, 0].min()
    key(wall, "location", {2: (edge - 1.2, 0, 4.5), 8: (edge - 0.4, 0, 4.5)})
    blown, turned = [track(obj, FRAMES) for obj in (tree, copy)], turns_of(copy, 12)
    select()
    before = snapshot()
    simulate()
    assert np.array_equal(track(tree, FRAMES), blown[0])
    bent, face = track(copy, FRAMES), positions(wall, 12)[:, 0].max()
    assert np.array_equal(bent[:2], blown[1][:2])
    before_wall, at_wall = (each[each[:, 2] > 1.55, 0].min() for each in (blown[1][-1], bent[-1]))
    assert before_wall < face - 0.4 and at_wall == pytest.approx(face, abs=0.03)
    assert furthest(*(each[:, POINTS[:, 2] < 0.02 * HEIGHT] for each in (bent, blown[1]))) < 1e-5
    assert (turns_of(copy, 12) * turned.inv()).magnitude().max() > 0.3

    names = (copy.name, wall.name)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, use_scripts=False)
    addon_utils.disable(ADDON)
    alone = track(bpy.data.objects[names[0]], FRAMES)
    addon_utils.enable(ADDON)
    assert np.array_equal(alone, bent)

    copy, wall = (bpy.data.objects[name] for name in names)
    assert contact_stale() == ""
    wall.piavatar.friction = 0.1
    assert contact_stale() == "The settings of 'Wall' changed"
    wall.piavatar.friction = 0.5
    select(copy)
    bpy.ops.piavatar.clear_bake()
    assert np.array_equal(track(copy, FRAMES), blown[1])
    assert snapshot() == before


def test_a_ball_bounces_off_it_and_clearing_the_ball_leaves_the_wind_and_the_drag(tree):
    bpy.context.scene.use_gravity, tree.piavatar.role = False, "TREE"
    ball = add_ball((-0.7, 0, 0.45), mass=1.0, velocity=(3, 0, 0))
    blown, before = track(tree, FRAMES), snapshot()
    simulate()
    assert positions(ball, 12)[:, 0].mean() < positions(ball, 8)[:, 0].mean() < 0
    assert furthest(track(tree, FRAMES), blown) > 0.005
    later = duplicate(tree, location=(0, 0, 3))  # which is at the same place in the gusts
    assert furthest(track(later, FRAMES) - (0, 0, 3), blown) < 1e-4
    bpy.data.objects.remove(later)
    assert stale() == ""
    select(ball, tree)
    bpy.ops.piavatar.clear_bake()
    assert np.array_equal(track(tree, FRAMES), blown)
    assert snapshot() == before


def test_wind_that_is_baked_again_takes_the_contact_away_and_makes_the_shot_stale(tree):
    tree.piavatar.role = "TREE"
    add_ball((-0.3, 0, 0.45), velocity=(3, 0, 0))
    simulate()
    assert len(all_rows()) == 1
    select(tree)
    bpy.ops.piavatar.bake_wind()
    assert not [each for each in (*bpy.data.objects, *bpy.data.meshes) if "Contact" in each.name]
    assert "The wind of 'Tree' was baked again" in stale()


def test_each_plant_of_a_capture_plays_its_own_bends_in_stretched_time(tree):
    bpy.context.scene.render.frame_map_new = 200
    rig = load_bake("Tree", data_mesh(tree, "Voxels")).rig
    count, shifts = len(rig.voxels.positions), 0.1 * np.eye(3, dtype=np.float32)
    parts = [np.arange(count)[way::3] for way in range(3)]
    plants = [
        BentPlant(own, [Bend(np.array([3]), np.ones((1, 1)), np.tile(shift, (1, len(own), 1)))])
        for own, shift in zip(parts[:2], shifts, strict=False)
    ]
    blown = track(tree, (3, 4, 5))
    attach_contact([tree], plants, HEIGHT, Take(range(1, 13), "take", "", 0.5))
    rig.voxels.point_cells = get_attribute(data_mesh(tree, "Points").data, "cell")
    offsets = np.zeros((count, 3))
    offsets[parts[0]], offsets[parts[1]] = shifts[:2]
    wanted = rig.voxels.spread(rig.stance.place(POINTS)) @ offsets
    wanted = wanted @ np.linalg.inv(rig.stance.to_rig[:3, :3]).T
    assert (
        furthest(track(tree, (3, 4, 5)) - blown, np.array([0, 1, 0])[:, None, None] * wanted) < 1e-4
    )


def test_a_tree_that_moves_is_refused(tree):
    tree.piavatar.role = "TREE"
    key(tree, "location", {1: (0, 0, 0), 12: (1, 0, 0)})
    add_ball()
    with pytest.raises(RuntimeError, match="'Tree' moves during the shot"):
        simulate()


def test_a_tree_with_no_wind_or_with_wind_in_another_output_is_refused_by_name(scene):
    add_ball()
    tree = add_points(POINTS[::3].tolist())
    tree.name, tree.piavatar.role, tree.piavatar.generator = "Oak", "TREE", "PHYSICAL"
    with pytest.raises(RuntimeError, match="'Oak' has the Tree role but no wind"):
        simulate()
    select(tree)
    scene.piavatar.wind_output = "SHAPE_KEYS"
    bpy.ops.piavatar.bake_wind()
    with pytest.raises(RuntimeError, match=r"wind of 'Oak' is in shape keys.*Geometry Nodes"):
        simulate()
