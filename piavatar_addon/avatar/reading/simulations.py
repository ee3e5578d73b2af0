"""Blender's own simulations, which only advance from one whole frame to the next."""

import math
from collections.abc import Iterator

import bpy

from ...bakes.evaluation import Evaluator
from ...common.changes import Changes
from ...common.dependencies import with_sources
from ...common.timeline import stretch_of


def is_dynamic(obj: bpy.types.Object) -> bool:
    """Whether Blender's rigid body world moves it."""
    return bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic)


def can_be_knocked(scene: bpy.types.Scene, colliders: list[bpy.types.Object]) -> bool:
    """Whether a baked prop, as a rigid body, would move a collider from where the bake saw it."""
    world = scene.rigidbody_world
    is_live = world and world.enabled and not world.point_cache.is_baked
    return bool(is_live and any(map(is_dynamic, with_sources(colliders))))


def isolate(changes: Changes, obj: bpy.types.Object) -> None:
    if obj.rigid_body:
        groups = tuple(obj.rigid_body.collision_collections)
        obj.rigid_body.collision_collections = [False] * len(groups)
        changes.callback(setattr, obj.rigid_body, "collision_collections", groups)


def first_frames(obj: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[int]:
    """Of each simulation that moves or shapes it, and is not baked."""
    modifiers = [modifier for modifier in obj.modifiers if modifier.show_viewport]
    owners = [*modifiers, *obj.particle_systems]
    owners += [scene.rigidbody_world] * bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE")
    for cache in (getattr(owner, "point_cache", None) for owner in owners):
        if cache and not cache.is_baked:
            yield cache.frame_start
    for zone in (zone for modifier in modifiers for zone in getattr(modifier, "bakes", ())):
        yield zone.frame_start if zone.use_custom_simulation_frame_range else scene.frame_start


def play_through(
    evaluator: Evaluator, objects: list[bpy.types.Object], last: int
) -> Iterator[float]:
    """Fill their caches up to that frame, so that they can be read at any time, in any order."""
    scene, stretch = evaluator.scene, stretch_of(evaluator.scene)
    starts = [frame for obj in with_sources(objects) for frame in first_frames(obj, scene)]
    if not starts:
        return
    with Changes() as changes:
        changes.set(scene.render, "frame_map_new", scene.render.frame_map_old)
        for frame in range(min(starts), math.ceil(last * stretch) + 1):
            scene.frame_set(frame)
            yield 0.0
    evaluator.forget_frame()
