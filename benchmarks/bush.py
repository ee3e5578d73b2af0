"""Time a walk through a plant against the same walk alone, and measure how well it gives way.

python tools/dev.py bench bush -- [--scan FILE --height METRES] [--aside METRES] [--save FILE]

The plant is the example's bush, or else a scan, scaled to that height. Times are those of the CPU,
in Blender and in its worker together, for all of Simulate Avatar.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.examples import bush, measuring
from bl_ext.user_default.piavatar.examples.staging import set_up, simulate
from bl_ext.user_default.piavatar.piavatar_addon.wind.contact_layers import contacts_of
from bl_ext.user_default.piavatar.piavatar_addon.wind.importing import import_scans
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import findings
from mathutils import Matrix, Vector
from scipy.spatial import cKDTree

FRAMES = range(24, 76, 4)  # at which it is measured

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--scan", type=Path)
parser.add_argument("--height", type=float, default=1.9)
parser.add_argument("--aside", type=float, default=bush.PLACE[0], help="its root, from his path")
parser.add_argument("--save", type=Path, help="a .blend file to leave the result in")
parser.add_argument("--untimed", action="store_true", help="leave out the walk alone")
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])


def add_scan() -> list[bpy.types.Object]:
    import_scans(bpy.context, [options.scan])
    plant = set_up(bpy.context.object, role="TREE")
    plant.piavatar.real_height = options.height
    bpy.ops.piavatar.bake_wind()  # which finds its root, and its height in the scene
    root, top = Vector(findings(plant)["root"]), measuring.positions(plant, 1)[:, 2]
    scale = options.height / (np.percentile(top, 99.9) - root.z)
    placing = Matrix.Translation((options.aside, 0, 0)) @ Matrix.Scale(scale, 4)
    plant.matrix_world = placing @ Matrix.Translation(-root) @ plant.matrix_world
    bpy.context.view_layer.update()
    return [plant]


def cpu_seconds() -> float:
    before = sum(os.times()[:4])
    simulate()
    return sum(os.times()[:4]) - before


def points_of(objects: list[bpy.types.Object], frame: int) -> np.ndarray:
    return np.concatenate([measuring.positions(obj, frame) for obj in objects])


def buried(points: np.ndarray, body: bpy.types.Object, frame: int) -> int:
    """How many are over 2 cm under his skin."""
    skin = measuring.positions(body, frame)
    shown = body.evaluated_get(bpy.context.evaluated_depsgraph_get())
    normals = np.array([each.vector for each in shown.data.vertex_normals])
    distances, nearest = cKDTree(skin).query(points, distance_upper_bound=0.15)
    points, nearest = points[distances < np.inf], nearest[distances < np.inf]
    return int((((points - skin[nearest]) * normals[nearest]).sum(axis=1) < -0.02).sum())


def neighbours(objects: list[bpy.types.Object], points: np.ndarray) -> np.ndarray:
    """(N, 2) the ends of a mesh's edges, or else some points with their fourth nearest."""
    starts = np.cumsum([0, *(len(obj.data.vertices) for obj in objects)])
    edges = [
        np.add(edge.vertices, start)
        for obj, start in zip(objects, starts, strict=False)
        for edge in obj.data.edges
    ]
    some = points[:: 1 + len(points) // 20_000]
    pairs = np.array(edges) if edges else cKDTree(points).query(some, [1, 5])[1]
    return pairs[np.linalg.norm(np.diff(points[pairs], axis=1)[:, 0], axis=1) > 1e-5]


bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.wm.save_as_mainfile(filepath=str(options.save or Path(bpy.app.tempdir) / "bush.blend"))
walker = bush.add_walker()[1]
alone = 0.0 if options.untimed else min(cpu_seconds(), cpu_seconds())
plants = add_scan() if options.scan else bush.add_bush()
blown = [points_of(plants, frame) for frame in FRAMES]
before = sum(buried(each, walker, frame) for each, frame in zip(blown, FRAMES, strict=True))
through = min(cpu_seconds() for _ in range(2 - options.untimed))
bent = [points_of(plants, frame) for frame in FRAMES]
after = sum(buried(each, walker, frame) for each, frame in zip(bent, FRAMES, strict=True))
pairs = neighbours(plants, blown[0])
now, was = (np.linalg.norm(np.diff(np.array(e)[:, pairs], axis=2), axis=3) for e in (bent, blown))
stretches = np.percentile(np.abs(now / was - 1).max(axis=0), (50, 99))
layers = [keys for keys in bpy.data.shape_keys if "Contact" in keys.user.name]
size = sum(12 * len(keys.key_blocks) * len(keys.user.vertices) for keys in layers)
assert contacts_of(plants[0])
if alone:
    print(f"RESULT Alone {alone:.1f} s, with the plant {through:.1f} s: {through / alone:.2f}")
bend = measuring.furthest(np.array(bent), np.array(blown))
print(f"RESULT {len(blown[0])} points, bent by up to {bend:.2f} m")
print(f"RESULT Points in his body: {before} with no contact, and {after} with it")
print(
    f"RESULT Worst stretch between neighbours: median {stretches[0]:.1%}, 99th {stretches[1]:.1%}"
)
print(f"RESULT The contact takes {size / 1e6:.1f} MB")
if options.save:
    bpy.ops.wm.save_mainfile()
