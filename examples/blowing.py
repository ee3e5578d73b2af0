"""A gust blows props and a ponytail. The example bakes, and returns its figures."""

from math import exp, pi

import bpy
import numpy as np

from .falling import FPS, GRAVITY
from .footballer import BLUE, RED
from .kick import add_pitch
from .measuring import Figure, furthest, offsets, track
from .paint import paint
from .staging import add_ball, add_box, add_player, add_quads, key, simulate

RISES, DROPS, LAST = 8, 32, 48  # the frames at which the wind does, and the shot's last
STRENGTH, FLOW = 200.0, 1.0
PONYTAIL = np.linspace((0, 0.1, 1.72), (0, 0.24, 1.3), 4)  # its joints and its tip, m


def add_ponytail(rig: bpy.types.Object, strength: float) -> bpy.types.Object:
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent, names = rig.data.edit_bones["head"], [f"ponytail_{n}" for n in range(3)]
    for name, head, tail in zip(names, PONYTAIL, PONYTAIL[1:], strict=False):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones[names[0]].piavatar_strength = strength

    along, angles = np.linspace(0, 1, 25), np.linspace(0, 2 * pi, 12, endpoint=False)
    radii = np.interp(along, (0, 0.05, 0.35, 0.9, 1), (0, 0.025, 0.042, 0.028, 0))
    ring = np.c_[np.cos(angles), np.sin(angles), 0.3 * np.sin(angles)]
    spine = PONYTAIL[0] + along[:, None] * (PONYTAIL[-1] - PONYTAIL[0])
    rows = np.arange(len(along) * len(ring)).reshape(len(along), -1)
    beside = np.roll(rows, -1, axis=1)
    quads = np.stack([rows[:-1], rows[1:], beside[1:], beside[:-1]], axis=2)
    hair = add_quads("Ponytail", spine[:, None] + radii[:, None, None] * ring, quads)
    for number, name in enumerate(names):
        group = hair.vertex_groups.new(name=name)
        weights = 1 - np.abs((3 * along - 0.5).clip(0, 2) - number)
        for row, weight in zip(rows[weights > 0], weights[weights > 0], strict=True):
            group.add(row.tolist(), weight, "REPLACE")
    hair.parent, hair.modifiers.new("Armature", "ARMATURE").object = rig, rig
    paint(hair, (0.03, 0.018, 0.01))
    return hair


def add_wind() -> bpy.types.Object:
    """Along X."""
    bpy.ops.object.effector_add(type="WIND", location=(-2, 0, 1), rotation=(0, pi / 2, 0))
    wind = bpy.context.object
    wind.field.flow = FLOW
    key(wind.field, "strength", {RISES - 1: 0, RISES: STRENGTH, DROPS - 1: STRENGTH, DROPS: 0})
    return wind


def build_gust() -> dict[str, bpy.types.Object]:
    """Returns what it may blow, by name."""
    add_pitch()
    bpy.context.scene.frame_end = LAST
    rig, body = add_player("Player", jiggle=0, bulge=0, self_contact="OFF")
    objects = (
        body,
        add_ponytail(rig, 0.04),
        add_box("Carton", (-1, 1.0, 0.1), (0.4, 0.3, 0.2), RED, mass=1.2),
        add_box("Crate", (-1, -0.8, 0.2), (0.4, 0.4, 0.4), BLUE, mass=5),
        add_ball("Soft Ball", (-1.2, 0.5, 0.15), 0.15, is_soft=True, mass=3),
        add_ball("Waiting Ball", (0.9, -0.4, 1.2), 0.08, wait_for_touch=True),
    )
    add_wind()
    return {obj.name: obj for obj in objects}


def slide(mass: float, seconds: float) -> float:
    """m, from rest, against friction and the field's Flow."""
    fastest, lag = (STRENGTH / FPS - 0.5 * mass * GRAVITY) / FLOW, mass / FLOW
    return fastest * (seconds - lag * (1 - exp(-seconds / lag)))


def gust() -> list[Figure]:
    shown = build_gust()
    simulate()
    moves = {
        name: 1e3 * np.diff(track(obj, (1, DROPS - 1)).mean(axis=1), axis=0)[0]
        for name, obj in shown.items()
    }
    # It starts in the frame in which the wind rises, once that is stronger than its friction.
    late = (1 - 0.5 * 1.2 * GRAVITY * FPS / STRENGTH) / 2
    expected = 1e3 * slide(1.2, (DROPS - 1 - RISES + late) / FPS)
    tips = 1e3 * offsets(shown["Ponytail"], range(RISES, DROPS))[:, -1, 0]
    before = 1e3 * offsets(shown["Ponytail"], [RISES - 1])[0, -1, 0]
    feet = offsets(shown["Player Body"], [DROPS - 1])[
        0, track(shown["Player Body"], [1])[0, :, 2] < 0.1
    ]
    return [
        Figure("The carton slides, mm", moves["Carton"][0], 0.97 * expected, 1.03 * expected),
        Figure("The heavy crate moves, mm", furthest(moves["Crate"]), most=1),
        Figure("The soft ball rolls, mm", moves["Soft Ball"][0], 400, 1300),
        Figure(
            "The ball that waits for a touch moves, mm", furthest(moves["Waiting Ball"]), most=0.01
        ),
        Figure("The ponytail's tip is blown, mm", tips.mean() - before, 50),
        Figure("His feet move, mm", 1e3 * furthest(feet), most=2),
    ]
