"""Each export, read back by other code than wrote it."""

import json
import struct

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.io.harmonics import harmonics as basis
from bl_ext.user_default.piavatar.engine.io.scans.reading import read_scan
from bl_ext.user_default.piavatar.engine.io.scans.scan import Splats
from bl_ext.user_default.piavatar.engine.io.scans.splat_writing import write_splats
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples.tree import build_tree
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import get_attribute
from builders import add_kick, furthest, go_to, new_file, played, select, simulate, snapshot, track
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

FRAMES = (1, 4, 7, 8, 12)


def bake_kick(output="POINT_CACHE"):
    """With what glTF's skinning lacks. Returns how the leg and the ball play."""
    rig, leg, ball = add_kick(mass=30)
    leg.modifiers["Armature"].use_deform_preserve_volume = True
    leg.modifiers.new("Subdivision", "SUBSURF").render_levels = 1
    rig.location.x = ball.location.x = 0.5
    simulate(output)
    return [played(obj, frames=FRAMES) for obj in (leg, ball)]


def export(path, **options):
    before, selected = snapshot(), set(bpy.context.selected_objects)
    assert bpy.ops.piavatar.export_bake(filepath=str(path), **options) == {"FINISHED"}
    assert snapshot() == before
    assert set(bpy.context.selected_objects) == selected
    assert not list(path.parent.glob(".piavatar*"))


def assert_imported(expected, frames, tolerance, names=("Leg", "Ball")):
    """An importer may number vertices anew, and split them."""
    for name, meshes in zip(names, expected, strict=True):
        (obj,) = [o for o in bpy.data.objects if o.type == "MESH" and o.name.startswith(name)]
        for mesh, read in zip(meshes, track(obj, frames), strict=True):
            assert cKDTree(mesh).query(read)[0].max() < tolerance
            assert cKDTree(read).query(mesh)[0].max() < tolerance


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_gltf_has_a_skin_and_few_morph_targets(output, tmp_path):
    expected = bake_kick(output)
    export(path := tmp_path / "kick.glb")
    data = path.read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    assert len(document["skins"]) == len(document["animations"]) == 1
    assert (
        0 < max(len(mesh["primitives"][0].get("targets", ())) for mesh in document["meshes"]) <= 12
    )
    new_file(None)
    bpy.ops.import_scene.gltf(filepath=str(path))
    assert_imported(expected, np.subtract(FRAMES, 1), 5e-4)


@pytest.mark.parametrize(("build", "suffix"), [("alembic", "abc"), ("usd", "usdc")])
def test_alembic_and_usd(build, suffix, tmp_path):
    expected, path = bake_kick(), tmp_path / f"kick.{suffix}"
    if not getattr(bpy.app.build_options, build):
        with pytest.raises(RuntimeError, match=r"This Blender has no .* exporter"):
            export(path)
        return
    bpy.data.objects["Ball"].data.name = "Ball"  # which the USD importer calls the object by
    export(path)
    new_file(None)
    getattr(bpy.ops.wm, f"{build}_import")(filepath=str(path))
    assert_imported(expected, FRAMES, 1e-5)


def test_mdd_and_pc2_play_in_a_mesh_cache_modifier(tmp_path):
    bake_kick()
    frames = (1, 6.5, 12)
    expected = played("Leg", frames=frames)
    for suffix in ("mdd", "pc2"):
        export(tmp_path / f"kick.{suffix}", samples=2)
    select(bpy.data.objects["Ball"])
    export(tmp_path / "alone.mdd", selected_only=True)
    names = {path.name for path in tmp_path.glob("*.mdd")}
    assert names == {"kick_Leg.mdd", "kick_Ball.mdd", "alone.mdd"}

    new_file(None)
    obj = bpy.data.objects.new("Reader", bpy.data.meshes.new("Reader"))
    bpy.context.collection.objects.link(obj)
    obj.data.vertices.add(expected.shape[1])
    cache = obj.modifiers.new("Cache", "MESH_CACHE")
    cache.frame_scale = cache.frame_start = 2
    for cache.cache_format in ("MDD", "PC2"):
        cache.filepath = str(tmp_path / f"kick_Leg.{cache.cache_format.lower()}")
        assert furthest(track(obj, frames), expected) < 1e-6
    times = np.fromfile(tmp_path / "kick_Leg.mdd", ">f4", 23, offset=8)
    assert times == pytest.approx(np.arange(23) / 48)


def test_a_trees_loop_closes_as_morph_targets(tmp_path):
    objects = build_tree()
    objects[0].piavatar.loop_frames, objects[0].piavatar.generator = 16, "PHYSICAL"
    bpy.ops.piavatar.bake_wind()
    expected = [track(obj, (1, 6, 1)) for obj in objects]
    export(tmp_path / "tree.glb", tree_motion="MORPHS")
    new_file(None)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "tree.glb"))
    assert_imported(expected, (0, 5, 16), 2e-3, ("Bark", "Leaves"))


def test_a_splat_sequence_keeps_the_colours_and_has_the_motion(tmp_path):
    rng, wood = np.random.default_rng(0), grow(3)
    along = np.repeat(np.arange(len(wood.starts)), 6)
    points = wood.starts[along] + rng.random((len(along), 1)) * (wood.ends - wood.starts)[along]
    ones = np.ones(len(points))
    base, harmonics = rng.normal(0, 2, (len(ones), 3)), rng.normal(0, 0.2, (len(ones), 3, 3))
    splats = Splats(
        np.outer(ones, (0.01, 0.02, 0.05)),
        np.outer(ones, (1, 0, 0, 0)),
        0.7 * ones,
        base,
        harmonics,
    )
    write_splats(tmp_path / "plant.ply", points, splats)
    bpy.ops.piavatar.import_scan(filepath=str(tmp_path / "plant.ply"))
    obj = bpy.context.object
    obj.piavatar.loop_frames, obj.piavatar.generator = 8, "PHYSICAL"
    bpy.ops.piavatar.bake_wind()
    (tmp_path / "out").mkdir()
    bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "out" / "sway.ply"))

    assert len(list((tmp_path / "out").iterdir())) == 9
    scan = read_scan(tmp_path / "out" / "sway_0004.ply")
    go_to(4)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert furthest(scan.positions, get_attribute(shown, "position")) < 1e-6
    assert furthest(scan.positions, points) > 0.02
    assert scan.splats.rotations == pytest.approx(get_attribute(shown, "rotation"), abs=1e-5)
    assert scan.splats.scales == pytest.approx(splats.scales, rel=0.1)
    assert scan.splats.opacities == pytest.approx(0.7, abs=1e-5)
    assert scan.splats.base == pytest.approx(base, abs=1e-5)
    # Seen from where its turn has taken the viewer, each splat has the colour that it had.
    turns, view = Rotation.from_quat(scan.splats.rotations[:, [1, 2, 3, 0]]), [0.48, 0.6, 0.64]
    assert np.median(turns.magnitude()) > 0.05
    seen = np.einsum("nk,nkc->nc", basis(turns.apply(view))[:, :3], scan.splats.harmonics)
    assert seen == pytest.approx(basis(np.array([view]))[0, :3] @ harmonics, abs=0.01)


def test_a_failed_export_keeps_the_earlier_file(tmp_path):
    bake_kick()
    (path := tmp_path / "kick_Ball.pc2").write_text("earlier")
    bpy.data.objects["Leg"].modifiers.new("Build", "BUILD").frame_start = -50
    for name, message in (
        ("kick.pc2", "'Leg' changes its number of vertices at frame 2"),
        ("kick.ply", "has no Gaussian splats"),
        ("kick.obj", "does not say which format"),
        ("missing/kick.glb", "could not be written"),
    ):
        with pytest.raises(RuntimeError, match=message):
            export(tmp_path / name)
    assert path.read_text() == "earlier"
