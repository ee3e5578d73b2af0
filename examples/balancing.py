"""Steps, falls, faints and a tail. Each example bakes, and returns its figures."""

from math import sin, tau

import bpy
import numpy as np

from ..engine.geometry.vectors import unit
from .beasts import HORSE, PIG, STRIDE_FRAMES, add_beast, gallop
from .bush import PACE, walking
from .bush import STRIDE_FRAMES as WALKING_FRAMES
from .footballer import BLUE
from .kick import add_pitch
from .measuring import Figure, furthest, on_bones, track
from .shoving import FEET, FPS, LYING, Watch, add_shove, watch_player
from .staging import add_player, key, pose, simulate

TRUNK = ("pelvis", "spine_01", "spine_02", "spine_03")


def action_misses(rig: bpy.types.Object, watch: Watch) -> Figure:
    """Bake Pose to Action, against the simulated head and feet. The scene is left as it was."""
    bpy.context.view_layer.objects.active = rig
    bpy.ops.piavatar.bake_pose()
    apart = watch.play() - watch.shown
    watch.meshes[0].modifiers["PIAvatar"].factor, rig.animation_data.action_influence = 1.0, 0.0
    misses = max(furthest(apart[:, part].mean(axis=1)) for part in (watch.head, *watch.feet))
    return Figure("The baked action misses his head and feet by, mm", 1e3 * misses, most=10)


def stumble() -> list[Figure]:
    """The same ball strikes one man hard, and another lightly."""
    add_pitch()
    rig, body = add_player("Player", pose_strength=0.6)
    other = add_player("Other", (1.6, 0, 0), shirt=BLUE, pose_strength=0.6)[1]
    shoved, nudged = watch_player(body, 72), watch_player(other, 72)
    add_shove(shoved.animated[0], -0.4, 5.0, 28, 4)
    add_shove(nudged.animated[0], 0.0, 0.8, 28, 4)
    simulate(72)
    shoved.look()
    nudged.look()
    return [
        *shoved.recovery(),
        Figure("The other sways by, mm", 1e3 * nudged.distances().max(), 10),
        Figure("The other's steps", nudged.steps(), most=0),
        Figure("The other's feet slide, mm", 1e3 * nudged.slide(), most=10),
        action_misses(rig, shoved),
    ]


def jostle() -> list[Figure]:
    """He is struck from the side as he walks."""
    add_pitch()
    rig, body = add_player("Walker", pose_strength=0.6)
    for frame in range(-1, 88, 2):
        phase = tau * frame / WALKING_FRAMES
        pose(rig, walking(phase), frame)
        key(rig, "location", {frame: (0, 2 - PACE * frame, -0.025 - 0.02 * sin(2 * phase + 1.57))})
    watch = watch_player(body, 84)
    add_shove(watch.animated[10], -tau / 4, 4.0, 28, 10)
    simulate(84)
    watch.look()
    return watch.recovery()


def pig() -> list[Figure]:
    add_pitch()
    rig, body = add_beast("Pig", PIG)
    rig.piavatar.pose_strength = 0.6
    feet = [[f"{name}_{side}"] for name in ("hoof", "trotter") for side in "lr"]
    watch = Watch([body], feet, ["head"], 60)
    add_shove(watch.animated[0], 1.2, 3.0, 70, 3, stays=False)
    simulate(60)
    watch.look()
    return watch.recovery()


def fall() -> list[Figure]:
    """A harder shove, with Stay Upright off."""
    add_pitch()
    body = add_player("Player", pose_strength=0.6, stay_upright=False)[1]
    watch = watch_player(body, 64)
    add_shove(watch.animated[0], 0.2, 9.5, 28, 3)
    simulate(64)
    watch.look()
    trunk, head = watch.landing(watch.part(*TRUNK)), watch.landing(watch.head)
    hands = watch.part("hand_l", "hand_r")
    parts = (("spine_03",), ("pelvis",), ("thigh_l", "thigh_r"))
    chest, hips, thighs = (watch.shown[: trunk + 1, watch.part(*p)].mean(axis=1) for p in parts)
    bends = np.degrees(np.arccos((unit(chest - hips) * unit(hips - thighs)).sum(axis=1)))
    reach = (hips[-1] - watch.shown[: trunk + 1][-1, hands].mean(axis=0))[1]
    return [
        Figure("His steps before he falls", watch.steps(trunk), 1),
        Figure("His hips bend by, degrees", bends.max() - bends[0], 30),
        Figure("His hands are behind his hips as he lands, m", -reach, 0.1),
        Figure("His head lands after his trunk by, s", (head - trunk) / FPS, 0.15),
        Figure("His highest point at the end, m", watch.shown[-1, :, 2].max(), most=0.55),
    ]


def faint() -> list[Figure]:
    """Pose Strength is keyed to 0, and two seconds later to 1 again."""
    add_pitch()
    rig, body = add_player("Player")
    key(rig.piavatar, "pose_strength", {3: 1.0, 4: 0.0, 52: 0.0, 53: 1.0})
    watch = watch_player(body, 170)
    simulate(170)
    watch.look()
    lying, rising = watch.shown[51], watch.shown[52:]
    limbs = watch.part("hand_l", "hand_r", *FEET[0], *FEET[1])
    is_up = rising[:, watch.part(*TRUNK), 2].min(axis=1) > 5 * LYING * watch.height
    gaps = [
        lying[watch.part(*part), 2].min() for part in (["pelvis", "thigh_l", "thigh_r"], ["head"])
    ]
    return [
        Figure("His highest point after two seconds, m", lying[:, 2].max(), most=0.55),
        Figure("His hips and head are then off the floor by, mm", 1e3 * max(gaps), most=30),
        Figure(
            "As he rises, his lowest hand or foot is off the floor by, mm",
            1e3 * rising[is_up][:, limbs, 2].min(axis=1).max(),
            most=15,
        ),
        Figure("He is in the floor by, mm", -1e3 * watch.shown[..., 2].min(), most=15),
        Figure(
            "His fastest part as he rises, m/s", FPS * furthest(np.diff(rising, axis=0)), most=7
        ),
        Figure("Left over at the end, mm", 1e3 * watch.distances()[-1], most=10),
        action_misses(rig, watch),
    ]


def tail() -> list[Figure]:
    """A horse gallops. The first bone of his tail has a Pose Strength of 0.4."""
    add_pitch()
    rig, body = add_beast("Horse", HORSE)
    frames = range(1, 3 * STRIDE_FRAMES + 1)
    gallop(rig, frames[-1])
    rig.pose.bones["tail"].piavatar_strength = 0.4
    animated = track(body, frames)
    simulate(frames[-1])
    offsets = (track(body, frames) - animated)[STRIDE_FRAMES:]
    tip = offsets[:, np.where(on_bones(body, "tail_4"), animated[0, :, 1], 0).argmax()]
    hooves = [f"{name}_{side}" for name in ("hoof", "hind_hoof") for side in "lr"]
    hoof_offsets = offsets[:, on_bones(body, *hooves, least=0.9)]
    return [
        Figure("His tail's tip trails by, mm", 1e3 * furthest(tip), 50),
        Figure("It droops by, mm", -1e3 * tip[:, 2].mean(), -25, 25),
        Figure("His hooves leave their keys by, mm", 1e3 * furthest(hoof_offsets), most=2),
    ]
