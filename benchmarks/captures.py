"""Bake whole captures with the button, and measure what moves.

python tools/dev.py bench captures -- [FILE ...] [--gardens N] [--large] [--clips FOLDER]

A garden has grown trees, a house, a car, posts and more. The large plot has 10 million points.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import bl_ext.user_default.piavatar as addon
import bpy
import numpy as np
import plyfile
from _memory import worker_memory
from bl_ext.user_default.piavatar.examples.filming import render_clip, stage
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import world_positions
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import findings
from scipy.spatial import cKDTree

sys.modules["piavatar"] = addon
sys.path.append(str(Path(__file__).parent.parent / "tests" / "engine"))
from gardens import garden, plot  # noqa: E402

INSTANTS = 12
STILL, APART, PARTED = 5e-3, 0.08, 0.02  # m


def imported(points: Any) -> Any:
    rows = points.astype("f4", "C").view([(axis, "f4") for axis in "xyz"]).ravel()
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/capture.ply"
        plyfile.PlyData([plyfile.PlyElement.describe(rows, "vertex")]).write(path)
        bpy.ops.piavatar.import_scan(filepath=path)
    return bpy.context.object


def baked(name: str, obj: Any) -> None:
    start = time.perf_counter()
    bpy.ops.piavatar.bake_wind()
    seconds = time.perf_counter() - start
    print(
        f"RESULT {name}: {len(obj.data.vertices)} points, {findings(obj)['plants']} plants, "
        f"{seconds:.1f} s, and {worker_memory():.1f} GB in the largest worker so far"
    )
    if options.clips:
        middle, size = np.mean(obj.bound_box, axis=0), max(obj.dimensions)
        stage(tuple(middle + size * np.array([0.1, -1.3, 0.25])), tuple(middle), lens=35)
        bpy.context.scene.frame_end = 96
        render_clip(options.clips.resolve() / f"{name}.mp4")


def offsets_of(obj: Any) -> Any:
    """(INSTANTS, N, 3) m."""
    rest, rows = world_positions(obj), []
    for frame in range(1, 37 * INSTANTS, 37):
        bpy.context.scene.frame_set(frame)
        rows.append(world_positions(obj.evaluated_get(bpy.context.evaluated_depsgraph_get())))
    return np.array(rows, np.float32) - rest


def trunk_parting(obj: Any) -> str:
    """A trunk is a column that is dense from 2 to 6 m up."""
    points, offsets = world_positions(obj), offsets_of(obj)
    lifts = points[:, 2] - points[:, 2].min()
    low = points[(lifts > 2) & (lifts < 6), :2]
    crowds = cKDTree(low).query_ball_point(low, 0.1, return_length=True)
    columns = cKDTree(low[crowds > 0.25 * np.percentile(crowds, 90)])
    (trunks,) = np.nonzero(columns.query(points[:, :2])[0] < 0.1)
    first, second = trunks[cKDTree(points[trunks]).query_pairs(APART, output_type="ndarray")].T
    parted = np.linalg.norm(offsets[:, first] - offsets[:, second], axis=2).max(axis=0)
    count, most = (parted > PARTED).sum(), 1e3 * parted.max()
    return f"of {len(parted)} pairs on trunks, {count} part by over 2 cm; at most {most:.0f} mm"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="*", type=Path)
parser.add_argument("--gardens", type=int, default=0)
parser.add_argument("--large", action="store_true")
parser.add_argument("--clips", type=Path)
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])

for file in options.files:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.piavatar.import_scan(filepath=str(file))
    baked(file.stem, scan := bpy.context.object)
    print("RESULT  ", trunk_parting(scan))
for seed in range(1000, 1000 + options.gardens):
    bpy.ops.wm.read_homefile(use_empty=True)
    baked(f"garden {seed}", scan := imported((scene := garden(seed)).points))
    moves = scene.split(np.linalg.norm(offsets_of(scan), axis=2).max(axis=0) > STILL)
    wrong = {name: int(each.sum()) for name, each in moves.items() if name not in scene.plants}
    shares = {name: round(100 * moves[name].mean()) for name in scene.plants}
    print(f"RESULT   built points that move: {sum(wrong.values())}; % of each plant: {shares}")
if options.large:
    bpy.ops.wm.read_homefile(use_empty=True)
    baked("large plot", imported(plot(11, 50, 190_000, apart=7).points))
