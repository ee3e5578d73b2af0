"""Every clip of every character at Draft, with a floor and a ball; and 2,000 frames of one. Linux.

python tools/dev.py bench soak -- FOLDER [clips] [long]

FOLDER holds .glb characters. `long` needs Mesh2Motion's m2m_human_anims.glb.
"""

import re
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from _clips import load, moves_bones, play
from _skin import Skin
from bl_ext.user_default.piavatar.examples.kick import add_pitch
from bl_ext.user_default.piavatar.examples.measuring import furthest, positions, track
from bl_ext.user_default.piavatar.examples.staging import add_ball, key
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of
from bl_ext.user_default.piavatar.piavatar_addon.common.reports import report_of
from bl_ext.user_default.piavatar.piavatar_addon.jobs.progress import Progress, run_to_end
from bl_ext.user_default.piavatar.piavatar_addon.jobs.simulate import simulate_avatar

FOLDER, *CHOSEN = sys.argv[sys.argv.index("--") + 1 :]
HUMAN = 1.8  # m; each character is taken to be that large
THROW = 5.0  # m/s
LONG = 2000  # frames
# An explosion: skin this far from its animation, or a ball that much faster than any limb
FURTHEST, FASTEST = 0.5, 2.5  # m; times
GROWTH = 1.1  # of memory, from the first quarter of a bake to the last


def memory(pid: str) -> float:
    """MB that a process has allocated. Files that it has mapped are the system's to drop."""
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1e3 if found else 0.0


def stage(meshes: list[bpy.types.Object]) -> tuple[bpy.types.Object, float]:
    """A floor, and a ball that is thrown at the body's middle. Returns it, and units per metre."""
    points = np.concatenate([positions(mesh, 1) for mesh in meshes])
    unit = float(np.ptp(points, axis=0).max()) / HUMAN
    bpy.context.scene.unit_settings.scale_length = 1 / unit
    floor, middle = add_pitch(), np.median(points, axis=0)
    floor.location.z, floor.scale = min(points[:, 2].min(), 0), [unit] * 3
    place = (
        middle[0],
        points[:, 1].min() - 0.3 * unit,
        max(middle[2], floor.location.z + 0.2 * unit),
    )
    return add_ball("Ball", place, 0.11 * unit, mass=2, velocity=(0, THROW * unit, unit)), unit


def judge(skin: Skin, ball: bpy.types.Object, unit: float, step: int) -> tuple[float, float]:
    """m from the animation, and the ball's top speed over that of the limbs or of its fall."""
    frames, fps = range(1, bpy.context.scene.frame_end + 1, step), bpy.context.scene.render.fps
    moved = furthest(skin.offsets(frames)) / unit
    limbs = furthest(np.diff([skin.at(frame) for frame in frames], axis=0))
    speed = furthest(np.diff(track(ball, frames).mean(axis=1), axis=0))
    return float(moved), speed / max(limbs, (THROW + 2) * unit * step / fps)


def clips() -> int:
    failures, memories = 0, []
    for path in sorted(Path(FOLDER).glob("*.glb")):
        meshes, results, start = load(path), [], time.perf_counter()
        rig, scene = bpy.context.object, bpy.context.scene
        actions = [action for action in bpy.data.actions if moves_bones(action)]
        skin = Skin(rig, meshes)
        for action in actions:
            before = set(scene.objects)
            play(rig, action.name)
            scene.frame_end = max(12, round(action.frame_range[1]))
            ball, unit = stage(meshes)
            bpy.ops.piavatar.simulate_avatar()
            moved, speed = judge(skin, ball, unit, 1)
            report = report_of(scene)
            frames = range(1, scene.frame_end + 1, 2)
            inverted = max(map(skin.inversions, frames, skin.offsets(frames)))
            results.append(
                (moved, speed, report.overlap["depth"] if report.overlap else 0, inverted)
            )
            if not (moved < FURTHEST and speed < FASTEST) or inverted:
                failures += 1
                figures = f"{moved:.2f} m, {speed:.1f}×, {inverted} inverted faces"
                print(f"RESULT FAILS {path.name}, {action.name}: {figures}", flush=True)
            with bpy.context.temp_override(selected_objects=[rig, ball]):
                bpy.ops.piavatar.clear_bake()
            added = set(scene.objects) - before
            bpy.data.batch_remove([*added, *(obj.data for obj in added)])
            memories.append(memory("self"))
        moved, speed, depth, inverted = np.max(results, axis=0)
        print(
            f"RESULT {path.name}: {len(actions)} clips in {time.perf_counter() - start:.0f} s; at "
            f"most {1e3 * moved:.0f} mm from the animation, the ball {speed:.1f}× as fast as a "
            f"limb or its throw, and {1e3 * depth:.0f} mm of overlap, "
            f"{inverted:.0f} inverted faces; Blender has "
            f"{memories[-len(actions)]:.0f} MB after the first, then {memories[-1]:.0f}",
            flush=True,
        )
    return failures


def long() -> int:
    """A second ball is keyed into the chest once a second, so that the flesh never rests long."""
    meshes = load(path := Path(FOLDER) / "m2m_human_anims.glb", "Walk_Loop")
    skin = Skin(bpy.context.object, meshes)
    for curve in curves_of(bpy.context.object.animation_data.action):
        curve.modifiers.new("CYCLES")
    bpy.context.scene.frame_end = LONG
    ball, unit = stage(meshes)
    points = positions(meshes[0], 1)
    x, y, z = points[np.linalg.norm(points - unit * np.array([0, -0.5, 1.3]), axis=1).argmin()]
    fist = add_ball("Fist", (x, y, z), 0.08 * unit, role="COLLIDER")
    key(
        fist,
        "location",
        {f: (x, y - unit * (0.5 if f % 24 else 0.04), z) for f in range(-12, LONG, 12)},
    )
    steps, memories, start = simulate_avatar(bpy.context), {}, time.perf_counter()

    def watch(progress: Progress) -> None:
        if progress.finished:
            pid = steps.gi_frame.f_locals["worker"]._process.pid
            memories[progress.finished.done] = (memory(pid), memory("self"))

    run_to_end(steps, watch)
    seconds, (moved, speed) = time.perf_counter() - start, judge(skin, ball, unit, 7)
    early, late = (
        np.max([m for f, m in memories.items() if f <= end], axis=0) for end in (LONG / 4, LONG)
    )
    print(
        f"RESULT {LONG} frames of {path.name}, {seconds:.0f} s: at most {1e3 * moved:.0f} mm from "
        f"the animation; the worker has {early[0]:.0f} MB after a quarter and {late[0]:.0f} at the "
        f"end, and Blender {early[1]:.0f} and {late[1]:.0f}"
    )
    is_calm = 0.01 < moved < FURTHEST and speed < FASTEST  # but it was hit
    return int(not (is_calm and (late < GROWTH * early).all()))


if sum(soak() for soak in (clips, long) if not CHOSEN or soak.__name__ in CHOSEN):
    raise RuntimeError("The soak found a NaN, an explosion or growth in memory")
