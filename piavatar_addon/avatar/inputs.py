"""All that a shot's bake depends on, to tell later whether it is stale."""

import bpy

from ..bakes.fingerprints import (
    Animated,
    digest,
    effects_of,
    motion_of,
    movers_of,
    settings_of,
    shape_of,
)
from ..bakes.record import original_of
from ..bakes.staleness import Inputs, encode_inputs
from ..common.dependencies import with_sources
from ..common.timeline import fps_of, frames_of, stretch_of
from .cast import Actor
from .properties import BODY_SETTINGS

GRAVITY = ("gravity", "use_gravity")


def body_inputs(actor: Actor) -> dict[str, str]:
    objects = list(dict.fromkeys([actor.owner, *actor.meshes]))
    owners = dict.fromkeys([actor.source or actor.owner, *objects])
    settings = (digest(settings_of(obj, BODY_SETTINGS)) for obj in owners)
    movers = movers_of(objects)

    def as_source(obj: bpy.types.Object) -> str:
        """What the other kinds leave out."""
        shape = () if obj in objects else shape_of(obj)
        motion = () if obj in movers else motion_of(obj)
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
    return encode_inputs(inputs)
