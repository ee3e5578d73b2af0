"""Time each example of props against the same scene without its carrying, joints, grip or field.

python tools/dev.py bench props -- [NAME ...]
"""

import sys
import time
from collections.abc import Callable

import bpy
from bl_ext.user_default.piavatar.examples import blowing, carrying, hinges, lifting

ROUNDS = 3  # of which the quickest counts


def uncarry() -> None:
    for obj in bpy.data.objects:
        obj.constraints.clear()


def remove_empties() -> None:
    """Those with a rigid body constraint or a force field."""
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "EMPTY"])


def open_hands() -> None:
    for obj in bpy.data.objects:
        if obj.name.startswith("Handle"):
            obj.delta_location.x = lifting.OPEN * (1 if obj.location.x > 0 else -1)


SCENES: dict[str, tuple[Callable[[], object], Callable[[], None]]] = {
    "throw_and_catch": (carrying.build_throw, uncarry),
    "heavy_carry": (carrying.build_heavy_carry, uncarry),
    "door": (hinges.build_door, remove_empties),
    "punch_bag": (hinges.build_punch_bag, remove_empties),
    "lift": (lifting.build_lift, open_hands),
    "gust": (blowing.build_gust, remove_empties),
}


def seconds_to_bake(*steps: Callable[[], object]) -> float:
    bpy.ops.wm.read_homefile(use_empty=True)
    for step in steps:
        step()
    start = time.perf_counter()
    bpy.ops.piavatar.simulate_avatar()
    return time.perf_counter() - start


for name in sys.argv[sys.argv.index("--") + 1 :] or SCENES:
    build, make_plain = SCENES[name]
    rounds = [(seconds_to_bake(build), seconds_to_bake(build, make_plain)) for _ in range(ROUNDS)]
    whole, plain = map(min, zip(*rounds, strict=True))
    print(f"RESULT {name}: {whole:.2f} s, plain {plain:.2f} s, ratio {whole / plain:.2f}")
