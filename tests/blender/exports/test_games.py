"""Trees for game engines, played back by other code than wrote them."""

import json
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.io.scans.scan import Splats
from bl_ext.user_default.piavatar.engine.io.scans.splat_writing import write_splats
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples.tree import add_bark, add_leaves
from bl_ext.user_default.piavatar.piavatar_addon.common.changes import Changes
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import values_of, world_positions
from bl_ext.user_default.piavatar.piavatar_addon.common.nodes import Nodes
from bl_ext.user_default.piavatar.piavatar_addon.exports.exporting import export_bake
from builders import add_kick, go_to, new_file, reopen, select, simulate, snapshot, stale, track
from gltf_player import TO_Z_UP, Player, unit
from scenery import key
from scipy.spatial import cKDTree
from swaying import WOOD, add_cloud, bake

LOOP, FPS = 48, 24
FRAMES = range(1, LOOP + 2)
SAPLING = grow(3, orders=1)  # which is quick to fit
SAPLING.radii *= 0.6
DATA = ("armatures", "images", "materials", "scenes")  # that `snapshot` leaves out


def add_tree(wood, leaves):
    """Its bark has UVs and custom normals. Its leaves are flat, and have an origin of their own."""
    bark, foliage = add_bark(wood), add_leaves(wood, np.random.default_rng(0), leaves)
    corners = values_of(bark.data.loops, "vertex_index", kind=np.int32)
    places = values_of(bark.data.vertices, "co", 3)
    bark.data.uv_layers.new().data.foreach_set("uv", places[corners, ::2].ravel())
    normals = unit(values_of(bark.data.vertices, "normal", 3) + np.array([0, 0, 0.5]))
    bark.data.normals_split_custom_set_from_vertices(normals.tolist())
    foliage.data.shade_flat()
    foliage.data.transform(foliage.matrix_world.Translation((0, 0, -1)))
    foliage.location.z, foliage.parent = 1, bark
    return [bark, foliage]


def shown(objects, frame):
    go_to(frame)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    return np.concatenate([world_positions(obj.evaluated_get(depsgraph)) for obj in objects])


def state():
    context = bpy.context
    return (
        snapshot(),
        [getattr(bpy.data, kind).keys() for kind in DATA],
        (context.selected_objects, context.object, context.mode),
        (context.scene.frame_start, context.scene.frame_end, stale()),
    )


def export(path, motion="SKELETON", kind="GLTF"):
    """Returns what the artist is told."""
    before = state()
    go_to(7)
    outcome = export_bake(bpy.context, path, kind, False, 1, motion)
    assert bpy.context.scene.frame_current == 7
    assert state() == before
    return outcome


def miss(player, objects, rest, frames=FRAMES):
    """Of the height."""
    poses = [((frame - 1) / FPS, shown(objects, frame)) for frame in frames]
    assert max(np.abs(pose - rest).max() for _, pose in poses) > 0.02 * np.ptp(rest[:, 2])
    return player.misses(rest, poses).max() / np.ptp(rest[:, 2])


def normal_errors(player, objects, frame):
    """Degrees, for each corner that Blender shades. With no frame, the file is at rest."""
    _, normals = player.at(frame and (frame - 1) / FPS)
    go_to(frame or 1)
    errors, exported = [], cKDTree(player.at()[0])
    for obj in objects:
        mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        world, corners = np.array(obj.matrix_world), values_of(mesh.loops, "vertex_index", kind="i")
        rest = values_of(obj.data.vertices, "co", 3)[corners] @ world[:3, :3].T + world[:3, 3]
        wanted = unit(values_of(mesh.corner_normals, "vector", 3) @ np.linalg.inv(world[:3, :3]))
        gaps, near = exported.query(rest, 4)
        cosines = np.where(gaps < 1e-4, np.einsum("cki,ci->ck", normals[near], wanted), -1)
        errors.append(np.degrees(np.arccos(cosines.max(axis=1).clip(-1, 1))))
    return np.concatenate(errors)


def bake_storm(wood, leaves, folder):
    """On a turned and scaled tree, away from the origin. Its still file goes in the folder."""
    objects = add_tree(wood, leaves)
    objects[0].location, objects[0].rotation_euler.z, objects[0].scale = (30, 5, 2), 1, [1.5] * 3
    rest = shown(objects, 1)
    bpy.ops.export_scene.gltf(filepath=str(folder / "still.glb"))
    bake(*objects, wind_preset="STORM", loop_frames=LOOP, flutter=0)
    return objects, rest


@pytest.fixture(scope="module")
def storm_file(tmp_path_factory):
    new_file(path := tmp_path_factory.mktemp("storm") / "storm.blend")
    _, rest = bake_storm(SAPLING, 30, path.parent)
    bpy.ops.wm.save_mainfile()
    return path, rest


@pytest.fixture
def storm(storm_file):
    path, rest = storm_file
    assert reopen(path).tool_settings  # see `new_file`
    return [bpy.data.objects[name] for name in ("Bark", "Leaves")], rest


def test_by_default_a_tree_is_a_small_looping_skeleton_along_its_branches(tmp_path):
    objects, rest = bake_storm(WOOD, 1200, tmp_path)
    still = Player(tmp_path / "still.glb")
    bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "tree.glb"))
    player, height = Player(tmp_path / "tree.glb"), np.ptp(rest[:, 2])
    assert miss(player, objects, rest, np.arange(1, LOOP + 1.5, 0.5)) < 0.01
    assert player.size < 3 * still.size
    assert player.durations() == pytest.approx({"Bark_wind": LOOP / FPS})
    assert np.abs(player.at(0)[0] - player.at(LOOP / FPS)[0]).max() < 1e-5 * height
    assert player.attribute("WEIGHTS_0").sum(axis=1) == pytest.approx(1)
    is_foot = player.at()[0][:, 2] < rest[:, 2].min() + 0.01
    assert np.abs(player.at(1.0)[0] - player.at()[0])[is_foot].max() < 1e-5 * height
    assert np.percentile(normal_errors(player, objects, 20), 95) < 10

    for ours, theirs in zip(player.at(), still.at(), strict=True):
        assert ours.shape == theirs.shape
        assert cKDTree(theirs).query(ours)[0].max() < 1e-3
    materials = [sorted(map(str, each.document["materials"])) for each in (player, still)]
    assert materials[0] == materials[1]
    uvs = [
        [
            each.read(p["attributes"]["TEXCOORD_0"])
            for _, p in each.primitives()
            if "TEXCOORD_0" in p["attributes"]
        ]
        for each in (player, still)
    ]
    assert len(uvs[0]) == 1
    assert np.array_equal(*uvs)

    (skin,) = player.document["skins"]
    assert 4 < len(skin["joints"]) <= 64
    assert sum(player.parents[joint] not in skin["joints"] for joint in skin["joints"]) == 1
    for time in (None, 1.0):
        joints = np.array([player.world(n, time, {})[:3, 3] for n in skin["joints"]]) @ TO_Z_UP
        assert cKDTree(player.at(time)[0]).query(joints)[0].max() < 0.05 * height


def test_fbx_has_the_same_skeleton(storm, tmp_path):
    objects, rest = storm
    expected = [track(obj, (1, 20, LOOP + 1)) for obj in objects]
    assert not export(tmp_path / "tree.fbx", kind="FBX").is_warning
    new_file(None)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "tree.fbx"), anim_offset=0)
    (rig,) = [obj for obj in bpy.data.objects if obj.type == "ARMATURE"]
    assert rig.scale[:] == pytest.approx((1, 1, 1))
    assert bpy.data.objects["Bark_baked"].data.uv_layers
    for name, poses in zip(("Bark_baked", "Leaves_baked"), expected, strict=True):
        read = track(bpy.data.objects[name], (1, 20, LOOP + 1))
        assert np.linalg.norm(read - poses, axis=2).max() < 0.01 * np.ptp(rest[:, 2])
        assert bpy.data.objects[name].data.materials[0]


@pytest.mark.parametrize(("motion", "most"), [("SKELETON", 0.01), ("TEXTURES", 2e-4)])
def test_a_mirrored_and_squashed_tree_keeps_its_faces_outward(motion, most, storm, tmp_path):
    objects, _ = storm
    objects[0].scale, objects[1].rotation_euler.y = (-1.2, 0.9, 1), 0.05
    export(tmp_path / "tree.glb", motion)
    player = Player(tmp_path / "tree.glb")
    with Changes() as still:
        for obj in objects:
            still.assign(obj.modifiers[0], "show_viewport", False)
        rest = shown(objects, 1)
        assert normal_errors(player, objects, None).max() < 1
    assert miss(player, objects, rest, FRAMES[::6]) < most
    for _, primitive in player.primitives():
        corners = player.read(primitive["indices"]).reshape(-1, 3)
        a, b, c = player.read(primitive["attributes"]["POSITION"])[corners.T]
        normals = player.read(primitive["attributes"]["NORMAL"])[corners].sum(axis=1)
        assert ((np.cross(b - a, c - a) * normals).sum(axis=1) > 0).mean() > 0.99


def test_textures_keep_the_flutter_that_a_skeleton_says_it_lacks(scene, tmp_path):
    objects, scene.piavatar.wind_output = add_tree(SAPLING, 2200), "POINT_CACHE"
    rest = shown(objects, 1)
    bake(*objects, wind_preset="STORM")
    export(tmp_path / "tree.glb", "TEXTURES")
    player, frames = Player(tmp_path / "tree.glb"), np.arange(1, 25.5, 1.5)
    assert not player.clips
    assert miss(player, objects, rest, frames) < 2e-4
    assert normal_errors(player, objects, 9).max() < 1
    written = json.loads((tmp_path / "tree_textures.json").read_text())
    assert written["version"] == 1
    assert written["meshes"][0]["uv_set"] == 1
    assert written["meshes"][1] == {
        "mesh": "Leaves_baked", "offsets": "tree_Leaves_offsets.exr", "uv_set": 0, "fps": FPS,
        "normals": "tree_Leaves_normals.png", "width": 4400, "rows": 2, "frames": 25, "loops": True,
    }  # fmt: skip

    outcome = export(tmp_path / "bones.glb")
    whole = miss(Player(tmp_path / "bones.glb"), objects, rest, range(1, 26))
    assert f"or {whole:.2%} with the flutter of its leaves" in outcome.text
    assert not outcome.is_warning


def test_each_tree_has_a_clip_of_its_own_and_keyed_weather_does_not_loop(storm, tmp_path):
    objects, rest = storm
    other, bpy.context.scene.frame_end = add_bark(SAPLING), 30
    other.name, rest = "Elm", np.r_[rest, shown([other], 1)]
    key(other.piavatar, "wind_speed", {1: 0.0, 25: 6.0})
    bake(other)
    assert not export(tmp_path / "two.glb").is_warning
    player = Player(tmp_path / "two.glb")
    assert player.durations() == pytest.approx({"Bark_wind": LOOP / FPS, "Elm_wind": 29 / FPS})
    assert miss(player, [*objects, other], rest, range(1, 31)) < 0.01


def test_a_brief_push_between_the_fitted_poses_is_kept_and_a_jump_is_told(tmp_path):
    bark = add_bark(SAPLING)
    rest = shown([bark], 1)
    bake(bark, wind_speed=1, loop_frames=120)
    tip = rest[np.hypot(*rest[:, :2].T).argmax()]
    bpy.ops.piavatar.apply_force(location=tip, force=(0, 0, -40), frame=117, duration=6)
    outcome = export(tmp_path / "pushed.glb")
    assert miss(Player(tmp_path / "pushed.glb"), [bark], rest, range(112, 122)) < 0.01
    assert outcome.is_warning
    assert "jumps as it repeats" in outcome.text


def test_instanced_leaves_become_part_of_the_mesh(tmp_path):
    bark, (nodes, (wood,)) = add_bark(SAPLING), Nodes.new_group("Leaves")
    leaf = nodes.add("GeometryNodeMeshGrid", {"Size X": 0.1, "Size Y": 0.05})[0]
    high = nodes.math("GREATER_THAN", nodes.split(nodes.position())[2], 4.5)
    inputs = {"Points": wood, "Instance": leaf, "Selection": high}
    leaves = nodes.add("GeometryNodeInstanceOnPoints", inputs)[0]
    bark.modifiers.new("Leaves", "NODES").node_group = nodes.finish(nodes.join(wood, leaves))
    bake(bark, wind_preset="STORM")
    export(tmp_path / "tree.glb")
    go_to(9)
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    middles = np.array([each.matrix_world.translation[:] for each in instances if each.is_instance])
    played = Player(tmp_path / "tree.glb").at(8 / FPS)[0]
    assert len(played) == len(bark.data.vertices) + 9 * len(middles) > len(bark.data.vertices)
    assert cKDTree(played).query(middles)[0].max() < 0.01 * np.ptp(played[:, 2])


def test_a_loop_closes_in_stretched_time_and_leaves_with_no_bake_are_named(storm, tmp_path):
    objects, rest = storm
    bpy.context.scene.render.frame_map_new = 50
    foliage, (nodes, _) = add_cloud(np.zeros((0, 3)), "Foliage"), Nodes.new_group("Foliage")
    group = nodes.finish(nodes.geometry_of(objects[0], "Bark"))
    foliage.modifiers.new("Leaves", "NODES").node_group = group
    outcome = export(tmp_path / "tree.glb")
    player = Player(tmp_path / "tree.glb")
    assert list(player.durations().values()) == pytest.approx([LOOP / 2 / FPS])
    assert player.misses(rest, [(9 / FPS, shown(objects, 9))]) < 0.01 * np.ptp(rest[:, 2])
    assert "Left out: 'Foliage' has no bake" in outcome.text
    assert "jumps" not in outcome.text


def test_splats_are_exported_as_coloured_points(tmp_path):
    points = SAPLING.scan(1500, np.random.default_rng(0))[0]
    ones = np.ones((len(points), 1))
    splats = Splats(
        0.02 * ones * (1, 1, 1),
        ones * (1, 0, 0, 0),
        ones[:, 0],
        ones * (-1, 1, -1),
        np.zeros((len(ones), 0, 3)),
    )
    write_splats(tmp_path / "plant.ply", points, splats)
    bpy.ops.piavatar.import_scan(filepath=str(tmp_path / "plant.ply"))
    rest = shown([plant := bpy.context.object], 1)
    bake(plant, wind_preset="STORM")
    for motion, most in (("SKELETON", 0.01), ("TEXTURES", 2e-4)):
        assert "Splat Sequence keeps them" in export(tmp_path / f"{motion}.glb", motion).text
        player = Player(tmp_path / f"{motion}.glb")
        assert miss(player, [plant], rest, range(1, 26, 4)) < most
        red, green = player.attribute("COLOR_0").T[:2]
        assert len(green) == len(points)
        assert (green > 2 * red).all()
    with pytest.raises(RuntimeError, match="not a tree with faces, so it needs glTF"):
        bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "plant.fbx"))
    assert not any(node.mute for group in bpy.data.node_groups for node in group.nodes)


def test_beside_an_avatar_a_tree_is_in_the_shots_clip_and_pose_mode_is_kept(storm, tmp_path):
    objects, _ = storm
    rig, *_ = add_kick()
    simulate()
    select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    export(tmp_path / "shot.glb")
    player, expected = Player(tmp_path / "shot.glb"), shown(objects, 9)
    assert list(player.durations().values()) == pytest.approx([11 / FPS])
    assert len(player.document["skins"]) == 2
    assert cKDTree(player.at(8 / FPS)[0]).query(expected)[0].max() < 0.01 * np.ptp(expected[:, 2])


def test_a_tree_from_a_release_that_kept_no_branches_gets_a_skeleton_too(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released" / "0.2.0.tar.xz", tmp_path)
    assert reopen(tmp_path / "shot.blend").tool_settings  # see `new_file`
    select(pole := bpy.data.objects["Tree"])
    bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "old.glb"), selected_only=True)
    rest = values_of(pole.data.vertices, "co", 3)
    assert miss(Player(tmp_path / "old.glb"), [pole], rest) < 0.01


def test_a_forest_is_refused_with_what_to_export_instead(tmp_path):
    (source := bpy.data.collections.new("Oak")).objects.link(bark := add_bark(SAPLING))
    bpy.context.collection.objects.unlink(bark)
    for x in (0, 9):
        bpy.context.collection.objects.link(empty := bpy.data.objects.new("Oak", None))
        empty.instance_type, empty.instance_collection, empty.location.x = "COLLECTION", source, x
    bake(*bpy.context.scene.objects)
    with pytest.raises(RuntimeError, match="is a forest: bake one of its trees alone"):
        bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "forest.glb"))


def test_an_export_that_cannot_hold_a_tree_is_refused_before_any_frame(storm, tmp_path):
    objects, _ = storm
    (out := tmp_path / "out").mkdir()

    def refused(frames, name, message, **options):
        for obj in objects:
            obj["piavatar_bake"]["frames"] = (1, frames)
        read = []
        bpy.app.handlers.frame_change_post.append(lambda scene, _: read.append(scene.frame_current))
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.piavatar.export_bake(filepath=str(out / name), **options)
        bpy.app.handlers.frame_change_post.pop()
        assert set(read) <= {bpy.context.scene.frame_current}
        assert not list(out.iterdir())

    refused(9000, "tree.glb", "do not fit in a texture.*set to Skeleton", tree_motion="TEXTURES")
    refused(20_000, "tree.fbx", "20,001 frames.*export it as Alembic or USD")
    refused(2 * 10**9, "tree.pc2", "GB free: bake at most 9,999 frames", samples=32)
    nodes, (wood,) = Nodes.new_group("Needles")
    grid = nodes.add("GeometryNodeMeshGrid", {"Vertices X": 160, "Vertices Y": 160})[0]
    needles = nodes.add("GeometryNodeInstanceOnPoints", {"Points": wood, "Instance": grid})[0]
    objects[1].modifiers.new("Needles", "NODES").node_group = nodes.finish(needles)
    refused(200, "tree.glb", "morph targets of 'Bark'.*set to Skeleton", tree_motion="MORPHS")


@pytest.mark.parametrize(
    ("output", "count", "frames"),
    [("POINT_CACHE", 8000, 100_000), ("SHAPE_KEYS", 5_100_000, 24)],
)
def test_bake_wind_refuses_an_output_that_is_too_large_before_it_bakes(
    output, count, frames, scene
):
    # All in one place, so a bake that went ahead would fail in another way.
    cloud, scene.piavatar.wind_output = add_cloud(np.zeros((count, 3), "f")), output
    with pytest.raises(RuntimeError, match=r"would take .* GB.*set Output to Geometry Nodes"):
        bake(cloud, loop_frames=frames)
    assert "piavatar_bake" not in cloud
