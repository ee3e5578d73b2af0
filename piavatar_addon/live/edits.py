"""Tell the edits for which Live has to read the scene again from those that it just follows."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..avatar.cast import Actor
from ..avatar.properties import PAINTS
from ..bakes import fingerprints
from ..bakes.record import record_of
from ..common.fcurves import is_animated
from ..common.timeline import fps_of, stretch_of
from .reading import anchor_of
from .ties import ties_of

BUILT_IN = ("tissue", "material", "is_soft", *(f"{paint}_group" for paint in PAINTS))


def objects_of(actor: Actor) -> list[bpy.types.Object]:
    return list(dict.fromkeys([actor.owner, *actor.meshes, *actor.instancers]))


def setup_of(obj: bpy.types.Object, actor: Actor, layer: bpy.types.ViewLayer) -> Iterator[Any]:
    yield obj.session_uid, obj.data and obj.data.session_uid, record_of(obj).get("id")
    yield [getattr(obj.piavatar, name) for name in BUILT_IN], obj.pose and obj.pose.bones.keys()
    if not is_animated(obj, "scale"):
        yield [f"{factor:.4g}" for factor in obj.scale]
    if actor.has_flesh and not is_animated(obj, "hide_viewport"):
        yield obj.type == "MESH" and obj.visible_get(view_layer=layer)
    is_carried = actor.role == "PROP" or (actor.role == "COLLIDER" and anchor_of(obj, actor) != obj)
    if is_carried and obj != actor.owner and not obj.animation_data:
        yield [row[:] for row in obj.matrix_basis]
    for modifier in fingerprints.artists(obj.modifiers):
        yield from fingerprints.modifier_settings(obj, modifier)
        yield getattr(modifier, "levels", 0)
        yield is_animated(modifier, "show_viewport") or modifier.show_viewport


def setup_digest(scene: bpy.types.Scene, layer: bpy.types.ViewLayer, cast: list[Actor]) -> str:
    """Of all but the meshes' vertices, which are slow to read."""
    settings, render = scene.piavatar, scene.render
    items: list[Any] = [settings.quality, settings.real_size, scene.unit_settings.scale_length]
    items += [fps_of(scene), stretch_of(scene), render.use_simplify, render.simplify_subdivision]
    for actor in cast:
        items += [
            actor.role,
            *(x for obj in objects_of(actor) for x in setup_of(obj, actor, layer)),
        ]
    return fingerprints.digest([*items, *ties_of(scene, cast)])


def shape_digest(cast: list[Actor]) -> str:
    objects = (obj for actor in cast for obj in objects_of(actor))
    return fingerprints.digest(item for obj in objects for item in fingerprints.shape_of(obj))
