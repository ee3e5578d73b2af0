"""Step through the frame range, and turn the scene into a shot."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import bpy

from ..engine.shot import KNOTS_PER_FRAME, PRE_ROLL, Array, Shot
from .body_reading import BodyReader
from .cast import Actor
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
    stand_ins.go_to(stand_ins.scene.frame_start + time)
    middle = read_poses(readers, time)
    poses = zip(readers, before, middle, after, strict=True)
    bulge = max(reader.distance(0.5 * (a + b), mid) for reader, a, mid, b in poses)
    if bulge / 4 > tolerance or max(moves) > LONGEST_MOVE:  # halving a span quarters its bulge
        follow_arcs(stand_ins, readers, (span[0], time), before, middle)
        follow_arcs(stand_ins, readers, (time, span[1]), middle, after)


def read_pre_roll(stand_ins: StandIns, readers: list[BodyReader], fps: float) -> None:
    """Bones before the range, for jiggling avatars that are already in motion as it starts."""
    start, tolerance = stand_ins.scene.frame_start, ARC_TOLERANCE["FINAL"]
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


def read_scene(
    stand_ins: StandIns, cast: list[Actor], frames: range, folder: Path
) -> Generator[float, None, Reading]:
    """Yields the share done. The meshes of each frame go to files in `folder`."""
    scene: bpy.types.Scene = stand_ins.scene
    readers = [BodyReader(actor, stand_ins) for actor in cast]
    stand_ins.go_to(frames[0])
    starts = [matrix_of(stand_ins.evaluated(reader.cages[0]).matrix_world) for reader in readers]
    mover = next(n for n, actor in enumerate(cast) if actor.role != "COLLIDER")
    space = Space(scene.unit_settings.scale_length, starts[mover][:3, 3])
    for index, reader in enumerate(readers):
        reader.start(space, len(frames), folder / f"frames{index}.npy")

    animated = [reader for reader in readers if reader.is_animated]
    before: list[Array] = []
    for index, frame in enumerate(frames if animated else ()):
        stand_ins.go_to(frame)
        poses = read_poses(animated, index)
        for reader in animated:
            reader.read_mesh(index)
        if index:
            follow_arcs(stand_ins, animated, (index - 1, index), before, poses)
        before = poses
        yield (index + 1) / len(frames)

    fps = scene.render.fps / scene.render.fps_base
    read_pre_roll(stand_ins, animated, fps)
    shot = Shot(
        [reader.body() for reader in readers],
        frame_count=len(frames),
        fps=fps,
        quality=scene.piavatar.quality,
        gravity=tuple(scene.gravity * scene.use_gravity),
    )
    names = [reader.bone_names() for reader in readers]
    return Reading(shot, space, [reader.pieces for reader in readers], starts, names)
