"""Keep a worker ready while the artist has the add-on's tab open."""

import sys
import time

import bpy

from ..common.extension import EXTENSION
from ..common.preferences import DEVICES, this_machine

TAB = "PIAvatar"
REMINDING = 2.0  # s between the orders that keep it warm
DELAY = 0.2  # s, in which the tab is drawn first


class Reminder:
    due = 0.0  # by time.monotonic


def warm() -> None:
    from .worker import warm_spare

    warm_spare(DEVICES[this_machine().device])


def notice_tab() -> None:
    """Called as a viewport's sidebar is drawn."""
    if bpy.context.region.active_panel_category == TAB and time.monotonic() > Reminder.due:
        Reminder.due = time.monotonic() + REMINDING
        bpy.app.timers.register(warm, first_interval=DELAY)


def stop() -> None:
    """On Windows, a live worker would keep the add-on's libraries from being replaced."""
    while bpy.app.timers.is_registered(warm):
        bpy.app.timers.unregister(warm)
    if processes := sys.modules.get(f"{EXTENSION}.engine.runtime.worker_process"):
        processes.spare.stop()
