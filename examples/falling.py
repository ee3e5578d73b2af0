"""Weight and friction. Each example bakes, and returns its figures."""

from math import cos, sin

import bpy
import numpy as np

from ..engine.shot import Array
from .footballer import RED
from .kick import add_pitch, build_kick
from .measuring import Figure, furthest, go_to, on_bones, track
from .staging import add_box, add_player, both_sides, key, pose, simulate

GRAVITY, FPS = 9.81, 24


def slope() -> list[Figure]:
    """With a friction of 0.5, a block holds up to 26.6°."""
    add_pitch()
    blocks = {}
    for row, tilt in enumerate((0.42, 0.52)):
        ramp = add_box("Ramp", (0, row, 0.7), (3, 0.8, 0.1), role="COLLIDER")
        blocks[tilt] = add_box("Block", (-1, 0, 0.1), (0.3, 0.2, 0.1), colour=RED)
        ramp.rotation_euler.y, blocks[tilt].parent = tilt, ramp
    simulate(FPS + 1)
    figures = []
    for tilt, block in blocks.items():
        expected = 1e3 * max(0, GRAVITY / 2 * (sin(tilt) - 0.5 * cos(tilt)))
        slid = 1e3 * furthest(*track(block, (1, FPS + 1)))
        name = f"It slides in a second at {np.degrees(tilt):.0f}°, mm"
        figures.append(Figure(name, slid, round(0.97 * expected), round(1.03 * expected + 2)))
    return figures


def centre_of_volume(points: Array, triangles: Array) -> Array:
    corners = points[triangles] - points.mean(axis=0)
    return points.mean(axis=0) + np.average(corners.sum(axis=1) / 4, 0, np.linalg.det(corners))


def joints(rig: bpy.types.Object, frame: float) -> Array:
    go_to(frame)
    return np.array([rig.matrix_world @ bone.head for bone in rig.pose.bones])


def ragdoll() -> list[Figure]:
    """He dives, and faints on the way up. His keys go on waving, and would land him elsewhere."""
    add_pitch()
    rig, body = add_player("Player", jiggle=0, bulge=0)  # which an action cannot hold
    arms_up = both_sides(
        upperarm=(1, -0.3, 0.5),
        lowerarm=(0.5, -0.6, 1),
        thigh=(0.15, -0.5, -1),
        calf=(0.1, 0.5, -1),
    )
    arms_out = both_sides(
        upperarm=(1, 0, -0.5), lowerarm=(1, -0.4, -0.4), thigh=(0.1, 0, -1), calf=(0.1, 0.15, -1)
    )
    for number, frame in enumerate(range(1, 80, 8)):
        pose(rig, (arms_out, arms_up)[number % 2], frame)
    key(rig, "location", {1: (0, 0, 0), 9: (0, -0.5, 0.5), 30: (0, -1, 0)})
    key(rig, "rotation_euler", {1: (0, 0, 0), 9: (0.4, 0, 0), 30: (0, 0, 0)})
    key(rig.piavatar, "pose_strength", {4: 1.0, 5: 0.0})
    simulate(60)

    triangles = np.array([face.vertices for face in body.data.loop_triangles])
    flight = np.arange(5, 15)
    path = np.array([centre_of_volume(points, triangles) for points in track(body, flight)])
    path[:, 2] += GRAVITY / 2 * (flight / FPS) ** 2
    strays = path - np.vander(flight, 2) @ np.polyfit(flight, path, 1)
    nearly, end = track(body, (56, 60))
    limbs = [
        on_bones(body, f"{bone}_{side}", least=0.99)
        for side in "lr"
        for bone in ("thigh", "calf", "lowerarm")
    ]
    figures = [
        Figure("He strays from gravity's parabola, mm", 1e3 * furthest(strays), most=10),
        Figure("His highest point at the end, m", end[:, 2].max(), most=0.6),
        Figure("His lowest, mm", 1e3 * end[:, 2].min(), -5, 5),
        Figure(
            "His mean speed, mm/s",
            1e3 * np.linalg.norm(end - nearly, axis=1).mean() * FPS / 4,
            most=10,
        ),
    ]
    return figures + baked_pose(rig, body, limbs)


def baked_pose(rig: bpy.types.Object, body: bpy.types.Object, limbs: list[Array]) -> list[Figure]:
    """Bake Pose to Action, against the simulated limbs in flight, and the bones' lengths."""
    parents = [rig.pose.bones.find(bone.parent.name) for bone in rig.pose.bones[2:]]
    simulated = track(body, (7, 10, 13))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.piavatar.bake_pose()
    apart = simulated - track(body, (7, 10, 13))
    first, last = (
        np.linalg.norm(p[2:] - p[parents], axis=1) for p in (joints(rig, 1), joints(rig, 60))
    )
    body.modifiers["PIAvatar"].factor, rig.animation_data.action_influence = 1.0, 0.0
    return [
        Figure(
            "The action misses his limbs by, mm",
            1e3 * max(furthest(apart[:, limb].mean(axis=1)) for limb in limbs),
            most=2,
        ),
        Figure("Bone lengths change, %", 100 * np.abs(last / first - 1).max(), most=1),
    ]


def draft_predicts_final() -> list[Figure]:
    build_kick()
    speeds = []
    for quality in ("DRAFT", "FINAL"):
        bpy.context.scene.piavatar.quality = quality
        simulate(25)
        before, after = track(bpy.data.objects["Ball"], (23, 25)).mean(axis=1)
        speeds.append(furthest(before, after))
    return [
        Figure("The ball's speed at Draft, over that at Final", speeds[0] / speeds[1], 0.85, 1.15)
    ]
