"""Accuracy and speed on real characters, from the operator.

python tools/dev.py bench characters -- FOLDER [follow] [walk] [kick] [speed] [peers]
    [punch] [faint]

FOLDER holds .glb characters. `walk` and `punch` need Mesh2Motion's m2m_human_anims.glb, and
`kick`, `speed` and `peers` GDQuest's mannequiny.glb.
"""

import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from _clips import load, play
from bl_ext.user_default.piavatar.engine.runtime import child_process
from bl_ext.user_default.piavatar.examples.measuring import misfit
from bl_ext.user_default.piavatar.examples.meeting import judge_punch
from bl_ext.user_default.piavatar.examples.staging import key
from mathutils.bvhtree import BVHTree

sys.path.append(str(Path(__file__).parent.parent / "tests" / "blender"))
from builders import (
    BALL_RADIUS,
    add_ball,
    add_floor,
    furthest,
    only_when_touched,
    positions,
    simulate,
    track,
)

FOLDER, *CHOSEN = sys.argv[sys.argv.index("--") + 1 :]
PEER_SETTINGS = {
    "CLOTH": {
        "vertex_group_mass": "Held", "use_dynamic_mesh": True, "use_internal_springs": True,
        "mass": 0.3,
    },
    "SOFT_BODY": {
        "vertex_group_goal": "Held", "goal_default": 1.0, "goal_spring": 0.99, "goal_friction": 5.0,
        "mass": 0.1, "bend": 1.0,
    },
}  # fmt: skip
KICK_FRAMES, REPEATS = 29, 5
OUTPUTS = ("POINT_CACHE", "SHAPE_KEYS")


def departure(meshes: list[bpy.types.Object], output: str) -> tuple[float, float]:
    """mm from the animation with no Jiggle or Bulge, between frames too, and seconds a frame."""
    scene = bpy.context.scene
    frames = np.arange(1, scene.frame_end, 0.7)
    before = [track(mesh, frames) for mesh in meshes]
    only_when_touched()
    start = time.perf_counter()
    simulate(output)
    pace = (time.perf_counter() - start) / scene.frame_end
    shown = [bpy.data.objects.get(f"{mesh.name} Baked", mesh) for mesh in meshes]
    return 1e3 * max(
        furthest(track(mesh, frames), b) for mesh, b in zip(shown, before, strict=True)
    ), pace


def follow() -> None:
    save = child_process.save_record
    child_process.save_record = lambda shot, *place: save(replace(shot, sleeping=False), *place)
    for path in sorted(Path(FOLDER).glob("*.glb")):
        for output in OUTPUTS:
            distance, pace = departure(load(path), output)
            print(
                f"RESULT follow, sleeping off, {path.name}, {output}: "
                f"{distance:.4f} mm, {pace:.3f} s/frame"
            )
    child_process.save_record = save


def walk() -> None:
    for quality in ("DRAFT", "FINAL"):
        meshes = load(Path(FOLDER) / "m2m_human_anims.glb", "Walk_Loop")
        add_floor()
        bpy.context.scene.piavatar.quality = quality
        print(f"RESULT Walk_Loop on a floor, {quality}: {departure(meshes, OUTPUTS[0])[0]:.4f} mm")


def surface_gaps(body: bpy.types.Object, ball: bpy.types.Object, frames: Iterable[float]) -> Any:
    """From the ball's surface to the nearest face, m; negative for an overlap."""
    faces = [polygon.vertices[:] for polygon in body.data.polygons]
    trees = (
        (BVHTree.FromPolygons(positions(body, frame).tolist(), faces), frame) for frame in frames
    )
    return (
        np.array(
            [tree.find_nearest(positions(ball, frame).mean(axis=0))[3] for tree, frame in trees]
        )
        - BALL_RADIUS
    )


def weights_on_foot(body: bpy.types.Object) -> np.ndarray:
    groups = {group.index for group in body.vertex_groups if group.name in ("foot.r", "ball.r")}
    return np.array(
        [sum(g.weight for g in v.groups if g.group in groups) for v in body.data.vertices]
    )


def stage_kick(quality: str, mass: float, frame: float) -> list[bpy.types.Object]:
    """The body, and a ball that waits where its foot is at that frame."""
    body = load(Path(FOLDER) / "mannequiny.glb", "fight_kick")[0]
    bpy.context.scene.frame_end, bpy.context.scene.piavatar.quality = KICK_FRAMES, quality
    ball = add_ball(positions(body, frame)[weights_on_foot(body) > 0.5].mean(axis=0), mass=mass)
    add_floor()
    return [body, ball]


def kick_once(quality: str, mass: float, frame: float) -> None:
    (body, ball), scene = stage_kick(quality, mass, frame), bpy.context.scene
    weights, frames = weights_on_foot(body), np.arange(1, KICK_FRAMES + 0.1, 0.25)
    foot = weights > 0.5
    path = track(body, frames)[:, foot].mean(axis=1)
    simulate()

    centres = track(ball, frames).mean(axis=1)
    hit = int(np.argmax(np.linalg.norm(centres - centres[0], axis=1) > 1e-3))
    fps = scene.render.fps
    speed = np.linalg.norm(centres[hit + 4] - centres[hit + 2]) * 2 * fps
    at_impact = np.linalg.norm(path[hit] - path[hit - 1]) * 4 * fps
    over_frame = np.linalg.norm(path[4::4] - path[:-4:4], axis=1).max() * fps
    impact = np.arange(frames[hit - 1] - 0.1, frames[hit] + 0.5, 0.005)
    gaps = surface_gaps(body, ball, impact)
    near = np.linalg.norm(positions(body, frames[hit - 1]) - centres[0], axis=1) < 0.25
    rigid = near & (weights > 0.99)
    struck = track(body, impact)[:, rigid]
    lag = np.linalg.norm(track(body, frames)[:, foot].mean(axis=1) - path, axis=1).max()
    body.modifiers["PIAvatar"].factor = 0
    dent = max(map(misfit, struck, track(body, impact)[:, rigid]))
    print(
        f"RESULT kick at frame {frame}, {quality}, {mass} kg: ball {speed:.1f} m/s, "
        f"{speed / at_impact:.2f}× the foot at impact, "
        f"{speed / over_frame:.2f}× its fastest frame; "
        f"leg held back {1e3 * lag:.0f} mm; dent {1e3 * dent:.1f} mm; "
        f"closest {1e3 * gaps.min():.1f} mm"
    )


def kick() -> None:
    for quality in ("DRAFT", "FINAL"):
        for mass in (0.45, 8):
            kick_once(quality, mass, 15)


def time_blenders_own(kind: str, **chosen: int) -> tuple[float, float]:
    """For the same kick, with the mesh welded and held to its animation: seconds a frame, and the
    furthest that it is from that animation, m.
    """
    body = load(Path(FOLDER) / "mannequiny.glb", "fight_kick")[0]
    welded = bmesh.new()
    welded.from_mesh(body.data)
    bmesh.ops.remove_doubles(welded, verts=welded.verts, dist=1e-4)
    welded.to_mesh(body.data)
    held = body.vertex_groups.new(name="Held")
    held.add(range(len(body.data.vertices)), 0.8 if kind == "CLOTH" else 0.99, "REPLACE")
    animation = track(body, frames := range(2, KICK_FRAMES + 1))
    settings = body.modifiers.new("Peer", kind).settings
    for name, value in (PEER_SETTINGS[kind] | chosen).items():
        setattr(settings, name, value)
    positions(body, 1)
    start = time.perf_counter()
    simulated = track(body, frames)
    return (time.perf_counter() - start) / len(frames), furthest(simulated, animation)


def time_kick(body: bpy.types.Object, is_new: bool) -> float:
    """Seconds a frame for a whole bake, of a body that the worker has built before or has not."""
    paces = []
    for _ in range(REPEATS):
        bpy.ops.piavatar.forget_takes()
        body.data.vertices[0].co.x += 1e-5 * is_new
        start = time.perf_counter()
        bpy.ops.piavatar.simulate_avatar()
        paces.append((time.perf_counter() - start) / KICK_FRAMES)
    return float(np.median(paces))


def speed() -> dict[str, float]:
    paces = {}
    for quality in ("DRAFT", "FINAL"):
        body = stage_kick(quality, 0.45, 15)[0]
        simulate()  # which starts the worker
        for label, is_new in (("a new body", True), ("the same body", False)):
            paces[name := f"{quality}, {label}"] = time_kick(body, is_new)
            print(f"RESULT {name}: {paces[name]:.4f} s/frame", flush=True)
    return paces


def peers() -> None:
    ours = {name: pace for name, pace in speed().items() if name.startswith("DRAFT")}
    for kind, chosen in (("CLOTH", {"quality": 20}), ("CLOTH", {"quality": 5}), ("SOFT_BODY", {})):
        pace, lag = time_blenders_own(kind, **chosen)
        ratios = ", and ".join(f"{pace / own:.1f}× {name}" for name, own in ours.items())
        print(f"RESULT {kind} {chosen}: {pace:.3f} s/frame, {1e3 * lag:.0f} mm off; {ratios}")


def stage_punch(quality: str) -> list[bpy.types.Object]:
    """Two copies face each other, at a distance where the jab is 6 cm too long."""
    boxer = load(Path(FOLDER) / "m2m_human_anims.glb", "Punch_Jab", 16)[0]
    scene, rig = bpy.context.scene, boxer.parent
    other, victim = rig.copy(), boxer.copy()
    other.name, victim.parent, victim.modifiers[0].object = "Victim", other, other
    for obj in (other, victim):
        scene.collection.objects.link(obj)
    play(other, "Idle_Loop")
    other.rotation_mode, other.rotation_euler.z = "XYZ", np.pi
    other.piavatar.pose_strength, other.piavatar.self_contact = 0.6, "OFF"
    path = track(boxer, range(1, scene.frame_end)).reshape(-1, 3)
    fist, face = path[path[:, 1].argmin()], positions(victim, 6)
    other.location.x = fist[0] - face[:, 0].mean()
    in_line = np.linalg.norm((face + other.location - fist)[:, ::2], axis=1) < 0.05
    other.location.y = fist[1] + 0.06 - face[in_line, 1].max()
    add_floor()
    scene.piavatar.quality = quality
    return [boxer, victim]


def punch() -> None:
    for quality in ("DRAFT", "FINAL"):
        boxer, victim = stage_punch(quality)
        simulate()
        figures = judge_punch(boxer, victim, np.arange(3, 11, 0.25))
        print(f"RESULT Punch_Jab, {quality}", *figures, sep="\nRESULT   ")


def stage_faint(path: Path) -> list[bpy.types.Object]:
    """At about a human's size."""
    meshes, scene = load(path), bpy.context.scene
    rig, points = bpy.context.object, np.concatenate([positions(mesh, 1) for mesh in meshes])
    scene.unit_settings.scale_length = 1.8 / np.ptp(points, axis=0).max()
    scene.frame_end = 60
    floor = add_floor()
    floor.location.z, floor.scale = points[:, 2].min(), [1 / scene.unit_settings.scale_length] * 3
    key(rig.piavatar, "pose_strength", {4: 1.0, 6: 0.0})
    return [floor, *meshes]


def faint() -> None:
    for path in sorted(Path(FOLDER).glob("*.glb")):
        floor, *meshes = stage_faint(path)
        simulate()
        metres = bpy.context.scene.unit_settings.scale_length
        nearly, end = metres * np.concatenate([track(mesh, (56, 60)) for mesh in meshes], axis=1)
        lowest = end[:, 2].min() - metres * floor.location.z
        print(
            f"RESULT faint, {path.name}: lowest {1e3 * lowest:.1f} mm, "
            f"mean speed {6e3 * np.linalg.norm(end - nearly, axis=1).mean():.0f} mm/s"
        )


for benchmark in (follow, walk, kick, speed, peers, punch, faint):
    if benchmark.__name__ in CHOSEN or not (CHOSEN or benchmark is speed):
        benchmark()
