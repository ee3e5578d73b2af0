"""Whether a bake still fits its scene, and if not, why."""

import json
from typing import Any

import bpy
import numpy as np

from .bake_record import baked_in, lead_of, modifier_of, original_of, record_of
from .cache_files import cache_of
from .cast import Actor, marked_cast
from .effect_fingerprints import effects_of
from .fingerprints import Animated, digest, motion_of, movers_of, settings_of, shape_of
from .properties import BODY_SETTINGS
from .scene_properties import fps_of, frames_of, stretch_of
from .sources import with_sources
from .wind.inputs import PLACED, tree_inputs
from .wind.selection import findings

# Digests of another version, or of another Blender's modifiers, cannot be compared. A new kind
# of input needs no new version, since a bake is only asked for the kinds that it has.
VERSION = [1, *bpy.app.version[:2]]
CHANGES = {
    "shape": "'{}' was edited",
    "motion": "'{}' was moved, or its animation or modifiers changed",
    "settings": "The settings of '{}' changed",
    "range": "The frame range changed",
    "rate": "The frame rate changed",
    "world": "Gravity, the units or the real size changed",
    "quality": "The quality changed",
    "sources": "Something that shapes, moves or instances '{}' changed",
    "gravity": "The keys on gravity changed",
    "stretch": "Time Stretching changed",
    "simplify": "Simplify changed",
    "shaping": "The modifiers or shape keys of '{}' changed",
    "pins": "The pins of '{}' changed",
    "start": "The first frame changed",
    "units": "The units changed",
    "field": "The Wind force field changed",
    "turn": "'{}' was turned or scaled",
    "arrangement": "'{}' was moved against the rest of its tree",
    "root": "The root of '{}' changed",
    "pieces": "The tree of '{}' has lost an object",
}
GRAVITY = ("gravity", "use_gravity")
ROUNDING = 1e-4  # of numbers that Blender works out again
Inputs = dict[str, dict[str, Any]]  # by the name of a body, or "" for the scene


def body_inputs(actor: Actor) -> dict[str, str]:
    objects = list(dict.fromkeys([actor.owner, *actor.meshes]))
    owners = dict.fromkeys([actor.source or actor.owner, *objects])
    settings = (digest(settings_of(obj, BODY_SETTINGS)) for obj in owners)
    movers = movers_of(objects)

    def as_source(obj: bpy.types.Object) -> str:
        """What the other kinds leave out."""
        shape, motion = (
            () if obj in objects else shape_of(obj),
            () if obj in movers else motion_of(obj),
        )
        return digest([*shape, *motion, *effects_of(obj)])

    sources = set(map(original_of, with_sources([*objects, *actor.instancers])))
    return {
        "shape": digest(sorted(digest(shape_of(obj)) for obj in objects)),
        "motion": digest(sorted(digest(motion_of(obj)) for obj in movers)),
        "settings": digest([actor.role, *sorted(settings)]),
        "sources": digest(sorted(map(as_source, sources))),
    }


def shot_inputs(scene: bpy.types.Scene, cast: list[Actor]) -> str:
    settings, render, animated = scene.piavatar, scene.render, Animated(scene, GRAVITY)
    gravity, is_on = animated.unkeyed(scene, GRAVITY)
    world = (tuple(gravity), *is_on, scene.unit_settings.scale_length)
    inputs: Inputs = {actor.owner.name: body_inputs(actor) for actor in cast}
    inputs[""] = {
        "range": digest([frames_of(scene)]),
        "rate": fps_of(scene),
        "world": digest([world, settings.real_size]),
        "quality": settings.quality,
        "gravity": digest(animated.items if animated.channels else ()),
        "stretch": stretch_of(scene),
        "simplify": render.simplify_subdivision_render if render.use_simplify else None,
    }
    return json.dumps([VERSION, inputs])


def wind_inputs(obj: bpy.types.Object, tree: list[bpy.types.Object], scene: bpy.types.Scene) -> str:
    return json.dumps([VERSION, {obj.name: tree_inputs(obj, tree, scene)}])


def stored_inputs(obj: bpy.types.Object) -> tuple[list[int], Inputs]:
    version, inputs = json.loads(record_of(obj).get("inputs") or "[[], {}]")
    return version, inputs


def has_same_shape(obj: bpy.types.Object) -> bool:
    """As when its wind was baked."""
    return any(was["shape"] == digest(shape_of(obj)) for was in stored_inputs(obj)[1].values())


def differ(was: Any, now: Any) -> bool:
    if isinstance(was, list) and isinstance(now, list):
        return bool(np.abs(np.subtract(was, now)).max() > ROUNDING * max(np.abs(was).max(), 1))
    return bool(was != now)


def tree_differences(obj: bpy.types.Object, before: Inputs, scene: bpy.types.Scene) -> list[str]:
    bpy.context.view_layer.update()  # a script may just have moved something
    ((name, was),), lead, baked = before.items(), lead_of(obj), baked_in(scene)
    tree = [lead, *(other for other in baked if other != lead and lead_of(other) == lead)]
    now, take = tree_inputs(obj, tree, scene), record_of(obj).get("id")
    if obj.name != name and sum(record_of(other).get("id") == take for other in baked) > 1:
        was = {kind: was[kind] for kind in was if kind not in PLACED}
    elif was.get("pieces") and now["pieces"]:
        now["pieces"] = min(now["pieces"], was["pieces"])  # more are duplicates
    return differences({obj.name: was}, {obj.name: now})


def differences(before: Inputs, now: Inputs) -> list[str]:
    gone = {name: inputs for name, inputs in before.items() if name not in now}
    reasons = []
    for name, inputs in now.items():
        # One that is new by name only has the shape or the motion of one that is gone.
        same = {(kind, inputs.get(kind)) for kind in ("shape", "motion")}
        alike = (old for old in gone if not same.isdisjoint(gone[old].items()))
        if was := before.get(name) or gone.pop(next(alike, ""), None):
            reasons += [
                CHANGES[kind].format(name) for kind in was if differ(was[kind], inputs[kind])
            ]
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
        version, before = stored_inputs(obj)
        if version == VERSION and findings(obj):
            reasons += tree_differences(obj, before, scene)
        elif version == VERSION:
            shot = shot or shot_inputs(scene, marked_cast(scene))
            reasons += differences(before, json.loads(shot)[1])
    return list(dict.fromkeys(reasons))
