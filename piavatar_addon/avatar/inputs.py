"""All that a shot's bake depends on, to tell later whether it is stale."""

import bpy

from ..bakes import fingerprints
from ..bakes.record import original_of
from ..bakes.staleness import Inputs, encode_inputs
from ..common.dependencies import with_sources
from ..common.timeline import fps_of, frames_of, stretch_of
from .carriers import is_left_to_bullet
from .cast import Actor
from .joints import joint_inputs
from .properties import BODY_SETTINGS
from .reading.force_fields import field_inputs

GRAVITY = ("gravity", "use_gravity")


def body_inputs(actor: Actor) -> dict[str, str | bool]:
    objects = list(dict.fromkeys([actor.owner, *actor.meshes]))
    owners = dict.fromkeys([actor.source or actor.owner, *objects])
    settings = (fingerprints.digest(fingerprints.settings_of(obj, BODY_SETTINGS)) for obj in owners)
    movers = fingerprints.movers_of(objects)

    def as_source(obj: bpy.types.Object) -> str:
        """What the other kinds leave out."""
        shape = () if obj in objects else fingerprints.shape_of(obj)
        motion = () if obj in movers else fingerprints.motion_of(obj)
        return fingerprints.digest([*shape, *motion, *fingerprints.effects_of(obj)])

    sources = set(map(original_of, with_sources([*objects, *actor.instancers])))
    return {
        "shape": fingerprints.digest(
            sorted(fingerprints.digest(fingerprints.shape_of(obj)) for obj in objects)
        ),
        "motion": fingerprints.digest(
            sorted(fingerprints.digest(fingerprints.motion_of(obj)) for obj in movers)
        ),
        "settings": fingerprints.digest([actor.role, *sorted(settings)]),
        "sources": fingerprints.digest(sorted(map(as_source, sources))),
        "animated": actor.role == "PROP" and is_left_to_bullet(actor.owner),
    }


def shot_inputs(scene: bpy.types.Scene, cast: list[Actor], trees: Inputs) -> str:
    settings, render, animated = scene.piavatar, scene.render, fingerprints.Animated(scene, GRAVITY)
    gravity, is_on = animated.unkeyed(scene, GRAVITY)
    world = (tuple(gravity), *is_on, scene.unit_settings.scale_length)
    inputs: Inputs = {actor.owner.name: body_inputs(actor) for actor in cast} | trees
    inputs = field_inputs(scene, cast) | inputs
    inputs |= joint_inputs(scene, cast)
    inputs[""] = {
        "range": fingerprints.digest([frames_of(scene)]),
        "rate": fps_of(scene),
        "world": fingerprints.digest([world, settings.real_size]),
        "quality": settings.quality,
        "gravity": fingerprints.digest(animated.items if animated.channels else ()),
        "stretch": stretch_of(scene),
        "simplify": render.simplify_subdivision_render if render.use_simplify else None,
    }
    return encode_inputs(inputs)
