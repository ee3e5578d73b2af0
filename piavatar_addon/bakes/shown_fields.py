"""The force fields that count, for trees and for props alike. Needs only bpy."""

import bpy

from ..common.fcurves import is_animated
from .visibility import in_rendered_collections, is_rendered


def shown_fields(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Those that both the viewport and a render show, at any frame."""
    fields = [obj for obj in scene.objects if obj.field and obj.field.type != "NONE"]
    rendered = in_rendered_collections(scene) if fields else ()
    return [
        obj
        for obj in fields
        if obj in rendered and is_rendered(obj)
        if obj.visible_get() or is_animated(obj, "hide_viewport")
    ]
