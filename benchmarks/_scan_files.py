"""Write a grown tree in leaf as a scan of any size, in the format that its file's name says."""

import sys
from pathlib import Path
from typing import Any

import bpy
import laspy
import numpy as np
import plyfile
from bl_ext.user_default.piavatar.engine.io.scans.scan import Splats
from bl_ext.user_default.piavatar.engine.io.scans.splat_writing import write_splats
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples.tree import add_bark, add_leaves

sys.path.append(str(Path(__file__).parent.parent / "tests" / "engine"))
import colmap_writer
import e57_writer
import sog_writer
from photographed import ring
from scan_writers import gaussians

HEIGHT = 10.0  # m


def write_ply(path: Path, points: Any) -> None:
    rows = points.astype("f4", "C").view([(axis, "f4") for axis in "xyz"]).ravel()
    plyfile.PlyData([plyfile.PlyElement.describe(rows, "vertex")]).write(str(path))


def write_mesh(path: Path, count: int, seed: int) -> None:
    """With about that many vertices, by Blender's own exporters."""
    bpy.ops.wm.read_homefile(use_empty=True)
    add_bark(wood := grow(seed, height=HEIGHT))
    add_leaves(wood, np.random.default_rng(seed), count // 4)
    exporters = {".obj": bpy.ops.wm.obj_export, ".glb": bpy.ops.export_scene.gltf}
    exporters.get(path.suffix, bpy.ops.export_scene.fbx)(filepath=str(path))


def write_scan(path: Path, count: int, seed: int) -> None:
    rng, wood = np.random.default_rng(seed), grow(seed, height=HEIGHT)
    foliage = rng.choice(wood.ends[wood.orders > 1], count // 2)
    points = np.r_[wood.scan(count // 2, rng)[0], foliage + rng.normal(0, 0.1, foliage.shape)]
    colours = rng.integers(0, 256, points.shape)
    if path.stem == "mesh":
        write_mesh(path, count, seed)
    elif path.stem == "points3D":
        files = colmap_writer.model(points, colours, ring(HEIGHT, rng), path.suffix)
        colmap_writer.save(files, path.parent)
    elif path.suffix == ".sog":
        scene = gaussians(count) | {"positions": points}
        path.write_bytes(sog_writer.zipped(sog_writer.sog_files(scene)))
    elif path.stem == "splats":
        turns, ones = np.tile((1.0, 0, 0, 0), (count, 1)), np.ones((count, 3))
        splats = Splats(0.02 * ones, turns, 0.8 * ones[:, 0], 0 * ones, np.zeros((count, 0, 3)))
        write_splats(path, points, splats)
    elif path.suffix == ".e57":
        halves = zip(np.split(points, 2), np.split(colours, 2), strict=True)
        path.write_bytes(e57_writer.e57([e57_writer.sweep(*half) for half in halves], 8000))
    elif path.suffix == ".laz":
        scan = laspy.create()
        scan.header.scales = (0.001,) * 3
        scan.x, scan.y, scan.z = points.T
        scan.write(path)
    elif path.suffix == ".ply":
        write_ply(path, points)
    else:
        np.savetxt(path, points, "%.4f")
