"""Which objects a render shows. Needs only bpy."""

from collections.abc import Iterator

import bpy

from ..common.fcurves import drivers_on, keys_on
from .record import record_of

HIDING = ("hide_render", "hide_viewport")


def in_rendered_collections(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    """In any of its view layers."""

    def below(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
        if not layer.collection.hide_render:
            yield from () if layer.exclude else layer.collection.objects
            for child in layer.children:
                yield from below(child)

    return {obj for layer in scene.view_layers for obj in below(layer.layer_collection)}


def is_keyed_visible(obj: bpy.types.Object, flag: str) -> bool:
    """At any time, in the frame range or out of it."""
    return any(not key.co.y for curve in keys_on(obj, flag) for key in curve.keyframe_points)


def is_rendered(obj: bpy.types.Object) -> bool:
    """Ever, as the artist left it: a bake hides an object behind its generated copy."""
    record = record_of(obj)
    is_hidden = record.get("was_hidden", (False, obj.hide_render))[1]
    follows_time = any("frame" in c.driver.expression for c in drivers_on(obj, "hide_render"))
    return not is_hidden or follows_time or is_keyed_visible(obj, "hide_render")
