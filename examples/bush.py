"""A footballer who walks through a bush."""

from math import cos, sin, tau

import bpy
import numpy as np

from ..engine.trees.growing import Order, grow_by
from .kick import add_pitch
from .measuring import Figure, furthest, track
from .staging import Aims, add_player, pose, set_up, simulate
from .tree import add_bark, add_leaves

FRAMES = 96
STRIDE_FRAMES = 28  # for two steps
PACE, START = 0.046, 1.7  # m in a frame, toward -Y; m
PLACE = (0.34, 0.0, 0.0)  # of the bush, whose stems he just misses
HEIGHT = 1.75  # m
SLIMMING = 0.4  # of the radii
LEAVES, LEAF_LENGTH = 4500, 0.075  # m
HABIT = (
    Order(7, 0.8, 0.38, shortening=0.25, rise=0.1, wobble=0.06, pieces=10),
    Order(7, 0.36, 0.8, forks=(0.3, 1.0), shortening=0.3, rise=0.3, wobble=0.12, pieces=4),
    Order(3, 0.45, 0.8, forks=(0.3, 1.0), shortening=0.2, rise=0.1, wobble=0.15, pieces=2),
)


def walking(phase: float) -> Aims:
    """At that angle of the cycle. The left leg is furthest forward at 0."""
    aims = {}
    for side, way, angle in (("l", 1, phase), ("r", -1, phase + tau / 2)):
        hip = 0.1 + 0.36 * cos(angle + 0.25)
        knee = hip - 0.15 - 0.9 * max(-sin(angle + 0.55), 0) ** 2
        aims[f"thigh_{side}"] = (0.03 * way, -sin(hip), -cos(hip))
        aims[f"calf_{side}"] = (0.0, -sin(knee), -cos(knee))
        aims[f"upperarm_{side}"] = (0.25 * way, 0.08 + 0.28 * cos(angle), -1.0)
        aims[f"lowerarm_{side}"] = (0.15 * way, -0.35 + 0.4 * cos(angle), -1.0)
    return aims


def add_walker() -> tuple[bpy.types.Object, bpy.types.Object]:
    """On a pitch, along the Y axis. It sets the frame range. Returns the armature and the mesh."""
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, FRAMES
    add_pitch()
    rig, body = add_player("Walker")
    for frame in range(-1, FRAMES + 3, 2):
        phase = tau * frame / STRIDE_FRAMES
        pose(rig, walking(phase), frame)
        rig.location = (0.015 * sin(phase), START - PACE * frame, -0.025 - 0.02 * cos(2 * phase))
        rig.keyframe_insert("location", frame=frame)
    scene.frame_set(1)
    return rig, body


def add_bush(seed: int = 3) -> list[bpy.types.Object]:
    """With its wind baked, and the Tree role. Returns its objects."""
    rng = np.random.default_rng(seed)
    wood = grow_by(HABIT, HEIGHT, rng)
    wood.radii *= SLIMMING
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    objects = [add_bark(wood), add_leaves(wood, rng, LEAVES, LEAF_LENGTH, 0.004)]
    for obj, name in zip(objects, ("Bush", "Bush Leaves"), strict=True):
        obj.name, obj.location = name, PLACE
        obj.select_set(True)
        set_up(obj, role="TREE", generator="PHYSICAL", up_axis="Z", wind_speed=4.0)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.context.view_layer.update()
    bpy.ops.piavatar.bake_wind()
    return objects


def build_bush() -> tuple[bpy.types.Object, list[bpy.types.Object]]:
    """Ready for Simulate Avatar. Returns the walker's mesh and the bush's objects."""
    return add_walker()[1], add_bush()


def bush() -> list[Figure]:
    bark = build_bush()[1][0]
    frames = (8, 36, 44)
    blown = track(bark, frames)
    simulate(frames[-1])
    bends = track(bark, frames) - blown
    return [
        Figure("Before he comes, it is off its wind by, mm", 1e3 * furthest(bends[0]), most=0),
        Figure("He bends it by, m", furthest(bends[1:]), least=0.3),
        Figure("Its foot moves by, mm", 1e3 * furthest(bends[:, blown[0, :, 2] < 0.03]), most=0.1),
    ]
