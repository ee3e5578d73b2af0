"""The trees that are in a shot: which objects each one is, and what its contact depends on."""

import bpy
from mathutils import Matrix

from ...engine.errors import BakeError
from ..bakes.record import baked_in, is_generated, nodes_of, original_of, record_of
from .selection import can_sway, findings

SAME_PLACE = 1e-3  # of a tree's height: its objects agree on its rig space to this


def hidden_mesh(obj: bpy.types.Object, name: str) -> bpy.types.Object:
    from .data_meshes import data_mesh  # on first use: numpy would slow Blender's start

    return data_mesh(obj, name)


def rig_to_world(obj: bpy.types.Object) -> Matrix:
    numbers = list(nodes_of(obj)["to_rig"])  # type: ignore[index]
    return obj.matrix_world @ Matrix([numbers[n : n + 4] for n in (0, 4, 8, 12)]).inverted()


def pieces_of(obj: bpy.types.Object, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """It, and the other objects of its tree. A duplicate has the same voxels in another place."""
    if not nodes_of(obj):
        return [obj]
    voxels, own = hidden_mesh(obj, "Voxels"), rig_to_world(obj)
    slack = SAME_PLACE * own.median_scale * findings(obj).get("height", 1.0)

    def is_piece(other: bpy.types.Object) -> bool:
        if not nodes_of(other) or hidden_mesh(other, "Voxels") != voxels:
            return False
        return all(row.length < slack for row in rig_to_world(other) - own)

    return [obj, *(other for other in baked_in(scene) if other != obj and is_piece(other))]


def with_whole_trees(context: bpy.types.Context, role: str) -> list[bpy.types.Object]:
    """The selection. The Tree role is given to, and taken from, all the objects of a tree.

    Those that have another role keep it, such as the lawn that a garden was baked with.
    """
    selected, replaced = context.selected_objects, {"TREE": "NONE", "NONE": "TREE"}.get(role)
    trees = [obj for obj in selected if replaced and "TREE" in (role, obj.piavatar.role)]
    pieces = [piece for obj in trees for piece in pieces_of(obj, context.scene)]
    return list(dict.fromkeys([*selected, *(o for o in pieces if o.piavatar.role == replaced)]))


def marked_trees(scene: bpy.types.Scene) -> list[list[bpy.types.Object]]:
    """The objects of each. The first has its settings. An empty stands for its children."""
    marked = [obj for obj in scene.objects if obj.piavatar.role == "TREE" and not is_generated(obj)]
    trees, seen = [], set()
    for owner in sorted(marked, key=lambda obj: ("lead" in record_of(obj), obj.name)):
        children = [original_of(obj) for obj in owner.children_recursive if can_sway(obj)]
        for obj in (owner.type == "EMPTY" and children) or [owner]:
            if obj not in seen:
                trees.append(pieces_of(obj, scene))
                seen.update(trees[-1])
    return trees


def check_tree(pieces: list[bpy.types.Object]) -> None:
    obj = pieces[0]
    if "forest" in record_of(obj):
        raise BakeError(
            f"'{obj.name}' is baked as a forest, whose trees cannot bend one by one: "
            "bake wind by itself on the tree that is touched, and give only that the Tree role"
        )
    if obj.type == "EMPTY":
        raise BakeError(
            f"'{obj.name}' is an empty or an instance, which cannot bend by itself: "
            "use Make Instances Real, or take away its Tree role"
        )
    if not findings(obj):
        raise BakeError(f"'{obj.name}' has the Tree role but no wind: press Bake Wind on it first")
    if not (group := nodes_of(obj)):
        raise BakeError(
            f"The wind of '{obj.name}' is in shape keys or a point cache, which contact cannot "
            "bend: bake it again with the Geometry Nodes output"
        )
    if obj.library or group.library:
        raise BakeError(
            f"The wind of '{obj.name}' is in a library, and cannot take contact: make it local"
        )
    if not obj.matrix_world.determinant():
        raise BakeError(f"'{obj.name}' has a scale of zero")
