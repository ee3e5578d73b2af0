"""Simulate Avatar from start to finish, in short steps that a timer or a plain loop can run."""

import time
import uuid
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ...engine.errors import BakeError, MachineError
from ...engine.shot import Shot
from ...engine.simulation.checks import check_shot
from ...engine.simulation.takes import keep_for_retakes
from ..avatar.cast import Actor, find_cast, has_trees
from ..avatar.problems import errors_in, subject_of
from ..avatar.reading.scene import Reading, SceneReader
from ..bakes.evaluation import Evaluator
from ..bakes.record import Take
from ..common.dependencies import with_sources
from ..common.preferences import DEVICES, Machine, this_machine
from ..common.reports import Outcome, Report
from ..common.timeline import frames_of
from ..wind.contact_layers import remove_contacts
from ..wind.contact_trees import check_tree, marked_trees
from .finished_frames import FinishedFrames
from .overlays import keep_particles
from .progress import Bookmark, Countdown, Progress, stage, wait_for_object_mode
from .stale_bakes import inputs_now
from .worker import Worker

if TYPE_CHECKING:
    from ..avatar.writing.skinned_cache import SkinnedCaches
    from .shot_trees import ShotTree

READ, SIMULATED = 0.1, 0.9  # shares of the progress bar
KEPT = "Its finished frames are kept, and the next bake goes on from them"


def pause_trees(evaluator: Evaluator, cast: list[Actor]) -> None:
    """Their wind is read from its bake, and would else be played at every frame that is visited."""
    if trees := marked_trees(evaluator.scene):
        needed = with_sources([obj for a in cast for obj in (a.owner, *a.meshes, *a.instancers)])
        for obj in {obj for pieces in trees for obj in pieces}.difference(needed):
            for modifier in obj.modifiers:
                evaluator.changes.set(modifier, "show_viewport", False)


def read_shot(
    context: bpy.types.Context,
    cast: list[Actor],
    frames: range,
    folder: Path,
    machine: Machine,
    share: float,
    worker: Worker | None = None,
) -> Generator[Progress, None, tuple[Reading, list["ShotTree"]]]:
    """Checked, and set to run on this machine. Reading is that `share` of the job.

    A `worker` is sent the shot's opening, and so builds the flesh while the rest is read.
    """
    device = DEVICES[machine.device]

    def send_opening(opening: Shot) -> None:
        if worker and opening.bodies:
            worker.send("opening", replace(opening, device=device, threads=machine.threads))

    with Evaluator(context.scene, context.view_layer) as evaluator:
        pause_trees(evaluator, cast)
        steps = SceneReader(evaluator, cast, frames, folder, send_opening).read()
        reading = yield from stage(steps, "Reading the scene", 0, share)
        trees = []
        if has_trees(context.scene):
            from .shot_trees import read_trees  # scipy would slow every other bake

            trees = yield from stage(read_trees(evaluator, reading), "Reading wind", share, share)
    reading.shot.device, reading.shot.threads = device, machine.threads
    check_shot(reading.shot)
    return reading, trees


def shot_errors(scene: bpy.types.Scene, cast: list[Actor]) -> Iterator[BakeError]:
    """Those that show without reading any frame."""
    for pieces in marked_trees(scene):
        try:
            check_tree(pieces)
        except BakeError as error:
            yield error
    yield from errors_in(scene, cast)


def checked_cast(context: bpy.types.Context) -> list[Actor]:
    cast = find_cast(context)
    for error in shot_errors(context.scene, cast):
        raise error
    return cast


def wait_for(
    worker: Worker, finished: FinishedFrames, caches: "SkinnedCaches"
) -> Iterator[Progress]:
    """Meanwhile, the finished frames go into the `caches`."""
    frames = finished.reading.frames
    countdown = Countdown(len(frames) - 1)

    def progress() -> Progress:
        if not (done := worker.facts.get("done", 0)):
            countdown.restart()  # as the worker may, on the CPU
            caches.restart()
            finished.done = 0
            return Progress(worker.starting("Building flesh"), READ)
        finished.folder, finished.done = Path(worker.facts["results"]), done
        text = f"Frame {frames[done]} of {frames[-1]}{countdown.describe(done)}"
        return Progress(text, READ + (SIMULATED - READ) * done / countdown.total, finished=finished)

    converted = 0
    for step in worker.wait(progress):
        if finished.done != converted:
            converted = finished.done
            for _ in caches.catch_up(finished.folder, converted) if converted else ():
                yield replace(step, is_busy=True)
        yield step


def report_on(worker: Worker, reading: Reading) -> Report:
    frames = reading.frames
    report = Report("BAKE", frames=[frames[0], frames[-1]])
    reading.describe(report)
    worker.describe(report, reading.shot)
    if resumed := worker.facts["resumed"]:
        report.resumed_at = frames[resumed]
    if overlap := worker.facts["overlap"]:
        report.overlap = {
            "depth": overlap["depth"],
            "frame": frames[0] + overlap["time"],
            "place": reading.space.in_blender(overlap["place"]).tolist(),
            "bodies": [reading.shot.bodies[body].name for body in overlap["bodies"]],
        }
    return report


def simulate_avatar(
    context: bpy.types.Context, machine: Machine | None = None
) -> Generator[Progress, None, Outcome]:
    """Closing it early cancels the bake, and changes nothing in the scene."""
    start, cast = time.perf_counter(), checked_cast(context)
    scene, layer_name, subject = context.scene, context.view_layer.name, subject_of(cast)
    frames, scene_mark = frames_of(scene), Bookmark(scene, "scenes")
    marks = [[Bookmark(obj, "objects") for obj in (a.owner, *a.meshes)] for a in cast]
    # The worker starts first, and loads its libraries while the scene is read.
    with Worker("simulation.simulate", subject) as worker:
        folder, machine = worker.folder, machine or this_machine()
        try:
            reading, trees = yield from read_shot(
                context, cast, frames, folder, machine, READ, worker
            )
            worker.send("shot", reading.shot)
            take = Take(frames, uuid.uuid4().hex[:8], inputs_now(scene, cast))
            # These load scipy, which can happen while the worker builds the flesh.
            from ..avatar.writing.skinned_cache import SkinnedCaches
            from ..avatar.writing.write_back import attach_result, convert_result

            caches = SkinnedCaches(reading)
            yield from wait_for(worker, FinishedFrames(scene_mark.uid, reading), caches)
            yield Progress("Writing the result", SIMULATED)  # which ends the preview
            yield from wait_for_object_mode(SIMULATED)

            scene, results = scene_mark.find(), Path(worker.facts["results"])
            for actor, (owner, *meshes) in zip(cast, marks, strict=True):
                actor.owner, actor.meshes = owner.find(), [mesh.find() for mesh in meshes]
            layer = scene.view_layers.get(layer_name, scene.view_layers[0])
            with Evaluator(scene, layer) as evaluator:
                pause_trees(evaluator, cast)
                converting = convert_result(evaluator, reading, results, caches)
                result = yield from stage(converting, "Writing the result", SIMULATED, 1)
            if trees:
                from .shot_trees import attach_trees, convert_trees

                yield from stage(convert_trees(trees, results), "Bending the trees", 1, 1)
            with bpy.context.temp_override(scene=scene, view_layer=layer):
                remove_contacts(scene)
                attach_result(result, scene, take)
                if trees:
                    attach_trees(trees, scene, take)
        except (OSError, MachineError) as error:
            text = str(error)
            if isinstance(error, OSError):
                text = f"The bake of {subject} could not be written in '{folder}': {error.strerror}"
            raise MachineError(f"{text}. {KEPT}" if worker.facts.get("done") else text) from error
        keep_particles(results, take, reading.space)
        keep_for_retakes(worker.home.unfinished, results)
    for actor in cast:
        if actor.role == "AVATAR":  # which may have been only selected
            actor.owner.piavatar.role = actor.role
    report = report_on(worker, reading)
    report.seconds = [time.perf_counter() - start]
    report.store(scene)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    bent = "".join(f", '{tree.read.body.name}'" for tree in trees if tree.plants)
    remarks = [f"Baked {subject}{bent}, frames {frames[0]} to {frames[-1]}", *report.warnings[:1]]
    if report.resumed_at is not None:
        remarks.insert(1, f"Frames up to {report.resumed_at} were kept from an earlier bake")
    return Outcome(". ".join(remarks), is_warning=bool(report.warnings))
