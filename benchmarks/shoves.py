"""Seeded shoves and faints on characters of different build, from the button.

python tools/dev.py bench shoves -- FOLDER [--count 100] [--first 0] [--falls] [--costs]

FOLDER holds Mesh2Motion's m2m_human_anims.glb and Khronos's fox.glb. The heavy man is our own.
`--falls` makes every shove a hard one, with Stay Upright off.
`--costs` times each kind of shot against the same scene at Pose Strength 1 instead.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from _clips import load
from bl_ext.user_default.piavatar.examples import beasts
from bl_ext.user_default.piavatar.examples.figures import add_heavy_man
from bl_ext.user_default.piavatar.examples.kick import add_pitch
from bl_ext.user_default.piavatar.examples.measuring import Figure, positions
from bl_ext.user_default.piavatar.examples.shoving import FEET, FPS, Watch, add_shove
from bl_ext.user_default.piavatar.examples.staging import key, simulate
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--count", type=int, default=100)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--falls", action="store_true")
parser.add_argument("--costs", action="store_true")
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])

BALL_SHARE = 0.4  # of the character's mass
PAWS = [["b_LeftFoot01_017", "b_LeftFoot02_018"], ["b_RightFoot01_021", "b_RightFoot02_022"]]
PAWS += [["b_LeftHand_011"], ["b_RightHand_08"]]
Cast = tuple[bpy.types.Object, list[bpy.types.Object], list[list[str]], list[str], float]


def looping(file: str, clip: str, scale: float = 1.0) -> tuple[bpy.types.Object, list]:
    meshes, rig = load(options.folder / file, clip), bpy.context.object
    for curve in curves_of(rig.animation_data.action):
        curve.modifiers.new("CYCLES")
    rig.animation_data.action.update_tag()
    rig.scale *= scale
    return rig, meshes


def slim_man(is_walking: bool) -> Cast:
    """The armature, its meshes, the bones of its feet and of its head, and its mass, kg."""
    rig, meshes = looping("m2m_human_anims.glb", "Walk_Loop" if is_walking else "Idle_Loop")
    names = [bone.name for bone in rig.pose.bones]
    feet = [
        [
            name
            for name in names
            if name[-1].lower() == side and ("foot" in name or "toe" in name or "ball" in name)
        ]
        for side in "lr"
    ]
    return rig, meshes, feet, [name for name in names if "head" in name.lower()], 74.0


def heavy_man(_is_walking: bool) -> Cast:
    bpy.ops.wm.read_homefile(use_empty=True)
    rig, body = add_heavy_man("Heavy")
    return rig, [body], FEET, ["head"], 106.0


def fox(is_walking: bool) -> Cast:
    return *looping("fox.glb", "Walk" if is_walking else "Survey", 0.01), PAWS, ["b_Head_05"], 25.0


def judge_fall(watch: Watch) -> list[Figure]:
    body = ~np.any([watch.head, *watch.feet], axis=0)
    body &= watch.animated[0, :, 2] > 0.2 * watch.height
    return [
        Figure(
            "Frames from his landing to his head's",
            watch.landing(watch.head) - watch.landing(body),
            1,
        ),
        Figure(
            "His height at the end, of his own",
            watch.shown[-1, :, 2].max() / watch.height,
            most=0.5,
        ),
    ]


def trial(seed: int) -> tuple[str, list[Figure]]:
    """What came of it, and the figures by which that is judged."""
    rng, build = np.random.default_rng(seed), (slim_man, heavy_man, fox)[seed % 3]
    is_walking, stays_upright = rng.random() < 0.5 and build != heavy_man, rng.random() < 0.7
    stays_upright &= not options.falls
    rig, meshes, feet, head, mass = build(is_walking)
    add_pitch()
    rig.piavatar.mass, rig.piavatar.stay_upright = mass, stays_upright
    rig.piavatar.pose_strength = rng.uniform(0.35, 0.85)
    frame = int(rng.integers(2, 20 if is_walking else 4))
    watch = Watch(meshes, feet, head, frame + 4 * FPS)
    speeds = (8.0, 12.0) if options.falls else (0.5, 6.0 if stays_upright else 10.0)
    speed = rng.uniform(*speeds) * np.sqrt(watch.height / 1.8)
    heading = rng.uniform(0, 2 * np.pi)
    add_shove(watch.animated[frame - 1], heading, speed, BALL_SHARE * mass, frame, stays=False)
    simulate(len(watch.frames))
    watch.look()
    kind = f"{build.__name__}, {'walking' if is_walking else 'standing'}"
    if watch.shown[-1, watch.head, 2].mean() < 0.6 * watch.animated[-1, watch.head, 2].mean():
        return f"{kind}, fell", [Figure("He may fall", not stays_upright, 1), *judge_fall(watch)]
    return f"{kind}, {'stepped' if watch.steps() else 'swayed'}", watch.recovery()[2:]


def shoves() -> None:
    counts, failures = Counter[str](), Counter[str]()
    for seed in range(options.first, options.first + options.count):
        outcome, figures = trial(seed)
        print(f"RESULT seed {seed}, {outcome}", *figures, sep="; ", flush=True)
        counts[outcome] += 1
        failures[outcome] += not all(figure.holds for figure in figures)
    for outcome, count in sorted(counts.items()):
        print(f"RESULT {outcome}: {count - failures[outcome]} of {count} as described")


def costs() -> None:
    """Each bake has a friction of its own, so that none is a retake of another."""

    def seconds(rig: bpy.types.Object, change: Callable[[], object], frames: int = 72) -> float:
        change()
        times = []
        for _ in range(3):
            rig.piavatar.friction += 1e-3
            start = time.perf_counter()
            simulate(frames)
            times.append(time.perf_counter() - start)
        return min(times)

    def compare(name: str, rig: bpy.types.Object, change: Callable[[], object]) -> None:
        plain, acted = seconds(rig, lambda: None), seconds(rig, change)
        print(f"RESULT {name}: {acted:.1f} s against {plain:.1f} s, {acted / plain:.2f} times")

    for name, is_walking, speed in (("steps", False, 5), ("walking", True, 5), ("fall", False, 10)):
        rig, meshes, *_, mass = slim_man(is_walking)
        add_pitch()
        add_shove(positions(meshes[0], 3), 0.3, speed, BALL_SHARE * mass, 3)

        def weaken(
            own: bpy.types.PropertyGroup = rig.piavatar, falls: bool = name == "fall"
        ) -> None:
            own.pose_strength, own.stay_upright = 0.6, not falls

        compare(name, rig, weaken)
    rig = slim_man(False)[0]
    add_pitch()
    keys = {3: 1.0, 4: 0.0, 36: 0.0, 37: 1.0}
    compare("faint", rig, lambda: key(rig.piavatar, "pose_strength", keys))
    bpy.ops.wm.read_homefile(use_empty=True)
    add_pitch()
    horse = beasts.add_beast("Horse", beasts.HORSE)[0]
    beasts.gallop(horse, 72)
    compare("tail", horse, lambda: setattr(horse.pose.bones["tail"], "piavatar_strength", 0.4))


costs() if options.costs else shoves()
