"""The check before a bake: what it will cost, and what is wrong."""

import time
from collections.abc import Generator

import bpy

from ...engine.errors import BakeError
from ..avatar.cast import Actor, find_cast
from ..avatar.problems import USUAL_SAMPLES, cache_bytes, subject_of
from ..bakes.record import baked_in
from ..common.preferences import Machine, this_machine
from ..common.reports import Outcome, Report
from ..common.timeline import frames_of
from ..wind.contact_layers import contacts_in
from .progress import Bookmark, Progress
from .simulate import read_shot, shot_errors
from .stale_bakes import why_contact_stale, why_stale
from .worker import Worker

TRIAL_FRAMES = 3
START_UP = 0.3  # s, since the check leaves its worker running, with the flesh built
WRITING = 2.0  # times as long as reading takes, at most
IMPACTS = 1.5  # times as many substeps as flesh needs, over a lively shot


def try_first_frames(
    context: bpy.types.Context, cast: list[Actor], machine: Machine, report: Report
) -> Generator[Progress, None, None]:
    frames = frames_of(context.scene)
    with Worker("simulation.check", subject_of(cast)) as worker:
        start, folder = time.perf_counter(), worker.folder
        reading, _ = yield from read_shot(
            context, cast, frames[:TRIAL_FRAMES], folder, machine, 0.3
        )
        read = time.perf_counter() - start
        worker.send("shot", reading.shot)
        reading.describe(report)
        movers = len(reading.movers)
        counts = [len(body.vertices) for body in reading.shot.bodies[:movers]]
        report.disk = USUAL_SAMPLES * cache_bytes(cast[:movers], counts, len(frames))
        yield from worker.wait(lambda: Progress(worker.starting("Trying the first frames"), 0.6))
    worker.describe(report, reading.shot)
    at_rest, moving = worker.facts["frame_seconds"]
    paces = (at_rest + reading.pace, IMPACTS * moving + (1 + WRITING) * reading.pace)
    report.seconds = [START_UP + read + pace * len(frames) for pace in paces]
    report.memory = worker.facts["memory"]


def check_shot(
    context: bpy.types.Context, machine: Machine | None = None
) -> Generator[Progress, None, Outcome]:
    """Leaves its report in the scene, and changes nothing else."""
    scene, cast = context.scene, find_cast(context)
    mark, frames = Bookmark(scene, "scenes"), frames_of(scene)
    report = Report("CHECK", [str(error) for error in shot_errors(scene, cast)])
    report.frames = [frames.start, frames.stop - 1]
    reasons = [*why_stale(scene, baked_in(scene)), *why_contact_stale(scene, contacts_in(scene))]
    report.warnings += [f"Stale bake: {reason}" for reason in dict.fromkeys(reasons)]
    if not report.errors:
        try:
            yield from try_first_frames(context, cast, machine or this_machine(), report)
        except BakeError as error:
            report.errors.append(str(error))
    report.store(mark.find())
    if report.errors:
        return Outcome(report.errors[0], is_warning=True)
    figures = report.figures()
    return Outcome(f"Ready to bake: {figures['Particles']} particles, {figures['Time']}")
