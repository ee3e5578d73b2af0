"""Where the wind enters a modifier stack: after all that makes the tree or puts it in place.

Before a Mirror, the halves would lean opposite ways. Before nodes that scatter leaves on the bark,
those would come and go as it stretches.
"""

import bpy

from ..bakes.evaluation import Evaluator
from ..common.extension import NAME
from ..common.nodes import Nodes, Socket
from .selection import ORIGIN, TESSELLATED

COPIERS = {"ARRAY", "MIRROR", "SCREW"}
PLACERS = {
    *COPIERS, "BOOLEAN", "CAST", "CURVE", "LATTICE", "REMESH", "SHRINKWRAP", "SIMPLE_DEFORM",
    "SKIN", "WARP",
}  # fmt: skip


def shaping_count(obj: bpy.types.Object, with_nodes: bool = True) -> int:
    """How many of the artist's modifiers it takes to make the tree."""
    modifiers = [m for m in obj.modifiers if not m.name.startswith(NAME)]
    if obj.type in TESSELLATED:  # some act on a curve's own points only while they come first
        return len(modifiers)
    # The nodes on an imported scan only show its points.
    kinds = PLACERS | ({"NODES"} if with_nodes and ORIGIN not in obj else set())
    places = [n + 1 for n, m in enumerate(modifiers) if m.type in kinds and m.show_render]
    return max(places, default=0) if obj.type == "MESH" else 0


def reads_any(copy: bpy.types.Object, others: list[bpy.types.Object]) -> bool:
    """Whether a copy's modifiers take another of the tree's objects, and so sway with that."""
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
    evaluator: Evaluator, obj: bpy.types.Object, tree: list[bpy.types.Object], with_nodes: bool
) -> tuple[bpy.types.Object, int]:
    """A copy whose vertices are all that sways, and how many modifiers come before the wind."""
    unbaked, others = evaluator.unbaked(obj), [other for other in tree if other != obj]
    entry, without_nodes = shaping_count(unbaked, with_nodes), shaping_count(unbaked, False)
    if entry and others and obj.type == "MESH":
        # A Mirror only asks where its object is, which the wind leaves alone.
        readers = evaluator.partial_copy(unbaked, lambda n, m: n < entry and m.type not in COPIERS)
        if reads_any(readers, others):
            return evaluator.bare(obj), 0
    copy = evaluator.partial_copy(unbaked, lambda index, _: index < entry)
    nodes = [
        n for n, m in enumerate(unbaked.modifiers[:entry]) if m.type == "NODES" and m.show_render
    ]
    if not (nodes and with_nodes):
        return copy, entry
    copy.modifiers.new("Origins", "NODES").node_group = evaluator.temporary(instances_as_vertices())
    if entry > without_nodes:
        # Nodes that add no points, such as those that shade smooth, can come after the wind.
        first = min(n for n in nodes if n >= without_nodes)
        before = evaluator.partial_copy(unbaked, lambda index, _: index < first)
        evaluator.go_to(evaluator.scene.frame_current)
        if len({len(evaluator.evaluated(each).data.vertices) for each in (before, copy)}) == 1:
            return grown_copy(evaluator, obj, tree, False)
    return copy, entry


def move_with_instances(nodes: Nodes, geometry: Socket, transform: Socket) -> Socket:
    """An instance turns about its origin, as a leaf does about its stalk."""
    own = nodes.add("GeometryNodeSeparateComponents", {0: geometry})
    placed = nodes.product(transform, nodes.add("GeometryNodeInstanceTransform")[0])
    instances = nodes.with_transform(own["Instances"], placed)
    moved = [nodes.moved(own[kind], transform) for kind in ("Mesh", "Curve", "Point Cloud")]
    return nodes.join(*moved, instances)
