"""Step through the frame range, and turn the scene into a shot."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import bpy
import numpy as np

from ..engine.checks import check_shot, check_vertex_counts
from ..engine.shot import KNOTS_PER_FRAME, PRE_ROLL, Array, Shot
from ..engine.sizes import LARGEST_CHARACTER, plausible_size
from .body_reading import BodyReader
from .cast import Actor
from .preferences import DEVICES, Machine
from .problems import cache_bytes, check_disks, subject_of, warnings_about
from .progress import Progress, stage
from .reports import Report
from .scene_properties import fps_of, frames_of
from .stand_ins import StandIns, matrix_of
from .units import Space

# How far the guide may stray from the animation between frames, as a share of a body's size.
ARC_TOLERANCE = {"DRAFT": 6e-4, "FINAL": 3e-4}
# An eased move is straight through its middle, so long moves are split whatever that shows.
LONGEST_MOVE = 0.15  # of a body's size


@dataclass
class Reading:
    shot: Shot
    space: Space
    pieces: list[list[slice]]  # by actor, then mesh: its rows among the body's vertices
    start_matrices: list[Array]  # by actor, (4, 4) its first mesh's, in Blender's world
    bone_names: list[list[str]]  # by actor: those of its animation; "" is the object itself
    real_size: float  # m, of the largest avatar; 0 if there is none
    pace: float  # s that it took to read a frame
    warnings: list[str]

    def describe(self, report: Report) -> None:
        report.real_size = self.real_size
        report.warnings += self.warnings


def read_poses(readers: list[BodyReader], time: float) -> list[Array]:
    for reader in readers:
        reader.times.append(time)
        reader.matrices.append(reader.pose())
    return [reader.matrices[-1] for reader in readers]


def follow_arcs(
    stand_ins: StandIns,
    readers: list[BodyReader],
    span: tuple[float, float],
    before: list[Array],
    after: list[Array],
) -> None:
    """Read the bones in the middle of a span of time, and again in each half while it is curved."""
    moves = [reader.distance(a, b) for reader, a, b in zip(readers, before, after, strict=True)]
    tolerance = ARC_TOLERANCE[stand_ins.scene.piavatar.quality]
    if span[1] - span[0] <= 1 / KNOTS_PER_FRAME or max(moves, default=0) < tolerance:
        return
    time = 0.5 * (span[0] + span[1])
    stand_ins.go_to(frames_of(stand_ins.scene)[0] + time)
    middle = read_poses(readers, time)
    poses = zip(readers, before, middle, after, strict=True)
    bulge = max(reader.distance(0.5 * (a + b), mid) for reader, a, mid, b in poses)
    if bulge / 4 > tolerance or max(moves) > LONGEST_MOVE:  # halving a span quarters its bulge
        follow_arcs(stand_ins, readers, (span[0], time), before, middle)
        follow_arcs(stand_ins, readers, (time, span[1]), middle, after)


def follow_frame(
    stand_ins: StandIns,
    readers: list[BodyReader],
    end: int,
    before: list[Array],
    after: list[Array],
) -> None:
    """Up to frame `end`. Stepped keys are a style: their bodies move evenly, not all at once."""
    counts = [len(reader.times) for reader in readers]
    follow_arcs(stand_ins, readers, (end - 1, end), before, after)
    for reader, count, first, last in zip(readers, counts, before, after, strict=True):
        if all(np.array_equal(first, pose) for pose in reader.matrices[count:]):
            shares = (time - (end - 1) for time in reader.times[count:])
            reader.matrices[count:] = [first + share * (last - first) for share in shares]


def read_pre_roll(stand_ins: StandIns, readers: list[BodyReader], fps: float) -> None:
    """Bones before the range, for jiggling avatars that are already in motion as it starts."""
    start, tolerance = frames_of(stand_ins.scene)[0], ARC_TOLERANCE["FINAL"]
    readers = [reader for reader in readers if reader.needs_pre_roll]
    if readers:
        stand_ins.go_to(start - 1)
        readers = [r for r in readers if r.distance(r.pose(), r.matrices[0]) > tolerance]
    after = [reader.matrices[0] for reader in readers]
    for time in range(-1, -1 - math.ceil(PRE_ROLL * fps), -1) if readers else ():
        stand_ins.go_to(start + time)
        before = read_poses(readers, time)
        follow_arcs(stand_ins, readers, (time, time + 1), before, after)
        after = before


def choose_scale(
    scene: bpy.types.Scene, readers: list[BodyReader]
) -> tuple[float, float, list[str]]:
    """Metres per unit, the largest avatar's real size, and a warning if that is a guess."""
    sizes = {r.actor.owner.name: r.longest_side() for r in readers if r.actor.role == "AVATAR"}
    name, scale = (
        max(sizes, key=lambda name: sizes[name], default=""),
        scene.unit_settings.scale_length,
    )
    if not 0 < (size := scale * sizes.get(name, 0)) < math.inf:
        return scale, 0.0, []
    real = scene.piavatar.real_size or plausible_size(size, LARGEST_CHARACTER)
    guess = (
        f"'{name}' measures {size:.3g} m, so it is taken as {real:.3g} m: Real Size changes that"
    )
    return scale * (real / size), real, [guess] * (real not in (size, scene.piavatar.real_size))


def read_scene(
    stand_ins: StandIns, cast: list[Actor], frames: range, folder: Path
) -> Generator[float, None, Reading]:
    """Yields the share done. The meshes of each frame go to files in `folder`."""
    scene: bpy.types.Scene = stand_ins.scene
    readers = [BodyReader(actor, stand_ins) for actor in cast]
    stand_ins.go_to(frames[0])
    starts = [matrix_of(stand_ins.evaluated(reader.cages[0]).matrix_world) for reader in readers]
    mover = next(n for n, actor in enumerate(cast) if actor.role != "COLLIDER")
    counts = [reader.vertex_count() for reader in readers]
    check_vertex_counts({actor.owner.name: n for actor, n in zip(cast, counts, strict=True)})
    check_disks(scene, subject_of(cast), cache_bytes(cast, counts, len(frames_of(scene))))
    scale, real_size, warnings = choose_scale(scene, readers)
    space = Space(scale, starts[mover][:3, 3])
    for index, reader in enumerate(readers):
        reader.start(space, len(frames), folder / f"frames{index}.npy")

    animated = [reader for reader in readers if reader.is_animated]
    before: list[Array] = []
    start = perf_counter()
    for index, frame in enumerate(frames if animated else ()):
        stand_ins.go_to(frame)
        poses = read_poses(animated, index)
        for reader in animated:
            reader.read_mesh()
        if index:
            follow_frame(stand_ins, animated, index, before, poses)
        before = poses
        yield (index + 1) / len(frames)

    fps, pace = fps_of(scene), (perf_counter() - start) / len(frames)
    read_pre_roll(stand_ins, animated, fps)
    shot = Shot(
        [reader.body() for reader in readers],
        frame_count=len(frames),
        fps=fps,
        quality=scene.piavatar.quality,
        gravity=tuple(scene.gravity * scene.use_gravity),
    )
    names = [reader.bone_names() for reader in readers]
    pieces, warnings = [r.pieces for r in readers], warnings + warnings_about(cast, shot)
    return Reading(shot, space, pieces, starts, names, real_size, pace, warnings)


def read_shot(
    context: bpy.types.Context,
    cast: list[Actor],
    frames: range,
    folder: Path,
    machine: Machine,
    share: float,
) -> Generator[Progress, None, Reading]:
    """Checked, and set to run on this machine. Reading is that `share` of the job."""
    with StandIns(context.scene, context.view_layer) as stand_ins:
        steps = read_scene(stand_ins, cast, frames, folder)
        reading = yield from stage(steps, "Reading the scene", 0, share)
    reading.shot.device, reading.shot.threads = DEVICES[machine.device], machine.threads
    check_shot(reading.shot)
    return reading
