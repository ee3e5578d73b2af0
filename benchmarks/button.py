"""Simulate Avatar from the click to a playable result, and how that grows with the job.

python tools/dev.py bench button -- [start] [click] [playback] [growth]
"""

import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import addon_utils
import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.piavatar"
CHOSEN = sys.argv[sys.argv.index("--") + 1 :] or ["start", "click", "playback", "growth"]

if "start" in CHOSEN:
    addon_utils.disable(PACKAGE)
    for loaded in [name for name in sys.modules if name.startswith(PACKAGE)]:
        del sys.modules[loaded]
    began = time.perf_counter()
    addon_utils.enable(PACKAGE)
    print(f"RESULT enabling the add-on: {time.perf_counter() - began:.3f} s")

from bl_ext.user_default.piavatar.examples.kick import add_pitch, build_kick  # noqa: E402
from bl_ext.user_default.piavatar.examples.measuring import go_to  # noqa: E402
from bl_ext.user_default.piavatar.examples.staging import add_ball, add_player, key  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.jobs import simulate as simulate_job  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.jobs import worker  # noqa: E402


def new_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(bpy.app.tempdir) / "benchmark.blend"))


def kick_with(vertices: int) -> bpy.types.Object:
    """The demo, with about that many vertices in its footballer."""
    new_file()
    build_kick()
    body = bpy.data.objects["Body"]
    levels = int(np.ceil(np.log(vertices / len(body.data.vertices)) / np.log(4)).clip(0))
    ratio = vertices / len(body.data.vertices) / 4**levels
    body.modifiers.new("More", "SUBSURF").levels = levels
    body.modifiers.new("Fewer", "DECIMATE").ratio = ratio
    body.modifiers.move(0, 2)
    with bpy.context.temp_override(object=body):
        for name in ["More", "Fewer"][not levels :]:
            bpy.ops.object.modifier_apply(modifier=name)
    if not levels:
        body.modifiers.remove(body.modifiers["More"])
    return body


def bake() -> tuple[float, float, float]:
    """Seconds in all and to the first frame, and the share that reading and writing take."""
    spent: Counter[bool] = Counter()
    start = last = time.perf_counter()
    first = None
    for progress in simulate_job.simulate_avatar(bpy.context):
        time.sleep(0.02 * progress.is_waiting)
        now = time.perf_counter()
        spent[progress.is_waiting] += round(1e6 * (now - last))
        first = first or (now - start if progress.text.startswith("Frame") else None)
        last = now
    seconds = time.perf_counter() - start
    return seconds, first or seconds, 1 - spent[True] / 1e6 / seconds


def click() -> None:
    for label in ("first use", "cached"):
        kick_with(25_000)
        with tempfile.TemporaryDirectory() as empty:
            usual = worker.user_folder
            if label == "first use":
                worker.user_folder = lambda name: Path(empty)
            seconds, first, share = bake()
            worker.user_folder = usual
        print(
            f"RESULT 25k vertices, {label}: first frame in {first:.1f} s, 48 in {seconds:.1f} s, "
            f"of which reading and writing take {share:.0%}"
        )


def playback() -> None:
    kick_with(100_000)
    for output in ("POINT_CACHE", "SHAPE_KEYS"):
        bpy.context.scene.piavatar.output = output
        seconds, _, share = bake()
        start = time.perf_counter()
        for frame in range(1, 49):
            go_to(frame)
        print(
            f"RESULT 100k vertices, {output}: {48 / (time.perf_counter() - start):.0f} frames a "
            f"second; baked in {seconds:.1f} s, of which reading and writing take {share:.0%}"
        )


def rain(players: int, frames: int) -> None:
    """Each is pressed by a ball that goes to and fro."""
    new_file()
    add_pitch()
    for x in 1.5 * np.arange(players):
        add_player("Player", (x, 0, 0))
        ball = add_ball("Ball", (x, 0, 0), 0.11, role="COLLIDER")
        key(ball, "location", {f: (x, -0.27 + f % 8 / 80, 1.3) for f in range(0, frames + 4, 4)})
    bpy.context.scene.frame_end = frames


def growth() -> None:
    seconds, memories = [], []
    for players, frames in ((1, 24), (1, 240), (1, 8), (10, 8)):
        rain(players, frames)
        seconds.append(bake()[0])
        memories.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
    for vertices in (10_000, 100_000):
        kick_with(vertices)
        seconds.append(bake()[0])
    for name, few, many in zip(
        ("frames", "bodies", "vertices"), seconds[::2], seconds[1::2], strict=True
    ):
        print(
            f"RESULT ten times the {name}: {many / few:.1f}× the time ({few:.1f} s to {many:.1f} s)"
        )
    print(f"RESULT the worker, for 24 and 240 frames: {memories[0]:.0f} and {memories[1]:.0f} MB")


rain(1, 2)
bake()  # so that the kernels are compiled
# Growth goes first, since only the greatest memory of any child so far can be read.
for benchmark in (growth, click, playback):
    if benchmark.__name__ in CHOSEN:
        benchmark()
