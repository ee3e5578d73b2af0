"""Runs in a window of Blender: press each button of a plan, and write how long that took.

An operator that opens a file browser is run as that browser's button would run it.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

sys.path.append(str(Path(__file__).parent.parent / "tools"))
from window_steps import run_steps

PLAN = Path(sys.argv[-1])
SETTLING, TICK = 0.3, 0.005  # s
FAR = 1e6


def press(file: str, operator: str, options: dict[str, Any], times: list[Any]) -> Iterator[float]:
    """Adds the seconds until the result is there, and the longest that the window stood still."""
    bpy.ops.wm.open_mainfile(filepath=file, load_ui=False)
    bpy.ops.piavatar.forget_takes()
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    # It looks away, or a computer with no graphics card would spend its cores on drawing.
    area.spaces.active.region_3d.view_location = (FAR, FAR, FAR)
    yield SETTLING
    start = last = time.perf_counter()
    with bpy.context.temp_override(window=window, area=area):
        way = "EXEC_DEFAULT" if "filepath" in options else "INVOKE_DEFAULT"
        getattr(bpy.ops.piavatar, operator)(way, True, **options)
        bpy.context.view_layer.update()
    frozen = 0.0
    while True:
        now = time.perf_counter()
        frozen, last = max(frozen, now - last), now
        if not window.modal_operators:
            break
        yield TICK
    times.append((now - start, frozen))
    with bpy.context.temp_override(window=window):
        bpy.ops.screen.animation_cancel()


def presses() -> Iterator[float]:
    times: list[Any] = []
    for file, operator, options in json.loads(PLAN.read_text()):
        yield from press(file, operator, options, times)
    PLAN.write_text(json.dumps(times))


bpy.context.preferences.use_preferences_save = False
bpy.context.preferences.view.use_save_prompt = False
run_steps(presses(), first_interval=1.0)
