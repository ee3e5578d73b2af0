"""`blender -b shot.blend --command piavatar bake`: a bake with no window, for a render farm."""

import argparse
import json
import sys
import time
from collections.abc import Generator
from dataclasses import asdict, replace
from pathlib import Path

import bpy

from ...engine.errors import BakeError, MachineError
from ...engine.io.file_system import check_writable
from ..bakes.cache_files import resolved
from ..common.preferences import DEVICES, Machine, this_machine
from ..common.reports import Outcome, Report, report_of
from .bug_report import note_error
from .progress import Progress, run_to_end

# Exit codes. argparse gives 2 for bad arguments, and Blender 1 for anything unforeseen.
DONE, REFUSED, MACHINE = 0, 3, 4
QUIET = 1.0  # s between lines of progress


def located(text: str) -> Path:
    """As in Blender, a path that starts with // is beside the open file."""
    return resolved(text).absolute()


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("blender -b shot.blend --command piavatar")
    parser.add_argument("task", choices=["bake", "check"], help="check saves nothing")
    parser.add_argument("--scene", help="default: the one that the file was saved in")
    parser.add_argument("--frames", type=int, nargs=2, metavar=("FIRST", "LAST"))
    parser.add_argument("--quality", type=str.upper, choices=["DRAFT", "FINAL"])
    parser.add_argument("--device", type=str.upper, choices=DEVICES)
    parser.add_argument("--threads", type=int, choices=range(65), metavar="0..64")
    parser.add_argument("--tree", nargs="+", metavar="OBJECT", help="bake wind on these instead")
    parser.add_argument(
        "--save-as", type=located, metavar="FILE", help="default: over the open file"
    )
    parser.add_argument("--report", type=located, metavar="FILE", help="write the report as JSON")
    options = parser.parse_args(arguments)
    if options.tree and options.task == "check":
        parser.error("check is for avatars and props, and takes no --tree")
    return options


def named(items: bpy.types.bpy_prop_collection, name: str, kind: str) -> bpy.types.ID:
    if name not in items:
        raise BakeError(f"There is no {kind} named '{name}'")
    return items[name]


def steps_of(options: argparse.Namespace) -> Generator[Progress, None, Outcome]:
    # Imported on first use: numpy would slow Blender's start.
    from .bake_wind import bake_wind
    from .check import check_shot
    from .simulate import simulate_avatar

    scene = bpy.context.scene
    if options.tree:
        objects = [named(scene.objects, name, "object") for name in options.tree]
        with bpy.context.temp_override(selected_objects=objects, object=objects[0]):
            return (yield from bake_wind(bpy.context))
    settings = scene.piavatar
    settings.quality = options.quality or settings.quality
    if options.frames:
        settings.use_range, (settings.frame_start, settings.frame_end) = True, options.frames
    given = {name: getattr(options, name) for name in ("device", "threads")}
    machine: Machine = replace(this_machine(), **{n: v for n, v in given.items() if v is not None})
    job = check_shot if options.task == "check" else simulate_avatar
    return (yield from job(bpy.context, machine))


def save(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    except RuntimeError as error:
        raise MachineError(f"'{path}' could not be saved: {str(error).strip()}") from None


def run(options: argparse.Namespace) -> Report:
    if not bpy.data.filepath:
        raise BakeError("No file is open: name a .blend file before --command")
    scene = named(bpy.data.scenes, options.scene, "scene") if options.scene else bpy.context.scene
    layer = bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]
    result, due = options.save_as or Path(bpy.data.filepath), 0.0
    if options.task == "bake":
        if result.is_dir():
            raise BakeError(f"'{result}' is a folder: give --save-as the name of a file")
        check_writable(result.parent, f"'{scene.name}'", "Choose another place with --save-as")

    def show(progress: Progress) -> None:
        nonlocal due
        if time.monotonic() >= due:
            print(f"PIAvatar: {progress.fraction:.0%} {progress.text}", flush=True)
            due = time.monotonic() + QUIET

    with bpy.context.temp_override(scene=scene, view_layer=layer):
        outcome = run_to_end(steps_of(options), show)
    print(f"PIAvatar: 100% {outcome.text}", flush=True)
    if options.task == "bake":
        save(result)
    return (not options.tree and report_of(scene)) or Report("BAKE")


def main(arguments: list[str]) -> int:
    try:
        options = parse(arguments)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    try:
        report = run(options)
        status = REFUSED if report.errors else DONE
    except (BakeError, OSError) as error:
        note_error(error)
        report = Report(options.task.upper(), [str(error)])
        status = MACHINE if isinstance(error, MachineError | OSError) else REFUSED
    for label, texts in (("error", report.errors), ("warning", report.warnings)):
        for text in texts:
            print(f"PIAvatar {label}: {text}", file=sys.stderr, flush=True)
    if options.report:
        try:
            written = {"exit_code": status, "file": bpy.data.filepath, **asdict(report)}
            options.report.parent.mkdir(parents=True, exist_ok=True)
            options.report.write_text(json.dumps(written, indent=2) + "\n", encoding="utf-8")
        except OSError as error:
            print(f"PIAvatar error: the report could not be written: {error}", file=sys.stderr)
            return status or MACHINE
    return status
