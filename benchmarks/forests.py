"""Scatter a tree, press Bake Wind, and time the forest's playback.

python tools/dev.py bench forests -- [--trees N] [--points N]
"""

import argparse
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples.forest import scatter
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import local_positions
from scipy.spatial import cKDTree

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trees", type=int, default=1000)
parser.add_argument("--points", type=int, default=100_000)
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])


def memory() -> float:
    """GB, that Blender has now."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e9


def frame_time() -> float:
    """The median, s."""
    seconds = []
    for frame in range(1, 60):
        start = time.perf_counter()
        bpy.context.scene.frame_set(frame)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def crowns() -> np.ndarray:
    """(trees, 3) the middle of each."""
    found, middles = [], {}
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.object.type == "POINTCLOUD":
            data = each.object.data
            if data.as_pointer() not in middles:
                middles[data.as_pointer()] = np.r_[local_positions(data).mean(axis=0), 1]
            found.append((np.array(each.matrix_world) @ middles[data.as_pointer()])[:3])
    return np.array(found)


bpy.ops.wm.read_homefile(use_empty=True)
rng, wood, half = np.random.default_rng(1), grow(1, height=12.0), options.points // 2
foliage = rng.choice(wood.ends[wood.orders > 1], half) + rng.normal(0, 0.12, (half, 3))
np.savetxt(path := Path(bpy.app.tempdir) / "tree.xyz", np.r_[wood.scan(half, rng)[0], foliage])
bpy.ops.piavatar.import_scan(filepath=str(path))
scatter([bpy.context.object], options.trees, apart=12.0)
rest, still = crowns(), memory()
start = time.perf_counter()
bpy.ops.piavatar.bake_wind()
baking, playing, added = time.perf_counter() - start, frame_time(), memory() - still

leans = []
for frame in range(1, 400, 17):
    bpy.context.scene.frame_set(frame)
    leans.append((now := crowns())[cKDTree(now).query(rest)[1]] - rest)
x, y, _ = np.mean(leans, axis=0).T
print(
    f"RESULT {len(rest)} trees of {options.points} points: bake {baking:.1f} s, "
    f"{1 / playing:.0f} frames a second, {added:.2f} GB more; {(x <= 0).sum()} lean upwind, and "
    f"none is over {np.degrees(np.abs(np.arctan2(y, x)).max()):.0f}° off the wind"
)
