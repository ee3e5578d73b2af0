"""Six shots in which flesh shows, all with default settings. Each builds the current scene."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, pi, sin

import bpy
import numpy as np
from mathutils import Quaternion

from . import staging
from .beasts import PIG, add_beast
from .figures import PALE, add_heavy_man
from .kick import add_pitch
from .measuring import on_bones, positions

STRIDE, GALLOP = 16, 12  # frames, for both feet and for all four
SEAT_DEPTH = 0.04  # m, that the animation puts him into the seat
GLOVE = 0.07  # m, its radius
SLOW_MOTION = 96  # frames a second


@dataclass
class Showing:
    body: bpy.types.Object  # its mesh
    frames: int
    view: staging.Point  # toward the camera
    target: staging.Point
    width: float  # of the picture, m


def forward(angle: float, aside: float = 0.0) -> staging.Point:
    """The way that a limb points once it has swung that far from hanging down, rad."""
    return aside, -sin(angle), -cos(angle)


def running(phase: float) -> staging.Aims:
    aims = {"spine_01": (0.0, -0.08, 1.0)}
    for side, way, own in (("l", 1, phase), ("r", -1, phase + pi)):
        hip = 0.25 + 0.6 * sin(own)
        knee = 0.3 + 1.6 * (0.5 + 0.5 * cos(own + 0.5)) ** 2
        shoulder = -0.25 - 0.55 * sin(own)
        aims[f"thigh_{side}"], aims[f"calf_{side}"] = forward(hip, 0.06 * way), forward(hip - knee)
        aims[f"foot_{side}"] = forward(1.1 + 0.7 * (hip - knee))
        aims[f"upperarm_{side}"] = forward(shoulder, 0.5 * way)
        aims[f"lowerarm_{side}"] = forward(shoulder + 1.7, 0.1 * way)
    return aims


def runner() -> Showing:
    add_pitch()
    rig, body = add_heavy_man("Runner")
    staging.clench(rig)
    for frame in range(1, 2 * STRIDE + 2):
        phase = 2 * pi * (frame - 1) / STRIDE
        staging.pose(rig, running(phase), frame)
        staging.key(rig, "location", {frame: (0, 0, -0.055 * cos(2 * phase - 0.3) + 0.035)})
    return Showing(body, 2 * STRIDE + 1, (1, -0.3, 0.05), (0, -0.05, 1.1), 1.05)


def crouch(
    rig: bpy.types.Object, body: bpy.types.Object, aims: staging.Aims, frames: tuple[int, int]
) -> None:
    """From standing to those aims, with his feet kept where they are."""
    standing = dict.fromkeys(aims, (0.0, 0.0, 1.0)) | staging.STANDING
    feet, first = on_bones(body, "foot_l", "foot_r"), None
    for frame in range(1, frames[1] + 1):
        share = 0.5 - 0.5 * cos(pi * np.clip((frame - frames[0]) / np.ptp(frames), 0, 1))
        between = {
            name: tuple(np.add(np.multiply(standing[name], 1 - share), np.multiply(aim, share)))
            for name, aim in aims.items()
        }
        staging.pose(rig, between, frame)
        staging.key(rig, "location", {frame: (0, 0, 0)})
        now = positions(body, frame)[feet].mean(axis=0)
        first = now if first is None else first
        staging.key(rig, "location", {frame: (first - now) * (0, 1, 1)})


def squat() -> Showing:
    add_pitch()
    rig, body = staging.add_player("Lifter", shirt=PALE)
    legs = staging.both_sides(thigh=forward(1.9, 0.3), calf=forward(-0.72, -0.12))
    arms = staging.both_sides(upperarm=forward(0.8, 0.45), lowerarm=forward(2.3, -0.3))
    crouch(rig, body, {"pelvis": (0, -0.1, 1), "spine_02": (0, -0.5, 1), **legs, **arms}, (2, 18))
    return Showing(body, 26, (1, 0.35, 0.12), (0, -0.08, 0.55), 1.15)


def seat() -> Showing:
    add_pitch()
    rig, body = add_heavy_man("Sitter")
    legs = staging.both_sides(thigh=forward(1.5, 0.15), calf=forward(-0.05))
    arms = staging.both_sides(upperarm=forward(0.7, 0.6), lowerarm=forward(1.6))
    crouch(rig, body, {**legs, **arms}, (2, 16))
    points = positions(body, 16)[on_bones(body, "pelvis", "thigh_l", "thigh_r")]
    _, y, z = points[points[:, 2].argmin()]
    top = z + SEAT_DEPTH
    staging.add_box("Bench", (0, y, top / 2), (0.56, 0.42, top), (0.2, 0.12, 0.06), role="COLLIDER")
    return Showing(body, 30, (0.3, 1, 0.16), (0, y, top + 0.2), 0.8)


def punch() -> Showing:
    bpy.context.scene.render.fps = SLOW_MOTION
    add_pitch()
    _, body = add_heavy_man("Boxer")
    points = positions(body, 1)
    way = np.array([0.1, 1.0, 0.05])
    belly = points[np.linalg.norm(points - (0.0, -0.5, 1.06), axis=1).argmin()]
    glove = staging.add_ball("Glove", (0, 0, 0), GLOVE, role="COLLIDER")
    depths = {1: -0.14, 4: -0.1, 8: 0.085, 9: 0.09, 13: -0.1, 20: -0.14}
    staging.key(
        glove, "location", {frame: belly + way * (depth - GLOVE) for frame, depth in depths.items()}
    )
    return Showing(body, 48, (0.75, -1, 0.25), (0, -0.16, 1.1), 0.72)


def wrist() -> Showing:
    add_pitch()
    rig, body = staging.add_player("Player", shirt=PALE)
    staging.pose(rig, dict.fromkeys(("upperarm_l", "lowerarm_l", "hand_l"), (0, 0, 1)))
    hand = rig.pose.bones["hand_l"]
    turns = {1 + 4 * n: Quaternion((0, 1, 0), -pi / 6 * n) for n in range(5)}
    rotations: dict[float, Quaternion] = {
        frame: hand.rotation_quaternion @ turn for frame, turn in turns.items()
    }
    staging.key(hand, "rotation_quaternion", rotations)
    return Showing(body, 24, (0.2, -1, 0), (0.2, -0.02, 2.02), 0.36)


def gallop() -> Showing:
    add_pitch()
    rig, body = add_beast("Pig", PIG)
    for frame in range(1, 3 * GALLOP + 2):
        phase = 2 * pi * (frame - 1) / GALLOP
        aims = {"hips": forward(pi / 2 + 0.12 * sin(phase))}
        aims["chest"] = forward(pi / 2 + 0.12 * cos(phase))
        for side, lag in (("_l", 0.0), ("_r", 0.5)):
            hind, fore = phase + lag, phase + lag + 2.4
            hip, shoulder = 0.15 + 0.65 * sin(hind), 0.7 * sin(fore)
            aims["thigh" + side] = forward(hip)
            aims["shin" + side] = forward(hip - 0.9 - 0.6 * cos(hind))
            aims["arm" + side] = forward(shoulder)
            aims["forearm" + side] = forward(shoulder + 0.6 + 0.5 * cos(fore))
        staging.pose(rig, aims, frame)
        staging.key(rig, "location", {frame: (0, 0, 0.03 + 0.14 * abs(sin(phase / 2 + 0.4)))})
    return Showing(body, 3 * GALLOP + 1, (1, -0.25, 0.12), (0, -0.08, 0.6), 1.6)


SHOWCASE: dict[str, Callable[[], Showing]] = {
    shot.__name__: shot for shot in (runner, squat, seat, punch, gallop, wrist)
}
