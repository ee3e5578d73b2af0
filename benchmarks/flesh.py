"""Volume, creases, dents, seats and jiggle, with default settings, on the footballer and others.

python tools/dev.py bench flesh -- [FOLDER] [--final]

FOLDER holds .glb characters that face -Y. Each is taken as 1.8 m, and is posed from its rest pose.
Its joints are found by their names, which the solver never sees.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from _clips import load
from _skin import Skin, measures
from bl_ext.user_default.piavatar.examples.figures import add_heavy_man
from bl_ext.user_default.piavatar.examples.staging import (
    add_ball,
    add_box,
    add_player,
    key,
    simulate,
)
from mathutils import Matrix, Vector

ARGUMENTS = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
HUMAN, PRESS = 1.8, 0.04  # m
JOINTS = {
    "hip": r"thigh|upperleg|leg01",
    "knee": r"calf|shin|lowerleg|leg02",
    "elbow": r"lowerarm|forearm",
    "wrist": r"wrist|hand",
    "hard": r"head|hand|foot|calf|shin|lowerleg|leg02",
}
Character = Callable[[], tuple[bpy.types.Object, list[bpy.types.Object]]]


def staged(character: Character) -> Skin:
    """At rest, upright, and of a human's size."""
    bpy.ops.wm.read_homefile(use_empty=True)
    rig, meshes = character()
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()
    scale = HUMAN / Skin(rig, meshes).size
    rig.matrix_world = Matrix.Scale(scale, 4) @ rig.matrix_world
    bpy.context.scene.piavatar.quality = "FINAL" if "--final" in ARGUMENTS else "DRAFT"
    return Skin(rig, meshes)


def named(skin: Skin, joint: str) -> list[bpy.types.PoseBone]:
    bones = [bone for bone in skin.rig.pose.bones if re.search(JOINTS[joint], bone.name, re.I)]
    return [bone for bone in bones if bone.parent not in bones and skin.on(bone).any()]


def head_of(skin: Skin, bone: bpy.types.PoseBone) -> Vector:
    return skin.rig.matrix_world @ bone.head


def turn(skin: Skin, bone: bpy.types.PoseBone, axis: Vector, degrees: float) -> None:
    bpy.context.view_layer.update()
    head, world = Matrix.Translation(head_of(skin, bone)), skin.rig.matrix_world
    about = head @ Matrix.Rotation(np.radians(degrees), 4, axis) @ head.inverted()
    bone.matrix = world.inverted() @ about @ world @ bone.matrix


def line_of(skin: Skin, bone: bpy.types.PoseBone) -> tuple[Vector, Vector]:
    """The way to a joint, and on from it."""
    middle = Vector(np.average(skin.rest, axis=0, weights=skin.on(bone)))
    head = head_of(skin, bone)
    return (head - head_of(skin, bone.parent)).normalized(), (middle - head).normalized()


def fold(skin: Skin, joint: str, toward: tuple[int, int, int]) -> str:
    """Bend it until its bones are 150° from straight."""
    bone = named(skin, joint)[0]
    before, after = line_of(skin, bone)
    axis = before.cross(Vector(toward)).normalized()
    turn(skin, bone, axis, 150 - np.degrees(np.arcsin(before.cross(after).dot(axis))))
    skinned = skin.at(2)
    simulate(2)
    ours, faces = skin.at(2), skin.triangles
    rest, lost, left = (
        measures.volume(each, faces, head_of(skin, bone)) for each in (skin.rest, skinned, ours)
    )
    chosen = (skin.on(bone, bone.parent) > 0.9) & (measures.self_overlaps(skin.rest, faces) == 0)
    chosen &= np.linalg.norm(skin.rest - head_of(skin, bone), axis=1) < 0.22
    was, now = (1e3 * measures.self_overlaps(each, faces)[chosen].max() for each in (skinned, ours))
    regained = f"{(left - lost) / (rest - lost):.0%} of {1e6 * (rest - lost):.0f} ml"
    return f"{joint} at 150°: overlap {was:.0f} to {now:.1f} mm; regains {regained}"


def twist(skin: Skin) -> str:
    bone = named(skin, "wrist")[0]
    axis, head = np.array(line_of(skin, bone)[0]), np.array(head_of(skin, bone))
    turn(skin, bone, Vector(axis), 120)
    shared = np.abs(skin.on(bone, *bone.children_recursive) - 0.5) < 0.2
    if not shared.any():
        return "the wrist has no skin between its bones"
    skinned = skin.at(2)
    simulate(2)
    rest, was, now = (
        np.linalg.norm(np.cross(each[shared] - head, axis), axis=1).mean()
        for each in (skin.rest, skinned, skin.at(2))
    )
    return f"wrist at 120°: radius {was / rest:.0%} to {now / rest:.0%}"


def dent(skin: Skin) -> str:
    hips = np.mean([head_of(skin, bone) for bone in named(skin, "hip")], axis=0)
    level = np.linalg.norm((skin.rest - hips - (0, 0, 0.15))[:, [0, 2]], axis=1)
    spot = skin.rest[(skin.rest[:, 1] + 3 * level).argmin()]
    ball = add_ball("Ball", (0, 0, 0), 0.06, role="COLLIDER")
    key(ball, "location", {1: spot - (0, 0.1, 0), 7: spot - (0, 0.06 - PRESS, 0)})
    simulate(16)
    moved, faces = skin.offsets(range(16, 17))[0], skin.triangles
    if (pushed := 1e3 * np.linalg.norm(moved[skin.rest[:, 2].argmax()])) > 2:
        return f"too hard or too coarse for a dent: it is pushed {pushed:.0f} mm instead"
    heights = (moved * measures.vertex_normals(skin.rest, faces)).sum(axis=1)
    whole, pressed, ours = (
        measures.volume(skin.rest + moved * chosen, faces, spot)
        for chosen in (0, heights[:, None] < 0, 1)
    )
    return (
        f"dent of {-1e3 * heights.min():.0f} mm: {(ours - pressed) / (whole - pressed):.0%} of "
        f"{1e6 * (whole - pressed):.0f} ml comes out, in a rim of {1e3 * heights.max():.1f} mm"
    )


def seat(skin: Skin, drop: float) -> str:
    for joint, degrees in (("hip", -90), ("knee", 90)):
        for bone in named(skin, joint):
            turn(skin, bone, Vector((1, 0, 0)), degrees)
    skinned, hips = (
        skin.at(1),
        np.mean([head_of(skin, bone) for bone in named(skin, "hip")], axis=0),
    )
    is_over = (np.abs(skinned - hips)[:, :2] < (0.3, 0.16)).all(axis=1)
    is_over &= np.linalg.norm(skin.rest - hips, axis=1) < 0.3
    # It ends behind the calves and the heels, or it would cut through short legs.
    knees = named(skin, "knee")
    is_shin = skin.on(*knees, *(bone for knee in knees for bone in knee.children_recursive)) > 0.5
    front = max(hips[1] - 0.2, skinned[is_shin, 1].max(initial=-np.inf) + 0.01)
    is_over &= skinned[:, 1] > front
    top, place = skinned[is_over, 2].min() + PRESS, skin.rig.location.copy()
    depth = hips[1] + 0.2 - front
    add_box("Seat", (hips[0], front + depth / 2, top - 0.025), (0.7, depth, 0.05), role="COLLIDER")
    key(skin.rig, "location", {1: place + Vector((0, 0, drop)), 10: place})
    last = 24 if drop else 2
    simulate(last)
    ours, is_hip = skin.at(last), is_over & (skinned[:, 2] < hips[2] + 0.05)
    is_over &= np.abs(ours[:, 1] - front - depth / 2) < depth / 2 - 0.01
    wider = np.ptp(ours[is_hip, 0]) / np.ptp(skinned[is_hip, 0]) - 1
    return (
        f"{'lowered onto' if drop else 'starting on'} a seat: "
        f"{1e3 * (top - ours[is_over, 2].min()):.1f} mm inside, {wider:.1%} wider, the "
        f"crown {1e3 * (ours - skinned)[skinned[:, 2].argmax(), 2]:.1f} mm up"
    )


def jiggle(skin: Skin) -> str:
    """It falls 20 cm, and stops dead. Frames are four times as dense, so that a buzz would show."""
    bpy.context.scene.render.fps, place = 96, skin.rig.location.copy()
    key(
        skin.rig,
        "location",
        {f: place - Vector((0, 0, 0.2 * ((f - 1) / 20) ** 2)) for f in range(1, 22)},
    )
    simulate(96)
    moved = skin.offsets(range(1, 97))
    swings = np.linalg.norm(moved, axis=2).max(axis=0)
    if swings.max() < 1e-3:
        return "nothing jiggles"
    frequency, damping = measures.ringing(moved[27:, swings.argmax(), 2], np.arange(69) / 96)
    power = (np.abs(np.fft.rfft(moved, axis=0)) ** 2).sum(axis=(1, 2))
    hard = [bone for bone in skin.rig.pose.bones if re.search(JOINTS["hard"], bone.name, re.I)]
    return (
        f"jiggle of {1e3 * swings.max():.0f} mm at {frequency:.1f} Hz, damped {damping:.2f}, "
        f"{power[13:].sum() / power.sum():.1%} of it over 12 Hz; head, hands, shins and feet "
        f"{1e3 * swings[skin.on(*hard) > 0.95].max():.1f} mm"
    )


def characters() -> Iterator[tuple[str, Character]]:
    def alone(add: Callable) -> tuple[bpy.types.Object, list[bpy.types.Object]]:
        rig, body = add("Player")
        return rig, [body]

    def from_file(path: Path) -> tuple[bpy.types.Object, list[bpy.types.Object]]:
        meshes = load(path)
        return bpy.context.object, meshes

    yield "the footballer", partial(alone, add_player)
    yield "the heavy man", partial(alone, add_heavy_man)
    for folder in (each for each in ARGUMENTS if not each.startswith("--")):
        yield from (
            (path.name, partial(from_file, path)) for path in sorted(Path(folder).glob("*.glb"))
        )


TRIALS: list[tuple[str, Callable[[Skin], str]]] = [
    ("knee", partial(fold, joint="knee", toward=(0, 1, 0))),
    ("elbow", partial(fold, joint="elbow", toward=(0, -1, 0))),
    ("wrist", twist),
    ("hip", dent),
    ("hip", partial(seat, drop=0.0)),
    ("hip", partial(seat, drop=0.1)),
    ("hard", jiggle),
]

for name, character in characters():
    print(f"RESULT {name}")
    for joint, trial in TRIALS:
        skin = staged(character)
        print(
            f"RESULT   {trial(skin) if named(skin, joint) else f'no {joint} was found'}", flush=True
        )
