"""Trees that Geometry Nodes grow or put leaves on. The wind comes after those modifiers.

Before them, leaves that are scattered on the bark would come and go as it stretches.
"""

import bpy

from ..nodes import Nodes, Socket
from ..stand_ins import StandIns
from .selection import ORIGIN


def reads_any(copy: bpy.types.Object, others: list[bpy.types.Object]) -> bool:
    """Whether a stand-in's modifiers take another of the tree's objects, and so sway with that."""
    parent, inverse = copy.parent, copy.matrix_parent_inverse.copy()
    copy.parent = None
    users = {user for each in bpy.data.user_map(subset=others).values() for user in each}
    copy.parent, copy.matrix_parent_inverse = parent, inverse
    groups = [m.node_group for m in copy.modifiers if m.type == "NODES" and m.node_group]
    trees = [user for user in users if isinstance(user, bpy.types.NodeTree)]
    return copy in users or any(group.contains_tree(tree) for group in groups for tree in trees)


def instances_as_vertices() -> bpy.types.NodeTree:
    nodes, (geometry,) = Nodes.new_group("Origins")
    own = nodes.add("GeometryNodeSeparateComponents", {0: geometry})
    origins = nodes.add("GeometryNodeInstancesToPoints", {0: own["Instances"]})[0]
    loose = nodes.add("GeometryNodePointsToVertices", {0: origins})[0]
    return nodes.finish(nodes.join(own["Mesh"], loose))


def grown_copy(
    stand_ins: StandIns, obj: bpy.types.Object, tree: list[bpy.types.Object]
) -> tuple[bpy.types.Object, int] | None:
    """A stand-in whose vertices are all that sways, and how many modifiers come before the wind.

    None if the object's own points will do.
    """
    unbaked = stand_ins.unbaked(obj)
    places = [n for n, m in enumerate(unbaked.modifiers) if m.type == "NODES" and m.show_render]
    if not places or obj.type != "MESH" or ORIGIN in obj:
        return None
    before = stand_ins.partial_copy(unbaked, lambda index, _: index < places[0])
    after = stand_ins.partial_copy(unbaked, lambda index, _: index <= places[-1])
    if reads_any(after, [other for other in tree if other != obj]):
        return None
    after.modifiers.new("Origins", "NODES").node_group = stand_ins.temporary(
        instances_as_vertices()
    )
    stand_ins.go_to(stand_ins.scene.frame_current)
    counts = {len(stand_ins.evaluated(copy).data.vertices) for copy in (before, after)}
    return (after, places[-1] + 1) if len(counts) > 1 else None


def move_with_instances(nodes: Nodes, geometry: Socket, transform: Socket) -> Socket:
    """An instance turns about its origin, as a leaf does about its stalk."""
    own = nodes.add("GeometryNodeSeparateComponents", {0: geometry})
    placed = nodes.product(transform, nodes.add("GeometryNodeInstanceTransform")[0])
    inputs: dict[int | str, Socket] = {"Instances": own["Instances"], "Transform": placed}
    instances = nodes.add("GeometryNodeSetInstanceTransform", inputs)[0]
    moved = [nodes.moved(own[kind], transform) for kind in ("Mesh", "Curve", "Point Cloud")]
    return nodes.join(*moved, instances)
