"""Runs in a window of Blender: take a script's steps from a timer, and quit at their end."""

import os
import traceback
from collections.abc import Iterator
from typing import TypeAlias

import bpy

Steps: TypeAlias = Iterator[float]  # the seconds for which Blender is left to work and draw


def run_steps(steps: Steps, first_interval: float = 0.0) -> None:
    def advance() -> float | None:
        try:
            return next(steps)
        except StopIteration:
            bpy.ops.wm.quit_blender()
            return None
        except Exception:  # Blender would print it, and stay open for ever
            traceback.print_exc()
            os._exit(1)

    bpy.app.timers.register(advance, first_interval=first_interval, persistent=True)
