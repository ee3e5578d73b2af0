"""Make the scene ready to be read: as a render shows it, and without the bakes that will go."""

from collections.abc import Generator

import bpy
import numpy as np

from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...bakes.record import modifiers_of, record_of
from ...bakes.visibility import HIDING, is_keyed_visible
from ...common.as_rendered import instances_as_rendered, keep_selection, reveal, shape_as_rendered
from ...common.changes import Changes
from ...common.dependencies import with_sources
from ...common.fcurves import drivers_on, is_animated
from ..cast import Actor
from .instances import parts_shown
from .simulations import can_be_knocked, isolate

Presences = dict[bpy.types.Object, Array]  # (F,) for each that is absent at some frame


def read_presences(
    evaluator: Evaluator, objects: list[bpy.types.Object], frames: range
) -> Generator[float, None, Presences]:
    """An object that is always hidden is a proxy, and is there all the time.

    Where the keys for the render and for the viewport both hide it, those for the render count.
    """
    hidden: dict[tuple[bpy.types.Object, str], list[bool]] = {
        (obj, flag): [] for flag in HIDING for obj in objects if is_animated(obj, flag)
    }
    for frame in frames if hidden else ():
        evaluator.go_to(frame)
        for (obj, flag), values in hidden.items():
            values.append(getattr(evaluator.evaluated(obj), flag))
        yield 0.0
    presences: Presences = {}
    for (obj, flag), values in hidden.items():
        if any(values) and (not all(values) or is_keyed_visible(obj, flag)):
            presences.setdefault(obj, ~np.array(values))
    return presences


def presence_of(objects: list[bpy.types.Object], presences: Presences) -> Array | None:
    """(F,) of a body that is there while any of these is; None for always."""
    if not all(obj in presences for obj in objects):
        return None
    return np.any([presences[obj] for obj in objects], axis=0)


def mute_bake(changes: Changes, obj: bpy.types.Object) -> None:
    """One that is about to be replaced must not move what hangs from its object."""
    record = record_of(obj)
    for modifier in modifiers_of(obj, record):
        changes.set(modifier, "show_viewport", False)
    if constraint := obj.constraints.get(record.get("constraint", "")):
        changes.set(constraint, "enabled", False)
    for name in record.get("keys", ()) if getattr(obj.data, "shape_keys", None) else ():
        if key := obj.data.shape_keys.key_blocks.get(name):
            changes.assign(key, "mute", True)
    if record.get("was_dynamic") and obj.rigid_body:
        changes.assign(obj.rigid_body, "kinematic", False)
    if record.get("was_active") and obj.rigid_body:
        changes.assign(obj.rigid_body, "type", "ACTIVE")
    for flag in record.get("hiding_drivers", ()):
        for curve in drivers_on(obj, flag):  # ours is on, and the artist's is off
            changes.assign(curve, "mute", not curve.mute)
            changes.callback(setattr, obj, flag, True)


def colliders_in(cast: list[Actor]) -> list[bpy.types.Object]:
    return [obj for actor in cast if actor.role == "COLLIDER" for obj in actor.meshes]


def mute_bakes(evaluator: Evaluator, cast: list[Actor]) -> None:
    """A prop's children may have been props themselves."""
    movers = [obj for actor in cast if actor.role != "COLLIDER" for obj in actor.meshes]
    owners = [actor.owner for actor in cast if actor.role == "PROP"]
    for obj in dict.fromkeys([*movers, *owners]):
        mute_bake(evaluator.changes, obj)
    for obj in movers if can_be_knocked(evaluator.scene, colliders_in(cast)) else ():
        isolate(evaluator.changes, obj)
    evaluator.forget_frame()


def prepare_scene(
    evaluator: Evaluator, cast: list[Actor], frames: range
) -> Generator[float, None, Presences]:
    """Flesh is read from copies. All else is read in place, since a copy has no instances."""
    scene, changes = evaluator.scene, evaluator.changes
    in_scene = set(scene.objects)
    keep_selection(changes, evaluator.view_layer)
    solid = [obj for a in cast if not a.has_flesh for obj in (*parts_shown(a), *a.instancers)]
    solid = list(dict.fromkeys(solid))
    flesh = [obj for actor in cast if actor.has_flesh for obj in actor.meshes]
    # Blender is not told when a script sets an add-on's setting or a custom property.
    for data in (scene, *with_sources([*(actor.owner for actor in cast), *flesh, *solid])):
        data.update_tag()
    mute_bakes(evaluator, cast)

    keyed = [obj for obj in flesh if any(is_animated(obj, flag) for flag in HIDING)]
    watched = list(dict.fromkeys([*solid, *keyed]))
    for obj in watched:
        if not is_animated(obj, "hide_viewport"):
            changes.set(obj, "hide_viewport", False)
    reveal(changes, [obj for obj in watched if obj in in_scene], scene, evaluator.view_layer)
    presences = yield from read_presences(evaluator, watched, frames)
    for obj in solid:
        changes.set(obj, "hide_viewport", False)
        shape_as_rendered(changes, obj)
    instances_as_rendered(changes, solid, revealed=set(solid))
    evaluator.forget_frame()
    return presences
