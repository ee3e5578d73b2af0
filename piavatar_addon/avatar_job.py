"""Simulate Avatar from start to finish, in short steps that a timer or a plain loop can run."""

from collections.abc import Generator

import bpy

from ..engine.checks import check_shot
from ..engine.errors import BakeError
from ..engine.job_files import save_shot
from .cast import find_cast
from .progress import Countdown, Progress, stage
from .scene_reading import read_scene
from .stand_ins import StandIns
from .waiting import Bookmark, job_folder, wait_for_object_mode
from .worker_process import WorkerProcess
from .write_back import attach_result, convert_result

READ, SIMULATED = 0.1, 0.9  # shares of the progress bar


def wait_for(worker: WorkerProcess, frames: range) -> Generator[Progress, None, None]:
    countdown = Countdown(len(frames) - 1)
    while worker.is_running():
        done = worker.done
        text = "Compiling the solver (first use only)" if worker.must_compile else "Building flesh"
        if done:
            text = f"Frame {frames[done]} of {frames[-1]}{countdown.describe(done)}"
        yield Progress(text, READ + (SIMULATED - READ) * done / countdown.total, is_waiting=True)


def simulate_avatar(context: bpy.types.Context) -> Generator[Progress, None, str]:
    """Returns what to tell the artist. Closing it early cancels the bake, and changes nothing."""
    scene, layer_name = context.scene, context.view_layer.name
    cast = find_cast(context)
    subject = ", ".join(f"'{actor.owner.name}'" for actor in cast if actor.role != "COLLIDER")
    frames = range(scene.frame_start, scene.frame_end + 1)
    if len(frames) < 2:
        raise BakeError(
            f"The frame range of '{scene.name}' is empty ({scene.frame_start} to "
            f"{scene.frame_end}): {subject} needs at least two frames to move"
        )
    # The worker starts first, and loads its libraries while the scene is read.
    with job_folder() as folder, WorkerProcess("simulate", folder, subject) as worker:
        with StandIns(scene, scene.view_layers[layer_name]) as stand_ins:
            reading = yield from stage(
                read_scene(stand_ins, cast, frames, folder), "Reading the scene", 0, READ
            )
        check_shot(reading.shot)
        save_shot(reading.shot, folder)

        scene_mark = Bookmark(scene, "scenes")
        marks = [
            [Bookmark(obj, "objects") for obj in (actor.owner, *actor.meshes)] for actor in cast
        ]
        yield from wait_for(worker, frames)
        yield from wait_for_object_mode(SIMULATED)
        scene = scene_mark.find()
        for actor, (owner, *meshes) in zip(cast, marks, strict=True):
            actor.owner, actor.meshes = owner.find(), [mesh.find() for mesh in meshes]

        with StandIns(scene, scene.view_layers.get(layer_name, scene.view_layers[0])) as stand_ins:
            converting = convert_result(stand_ins, cast, reading, frames, folder)
            result = yield from stage(converting, "Writing the result", SIMULATED, 1)
        attach_result(result, scene, frames)
    for actor in cast:
        actor.owner.piavatar.role = actor.role
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return f"Baked {subject}, frames {frames[0]} to {frames[-1]}"
