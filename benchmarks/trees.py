"""Wind on real scans, and its speed on large ones, from the operators.

python tools/dev.py bench trees -- [FILE ...]

Each FILE is a scan or a glTF tree. With none, it times grown trees of 100k to 1M points.
"""

import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from _memory import worker_memory
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.engine.trees.tree import GENERATORS
from bl_ext.user_default.piavatar.piavatar_addon.wind.dragging import Pull
from bl_ext.user_default.piavatar.piavatar_addon.wind.selection import findings

sys.path.append(str(Path(__file__).parent.parent / "tests" / "blender"))
from builders import go_to, positions
from swaying import Sway

FILES = [Path(name) for name in sys.argv[sys.argv.index("--") + 1 :]]
SCRATCH = Path(bpy.app.tempdir)


def timed(action: Any, repeats: int = 1) -> float:
    """The median, s."""
    seconds = []
    for repeat in range(repeats):
        start = time.perf_counter()
        action(repeat)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def load(path: Path) -> list[bpy.types.Object]:
    bpy.ops.wm.read_homefile(use_empty=True)
    is_gltf = path.suffix in (".glb", ".gltf")
    (bpy.ops.import_scene.gltf if is_gltf else bpy.ops.piavatar.import_scan)(filepath=str(path))
    return [obj for obj in bpy.context.selected_objects if obj.type in ("MESH", "POINTCLOUD")]


def load_for(path: Path, generator: str) -> list[bpy.types.Object]:
    objects = load(path)
    for obj in objects:
        obj.piavatar.generator = generator
    return objects


def measure(path: Path, generator: str) -> None:
    objects = load_for(path, generator)
    sway = Sway(objects)
    seconds = timed(lambda _: bpy.ops.piavatar.bake_wind())
    found = findings(objects[0])
    sway.watch()
    report = (
        f"RESULT {path.name}, {generator}: {len(sway.rest)} points in {seconds:.1f} s and "
        f"{worker_memory():.2f} GB, {found['height']:.1f} m, "
        f"{found['frequency']:.2f} Hz; base "
        f"{1e3 * sway.base(found['ground']) * found['height']:.2f} mm; "
        f"tips {100 * sway.tips():.1f}%, furthest {100 * sway.furthest():.1f}%, "
        f"{sway.speed_ratio():.0f}× the trunk's speed; left behind "
        f"{sway.left_behind(found['ground'])}; "
        f"stretch {100 * sway.stretch():.1f}%; seam {sway.seam():.2f}"
    )
    for obj in objects:
        obj.piavatar.wind_preset = "STORM"
    bpy.ops.piavatar.bake_wind()
    sway.watch()
    print(f"{report}; joined in a storm {100 * sway.stretch(joined=True):.1f}%")


def saved_size() -> int:
    bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / "tree.blend"), compress=False)
    return (SCRATCH / "tree.blend").stat().st_size


def grown_file(count: int) -> Path:
    """Half of the points are bark, and half are foliage that hides the twigs."""
    rng, wood = np.random.default_rng(count), grow(count, height=12.0)
    foliage = rng.choice(wood.ends[wood.orders > 1], count // 2) + rng.normal(
        0, 0.12, (count // 2, 3)
    )
    np.savetxt(SCRATCH / "grown.xyz", np.r_[wood.scan(count // 2, rng)[0], foliage], "%.4f")
    return SCRATCH / "grown.xyz"


def time_grown(count: int, generator: str) -> None:
    path = grown_file(count)
    importing = timed(lambda _: load_for(path, generator))
    obj, before = bpy.context.object, saved_size()
    baking = timed(lambda _: bpy.ops.piavatar.bake_wind())
    memory = worker_memory()
    added = saved_size() - before
    playing = timed(go_to, 60)

    points = positions(obj, 1)
    tip = int(points[:, 0].argmax())
    start = time.perf_counter()
    pull = Pull(obj, bpy.context.scene, points[tip], tip)
    grabbing = time.perf_counter() - start

    def drag_step(step: int) -> None:
        pull.hold(1 / 60, np.array([0, 0.01 * step, 0]))
        pull.show()
        bpy.context.view_layer.update()

    def ringing_step(_: int) -> None:
        pull.push(1 / 60)
        pull.show()
        bpy.context.view_layer.update()

    print(
        f"RESULT {count} points, {generator}: import {importing:.1f} s, "
        f"bake {baking:.1f} s in {memory:.2f} GB, "
        f"adds {added / 1e6:.0f} MB, a frame {1e3 * playing:.1f} ms, first grab {grabbing:.2f} s, "
        f"a drag step {1e3 * timed(drag_step, 60):.1f} ms, "
        f"and {1e3 * timed(ringing_step, 60):.1f} ms once it is let go"
    )


def time_outputs(count: int) -> None:
    """Those that only a mesh takes."""
    for output in ("SHAPE_KEYS", "POINT_CACHE"):
        load(grown_file(count))
        bpy.ops.wm.save_as_mainfile(filepath=str(SCRATCH / "tree.blend"))
        bpy.context.scene.piavatar.wind_output = output
        baking = timed(lambda _: bpy.ops.piavatar.bake_wind())
        playing = 1e3 * timed(go_to, 30)
        print(f"RESULT {count} points as {output}: bake {baking:.1f} s, a frame {playing:.1f} ms")


for chosen in GENERATORS:
    for file in FILES:
        measure(file, chosen)
    for points in () if FILES else (100_000, 300_000, 1_000_000):
        time_grown(points, chosen)
for points in () if FILES else (100_000, 1_000_000):
    time_outputs(points)
