"""Bring the worker's result into the scene. Nothing changes there until all of it is ready."""

from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....engine.simulation.result_files import read_bones, read_sample, read_times
from ...bakes.clearing import clear_bakes
from ...bakes.evaluation import Evaluator
from ...bakes.point_cache import write_point_caches
from ...bakes.record import POSE, Take, record_of
from ...common.dependencies import with_sources
from ...common.timeline import stretch_of
from ..carriers import has_keyed_box
from ..cast import Actor
from ..pose_action import pose_record
from ..reading.scene import Reading
from ..reading.scene_setup import colliders_in, mute_bakes
from ..reading.simulations import can_be_knocked, is_dynamic, play_through
from ..scene_sharing import claim, rivals, set_aside
from . import mesh_bake
from .flesh_converter import FleshConverter
from .rigid_motion import RigidMotion, attach_rigid_motion, follow, make_empties
from .skinned_cache import SkinnedCaches


@dataclass
class Result:
    cast: list[Actor]
    flesh: list[list[mesh_bake.MeshBake]] = field(
        default_factory=list
    )  # by body, its lead mesh first
    rigid: list[RigidMotion] = field(default_factory=list)
    poses: list[tuple[bpy.types.Object, dict[str, Any]]] = field(default_factory=list)  # by lead


def rigid_motion(reading: Reading, index: int, results: Path) -> RigidMotion:
    times = reading.frames[0] + np.union1d(0, read_times(results, index))
    motions = np.tile(np.eye(4), (len(times), 1, 1))
    motions[1:, :3] = read_sample(results, index, 0, (3 * len(times) - 3, 4)).reshape(-1, 3, 4)
    to_engine = reading.space.matrix
    return RigidMotion(
        reading.cast[index].owner,
        times,
        np.linalg.inv(to_engine) @ motions @ to_engine,
        reading.movers[index].matrix,
        reading.space.in_blender(reading.shot.bodies[index].vertices),
    )


def rehearse(evaluator: Evaluator, motion: RigidMotion) -> None:
    """Play it while the result is converted, for a soft prop that hangs from it."""
    empties = make_empties(motion, stretch_of(evaluator.scene))
    for data in (*empties, empties[0].animation_data.action):
        evaluator.temporary(data)
    evaluator.changes.callback(motion.obj.constraints.remove, follow(motion.obj, empties[-1]))


def convert_result(
    evaluator: Evaluator, reading: Reading, results: Path, caches: SkinnedCaches
) -> Generator[float, None, Result]:
    """Yields the share done. The worker's files are in `results`."""
    cast = reading.cast
    result, movers = Result(cast), list(enumerate(cast[: len(reading.movers)]))
    mute_bakes(evaluator, cast)
    result.rigid = [
        rigid_motion(reading, index, results) for index, actor in movers if not actor.has_flesh
    ]
    converters: list[FleshConverter] = []
    parents: dict[bpy.types.Object, RigidMotion] = {}
    for index, actor in [(index, actor) for index, actor in movers if actor.has_flesh]:
        sources = with_sources(actor.meshes) if actor.role == "PROP" else []
        above = {motion.obj: motion for motion in result.rigid if motion.obj in sources}
        turns = [motion.times for motion in above.values()]
        converters.append(FleshConverter(evaluator, reading, index, turns, results, caches))
        parents |= above
        if names := reading.movers[index].bone_names:
            departures = read_bones(results, index, len(names))
            pose = pose_record(names, departures, reading.space.matrix)
            result.poses.append((actor.meshes[0], pose))
    flesh = [obj for actor in cast if actor.has_flesh for obj in actor.meshes]
    if any(len(converter.times_due()) for converter in converters):
        yield from play_through(evaluator, flesh, reading.frames[-1])
    due = defaultdict(list)  # by time, so that bodies share the evaluation of a frame
    for converter in converters:
        converter.start()
        result.flesh.append(converter.bakes)
        for time in converter.times_due():
            due[time].append(converter)
    for motion in parents.values():
        rehearse(evaluator, motion)
    for done, time in enumerate(sorted(due), start=1):
        for converter in due[time]:
            converter.convert(time)
        yield done / len(due)
    return result


def take_from_bullet(obj: bpy.types.Object, is_isolated: bool) -> None:
    """Blender's rigid body world would move it as well, or instead."""
    if has_keyed_box(obj):  # whose keys would untick it again
        record_of(obj)["was_active"], obj.rigid_body.type = True, "PASSIVE"
    elif is_dynamic(obj):
        record_of(obj)["was_dynamic"] = obj.rigid_body.kinematic = True
    if is_isolated and obj.rigid_body:
        groups = obj.rigid_body.collision_collections
        record_of(obj)["collision_groups"] = [*map(int, groups)]
        obj.rigid_body.collision_collections = [False] * len(groups)


def attach_result(result: Result, scene: bpy.types.Scene, take: Take) -> None:
    """Replace each object's earlier bake with its new one."""
    take = replace(take, stretch=stretch_of(scene))
    as_cache = scene.piavatar.output == "POINT_CACHE"
    bakes = [(bake, body[0].obj) for body in result.flesh for bake in body]
    bakes = [(bake, lead) for bake, lead in bakes if as_cache or not bake.is_simplified]
    caches = ((bake.obj, bake.cache or mesh_bake.cache_samples(bake)) for bake, _ in bakes)
    paths = write_point_caches(caches) if as_cache else []
    objects = [obj for actor in result.cast for obj in actor.baked]
    parts = [obj for actor in result.cast if actor.role == "PROP" for obj in actor.meshes]
    muted = {obj: rivals(scene, obj) for obj in objects}
    replaced = list(dict.fromkeys([*objects, *parts]))
    set_aside(scene, replaced)
    clear_bakes(replaced)
    for n, (bake, lead) in enumerate(bakes):
        if bake.is_simplified:
            mesh_bake.attach_simplified_cache(bake, paths[n], take)
        elif as_cache:
            mesh_bake.attach_point_cache(bake, paths[n], take, lead)
        else:
            mesh_bake.attach_shape_keys(bake, scene, take, lead)
    for lead, pose in result.poses:
        record_of(lead)[POSE] = pose
    for motion in result.rigid:
        attach_rigid_motion(motion, scene, take)
    is_isolated = can_be_knocked(scene, colliders_in(result.cast))
    for obj in objects:
        take_from_bullet(obj, is_isolated)
    claim(scene, take, muted)
