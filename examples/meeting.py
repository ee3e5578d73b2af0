"""Avatars that meet each other, and themselves. Each example bakes, and returns its figures."""

from math import pi

import bpy
import numpy as np

from . import staging
from .footballer import BLUE
from .kick import add_pitch
from .measuring import Figure, closest, furthest, gap, misfit, offsets, on_bones, positions, track
from .shoving import watch_player

GUARD = staging.both_sides(upperarm=(0.3, -0.2, -1), lowerarm=(-0.1, -1, 0.5), hand=(-0.1, -1, 0.3))
JAB = GUARD | dict.fromkeys(("upperarm_r", "lowerarm_r", "hand_r"), (0.3, -1, -0.3))


def deepest_dent(body: bpy.types.Object, other: bpy.types.Object, frames: np.ndarray) -> float:
    """m: the most that the skin of one bone is out of shape, where it nearly meets the other."""
    dents = [0.0]
    for frame, moved in zip(frames, offsets(body, frames), strict=True):
        points, others = positions(body, frame), positions(other, frame)
        apart = np.linalg.norm(points[::4, None] - others[::16], axis=2).min(axis=1)
        near = np.linalg.norm(points - points[4 * apart.argmin()], axis=1) < 0.07
        dents.append(misfit(points[near], (points - moved)[near]))
    return max(dents)


def judge_punch(
    boxer: bpy.types.Object, victim: bpy.types.Object, frames: np.ndarray
) -> list[Figure]:
    """For their meshes, and the frames that the blow lands in."""
    bar = staging.contact_bar()
    moved = offsets(victim, np.arange(frames[0], frames[-1] + 3))
    return [
        Figure("Closest gap, mm", 1e3 * closest(boxer, victim, frames), -bar, bar),
        Figure("Dent in the fist, mm", 1e3 * deepest_dent(boxer, victim, frames), 2),
        Figure("Dent in the one who is hit, mm", 1e3 * deepest_dent(victim, boxer, frames), 2),
        Figure("He is moved by, mm", 1e3 * furthest(moved), 20),
    ]


def build_punch() -> tuple[bpy.types.Object, bpy.types.Object]:
    """Returns the meshes of the boxer, and of the one who is hit."""
    add_pitch()
    rig, boxer = staging.add_player("Boxer")
    settings = {"flesh_preset": "FLESHY", "pose_strength": 0.5, "self_contact": "OFF"}
    _, victim = staging.add_player("Victim", (0, -0.7, 0), pi, BLUE, **settings)
    staging.clench(rig)
    for frame, aims in ((1, GUARD), (3, GUARD), (6, JAB), (7, JAB), (12, GUARD)):
        staging.pose(rig, aims, frame)
    bpy.context.scene.frame_end = 30
    rig.select_set(True)
    return boxer, victim


def punch() -> list[Figure]:
    boxer, victim = build_punch()
    staging.simulate(12)
    return judge_punch(boxer, victim, np.arange(4.5, 8, 0.25))


def hug() -> list[Figure]:
    add_pitch()
    rigs, bodies = zip(
        staging.add_player("Red"), staging.add_player("Blue", (0, 0, 0), pi, BLUE), strict=True
    )
    for rig, way, rise in zip(rigs, (1, -1), (0.3, -0.75), strict=True):
        wide = staging.both_sides(upperarm=(1, -0.5, rise), lowerarm=(0.6, -1, 0))
        around = staging.both_sides(upperarm=(0.35, -1, rise), lowerarm=(-0.75, -0.8, -0.1))
        for frame, aims in ((1, wide), (5, wide), (10, around), (13, around), (17, wide)):
            staging.pose(rig, aims, frame)
        spots = {1: 0.36, 7: 0.135, 15: 0.135, 22: 0.55}
        staging.key(rig, "location", {frame: (0.1 * way, way * y, 0) for frame, y in spots.items()})
    staging.simulate(32)
    bar, chest = staging.contact_bar(), on_bones(bodies[0], "spine_03")
    pushed = offsets(bodies[0], range(1, 33))[:, chest, 1].mean(axis=1)
    return [
        Figure("Closest gap, mm", 1e3 * closest(*bodies, np.arange(5, 19, 0.7)), -bar, bar),
        Figure("Chest pushed back, mm", 1e3 * pushed.max(), 2),
        Figure("Chest held on to as they part, mm", -1e3 * pushed[17:].min(), most=3),
        Figure("Left over at the end, mm", 1e3 * furthest(*offsets(bodies[0], [1, 32])), most=3),
    ]


def thighs() -> list[Figure]:
    """He hangs in the air, and his keys put one leg through the other."""
    rig, body = staging.add_player("Player", (0, 0, 0.2), self_contact="ON")
    closed = staging.both_sides(thigh=(-0.2, 0, -1), calf=(0.3, 0.12, -1))
    for frame, aims in ((1, staging.STANDING), (5, closed), (8, closed), (12, staging.STANDING)):
        staging.pose(rig, aims, frame)
    add_pitch()
    staging.simulate(22)
    left, right = (on_bones(body, f"thigh_{side}", f"calf_{side}", least=0.9) for side in "lr")
    gaps = [
        gap(positions(body, frame)[left], body, frame, right) for frame in np.arange(3, 11, 0.6)
    ]
    return [
        Figure("Closest gap, mm", 1e3 * min(gaps), -staging.contact_bar(), staging.contact_bar()),
        Figure("Legs held apart by, mm", 1e3 * furthest(offsets(body, [7])), 20),
        Figure("Left over at the end, mm", 1e3 * furthest(*offsets(body, [1, 22])), most=3),
    ]


def shove() -> list[Figure]:
    """A heavy ball at the chest. His limbs never touch, so self-contact must change nothing."""
    add_pitch()
    rig, body = staging.add_player("Player", (0, 0, -0.03), pose_strength=0.6, self_contact="ON")
    arms = staging.both_sides(upperarm=(1, 0, -0.1), lowerarm=(1, -0.3, -0.1))
    staging.pose(rig, arms | staging.both_sides(thigh=(0.3, 0, -1), calf=(0.3, 0.12, -1)))
    staging.add_ball("Ball", (0, -0.45, 1.3), 0.16, mass=20, velocity=(0, 4.5, 0.3), bounce=0.2)
    frames, watch = np.arange(1, 16.1, 0.5), watch_player(body, 54)
    staging.simulate(16)
    with_self_contact, rig.piavatar.self_contact = track(body, frames), "OFF"
    staging.simulate(54)
    watch.look()
    return [
        *watch.recovery(),
        Figure(
            "Self-contact changes, mm",
            1e3 * furthest(track(body, frames), with_self_contact),
            most=1,
        ),
    ]


def crowd() -> list[Figure]:
    """Four avatars and ten props in one shot."""
    add_pitch()
    spots = [0.78 * (n - 1.5) for n in range(4)]
    bodies = [
        staging.add_player(f"Player {n}", (x, 0, 0), shirt=BLUE)[1] for n, x in enumerate(spots)
    ]
    balls = [
        staging.add_ball(
            f"Ball {n}",
            (x, -0.6, z),
            0.11,
            mass=3,
            velocity=(0, 5, 0.6),
            is_soft=n == 1,
            stiffness=60,
        )
        for n, (x, z) in enumerate((x, z) for z in (1.3, 0.95) for x in spots)
    ]
    boxes = [
        staging.add_box(f"Box {n}", (0, -0.9, 0.15 + 0.32 * n), (0.3, 0.3, 0.3)) for n in range(2)
    ]
    staging.simulate(10)
    return [
        Figure(
            "The least moved avatar, mm", 1e3 * min(furthest(offsets(b, [4, 5])) for b in bodies), 5
        ),
        Figure(
            "The ball that gets furthest, m",
            max(positions(b, 10)[:, 1].mean() for b in balls),
            most=0,
        ),
        Figure("The stack's height, m", positions(boxes[1], 10)[:, 2].max(), 0.59, 0.62),
    ]
