"""Whether a bake still fits its scene, and if not, why."""

import json
from typing import Any

import bpy

from .bake_record import modifier_of, record_of
from .cache_files import cache_of
from .cast import Actor, marked_cast
from .fingerprints import digest, motion_of, settings_of, shape_of, with_sources
from .properties import BODY_SETTINGS, TREE_SETTINGS
from .scene_properties import fps_of, frames_of
from .wind.selection import findings

# Digests of another version, or of another Blender's modifiers, cannot be compared.
VERSION = [1, *bpy.app.version[:2]]
CHANGES = {
    "shape": "'{}' was edited",
    "motion": "'{}' was moved, or its animation or modifiers changed",
    "settings": "The settings of '{}' changed",
    "range": "The frame range changed",
    "rate": "The frame rate changed",
    "world": "Gravity, the units or the real size changed",
    "quality": "The quality changed",
}
Inputs = dict[str, dict[str, Any]]  # by the name of a body, or "" for the scene


def body_inputs(actor: Actor) -> dict[str, str]:
    objects = list(dict.fromkeys([actor.owner, *actor.meshes]))
    settings = (digest(settings_of(obj, BODY_SETTINGS)) for obj in objects)
    return {
        "shape": digest(sorted(digest(shape_of(obj)) for obj in objects)),
        "motion": digest(sorted(digest(motion_of(obj)) for obj in with_sources(objects))),
        "settings": digest([actor.role, *sorted(settings)]),
    }


def shot_inputs(scene: bpy.types.Scene, cast: list[Actor]) -> str:
    settings = scene.piavatar
    world = (scene.gravity[:], scene.use_gravity, scene.unit_settings.scale_length)
    inputs: Inputs = {actor.owner.name: body_inputs(actor) for actor in cast}
    inputs[""] = {
        "range": digest([frames_of(scene)]),
        "rate": fps_of(scene),
        "world": digest([world, settings.real_size]),
        "quality": settings.quality,
    }
    return json.dumps([VERSION, inputs])


def tree_inputs(obj: bpy.types.Object) -> str:
    """Each object of a tree has its own, so a duplicate stays fresh wherever it is put."""
    own = {"shape": digest(shape_of(obj)), "settings": digest(settings_of(obj, TREE_SETTINGS))}
    return json.dumps([VERSION, {obj.name: own}])


def differences(before: Inputs, now: Inputs) -> list[str]:
    gone = {name: inputs for name, inputs in before.items() if name not in now}
    reasons = []
    for name, inputs in now.items():
        # One that is new by name only has the shape or the motion of one that is gone.
        same = {(kind, inputs.get(kind)) for kind in ("shape", "motion")}
        alike = (old for old in gone if not same.isdisjoint(gone[old].items()))
        if was := before.get(name) or gone.pop(next(alike, ""), None):
            reasons += [CHANGES[kind].format(name) for kind in was if was[kind] != inputs[kind]]
        else:
            reasons.append(f"'{name}' has joined the shot")
    return reasons + [f"'{name}' has left the shot" for name in gone]


def why_stale(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> list[str]:
    """Of these baked objects. Nothing if their bakes are fresh, or cannot be judged."""
    reasons, shot = [], ""
    for obj in objects:
        record, modifier = record_of(obj), modifier_of(obj)
        if "modifier" in record and not modifier:
            reasons.append(f"'{obj.name}' has lost the modifier that plays its bake")
        elif modifier and modifier.type == "MESH_CACHE" and not cache_of(modifier).exists():
            reasons.append(f"The cache of '{obj.name}' is missing: {modifier.filepath}")
        version, before = json.loads(record.get("inputs") or "[0, 0]")
        if version == VERSION and findings(obj):
            (was,), (now,) = before.values(), json.loads(tree_inputs(obj))[1].values()
            reasons += differences({obj.name: was}, {obj.name: now})
        elif version == VERSION:
            shot = shot or shot_inputs(scene, marked_cast(scene))
            reasons += differences(before, json.loads(shot)[1])
    return list(dict.fromkeys(reasons))
