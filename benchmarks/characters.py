"""Accuracy and speed on real characters, from the operator.

python tools/dev.py bench characters -- FOLDER [follow] [walk] [kick] [peers] [punch] [faint]

FOLDER holds .glb characters. `walk` and `punch` need Mesh2Motion's m2m_human_anims.glb, and
`kick` and `peers` GDQuest's mannequiny.glb.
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
        "quality": 20, "mass": 0.3,
    },
    "SOFT_BODY": {
        "vertex_group_goal": "Held", "goal_default": 1.0, "goal_spring": 0.99, "goal_friction": 5.0,
        "mass": 0.1, "bend": 1.0,
    },
}  # fmt: skip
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


def kick_once(quality: str, mass: float, frame: float) -> None:
    body = load(Path(FOLDER) / "mannequiny.glb", "fight_kick")[0]
    scene = bpy.context.scene
    scene.frame_end, scene.piavatar.quality = 29, quality
    groups = {group.index for group in body.vertex_groups if group.name in ("foot.r", "ball.r")}

    def foot_weight(vertex: bpy.types.MeshVertex) -> float:
        return sum(group.weight for group in vertex.groups if group.group in groups)

    foot = [vertex.index for vertex in body.data.vertices if foot_weight(vertex) > 0.5]
    frames = np.arange(1, 29.1, 0.25)
    animation = track(body, frames)
    path = animation[:, foot].mean(axis=1)
    ball = add_ball(positions(body, frame)[foot].mean(axis=0), mass=mass)
    add_floor()
    start = time.perf_counter()
    simulate()
    pace = (time.perf_counter() - start) / 29

    centres = track(ball, frames).mean(axis=1)
    hit = int(np.argmax(np.linalg.norm(centres - centres[0], axis=1) > 1e-3))
    fps = scene.render.fps
    speed = np.linalg.norm(centres[hit + 4] - centres[hit + 2]) * 2 * fps
    at_impact = np.linalg.norm(path[hit] - path[hit - 1]) * 4 * fps
    over_frame = np.linalg.norm(path[4::4] - path[:-4:4], axis=1).max() * fps
    impact = np.arange(frames[hit - 1] - 0.1, frames[hit] + 0.5, 0.005)
    gaps = surface_gaps(body, ball, impact)
    near = np.linalg.norm(positions(body, frames[hit - 1]) - centres[0], axis=1) < 0.25
    rigid = [v.index for v in body.data.vertices if near[v.index] and foot_weight(v) > 0.99]
    struck = track(body, impact)[:, rigid]
    lag = np.linalg.norm(track(body, frames)[:, foot].mean(axis=1) - path, axis=1).max()
    body.modifiers["PIAvatar"].factor = 0
    dent = max(map(misfit, struck, track(body, impact)[:, rigid]))
    print(
        f"RESULT kick at frame {frame}, {quality}, {mass} kg: ball {speed:.1f} m/s, "
        f"{speed / at_impact:.2f}× the foot at impact, "
        f"{speed / over_frame:.2f}× its fastest frame; "
        f"leg held back {1e3 * lag:.0f} mm; dent {1e3 * dent:.1f} mm; "
        f"closest {1e3 * gaps.min():.1f} mm; {pace:.3f} s/frame"
    )


def kick() -> None:
    for quality in ("DRAFT", "FINAL"):
        for mass in (0.45, 8):
            kick_once(quality, mass, 15)


def time_blenders_own(kind: str) -> float:
    """Seconds a frame for the same kick, with the mesh welded and held to its animation."""
    body = load(Path(FOLDER) / "mannequiny.glb", "fight_kick")[0]
    welded = bmesh.new()
    welded.from_mesh(body.data)
    bmesh.ops.remove_doubles(welded, verts=welded.verts, dist=1e-4)
    welded.to_mesh(body.data)
    held = body.vertex_groups.new(name="Held")
    held.add(range(len(body.data.vertices)), 0.8 if kind == "CLOTH" else 0.99, "REPLACE")
    settings = body.modifiers.new("Peer", kind).settings
    for name, value in PEER_SETTINGS[kind].items():
        setattr(settings, name, value)
    positions(body, 1)
    start = time.perf_counter()
    track(body, range(2, 30))
    return (time.perf_counter() - start) / 28


def peers() -> None:
    kick_once("DRAFT", 0.45, 15)
    for kind in PEER_SETTINGS:
        print(f"RESULT {kind}, with no ball: {time_blenders_own(kind):.3f} s/frame")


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


for benchmark in (follow, walk, kick, peers, punch, faint):
    if not CHOSEN or benchmark.__name__ in CHOSEN:
        benchmark()
