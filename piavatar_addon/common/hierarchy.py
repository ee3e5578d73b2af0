"""What kind of thing an object is, and the rig, cage, surface or prop that it follows."""

from itertools import takewhile

import bpy

from .dependencies import closure

SHAPED = {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD"}  # types of object
CLOTH_MODIFIERS = {"CLOTH", "SOFT_BODY"}
FOLLOW = "PIAvatar Follow"  # the modifier that binds splats or a garment to an avatar
SURFACE = "Surface"  # the label of its nodes that read the avatar's meshes


def deforming_rig(obj: bpy.types.Object) -> bpy.types.Object | None:
    rigs = (m.object for m in obj.modifiers if m.type == "ARMATURE" and m.show_render and m.object)
    return next(rigs, None)


def cage_of(modifier: bpy.types.Modifier) -> bpy.types.Object | None:
    return getattr(modifier, "target" if modifier.type == "SURFACE_DEFORM" else "object")


def binders_of(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    """The modifiers by which it follows a cage, or a skinned lattice in place of an armature."""

    def binds(modifier: bpy.types.Modifier) -> bool:
        if modifier.type == "LATTICE":
            return bool(not deforming_rig(obj) and deforming_rig(cage_of(modifier)))
        return bool(modifier.is_bound)

    modifiers = takewhile(lambda modifier: modifier.type not in CLOTH_MODIFIERS, obj.modifiers)
    kinds = {"MESH_DEFORM", "SURFACE_DEFORM", "LATTICE"}
    return [m for m in modifiers if m.type in kinds and m.show_render and cage_of(m) and binds(m)]


def with_cages(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """And those that its cages follow."""
    return closure([obj], lambda each: map(cage_of, binders_of(each)))


def rig_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """The armature that an object is, is deformed by, follows through a cage, or hangs from."""

    def movers(each: bpy.types.Object) -> list[bpy.types.Object]:
        if each.type == "ARMATURE" or each.piavatar.role in {"PROP", "COLLIDER", "TREE"}:
            return []
        rig = deforming_rig(each)
        return [rig] if rig else [*map(cage_of, binders_of(each)), *filter(None, [each.parent])]

    return next((each for each in closure([obj], movers) if each.type == "ARMATURE"), None)


def whole_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The prop or collider that a child is a part of, or else the object itself.

    A collider that hangs from a rigid prop moves with it, and so is a part of it too.
    """
    whole = each = obj
    while each.parent and each.type != "ARMATURE" and not deforming_rig(each):
        if each.piavatar.role not in {"NONE", "COLLIDER"}:
            break
        each = each.parent
        settings = each.piavatar
        is_free = whole.piavatar.role == "NONE" and settings.role in {"PROP", "COLLIDER"}
        if is_free or (settings.role == "PROP" and not settings.is_soft):
            whole = each
    return whole


def parent_bone(obj: bpy.types.Object) -> str:
    """The name of the bone that it hangs from, if any."""
    while obj.parent and obj.parent.type != "ARMATURE":
        obj = obj.parent
    return obj.parent_bone if obj.parent and obj.parent_type == "BONE" else ""


def is_loose(obj: bpy.types.Object) -> bool:
    """Whether it is a garment that Blender's Cloth simulates."""
    return bool(obj.piavatar.tissue == "LOOSE")


def is_cloth(obj: bpy.types.Object) -> bool:
    return any(modifier.type in CLOTH_MODIFIERS for modifier in obj.modifiers)


def is_points(obj: bpy.types.Object) -> bool:
    return obj.type == "POINTCLOUD" or (obj.type == "MESH" and not obj.data.polygons)


def has_shape(obj: bpy.types.Object) -> bool:
    return obj.type in SHAPED or bool(obj.instance_type == "COLLECTION" and obj.instance_collection)


def is_follower(obj: bpy.types.Object) -> bool:
    """Whether it is bound to an avatar's surface, and so is not itself flesh."""
    return FOLLOW in obj.modifiers


def surface_inputs(obj: bpy.types.Object) -> list[bpy.types.NodeSocket]:
    """Those that name the meshes which a follower follows."""
    nodes = getattr(obj.modifiers[FOLLOW].node_group, "nodes", ())
    sockets = [node.inputs["Object"] for node in nodes if node.label == SURFACE]
    return [socket for socket in sockets if socket.default_value]


def hand_followers_over(old: bpy.types.Object, new: bpy.types.Object) -> None:
    """Between a mesh and the generated copy that a bake shows in its place."""
    for obj in filter(is_follower, bpy.data.objects):
        for socket in surface_inputs(obj):
            if socket.default_value == old:
                socket.default_value = new
