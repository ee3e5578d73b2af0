"""The demo, and each character striking a ball, from the operator's call to a playable result.

python tools/dev.py bench kicks -- FOLDER

FOLDER holds .glb characters. Each plays a clip with "kick" in its name, or else a run or its first.
The ball waits in the way of its fastest low point, clear of its first pose.
Each is baked twice: as a body that is new to the worker, and again.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np
from _clips import load, moves_bones, play
from bl_ext.user_default.piavatar.examples.kick import add_pitch, build_kick
from bl_ext.user_default.piavatar.examples.measuring import furthest, track
from bl_ext.user_default.piavatar.examples.staging import add_ball
from bl_ext.user_default.piavatar.piavatar_addon.common.reports import report_of
from scipy.spatial import cKDTree

HUMAN, RADIUS = 1.8, 0.11  # m


def stage(path: Path) -> float:
    """Returns units per metre."""
    meshes, scene = load(path), bpy.context.scene
    names = [action.name for action in bpy.data.actions if moves_bones(action)]
    for word in ("run", "kick"):
        if name := next((name for name in names if word in name.lower()), None):
            play(bpy.context.object, name)
    scene.frame_end = 29
    paths = np.concatenate([track(mesh, range(1, 30)) for mesh in meshes], axis=1)
    unit = float(np.ptp(paths[0], axis=0).max()) / HUMAN
    scene.unit_settings.scale_length = 1 / unit
    low = paths[0, :, 2] < paths[0, :, 2].min() + 0.15 * unit
    low |= furthest(np.diff(paths[:, low], axis=0)) < 0.01 * unit  # it stands, so a hand strikes
    steps = np.diff(paths[2:, low], axis=0).reshape(-1, 3)
    speeds = np.linalg.norm(steps, axis=1)
    places = paths[3:, low].reshape(-1, 3) + 0.6 * RADIUS * unit * steps / (speeds[:, None] + 1e-9)
    places[:, 2] = places[:, 2].clip(RADIUS * unit)
    is_clear = cKDTree(paths[0]).query(places)[0] > 1.5 * RADIUS * unit
    place = places[(speeds * is_clear).argmax()]
    add_pitch().scale = [unit] * 3
    add_ball("Ball", tuple(place), RADIUS * unit, mass=0.45, wait_for_touch=True)
    return unit


def scenes(folder: Path) -> Iterator[tuple[str, float]]:
    bpy.ops.wm.read_homefile(use_empty=True)
    build_kick()
    yield "the demo", 1.0
    for path in sorted(folder.glob("*.glb")):
        yield path.name, stage(path)


def bake() -> float:
    bpy.ops.piavatar.forget_takes()
    start = time.perf_counter()
    bpy.ops.piavatar.simulate_avatar()
    return time.perf_counter() - start


if __name__ == "__main__":
    build_kick()
    bpy.context.scene.piavatar.quality, bpy.context.scene.frame_end = "FINAL", 2
    bake()  # which starts the worker
    for name, unit in scenes(Path(sys.argv[-1])):
        first, again, scene = bake(), bake(), bpy.context.scene
        centres = track(bpy.data.objects["Ball"], range(1, scene.frame_end + 1)).mean(axis=1)
        speed = furthest(np.diff(centres, axis=0)) * scene.render.fps / unit
        print(
            f"RESULT {name}: {first:.2f} s and then {again:.2f} s for {scene.frame_end} frames; "
            f"the ball reaches {speed:.1f} m/s. {report_of(scene).overlap_text()}",
            flush=True,
        )
