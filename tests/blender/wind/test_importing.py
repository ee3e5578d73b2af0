"""Import Scan gives an upright object that is ready for Bake Wind, from every format."""

import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.tree import add_bark
from bl_ext.user_default.piavatar.operators.wind import PIAVATAR_FH_scan
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import get_attribute
from bl_ext.user_default.piavatar.piavatar_addon.common.splats import COLOUR
from builders import furthest, positions, select
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from swaying import POINTS, WOOD, Sway, bake

sys.path.append(str(Path(__file__).parents[2] / "engine"))
import e57_writer
import mesh_writers
import sog_writer
from colmap_writer import model, save
from photographed import photographed

RNG = np.random.default_rng(0)
COLOURS = RNG.integers(0, 256, POINTS.shape)
SPLATS = {
    "positions": POINTS[:, [0, 2, 1]] * (1, -1, 1),
    "scales": np.exp(RNG.uniform(-5, -3, POINTS.shape)),
    "rotations": np.tile([0.6, 0.0, 0.8, 0.0], (len(POINTS), 1)),
    "opacities": RNG.uniform(0, 1, len(POINTS)) ** 4,
    "base": RNG.uniform(-1.5, 1.5, POINTS.shape),
    "harmonics": np.zeros((len(POINTS), 0, 3)),
}


def load(*paths):
    """As a drop does, which names a folder and its files."""
    files = [{"name": path.name} for path in paths]
    assert bpy.ops.piavatar.import_scan(directory=str(paths[0].parent), files=files) == {"FINISHED"}
    return bpy.context.selected_objects


def colours_of(obj):
    return 255 * get_attribute(obj.data, COLOUR, "color_srgb")[:, :3]


def assert_sways(objects):
    sway = Sway(objects)
    bake(*objects)
    assert sway.watch().base() < 1e-4 and 0.005 < sway.tips() < 0.15


@pytest.mark.parametrize("name", ["Eiche.sog", "Eiche/meta.json"])
def test_sog_splats_keep_their_colours_however_faint_they_are(tmp_path, name):
    files = sog_writer.sog_files(SPLATS)
    save({"Eiche.sog": sog_writer.zipped(files)}, tmp_path)
    save(sog_writer.as_bytes(files), tmp_path / "Eiche")
    (splats,) = load(tmp_path / name)
    assert (splats.name, len(bpy.data.images)) == ("Eiche", 0)
    assert furthest(positions(splats, 1)[: len(POINTS)], POINTS) < 1e-3
    assert np.abs(get_attribute(splats.data, "radiance:base")[:, :3] - SPLATS["base"]).max() < 0.007


def test_the_scans_of_an_e57_file_are_one_tree_at_the_origin(tmp_path):
    sweeps, halves = [], np.split(np.arange(len(POINTS)), 2)
    for own, angle in zip(halves, (0.7, -2.0), strict=True):
        turn, scanner = Rotation.from_rotvec((0, 0, angle)), np.array([4 * angle, 3, 1.5])
        sweeps.append(e57_writer.sweep(turn.inv().apply(POINTS[own] - scanner), COLOURS[own]))
        sweeps[-1].xml += e57_writer.pose(turn.as_quat(), np.add(scanner, (5e5, 6e6, 200)))
    (scan,) = load(save({"plot.e57": e57_writer.e57(sweeps, 5000)}, tmp_path) / "plot.e57")
    assert furthest(positions(scan, 1), POINTS) < 0.1
    assert furthest(positions(scan, 1) - positions(scan, 1)[0], POINTS - POINTS[0]) < 2e-3
    assert np.abs(colours_of(scan) - COLOURS).max() < 0.6


@pytest.mark.parametrize("suffix", [".bin", ".txt"])
def test_all_the_files_of_a_colmap_model_give_one_tree_and_its_surroundings(tmp_path, suffix):
    made = photographed(POINTS, np.random.default_rng(1), garden=True, rolls=(-90,))
    files = model(made.points, np.full(made.points.shape, 90), made.cameras, suffix)
    (tree,) = load(*save(files, tmp_path / "Oak" / "sparse" / "0").iterdir())
    assert sorted(bpy.data.objects.keys()) == ["Oak", "Oak Surroundings"]
    assert sum(len(obj.data.vertices) for obj in bpy.data.objects) == len(made.points)
    rest, height = positions(tree, 1), POINTS[:, 2].max()
    assert np.abs(np.percentile(rest[made.lawn, 2], (5, 95))).max() < 0.03 * height
    assert rest[made.tree, 2].max() == pytest.approx(height, rel=0.1)
    if suffix == ".bin":
        sway = Sway([tree])
        bake(tree)
        moved = sway.watch().reach * sway.height
        assert moved[made.lawn].max() < 1e-5
        assert 0.005 < moved[made.tree][rest[made.tree, 2] > 0.8 * height].mean() / height < 0.15


def exported(path, **options):
    """Returns the vertices. A camera goes with them, as from a photogrammetry program."""
    bark = add_bark(WOOD)
    bpy.ops.object.camera_add()
    bark.parent, vertices = bpy.context.object, positions(bark, 1)
    if path.suffix == ".obj":
        bpy.ops.wm.obj_export(filepath=str(path), **options)
    else:
        exporter = getattr(bpy.ops.export_scene, "fbx" if path.suffix == ".fbx" else "gltf")
        exporter(filepath=str(path), **options)
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes])
    return vertices


MESHES = {
    "y up.obj": {},
    "z up.OBJ": {"up_axis": "Z", "forward_axis": "Y"},
    "Bäume & 木.glb": {},
    "tree.gltf": {"export_format": "GLTF_SEPARATE"},
    "tree.fbx": {},
}


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_arrives_upright_and_to_scale_and_leaves_the_scene_alone(scene, tmp_path, name):
    path = (tmp_path / "scan" / name).with_suffix(Path(name).suffix.lower())
    path.parent.mkdir()
    vertices = exported(path, **MESHES[name])
    path = path.rename(path.with_name(name))
    scene.unit_settings.scale_length, scene.render.fps = 0.5, 50
    (mesh,) = load(path, *path.parent.glob("*.bin"))
    assert (scene.unit_settings.scale_length, scene.render.fps) == (0.5, 50)
    assert mesh == bpy.context.object and mesh.data.polygons and mesh.data.materials
    assert cKDTree(vertices).query(0.5 * positions(mesh, 1))[0].max() < 1e-3
    if name.endswith(".fbx"):
        assert_sways([mesh])


@pytest.mark.parametrize("faces", [[], np.arange(len(POINTS) // 4 * 4).reshape(-1, 4)])
def test_an_obj_in_map_coordinates_keeps_its_millimetres_and_shows_its_colours(tmp_path, faces):
    order = np.argsort(POINTS[:, 2])
    data = mesh_writers.obj(np.add(POINTS[order], (5e5, 6e6, 200)), faces, COLOURS / 255)
    (scan,) = load(save({"tree.obj": data}, tmp_path) / "tree.obj")
    rest = positions(scan, 1)
    assert furthest(rest - rest[0], POINTS[order] - POINTS[order[0]]) < 1e-3
    assert np.abs(rest).max() < 2 * POINTS.max()
    assert np.abs(colours_of(scan) - COLOURS).max() < 1.5
    assert scan.data.materials[0] if len(faces) else scan.modifiers["Display"]


DAMAGED = {
    "bad.sog": sog_writer.zipped(
        sog_writer.sog_files(SPLATS) | {"sh0_0.webp": b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0/?\xc0\x0f\0\0"}
    ),
    "bad.e57": b"ASTM-E57",
    "points3D.bin": bytes([9] * 99),
    "empty.obj": b"# nothing\n",
    "nan.glb": mesh_writers.glb(POINTS * np.nan),
    "huge.glb": mesh_writers.glb(POINTS, 10**9),
    "old.glb": mesh_writers.glb(POINTS).replace(b'"2.0"', b'"1.0"'),
    "bare.fbx": mesh_writers.fbx(POINTS),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_one_damaged_file_is_refused_by_name_and_none_is_added(tmp_path, name):
    bpy.ops.mesh.primitive_cube_add()
    select(cube := bpy.context.object)
    save({"good.glb": mesh_writers.glb(POINTS), name: DAMAGED[name]}, tmp_path)
    with pytest.raises(RuntimeError, match=f'Cannot read "{name}"'):
        load(tmp_path / "good.glb", tmp_path / name)
    assert bpy.data.objects[:] == bpy.context.selected_objects == [cube] == [bpy.context.object]
    assert (len(bpy.data.meshes), len(bpy.data.images), len(bpy.data.node_groups)) == (1, 0, 0)


def test_a_dropped_file_reaches_import_scan_and_blenders_own_importers_stay(tmp_path):
    taken = PIAVATAR_FH_scan.bl_file_extensions.split(";")
    assert {".sog", ".json", ".e57", ".bin", ".txt", ".obj", ".gltf", ".glb", ".fbx"} <= set(taken)
    others = [kind for kind in bpy.types.FileHandler.__subclasses__() if kind != PIAVATAR_FH_scan]
    assert any(kind.is_registered and ".glb" in kind.bl_file_extensions for kind in others)
    save({"tree.glb": mesh_writers.glb(POINTS[:, [0, 2, 1]] * (1, 1, -1))}, tmp_path)
    dropped = {"directory": str(tmp_path), "files": [{"name": "tree.glb"}]}
    assert bpy.ops.piavatar.import_scan("INVOKE_DEFAULT", **dropped) == {"FINISHED"}
    assert furthest(positions(bpy.context.object, 1), POINTS) < 1e-4
