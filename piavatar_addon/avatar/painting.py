"""Start painting one of an avatar's vertex groups."""

import bpy

from ...engine.errors import BakeError
from .cast import meshes_of, owner_of
from .properties import PAINTS


def start_painting(context: bpy.types.Context, paint: str) -> None:
    """The group is made if need be. Those for squash and bulge start full, which is the usual."""
    owner = owner_of(context.object)
    meshes = [context.object] if context.object.type == "MESH" else meshes_of(owner, context.scene)
    if not meshes or meshes[0].data.library or not meshes[0].visible_get():
        raise BakeError(f"'{owner.name}' has no mesh that is local and visible, to paint on")
    obj, name = meshes[0], getattr(owner.piavatar, f"{paint}_group")
    group = obj.vertex_groups.get(name) if name else None
    if group is None:
        group = obj.vertex_groups.new(name=name or f"PIAvatar {PAINTS[paint][0]}")
        if paint in ("squash", "bulge"):
            group.add(range(len(obj.data.vertices)), 1.0, "REPLACE")
    setattr(owner.piavatar, f"{paint}_group", group.name)
    if paint in ("jiggle", "bulge") and not getattr(owner.piavatar, paint):
        setattr(owner.piavatar, paint, 1.0)
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.vertex_groups.active = group
    obj.select_set(True)
    context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
