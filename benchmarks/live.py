"""Live during playback, in a real window: its frame rate, its motion beside a bake's, and its rest.

python tools/dev.py run benchmarks/live.py --window -- [CHARACTER.glb]

It plays the demo's kick, or that character's with a ball (see kicks.py). With no window
(`bench live`), it steps the frames itself and draws nothing.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.piavatar.examples.measuring import track
from bl_ext.user_default.piavatar.piavatar_addon.avatar.cast import find_cast
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import world_positions
from bl_ext.user_default.piavatar.piavatar_addon.live import running
from bl_ext.user_default.piavatar.piavatar_addon.live.running import Live

sys.path.append(str(Path(__file__).parent.parent / "tools"))
from window_steps import Steps, run_steps

LAPS, REST = 3, 2.0  # s
FILES = sys.argv[sys.argv.index("--") + 1 :]


def open_scene() -> None:
    """Another Blender builds it, since a script loses its window once it has opened a file."""
    path = str(Path(bpy.app.tempdir) / "live.blend")
    demo = "bpy.ops.wm.read_homefile(use_empty=True); kicks.build_kick()"
    script = (
        f"import bpy, sys; sys.path.append({str(Path(__file__).parent)!r}); import kicks; "
        f"{f'kicks.stage(kicks.Path({FILES[0]!r}))' if FILES else demo}; "
        f"bpy.ops.wm.save_as_mainfile(filepath={path!r})"
    )
    subprocess.run([bpy.app.binary_path, "-b", "--python-expr", script], check=True)
    bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)


def in_window() -> Any:
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    return bpy.context.temp_override(window=window, area=area, region=area.regions[-1])


def draw_cheaply(space: bpy.types.SpaceView3D) -> None:
    """With no graphics card, drawing takes its time from the same cores."""
    bpy.context.preferences.system.viewport_aa = "OFF"
    bpy.context.preferences.system.use_overlay_smooth_wire = False
    space.overlay.show_overlays = space.show_gizmo = space.show_region_toolbar = False
    space.shading.light, space.shading.show_object_outline = "MATCAP", False


def frame_rate(label: str) -> Steps:
    """Over whole laps of the range, after one to warm up."""
    scene, times, paces, own = bpy.context.scene, [], [], []
    count = scene.frame_end - scene.frame_start + 1

    def note(*_: object) -> None:
        times.append(time.perf_counter())
        own.append(time.process_time())
        paces.append(Live.session.keeper.pace if Live.session else 0.0)

    bpy.app.handlers.frame_change_post.append(note)
    if bpy.app.background:
        for frame in range((LAPS + 1) * count + 1):
            scene.frame_set(scene.frame_start + frame % count)
            if Live.session:
                Live.session.play_frame()
                Live.session.show()
    else:
        with in_window():
            bpy.ops.screen.animation_play()
        while len(times) <= (LAPS + 1) * count:
            yield 0.2
        with in_window():
            bpy.ops.screen.animation_cancel()
    bpy.app.handlers.frame_change_post.remove(note)
    gaps = 1e3 * np.diff(times[count : (LAPS + 1) * count + 1])
    print(
        f"RESULT {label}: {1e3 / gaps.mean():.1f} frames a second. A frame takes {gaps.mean():.1f} "
        f"ms, and at most {gaps.max():.0f}. The worker's takes {1e3 * np.mean(paces[count:]):.1f}, "
        f"and Blender uses {1e3 * np.diff(own[count:]).mean():.1f} ms of processor time",
        flush=True,
    )


def settle() -> Steps:
    while Live.session and (running.tick() or 0) < running.IDLE:
        yield 0.01
    assert Live.session, Live.error


def step() -> float:
    """Returns the seconds from reading the scene to showing its result."""
    start = time.perf_counter()
    assert Live.session
    if Live.session.ask():
        Live.session.collect(10.0)
    Live.session.show()
    return time.perf_counter() - start


def processor_seconds(process: int) -> float:
    """Linux."""
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def sliders(rig: bpy.types.Object) -> Steps:
    changes = {"jiggle": 0.9, "bulge": 0.9, "stiffness": 80.0, "mass": 50.0}
    for name, value in changes.items():
        usual, seconds = getattr(rig.piavatar, name), []
        for each in (value, usual, value, usual):
            setattr(rig.piavatar, name, each)
            seconds.append(step())
        print(f"RESULT a change of {name} shows in {1e3 * np.median(seconds):.0f} ms")
    yield from settle()


def beside_a_bake(meshes: list[bpy.types.Object], ball: bpy.types.Object, unit: float) -> None:
    scene, graph = bpy.context.scene, bpy.context.view_layer.depsgraph
    frames = range(scene.frame_start, scene.frame_end + 1)

    def played() -> np.ndarray:
        return np.concatenate([track(obj, frames) for obj in (*meshes, ball)], axis=1) / unit

    plain, paths = played(), []
    step()
    for frame in frames:
        scene.frame_set(frame)
        step()
        paths.append(
            np.concatenate([world_positions(o.evaluated_get(graph)) for o in (*meshes, ball)])
        )
    with in_window():
        bpy.ops.piavatar.simulate_avatar()
    live, baked, count = np.array(paths) / unit, played(), len(ball.data.vertices)
    moved, apart = (np.linalg.norm(baked - each, axis=2)[:, :-count] for each in (plain, live))
    speeds = [
        scene.render.fps * np.linalg.norm(np.diff(each[:, -count:].mean(axis=1), axis=0), axis=1)
        for each in (live, baked)
    ]
    print(
        f"RESULT a bake moves the skin {1e3 * np.sqrt((moved**2).mean()):.2f} mm from the "
        f"animation, and Live is {1e3 * np.sqrt((apart**2).mean()):.2f} mm from the bake (RMS). "
        f"The ball reaches {speeds[0].max():.1f} m/s in Live, and {speeds[1].max():.1f} in the bake"
    )


def measure(unit: float) -> Steps:
    with in_window():
        avatar, ball = find_cast(bpy.context)[0], bpy.data.objects["Ball"]
    avatar.owner.piavatar.role = "AVATAR"
    bpy.context.scene.frame_set(1)
    if not bpy.app.background:
        yield 0.5
        bpy.context.window_manager.windows[0].event_simulate("ESC", "PRESS")  # the splash
        with in_window():
            for obj in bpy.context.scene.objects:
                obj.select_set(obj in avatar.meshes)
            bpy.ops.view3d.view_selected()
            bpy.ops.object.select_all(action="DESELECT")
            draw_cheaply(bpy.context.space_data)
        yield 1.0
        bpy.app.use_event_simulate = False  # with which Blender never sleeps
    yield from frame_rate("without Live")
    for label in ("cold", "warm"):
        running.stop()
        start = time.perf_counter()
        with in_window():
            running.start(bpy.context)
        while Live.session and not Live.session.is_ready:
            running.tick()
            yield 0.02
        print(f"RESULT with a {label} worker, Live starts in {time.perf_counter() - start:.1f} s")
    yield from frame_rate("with Live")
    bpy.context.scene.frame_set(1)
    yield from settle()
    assert Live.session
    if sys.platform == "linux":
        processes = (Live.session.worker._process.pid, os.getpid())
        yield 1.0
        before = list(map(processor_seconds, processes))
        yield REST
        worker, own = (np.array(list(map(processor_seconds, processes))) - before) / REST
        print(f"RESULT at rest, the worker takes {worker:.1%} of a core, and Blender {own:.1%}")
    yield from sliders(avatar.owner)
    beside_a_bake(avatar.meshes, ball, unit)


bpy.context.preferences.use_preferences_save = False
open_scene()
STEPS = measure(1 / bpy.context.scene.unit_settings.scale_length)
if bpy.app.background:
    for pause in STEPS:
        time.sleep(pause)
else:
    run_steps(STEPS)
