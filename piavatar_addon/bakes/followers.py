"""Find what is bound to an avatar's surface. Needs only bpy."""

import bpy

FOLLOW = "PIAvatar Follow"  # the modifier that binds splats or a garment to an avatar
SURFACE = "Surface"  # the label of its nodes that read the avatar's meshes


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
