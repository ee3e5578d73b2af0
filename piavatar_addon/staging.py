"""Make the scene ready to be read: as a render shows it, and without the bakes that will go."""

from collections.abc import Generator

import bpy

from .as_rendered import instances_as_rendered, keep_selection, mute_bake, reveal, shape_as_rendered
from .cast import Actor
from .census import parts_shown
from .keying import is_animated
from .presence import Presences, read_presences
from .simulations import can_be_knocked, isolate
from .sources import with_sources
from .stand_ins import StandIns
from .visibility import HIDING


def colliders_in(cast: list[Actor]) -> list[bpy.types.Object]:
    return [obj for actor in cast if actor.role == "COLLIDER" for obj in actor.meshes]


def mute_bakes(stand_ins: StandIns, cast: list[Actor]) -> None:
    """A prop's children may have been props themselves."""
    movers = [obj for actor in cast if actor.role != "COLLIDER" for obj in actor.meshes]
    owners = [actor.owner for actor in cast if actor.role == "PROP"]
    for obj in dict.fromkeys([*movers, *owners]):
        mute_bake(stand_ins.changes, obj)
    for obj in movers if can_be_knocked(stand_ins.scene, colliders_in(cast)) else ():
        isolate(stand_ins.changes, obj)
    stand_ins.forget_frame()


def set_stage(
    stand_ins: StandIns, cast: list[Actor], frames: range
) -> Generator[float, None, Presences]:
    """Flesh is read from stand-ins. All else is read in place, since a copy has no instances."""
    scene, changes = stand_ins.scene, stand_ins.changes
    in_scene = set(scene.objects)
    keep_selection(changes, stand_ins.view_layer)
    solid = [obj for a in cast if not a.has_flesh for obj in (*parts_shown(a), *a.instancers)]
    solid = list(dict.fromkeys(solid))
    flesh = [obj for actor in cast if actor.has_flesh for obj in actor.meshes]
    # Blender is not told when a script sets an add-on's setting or a custom property.
    for data in (scene, *with_sources([*(actor.owner for actor in cast), *flesh, *solid])):
        data.update_tag()
    mute_bakes(stand_ins, cast)

    keyed = [obj for obj in flesh if any(is_animated(obj, flag) for flag in HIDING)]
    watched = list(dict.fromkeys([*solid, *keyed]))
    for obj in watched:
        if not is_animated(obj, "hide_viewport"):
            changes.set(obj, "hide_viewport", False)
    reveal(changes, [obj for obj in watched if obj in in_scene], scene, stand_ins.view_layer)
    presences = yield from read_presences(stand_ins, watched, frames)
    for obj in solid:
        changes.set(obj, "hide_viewport", False)
        shape_as_rendered(changes, obj)
    instances_as_rendered(changes, solid, revealed=set(solid))
    stand_ins.forget_frame()
    return presences
