"""Read the scene's force fields, as Blender's own rigid bodies would feel them."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from math import inf
from typing import Any

import bpy
import numpy as np

from ....engine.force_field import KINDS, SHAPES, ForceField
from ...bakes import fingerprints
from ...bakes.evaluation import Evaluator
from ...bakes.shown_fields import shown_fields
from ...bakes.staleness import Inputs
from ...bakes.visibility import HIDING
from ...common.dependencies import with_sources
from ...common.fcurves import is_animated, is_any_animated, path_to
from ..cast import Actor
from ..units import Space
from .instances import can_change

# Blender adds a random amount to the strength at each frame. For a Noise Amount of 1:
NOISE_MEAN, NOISE_SPREAD = 0.17, 0.38  # the second is its standard deviation
MOST_DRAG = 2.0  # that Blender takes of a Drag field's two settings
CALM = 0.25  # m/s: in slower air, a field's Flow is all that shows
FOR_OTHERS = {"BOID", "GUIDE"}  # types that move no rigid body in Blender either
SETTINGS = (
    "type", "shape", "strength", "flow", "noise", "seed", "size", "linear_drag", "falloff_type",
    "z_direction", "falloff_power", "use_min_distance", "distance_min", "use_max_distance",
    "distance_max", "radial_falloff", "use_radial_min", "radial_min", "use_radial_max",
    "radial_max", "use_gravity_falloff", "use_global_coords",
)  # fmt: skip


def weights_of(scene: bpy.types.Scene) -> bpy.types.EffectorWeights | None:
    return scene.rigidbody_world and scene.rigidbody_world.effector_weights


def weight_names(obj: bpy.types.Object, weights: bpy.types.EffectorWeights | None) -> list[str]:
    """The Field Weights that bear on it."""
    return [name for name in ("all", obj.field.type.lower()) if hasattr(weights, name)]


def meant_fields(scene: bpy.types.Scene, cast: list[Actor]) -> list[bpy.types.Object]:
    """Those that the artist has not kept off rigid bodies, if the shot has anything to blow."""
    weights = weights_of(scene)
    chosen = weights and weights.collection
    return [
        obj
        for obj in (shown_fields(scene) if any(a.role != "COLLIDER" for a in cast) else ())
        if obj.field.type not in FOR_OTHERS
        if obj.field.apply_to_location or is_animated(obj.field, "apply_to_location")
        if not chosen or obj in chosen.all_objects.values()
        if all(getattr(weights, n) or is_animated(weights, n) for n in weight_names(obj, weights))
    ]


def why_ignored(obj: bpy.types.Object, cast: list[Actor]) -> str:
    field, props = obj.field, {actor.owner for actor in cast if actor.role == "PROP"}
    if field.type not in KINDS:
        kind = field.bl_rna.properties["type"].enum_items[field.type].name
        return f"it is a {kind} field. Use Wind, Force, Vortex, Turbulence or Drag"
    if field.shape not in SHAPES:
        return "its Shape must be Point, Line or Plane"
    if prop := next((each for each in with_sources([obj]) if each in props), None):
        return f"it moves with the prop '{prop.name}', whose path is not known before the bake"
    return ""


def acting_fields(scene: bpy.types.Scene, cast: list[Actor]) -> list[bpy.types.Object]:
    return [obj for obj in meant_fields(scene, cast) if not why_ignored(obj, cast)]


def field_warnings(obj: bpy.types.Object, cast: list[Actor]) -> Iterator[str]:
    if reason := why_ignored(obj, cast):
        yield f"The force field '{obj.name}' is ignored: {reason}"
    elif obj.field.use_absorption:
        yield f"The force field '{obj.name}' blows through colliders: its Absorption is ignored"


def falloffs_of(field: bpy.types.FieldSettings) -> tuple[list[float], list[float]]:
    """Along it, and away from its axis: see `ForceField`."""
    far = field.distance_max if field.use_max_distance else inf
    wide = field.radial_max if field.use_radial_max else inf
    return (
        [field.distance_min * field.use_min_distance, far, field.falloff_power],
        [field.radial_min * field.use_radial_min, wide, field.radial_falloff],
    )


def gust(field: bpy.types.FieldSettings, frame: int) -> float:
    """What its noise adds to its strength. It depends on that frame alone, so retakes agree."""
    if not field.noise:
        return 0.0
    spread = np.random.default_rng([field.seed, frame % 2**32]).uniform(-1, 1) * np.sqrt(3)
    return float(field.noise * (NOISE_MEAN + NOISE_SPREAD * spread))


def field_now(obj: bpy.types.Object, scene: bpy.types.Scene, space: Space) -> ForceField:
    """At the scene's frame. Blender divides a strength by the frame rate to make it a force."""
    field, weights, fps = obj.field, weights_of(scene), scene.render.fps
    is_hidden = any(getattr(obj, flag) and is_animated(obj.original, flag) for flag in HIDING)
    weight = np.prod([getattr(weights, name) for name in weight_names(obj, weights)])
    strength, flow = field.strength + gust(field, scene.frame_current), field.flow
    if field.type == "DRAG":
        strength, flow = fps * min(strength, MOST_DRAG), min(field.linear_drag, MOST_DRAG)
    along, radial = falloffs_of(field)
    keyed = {
        "origin": space.points(np.array(obj.matrix_world.translation)),
        "axis": obj.matrix_world.col[2].xyz.normalized(),
        "weight": max(weight, 0) * (field.apply_to_location and not is_hidden),
        "strength": strength,
        "flow": flow,
        "size": field.size,
        "along": along,
        "radial": radial,
    }
    return ForceField(
        obj.name,
        field.type,
        field.shape,
        field.falloff_type,
        field.z_direction,
        field.use_gravity_falloff,
        field.use_global_coords,
        space.metres_per_unit,
        1 / fps,
        **{name: np.array([value], float) for name, value in keyed.items()},
    )


def joined(frames: list[ForceField]) -> ForceField:
    names = [name for name, value in vars(frames[0]).items() if isinstance(value, np.ndarray)]
    keyed: dict[str, Any] = {n: np.concatenate([getattr(f, n) for f in frames]) for n in names}
    return replace(frames[0], **keyed)


def calm_warnings(field: ForceField, cast: list[Actor]) -> Iterator[str]:
    """A new Wind field is a breeze to a tree, and treacle to a prop."""
    is_calm = field.scale * np.abs(field.strength).max() < CALM * field.flow.min()
    if field.kind == "WIND" and is_calm and any(actor.role == "PROP" for actor in cast):
        yield (
            f"The force field '{field.name}' only slows props: raise its Strength to blow them, "
            "or set its Flow to 0"
        )


def read_fields(
    evaluator: Evaluator, cast: list[Actor], frames: range, space: Space, warnings: list[str]
) -> Generator[float, None, list[ForceField]]:
    scene, weights = evaluator.scene, weights_of(evaluator.scene)
    meant = [obj for obj in meant_fields(scene, cast) if not evaluator.is_temporary(obj)]
    warnings += [text for obj in meant for text in field_warnings(obj, cast)]
    read: dict[bpy.types.Object, list[ForceField]] = {
        obj: [] for obj in meant if not why_ignored(obj, cast)
    }
    varies = any(obj.field.noise for obj in read) or any(map(can_change, with_sources(read)))
    varies = varies or bool(weights and is_any_animated(weights))
    for frame in (frames if varies else frames[:1]) if read else ():
        evaluator.go_to(frame)
        for obj, so_far in read.items():
            so_far.append(field_now(evaluator.evaluated(obj), evaluator.evaluated(scene), space))
        yield 1.0
    fields = [joined(each) for each in read.values()]
    warnings += [text for field in fields for text in calm_warnings(field, cast)]
    return fields


def field_inputs(scene: bpy.types.Scene, cast: list[Actor]) -> Inputs:
    """By the name of each field that acts."""
    weights, bodies, inputs = weights_of(scene), {actor.owner for actor in cast}, {}
    for obj in acting_fields(scene, cast):
        settings = [*fingerprints.Animated(obj).unkeyed(obj.field, SETTINGS)]
        for name in weight_names(obj, weights):
            keys = fingerprints.Animated(scene, (path_to(weights, name),))
            # A rigid body world that leaves it as it is must leave the bake fresh.
            settings += [*keys.items, *(v for v in keys.unkeyed(weights, [name]) if v != [1.0])]
        motions = (fingerprints.digest(fingerprints.motion_of(o)) for o in with_sources([obj]))
        inputs[obj.name + " (force field)" * (obj in bodies)] = {
            "motion": fingerprints.digest(sorted(motions)),
            "settings": fingerprints.digest(settings),
        }
    return inputs
