"""Leaves that Geometry Nodes scatter, and trees in other units."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples.tree import add_bark
from bl_ext.user_default.piavatar.piavatar_addon.common.nodes import Nodes
from bl_ext.user_default.piavatar.piavatar_addon.jobs.overlays import branches_of
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import findings
from builders import furthest, go_to, positions, select, snapshot, stale
from mathutils.bvhtree import BVHTree
from scipy.spatial import cKDTree


def scatter_leaves(obj, bark=None):
    """On its own faces, or else on those of another object."""
    nodes, (geometry,) = Nodes.new_group("Leaves")
    wood = nodes.geometry_of(bark, "Bark") if bark else geometry
    height = nodes.split(nodes.add("GeometryNodeInputPosition")[0])[2]
    stalks = nodes.add(
        "GeometryNodeDistributePointsOnFaces",
        {"Mesh": wood, "Density": 300.0, "Selection": nodes.math("GREATER_THAN", height, 2.5)},
    )
    leaf = nodes.add("GeometryNodeMeshGrid", {"Size X": 0.1, "Size Y": 0.05})[0]
    inputs = {"Points": stalks["Points"], "Instance": leaf, "Rotation": stalks["Rotation"]}
    leaves = nodes.add("GeometryNodeInstanceOnPoints", inputs)[0]
    obj.modifiers.new("Leaves", "NODES").node_group = nodes.finish(nodes.join(geometry, leaves))


def leaves_at(frame):
    go_to(frame)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    return np.array([np.array(each.matrix_world) for each in instances if each.is_instance])


def bake(*objects):
    select(*objects)
    objects[0].piavatar.generator, objects[0].piavatar.wind_preset = "PHYSICAL", "STORM"
    bpy.ops.piavatar.bake_wind()


def test_instanced_leaves_stay_on_their_twigs_and_none_come_or_go():
    bark = add_bark(grow(3))
    scatter_leaves(bark)
    before, rest, wood = snapshot(), leaves_at(1), positions(bark, 1)
    faces = [face.vertices[:] for face in bark.data.polygons]
    bake(bark)
    swings = {frame: furthest(positions(bark, frame), wood) for frame in np.arange(1, 120, 9.5)}
    for frame in sorted(swings, key=swings.get)[-3:]:
        leaves = leaves_at(frame)
        assert len(leaves) == len(rest) > 200
        assert furthest(leaves[:, :3, 3], rest[:, :3, 3]) > 0.1
        assert furthest(leaves[:, :3, 0], rest[:, :3, 0]) > 0.02
        surface = BVHTree.FromPolygons(positions(bark, frame).tolist(), faces)
        assert max(surface.find_nearest(stalk)[3] for stalk in leaves[:, :3, 3]) < 0.015
    assert not stale()
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_leaves_that_read_the_bark_are_not_moved_twice():
    bark = add_bark(grow(3))
    foliage = bpy.data.objects.new("Foliage", bpy.data.meshes.new("Foliage"))
    bpy.context.collection.objects.link(foliage)
    scatter_leaves(foliage, bark)
    farthest = cKDTree(positions(bark, 1)).query(leaves_at(1)[:, :3, 3])[0].max()
    bake(bark, foliage)
    assert cKDTree(positions(bark, 30)).query(leaves_at(30)[:, :3, 3])[0].max() < farthest + 0.02


def test_a_tree_2471_units_tall_gets_a_real_height_that_can_be_changed():
    bark = add_bark(grow(3))
    bark.scale *= 2471 / np.ptp(positions(bark, 1)[:, 2])
    wood, frequencies = positions(bark, 1), []
    for height in (0, 6):
        bark.piavatar.real_height = height
        assert ("settings" in stale()) == bool(height)
        bake(bark)
        assert findings(bark)["height"] == pytest.approx(height or 24.71, rel=0.03)
        frequencies.append(findings(bark)["frequency"])
    assert frequencies[1] > 2 * frequencies[0]
    ends = branches_of(bark)
    assert abs(ends[0, 2] - wood[:, 2].min()) < 50
    assert np.median(cKDTree(wood).query(ends)[0]) < 50
