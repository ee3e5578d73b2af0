"""Simulate Avatar from the click to a playable result, and how that grows with the job.

python tools/dev.py bench button -- [start] [memory] [growth] [first_use] [click] [stages]
    [retake] [playback] [FILE]

FILE is GDQuest's mannequiny.glb. With it, its kick stands in for the demo's where the size is not
what is measured.
"""

import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import addon_utils
import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.piavatar"
ARGUMENTS = sys.argv[sys.argv.index("--") + 1 :]
FILE = next((Path(each) for each in ARGUMENTS if each.endswith(".glb")), None)
CHOSEN = [each for each in ARGUMENTS if not each.endswith(".glb")]
SETTLING = 5.0  # s for the last of a worker's warming up
REPEATS = 3  # of which the median is given

if "start" in CHOSEN or not CHOSEN:
    addon_utils.disable(PACKAGE)
    for loaded in [name for name in sys.modules if name.startswith(PACKAGE)]:
        del sys.modules[loaded]
    began = time.perf_counter()
    addon_utils.enable(PACKAGE)
    print(f"RESULT enabling the add-on: {time.perf_counter() - began:.3f} s")

from _clips import load  # noqa: E402
from _memory import worker_memory  # noqa: E402
from bl_ext.user_default.piavatar.engine.runtime.worker_process import spare  # noqa: E402
from bl_ext.user_default.piavatar.examples.kick import add_pitch, build_kick  # noqa: E402
from bl_ext.user_default.piavatar.examples.measuring import furthest, go_to, positions, track  # noqa: E402
from bl_ext.user_default.piavatar.examples.staging import add_ball, add_player, key  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.common.reports import report_of  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.jobs import simulate as simulate_job  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.jobs import worker  # noqa: E402
from bl_ext.user_default.piavatar.piavatar_addon.jobs.progress import Progress, run_to_end  # noqa: E402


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


def kick(frames: int = 0) -> bpy.types.Object:
    """Its character's mesh. With more frames, the kick is repeated, key by key."""
    if FILE:
        body = load(FILE, "fight_kick")[0]
        bpy.context.scene.frame_end = 29
        groups = {body.vertex_groups[name].index for name in ("foot.r", "ball.r")}
        weights = [sum(g.weight for g in v.groups if g.group in groups) for v in body.data.vertices]
        foot = positions(body, 15)[np.array(weights) > 0.5].mean(axis=0)
        add_ball("Ball", foot, 0.11, mass=0.45, wait_for_touch=True)
        bpy.ops.mesh.primitive_plane_add(size=40)
        bpy.context.object.piavatar.role = "COLLIDER"
    else:
        body = kick_with(25_000)
    scene = bpy.context.scene
    for curve in curves_of(body.parent.animation_data.action) if frames else ():
        values = [curve.evaluate(1 + frame % scene.frame_end) for frame in range(frames + 1)]
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(values))
        curve.keyframe_points.foreach_set("co", np.c_[1 : frames + 2, values].ravel())
        curve.update()
    scene.frame_end = frames or scene.frame_end
    return body


@dataclass
class Timing:
    """s."""

    whole: float = 0.0
    first_frame: float = 0.0
    reading: float = 0.0  # until the worker has the whole shot
    writing: float = 0.0  # from the worker's last frame

    def __str__(self) -> str:
        return (
            f"{self.whole:.2f} s, the first frame after {self.first_frame:.2f} s; reading takes "
            f"{self.reading:.2f} s and writing {self.writing:.2f} s, or "
            f"{(self.reading + self.writing) / self.whole:.0%} with no frame being solved"
        )


def bake(is_retake: bool = False) -> Timing:
    if not is_retake:
        bpy.ops.piavatar.forget_takes()
    timing, start, solved = Timing(), time.perf_counter(), 0.0

    def note(progress: Progress) -> None:
        nonlocal solved
        now = time.perf_counter() - start
        if progress.text.startswith("Reading"):
            timing.reading = now
        if progress.finished:
            timing.first_frame = timing.first_frame or now
            if progress.finished.span == progress.finished.reading.frames:
                solved = solved or now

    run_to_end(simulate_job.simulate_avatar(bpy.context), note)
    timing.whole = time.perf_counter() - start
    timing.writing = timing.whole - solved
    return timing


def as_new(body: bpy.types.Object) -> Timing:
    """A bake of a body that the worker has not seen."""
    body.data.vertices[0].co.x += 1e-5
    return bake()


def median(timings: list[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.whole)[len(timings) // 2]


def warm_up() -> float:
    """A new worker, as when the tab is opened. Returns the seconds until it is ready for bodies."""
    spare.stop()
    compiled, start = worker.this_home().compiled, time.perf_counter()
    compiled.unlink(missing_ok=True)
    worker.warm_spare(None)
    while not compiled.exists():
        time.sleep(0.02)
    seconds = time.perf_counter() - start
    time.sleep(SETTLING)
    return seconds


def first_use() -> None:
    usual = worker.user_folder
    for is_ahead in (False, True):
        kick()
        with tempfile.TemporaryDirectory() as empty:
            worker.user_folder = lambda name: Path(empty) if name == "kernels" else usual(name)
            wait = f"after {warm_up():.0f} s of compiling on one core" if is_ahead else "at once"
            print(f"RESULT first use, clicked {wait}: {bake()}")
            spare.stop()
    worker.user_folder = usual


def click() -> None:
    body, cold, warm = kick(), [], []
    for _ in range(REPEATS):
        spare.stop()
        cold.append(bake())
        seconds = warm_up()
        warm.append(bake())
    print(f"RESULT with no worker: {median(cold)}")
    print(f"RESULT a worker that warmed up, in {seconds:.1f} s: {median(warm)}")
    print(f"RESULT a used worker, a new body: {median([as_new(body) for _ in range(REPEATS)])}")
    print(f"RESULT a used worker, the same body: {median([bake() for _ in range(REPEATS)])}")


def stages() -> None:
    body = kick()
    print(f"RESULT the kick: {median([as_new(body) for _ in range(REPEATS)])}")
    print(f"RESULT 240 frames of it: {as_new(kick(240))}")
    print(f"RESULT the demo, with 100k vertices: {as_new(kick_with(100_000))}")


def retake() -> None:
    """A bone turns further from 11/12 of the way, and then the range grows by a twelfth."""
    for frames in (48, 228):
        body, scene = kick(frames + frames // 12), bpy.context.scene
        scene.frame_end = frames
        bake()
        curves = curves_of(body.parent.animation_data.action)
        curve = max(
            (each for each in curves if "rotation" in each.data_path),
            key=lambda each: np.ptp([point.co.y for point in each.keyframe_points]),
        )
        for point in curve.keyframe_points[frames * 11 // 12 :]:
            point.co.y += 0.1
        curve.update()
        for label, end in (("an edit", frames), ("a longer range", frames + frames // 12)):
            scene.frame_end = end
            again, start = bake(is_retake=True), report_of(scene).resumed_at
            played = track(body, times := np.arange(1, end, 1.7))
            whole = bake()
            print(
                f"RESULT {label}, {end} frames: from frame {start}, in {again.whole:.2f} s, or "
                f"{again.whole / whole.whole:.0%} of a whole bake's {whole.whole:.2f} s; "
                f"they differ by {1e3 * furthest(track(body, times), played):g} mm"
            )


def playback() -> None:
    kick_with(100_000)
    for output in ("POINT_CACHE", "SHAPE_KEYS"):
        bpy.context.scene.piavatar.output = output
        timing = bake()
        start = time.perf_counter()
        for frame in range(1, 49):
            go_to(frame)
        print(
            f"RESULT 100k vertices, {output}: {48 / (time.perf_counter() - start):.0f} frames a "
            f"second; baked in {timing}"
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


def memory() -> None:
    body, peaks = kick(), []
    for bakes in (3, 30):
        for _ in range(bakes):
            as_new(body)
        peaks.append(1e3 * worker_memory())
    print(f"RESULT a worker, over 3 and 30 bakes: {peaks[0]:.0f} and {peaks[1]:.0f} MB at most")


def growth() -> None:
    seconds, memories = [], []
    for players, frames in ((1, 24), (1, 240), (1, 8), (10, 8)):
        rain(players, frames)
        warm_up()
        seconds.append(bake().whole)
        memories.append(1e3 * worker_memory())
    warm_up()
    for vertices in (10_000, 100_000):
        kick_with(vertices)
        seconds.append(bake().whole)
    for name, few, many in zip(
        ("frames", "bodies", "vertices"), seconds[::2], seconds[1::2], strict=True
    ):
        print(
            f"RESULT ten times the {name}: {many / few:.1f}× the time ({few:.1f} s to {many:.1f} s)"
        )
    print(f"RESULT the worker, for 24 and 240 frames: {memories[0]:.0f} and {memories[1]:.0f} MB")


rain(1, 2)
bake()  # so that the kernels are compiled
# Only the greatest memory of any child so far can be read, so choose `memory` or `growth` alone.
for benchmark in (memory, growth, first_use, click, stages, retake, playback):
    if benchmark.__name__ in CHOSEN or not CHOSEN:
        benchmark()
