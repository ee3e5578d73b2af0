"""Trees for games: each export's size, time and miss.

python tools/dev.py bench games -- [FILE ...] [--out FOLDER] [--winds STORM] [--motions MORPHS]

Each FILE is a scan or a glTF tree, and `example` is the example tree. With --out, the files stay in
that folder, for `bench browser`.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.examples.tree import build_tree
from bl_ext.user_default.piavatar.piavatar_addon.bakes.record import baked_frames
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import world_positions

sys.path.append(str(Path(__file__).parent.parent / "tests" / "blender"))
from builders import go_to, new_file
from gltf_player import Player

parser = argparse.ArgumentParser()
parser.add_argument("files", nargs="*", type=Path, default=[Path("example")])
parser.add_argument("--out", type=Path, default=Path(bpy.app.tempdir))
parser.add_argument("--winds", nargs="+", default=["BREEZE", "STORM"])
parser.add_argument("--motions", nargs="+", default=["SKELETON", "TEXTURES"])
parser.add_argument("--flutter", type=float, default=0.5)
OPTIONS = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])
FPS, PROBED = 24, 41  # a frame at which the browser's vertices are compared with the bake


def load(path: Path) -> list[bpy.types.Object]:
    new_file(None)
    if path.name == "example":
        return list(build_tree())
    is_gltf = path.suffix in (".glb", ".gltf")
    (bpy.ops.import_scene.gltf if is_gltf else bpy.ops.piavatar.import_scan)(filepath=str(path))
    return [obj for obj in bpy.context.selected_objects if obj.type == "MESH"]


def shown(objects: list[bpy.types.Object], frame: int) -> np.ndarray:
    go_to(frame)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    return np.concatenate([world_positions(obj.evaluated_get(depsgraph)) for obj in objects])


def measure(path: Path, wind: str) -> None:
    objects = load(path)
    name = f"{path.parent.name if path.stem == 'scene' else path.stem}_{wind.lower()}"
    rest, still = shown(objects, 1), Path(bpy.app.tempdir) / "still.glb"
    bpy.ops.export_scene.gltf(filepath=str(still), use_mesh_vertices=not objects[0].data.polygons)
    plain, height = Player(still), np.ptp(rest[:, 2])
    for obj in objects:
        obj.piavatar.wind_preset, obj.piavatar.flutter = wind, OPTIONS.flutter
    bpy.ops.piavatar.bake_wind()
    frames = baked_frames(objects[0])
    poses = [((frame - 1) / FPS, shown(objects, frame).astype("f4")) for frame in frames]
    sway = max(np.linalg.norm(pose - rest, axis=1).max() for _, pose in poses)
    for motion in OPTIONS.motions:
        (folder := OPTIONS.out / f"{name}_{motion.lower()}").mkdir(parents=True, exist_ok=True)
        start = time.perf_counter()
        bpy.ops.piavatar.export_bake(filepath=str(folder / "tree.glb"), tree_motion=motion)
        seconds, player = time.perf_counter() - start, Player(folder / "tree.glb")
        size = sum(file.stat().st_size for file in folder.glob("tree*"))
        report = (
            f"RESULT {folder.name}: {len(frames)} frames, moves {sway / height:.1%}; "
            f"{seconds:.1f} s, {size / 1e6:.2f} MB, {size / plain.size:.2f}× the still "
            f"{plain.size / 1e6:.2f} MB; {len(player.attribute('POSITION'))} vertices of "
            f"{len(plain.attribute('POSITION'))}; "
            f"{sum(len(skin['joints']) for skin in player.document.get('skins', ()))} bones"
        )
        if motion != "MORPHS":
            report += f"; misses by {player.misses(rest, poses).max() / height:.3%}"
            seconds, pose = poses[PROBED]
            probe = {"time": seconds, "height": height, "points": pose.round(5).tolist()}
            (folder / "probe.json").write_text(json.dumps(probe))
        print(report)


for file in OPTIONS.files:
    for preset in OPTIONS.winds:
        measure(file, preset)
