"""Bring the worker's result into the scene. Nothing changes there until all of it is ready."""

from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..engine.errors import BakeError
from ..engine.job_files import read_bones, read_row, read_times
from ..engine.shot import Array
from .bake_record import POSE, Take, record_of
from .cast import Actor
from .clearing import clear_bakes
from .flesh.pose_action import pose_record
from .outputs.mesh_bake import MeshBake
from .outputs.point_cache import attach_point_cache, cache_rows, write_point_caches
from .outputs.rigid_motion import attach_rigid_motion
from .outputs.shape_keys import attach_shape_keys
from .outputs.unskinning import Unskinner
from .scene_reading import Reading
from .scene_sharing import claim, rivals, set_aside
from .stand_ins import StandIns


@dataclass
class Result:
    flesh: list[list[MeshBake]] = field(default_factory=list)  # by body, its lead mesh first
    # With times and matrices
    rigid: list[tuple[bpy.types.Object, Array, Array]] = field(default_factory=list)
    poses: list[tuple[bpy.types.Object, dict[str, Any]]] = field(default_factory=list)  # by lead


class FleshConverter:
    """Turns one body's rows into bakes of its meshes."""

    def __init__(
        self,
        stand_ins: StandIns,
        actor: Actor,
        index: int,
        reading: Reading,
        results: Path,
        folder: Path,
        times: Array,
    ) -> None:
        self.blank_rows = len(times) - len(read_times(results, index))  # 0 after a pre-roll
        self.stand_ins, self.index, self.results = stand_ins, index, results
        self.space, self.body, self.pieces = (
            reading.space,
            reading.shot.bodies[index],
            reading.pieces[index],
        )
        self.unskinners = [Unskinner(stand_ins, obj) for obj in actor.meshes]
        self.bakes = [
            MeshBake(obj, folder / f"mesh{index}_{n}", times, self.unskinners[n].base_varies)
            for n, obj in enumerate(actor.meshes)
        ]

    def convert(self, row: int) -> None:
        vertices = self.body.vertices
        is_prop = self.body.kind == "SOFT"
        moved = 0 * vertices
        if row >= self.blank_rows:
            moved = read_row(self.results, self.index, row - self.blank_rows, vertices.shape)
        for unskinner, bake, piece in zip(self.unskinners, self.bakes, self.pieces, strict=True):
            offsets = moved[piece] / self.space.metres_per_unit
            if row == 0 or is_prop or bake.base_varies or offsets.any():
                self.stand_ins.go_to(bake.times[row])
            base = unskinner.base_positions()
            if len(base) != len(offsets):
                raise BakeError(f"'{bake.obj.name}' was edited during the bake")
            if is_prop and row:  # its offsets are from where it started, whatever its own keys do
                now = self.space.points(self.stand_ins.world_positions(unskinner.guide))
                offsets += (vertices[piece] - now) / self.space.metres_per_unit
            bake.append(base, unskinner.local_offsets(offsets) if offsets.any() else offsets)


def convert_result(
    stand_ins: StandIns,
    cast: list[Actor],
    reading: Reading,
    frames: range,
    results: Path,
    folder: Path,
) -> Generator[float, None, Result]:
    """Yields the share done. The worker's files are in `results`, and ours go in `folder`."""
    result = Result()
    due = defaultdict(list)  # by time, so that bodies share the evaluation of a frame
    for index, actor in enumerate(cast):
        if actor.role == "COLLIDER":
            continue
        times = frames[0] + np.union1d(0, read_times(results, index))
        if actor.has_flesh:
            converter = FleshConverter(stand_ins, actor, index, reading, results, folder, times)
            result.flesh.append(converter.bakes)
            if names := reading.bone_names[index]:
                to_engine = reading.space.matrix
                departures = read_bones(results, index, len(names))
                result.poses.append((actor.meshes[0], pose_record(names, departures, to_engine)))
            for row, time in enumerate(times):
                due[time].append((converter, row))
        else:
            motions = np.tile(np.eye(4), (len(times), 1, 1))
            motions[1:, :3] = read_row(results, index, 0, (3 * len(times) - 3, 4)).reshape(-1, 3, 4)
            to_engine = reading.space.matrix
            worlds = np.linalg.inv(to_engine) @ motions @ to_engine @ reading.start_matrices[index]
            result.rigid.append((actor.owner, times, worlds))
    for done, time in enumerate(sorted(due), start=1):
        for converter, row in due[time]:
            converter.convert(row)
        yield done / len(due)
    return result


def attach_result(result: Result, scene: bpy.types.Scene, take: Take) -> None:
    """Replace each object's earlier bake with its new one."""
    bakes = [(bake, body[0].obj) for body in result.flesh for bake in body]
    as_cache = scene.piavatar.output == "POINT_CACHE"
    paths = (
        write_point_caches((bake.obj, cache_rows(bake)) for bake, _ in bakes) if as_cache else []
    )
    objects = [*(bake.obj for bake, _ in bakes), *(obj for obj, _, _ in result.rigid)]
    muted = {obj: rivals(scene, obj) for obj in objects}
    set_aside(scene, objects)
    clear_bakes(objects)
    for n, (bake, lead) in enumerate(bakes):
        if as_cache:
            attach_point_cache(bake, paths[n], take, lead)
        else:
            attach_shape_keys(bake, scene, take, lead)
    for lead, pose in result.poses:
        record_of(lead)[POSE] = pose
    for obj, times, worlds in result.rigid:
        attach_rigid_motion(obj, scene, take, times, worlds)
    for obj in objects:
        # Blender's own simulation would move it as well, or instead.
        if obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic:
            record_of(obj)["was_dynamic"] = obj.rigid_body.kinematic = True
    claim(scene, take, muted)
