"""Runs in Blender, for `photographs.py`: bake COLMAP's model, and compare it with the truth."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np
from _photographing import plant
from bl_ext.user_default.piavatar.engine.geometry.vectors import transformed
from bl_ext.user_default.piavatar.engine.io.scans.reading import read_scan
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import ORIGIN, findings
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).parent.parent / "tests" / "blender"))
from builders import positions

FRAMES = range(1, 193, 8)
SIDE = 600  # pixels


def to_truth(folder: Path, obj: bpy.types.Object) -> tuple[np.ndarray, float]:
    """(3, 4) from the scene to where the views were rendered, by their cameras; and its scale."""
    truth = json.loads((folder / "cameras.json").read_text())
    names = [word for word in (folder / "text" / "images.txt").read_text().split() if word in truth]
    cameras = read_scan(folder / "text" / "images.txt").cameras[:, :, 3]
    found = transformed(np.array(obj.matrix_world), cameras - np.array(obj[ORIGIN]))
    real = np.array([truth[name] for name in names])
    turn = Rotation.align_vectors(real - real.mean(axis=0), found - found.mean(axis=0))[0]
    scale = float(np.linalg.norm(real.std(axis=0)) / np.linalg.norm(found.std(axis=0)))
    axes = scale * turn.as_matrix()
    return np.c_[axes, real.mean(axis=0) - axes @ found.mean(axis=0)], scale


def baked(objects: list[bpy.types.Object]) -> tuple[np.ndarray, np.ndarray]:
    """With default settings: (N, 3) at rest, and (frames, N, 3) in the wind."""
    rest = np.concatenate([positions(obj, 1) for obj in objects])
    bpy.ops.piavatar.bake_wind()
    return rest, np.array([np.concatenate([positions(o, f) for o in objects]) for f in FRAMES])


def draw(path: Path, rest: np.ndarray, moved: np.ndarray, height: float) -> None:
    pixels = np.ones((SIDE, SIDE, 4), np.float32)
    for points, colour in ((moved, (0.9, 0.1, 0.1)), (rest, (0.1, 0.3, 0.9))):
        places = (SIDE * (points[:, [2, 0]] / (1.3 * height) + (0.15, 0.5))).astype(int)
        rows, columns = places[((places >= 0) & (places < SIDE - 1)).all(axis=1)].T
        for down, across in np.ndindex(2, 2):
            pixels[rows + down, columns + across, :3] = colour
    image = bpy.data.images.new("Wind", SIDE, SIDE)
    image.pixels.foreach_set(pixels.ravel())
    image.save(filepath=str(path))


def measure(folder: Path, plan: dict) -> None:
    height = plan["height"]
    bpy.ops.wm.read_homefile(use_empty=True)
    width = np.linalg.norm(plant(Path(plan["tree"]), height)[:, :2], axis=1).max()
    rest, moved = baked(bpy.context.selected_objects)
    tips = np.linalg.norm(moved - rest, axis=2).max(axis=0)[rest[:, 2] > 0.85 * height].mean()
    hertz = findings(bpy.context.object)["frequency"]
    print(f"RESULT The tree itself: {hertz:.2f} Hz, tips move {tips / height:.1%}")

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.piavatar.import_scan(filepath=str(folder / "sparse" / "0" / "points3D.bin"))
    placing, scale = to_truth(folder, obj := bpy.context.object)
    behind = sum(len(other.data.vertices) for other in bpy.data.objects if other != obj)
    rest, moved = baked([obj])
    real, reaches = transformed(placing, rest), scale * np.linalg.norm(moved - rest, axis=2)
    levels, reach = (real[:, 2] - plan["slope"] * real[:, 0]) / height, reaches.max(axis=0) / height
    is_own = (np.linalg.norm(real[:, :2], axis=1) < 1.1 * width) & (levels < 1.05)
    print(
        f"RESULT Its model: {np.sum(is_own & (levels > 0.03))} of {len(rest)} points, "
        f"{behind} more in its surroundings, "
        f"{np.degrees(np.arccos(placing[2, 2] / scale)):.1f}° off level, {1 / scale:.2f} of its "
        f"size, {findings(obj)['frequency']:.2f} Hz, "
        f"tips move {reach[is_own & (levels > 0.85)].mean():.1%}; "
        f"{np.mean(reach[is_own & (levels > 0.4)] < 1e-6):.1%} of the crown stays still, and "
        f"{np.mean(reach[np.abs(levels) < 0.02] > 1e-4):.1%} of the lawn moves"
    )
    draw(folder / "wind.png", rest, moved[reaches.sum(axis=1).argmax()], height / scale)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "wind.blend"))


measure(Path(sys.argv[-2]), json.loads(sys.argv[-1]))
