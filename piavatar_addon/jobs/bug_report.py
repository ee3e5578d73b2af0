"""The versions, the device and the last error, as text to paste into a bug report."""

import os
import platform
import time
import traceback
from pathlib import Path

import bpy
import gpu

from ...engine.runtime.machine_notes import recall, remember
from ..common.extension import addon_version, user_folder

LIBRARIES = ("warp-lang", "numpy", "scipy")


def verdicts_file() -> Path:
    return user_folder("notes") / "gpu_trials.json"


def last_file() -> Path:
    """On disk, since a report is often made after Blender has been restarted."""
    return user_folder("notes") / "last.json"


def note_device(text: str) -> None:
    remember(last_file(), "device", text)


def note_error(error: BaseException) -> None:
    lines = [time.strftime("%Y-%m-%d %H:%M\n"), *traceback.format_exception(error)]
    remember(last_file(), "error", "".join(lines).strip())


def libraries() -> str:
    """Those that are installed. Another add-on may have brought other versions."""
    from importlib.metadata import distributions  # which would slow Blender's start

    found = (each for name in LIBRARIES for each in distributions(name=name))
    return ", ".join(f"{each.name} {each.version}" for each in found)


def graphics() -> str:
    if bpy.app.background:
        return "No window"
    about = gpu.platform
    return f"{about.renderer_get()}, {about.backend_type_get()} {about.version_get()}"


def bug_report(device: str, threads: int) -> str:
    """With those preferences. The user's home folder, which often has their name, becomes ~."""
    last, trials = recall(last_file()), recall(verdicts_file())
    lines = [
        f"PIAvatar: {addon_version()}",
        f"Blender: {bpy.app.version_string}, with Python {platform.python_version()}",
        f"Libraries: {libraries()}",
        f"System: {platform.platform()}",
        f"Processor: {platform.processor() or platform.machine()}, {os.cpu_count()} threads",
        f"Graphics: {graphics()}",
        f"Preferences: Device {device}, CPU Threads {threads}",
        f"Last device: {last.get('device', 'None yet')}",
        *(f"GPU trial: {card}: {verdict}" for card, verdict in trials.items()),
        f"Last error: {last.get('error', 'None')}",
    ]
    text, home = "\n".join(lines), str(Path.home())
    for spelling in (home + os.sep, repr(home + os.sep)[1:-1]):
        text = text.replace(spelling, f"~{os.sep}")
    return text
