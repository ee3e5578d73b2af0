"""Bake Wind on scatters of every kind."""

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.tree import add_bark, add_leaves
from bl_ext.user_default.piavatar.piavatar_addon.bakes.influence import influence_of
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import local_positions
from bl_ext.user_default.piavatar.piavatar_addon.common.nodes import Nodes
from builders import go_to, key_influence, select, snapshot, stale
from scenery import key
from scipy.spatial import cKDTree
from swaying import WOOD, add_cloud, bake, lag_between

ADDON = "bl_ext.user_default.piavatar"
PLACES = np.array([(x, y, 0.1 * x) for y in (0, 9) for x in range(0, 54, 9)], float)
TURNS = np.random.default_rng(0).uniform(0, 2 * np.pi, len(PLACES))


def add_source():
    """Bark and leaves with different origins, in a collection that is in no scene."""
    objects = [add_bark(WOOD), add_leaves(WOOD, np.random.default_rng(0), 300)]
    objects[1].data.transform(objects[1].matrix_world.Translation((0, 0, -1)))
    objects[1].location.z = 1
    bpy.context.view_layer.update()
    source = bpy.data.collections.new("Oak")
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        source.objects.link(obj)
    return source


def by_empties(source):
    for place, turn in zip(PLACES, TURNS, strict=True):
        bpy.context.collection.objects.link(empty := bpy.data.objects.new("Oak", None))
        empty.instance_type, empty.instance_collection = "COLLECTION", source
        empty.location, empty.rotation_euler.z, empty.scale = place, turn, [0.8 + turn / 15] * 3
        yield empty


def by_duplicates(source):
    for place, turn in zip(PLACES, TURNS, strict=True):
        for obj in source.objects:
            bpy.context.collection.objects.link(copy := obj.copy())
            copy.location, copy.rotation_euler.z = place + obj.location, turn
            yield copy


def by_nodes(source, as_geometry=False):
    ground, (nodes, (points,)) = add_cloud(PLACES, "Ground"), Nodes.new_group("Scatter")
    tree = nodes.add("GeometryNodeCollectionInfo", {"Collection": source})[0]
    if as_geometry:
        tree = nodes.add("GeometryNodeObjectInfo", {"Object": source.objects[0]})["Geometry"]
    turns = nodes.combine(0.0, 0.0, nodes.math("MULTIPLY", nodes.index(), 2.4))
    inputs = {"Points": points, "Instance": tree, "Rotation": turns}
    trees = nodes.add("GeometryNodeInstanceOnPoints", inputs)[0]
    ground.modifiers.new("Scatter", "NODES").node_group = nodes.finish(nodes.join(points, trees))
    return [ground]


def by_particles(source):
    ground = add_cloud(PLACES, "Ground")
    settings = ground.modifiers.new("Trees", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end, settings.emit_from = len(PLACES), 1, "VERT"
    settings.use_emit_random, settings.physics_type, settings.lifetime = False, "NO", 1000
    settings.render_type, settings.instance_object = "OBJECT", source.objects[0]
    settings.particle_size, settings.use_rotations, settings.rotation_mode = 1, True, "GLOB_Y"
    return [ground]


def barks(frame):
    """(N, V, 3) each one that is shown, in the order of `PLACES`."""
    go_to(frame)
    found = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if len(getattr(each.object.data, "vertices", ())) == 16 * len(WOOD.radii):
            matrix = np.array(each.matrix_world)
            found.append(local_positions(each.object.data) @ matrix[:3, :3].T + matrix[:3, 3])
    assert len(found) == len(PLACES)
    return np.array(found)[cKDTree([bark[:8].mean(axis=0) for bark in found]).query(PLACES)[1]]


def tops(rest, frames):
    """(F, N, 3) how far each crown has moved."""
    return np.array(
        [(barks(frame) - rest)[:, WOOD.ends[:, 2].repeat(16) > 4].mean(axis=1) for frame in frames]
    )


@pytest.mark.parametrize(
    "scatter", [by_empties, by_duplicates, by_nodes, lambda s: by_nodes(s, True), by_particles]
)
def test_every_instance_leans_downwind_from_a_still_root_and_the_scatter_comes_back(scatter):
    hosts = list(scatter(add_source()))
    before, rest = snapshot(), barks(1)
    assert (rest[..., 2].max(axis=1) > PLACES[:, 2] + 4).all()
    bake(*hosts, wind_direction=2.0)
    assert not stale()
    x, y, _ = tops(rest, range(1, 25, 2)).mean(axis=0).T
    assert np.abs(np.arctan2(y, x) - 2.0).max() < 0.5  # its own limbs are lopsided
    assert np.hypot(x, y).min() > 0.01
    assert np.abs(barks(7) - rest)[:, :8].max() < 2e-3
    hosts[0].location.x += 1
    assert "scatters changed" in stale()
    hosts[0].location.x -= 1
    bpy.ops.piavatar.clear_bake()
    after = snapshot()
    for name in (host.name for host in hosts[:1]):
        assert after.pop(name)["stack"] == before.pop(name)["stack"]
    assert after == before


def test_gusts_roll_through_a_forest_that_plays_without_the_addon_and_can_be_baked_again(scene):
    (ground,) = by_nodes(add_source())
    rest = barks(1)
    bake(ground, wind_speed=3)
    count = len(bpy.data.objects)
    select(bpy.data.objects["Ground Forest"])
    ground.piavatar.wind_speed, ground.piavatar.loop_frames = 9, 192
    bpy.ops.piavatar.bake_wind()
    assert len(bpy.data.objects) == count
    key_influence(influence_of(ground), {200: 1.0, 210: 0.0})
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, use_scripts=False)
    addon_utils.disable(ADDON)
    moved, stopped = tops(rest, range(1, 193, 3))[..., 0].T, barks(210)
    addon_utils.enable(ADDON)
    lags = [3 * lag_between(*moved[[n, n + 1]]) for n in range(5)]
    assert np.median(lags) == pytest.approx(24, abs=3)
    assert np.triu(np.corrcoef(moved), 1)[np.arange(6), np.arange(6, 12)].max() < 0.9
    assert np.abs(stopped - rest).max() < 1e-4


@pytest.mark.parametrize("kind", ["cube", "ico_sphere"])
def test_a_storm_rises_on_a_forest_and_its_rocks_stay_still(kind, scene):
    hosts, scene.frame_end = list(by_empties(add_source())), 40
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")()
    (rocks := bpy.data.collections.new("Rocks")).objects.link(rock := bpy.context.object)
    rock.users_collection[0 if rock.users_collection[0] != rocks else 1].objects.unlink(rock)
    bpy.ops.object.collection_instance_add(collection="Rocks", location=(4, 4, 1))
    rest = barks(1)
    key(hosts[0].piavatar, "wind_speed", {1: 0.0, 30: 20.0})
    bake(*hosts, bpy.context.object)
    calm, *storm = tops(rest, [1, 30, 34, 38])
    assert np.abs(calm).max() < 1e-4
    assert np.mean(storm, axis=0)[:, 0].min() > 0.05
    (shown,) = (
        np.array(each.matrix_world)[:3]
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.object.data and each.object.data.name == rock.data.name
    )
    assert shown == pytest.approx(np.c_[np.eye(3), (4, 4, 1)], abs=1e-5)


def test_a_forest_is_refused_as_shape_keys_and_nothing_is_left(scene):
    hosts, scene.piavatar.wind_output = by_nodes(add_source(), True), "SHAPE_KEYS"
    select(*hosts)
    before = snapshot()
    with pytest.raises(RuntimeError, match="'Ground' is a forest, which only the Geometry Nodes"):
        bpy.ops.piavatar.bake_wind()
    assert snapshot() == before
