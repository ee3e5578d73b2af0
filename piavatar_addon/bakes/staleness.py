"""Compare the inputs that a bake stored with those of the scene as it is now."""

import json
from typing import Any

import bpy
import numpy as np

from .cache_files import cache_of
from .fingerprints import digest, shape_of
from .record import modifier_of, record_of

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
    "animated": "The rigid body of '{}' changed",
    "ends": "What '{}' joins was changed or moved",
    "gravity": "The keys on gravity changed",
    "stretch": "Time Stretching changed",
    "wind": "The wind of '{}' was baked again, or its strength or drags changed",
    "simplify": "Simplify changed",
    "shaping": "The modifiers or shape keys of '{}' changed",
    "pins": "The pins of '{}' changed",
    "start": "The first frame changed",
    "units": "The units changed",
    "field": "The Wind force field changed",
    "strength": "The Wind force field changed",
    "weather": "The keys on the wind of '{}' changed",
    "instances": "The trees that '{}' scatters changed",
    "turn": "'{}' was turned or scaled",
    "arrangement": "'{}' was moved against the rest of its tree",
    "root": "The root of '{}' changed",
    "pieces": "The tree of '{}' has lost an object",
}
ROUNDING = 1e-4  # of numbers that Blender works out again
Inputs = dict[str, dict[str, Any]]  # by the name of a body, or "" for the scene


def encode_inputs(inputs: Inputs) -> str:
    return json.dumps([VERSION, inputs])


def stored_inputs(obj: bpy.types.Object) -> tuple[list[int], Inputs]:
    version, inputs = json.loads(record_of(obj)["inputs"])
    return version, inputs


def has_same_shape(obj: bpy.types.Object) -> bool:
    """As when its wind was baked."""
    return any(was["shape"] == digest(shape_of(obj)) for was in stored_inputs(obj)[1].values())


def differ(was: Any, now: Any) -> bool:
    if isinstance(was, list) and isinstance(now, list):
        return bool(np.abs(np.subtract(was, now)).max() > ROUNDING * max(np.abs(was).max(), 1))
    return bool(was != now)


def differences(before: Inputs, now: Inputs) -> list[str]:
    gone = {name: inputs for name, inputs in before.items() if name not in now}
    reasons = []
    for name, inputs in now.items():
        # One that is new by name only has the shape or the motion of one that is gone.
        same = {(kind, inputs.get(kind)) for kind in ("shape", "motion")}
        alike = (old for old in gone if not same.isdisjoint(gone[old].items()))
        if was := before.get(name) or gone.pop(next(alike, ""), None):
            reasons += [
                CHANGES[kind].format(name) for kind in was if differ(was[kind], inputs.get(kind))
            ]
        else:
            reasons.append(f"'{name}' has joined the shot")
    return reasons + [f"'{name}' has left the shot" for name in gone]


def missing_playback(obj: bpy.types.Object) -> list[str]:
    modifier = modifier_of(obj)
    if "modifier" in record_of(obj) and not modifier:
        return [f"'{obj.name}' has lost the modifier that plays its bake"]
    if modifier and modifier.type == "MESH_CACHE" and not cache_of(modifier).exists():
        return [f"The cache of '{obj.name}' is missing: {modifier.filepath}"]
    return []
