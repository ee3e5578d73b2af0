"""Where a bake enters a modifier stack, and what the modifiers after it do."""

import bpy

from ..common.dependencies import nodes_in
from ..common.hierarchy import binders_of

DEFORMERS = {
    "ARMATURE", "CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM",
    "LAPLACIANSMOOTH", "LATTICE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH",
    "SURFACE_DEFORM", "WARP", "WAVE",
}  # fmt: skip
PHYSICS = {"CLOTH", "SOFT_BODY", "COLLISION", "FLUID", "DYNAMIC_PAINT", "PARTICLE_SYSTEM"}
SUBDIVIDERS = {"SUBSURF", "MULTIRES"}
# These can put the skin far from where the armature left it.
RESHAPERS = {
    "ARRAY", "BOOLEAN", "DISPLACE", "MIRROR", "REMESH", "SCREW", "SKIN", "SOLIDIFY", "WIREFRAME",
}  # fmt: skip
# Nodes that pass geometry on in the same shape, as those of Smooth by Angle do.
SHADING_NODES = {
    "GeometryNodeGroup", "GeometryNodeSetMaterial", "GeometryNodeSetShadeSmooth",
    "GeometryNodeSwitch", "NodeGroupInput", "NodeReroute",
}  # fmt: skip
MOST_FACES_IN_VIEWPORT = 200_000


def first_obstacle(obj: bpy.types.Object) -> int:
    """The index of the first modifier that a bake cannot come after.

    It needs one vertex count in the viewport and in a render, so it goes before a modifier that
    only one of them shows, and before subdivision that is too dense to show in both.
    """
    faces = len(obj.data.polygons)
    for index, modifier in enumerate(obj.modifiers):
        varies = modifier.show_viewport != modifier.show_render
        varies |= any(node.bl_idname == "GeometryNodeIsViewport" for node in nodes_in(modifier))
        if modifier.type in SUBDIVIDERS and modifier.show_render:
            faces *= 4**modifier.render_levels
            varies |= modifier.levels != modifier.render_levels and faces > MOST_FACES_IN_VIEWPORT
        if modifier.type in PHYSICS or varies:
            return index
    return len(obj.modifiers)


def entry_index(obj: bpy.types.Object, after: str = "") -> int:
    """Where a bake enters the stack: before the armature, unless it has to come `after` a modifier.

    It also comes after what binds the mesh to a cage, which would discard it.
    """
    if name := after or next((binder.name for binder in reversed(binders_of(obj))), ""):
        return int(obj.modifiers.find(name)) + 1
    armatures = (n for n, modifier in enumerate(obj.modifiers) if modifier.type == "ARMATURE")
    return min([first_obstacle(obj), *armatures])


def has_shaping_nodes(modifier: bpy.types.Modifier) -> bool:
    """Whether it is a Geometry Nodes modifier that can change the mesh's shape."""
    return any(
        node.bl_idname not in SHADING_NODES and any(out.type == "GEOMETRY" for out in node.outputs)
        for node in nodes_in(modifier)
    )


def is_reshaper(modifier: bpy.types.Modifier) -> bool:
    return bool(modifier.show_render) and (
        modifier.type in RESHAPERS or has_shaping_nodes(modifier)
    )
