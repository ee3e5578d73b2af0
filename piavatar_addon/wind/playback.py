"""Play a tree's response with Geometry Nodes: sum its shapes on the voxels, then devoxelise."""

import bpy
import numpy as np

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ...engine.trees.flutter import Flutter
from ...engine.trees.spectrum import CORNERS
from ...engine.trees.wind_bake import WindBake
from ..common.meshes import new_points, set_attribute
from ..common.nodes import Nodes, Socket
from ..common.splats import carry_splats, harmonic_count, has_splats
from .data_meshes import CELL, CORNER, PER_SIZE, SHAPE, DataMeshes
from .fluttering import leaf_offsets
from .gusting import Now, row_weights, shape_amounts, weather_now
from .modifier_stack import move_with_instances
from .reading import Piece

IN_FOREST = "In Forest"


def wind_group(name: str, **inputs: str) -> tuple[Nodes, list[Socket]]:
    """A new one, whose first input after the geometry is its Strength."""
    nodes, sockets = Nodes.new_group(name, Strength="Float", **inputs)
    strength = nodes.tree.interface.items_tree["Strength"]
    strength.default_value, strength.min_value, strength.max_value = 1.0, 0.0, 4.0
    return nodes, sockets


def standing(nodes: Nodes, now: Now, bake: WindBake, piece: Piece) -> tuple[Socket, Socket]:
    """The wind's heading in rig space, rad, and the root's place, m from where it was baked.

    All the objects of one tree agree on both.
    """
    to_rig = bake.rig.stance.to_rig @ piece.to_tree
    root, own = bake.rig.stance.root_in(to_rig), nodes.own_transform()
    nodes.tree["home"] = home = transformed(piece.world, root[None])[0].tolist()
    moved = nodes.vector("SUBTRACT", nodes.transformed(root, own), home)
    back = nodes.add("FunctionNodeInvertMatrix", {0: own})[0]
    blowing = nodes.directed(nodes.directed(now.direction(nodes), back), nodes.matrix(to_rig[:3].T))
    x, y, _ = nodes.split(blowing)
    return nodes.math("ARCTAN2", y, x), nodes.weighted_sum((moved, piece.unit))


def cell_transforms(nodes: Nodes, voxels: Socket, size: float | None, to_rig: Array) -> Socket:
    """The affine map that fits each cell's eight voxels, in the object's own space.

    The voxels' positions are their offsets there. With no `size`, each cell has its own.
    """
    position = nodes.position()
    sums = [
        nodes.sample(voxels, position, nodes.attribute(CORNER.format(n), "INT"))
        for n in range(len(CORNERS))
    ]

    def pairwise(operation: str, values: list[Socket]) -> list[Socket]:
        return [
            nodes.vector(operation, *pair) for pair in zip(values[1::2], values[::2], strict=True)
        ]

    # Halve the corners along Z, Y and X in turn: each halving adds one axis's difference.
    differences: list[list[Socket]] = []
    while len(sums) > 1:
        differences = [
            pairwise("SUBTRACT", sums),
            *(pairwise("ADD", other) for other in differences),
        ]
        sums = pairwise("ADD", sums)
    if size is None:
        size, scale = 1.0, nodes.attribute(PER_SIZE, "FLOAT")
        differences = [[nodes.weighted_sum((change, scale))] for (change,) in differences]
    slopes = [
        nodes.weighted_sum(
            *(
                (change, w)
                for (change,), w in zip(differences, weights, strict=True)
                if abs(w) > 1e-6 * max(map(abs, weights))
            )
        )
        for weights in (to_rig[:3, :3].T / (4 * size)).tolist()
    ]
    to_origin = nodes.transformed(position, nodes.matrix(-np.linalg.inv(to_rig)[:3].T))
    shift = nodes.weighted_sum(
        (sums[0], 1 / len(CORNERS)), *zip(slopes, nodes.split(to_origin), strict=True)
    )
    columns = [
        nodes.vector("ADD", slope, axis) for slope, axis in zip(slopes, np.eye(3), strict=True)
    ]
    return nodes.matrix([nodes.split(column) for column in (*columns, shift)])


def wind_nodes(
    piece: Piece, bake: WindBake, meshes: DataMeshes, cells: Array, flutter: Flutter | None
) -> bpy.types.NodeTree:
    """`cells` and `flutter` are those of its points."""
    obj, to_rig = piece.obj, bake.rig.stance.to_rig @ piece.to_tree
    nodes, (geometry, strength, in_forest) = wind_group(f"{obj.name} Wind", **{IN_FOREST: "Float"})
    nodes.tree.interface.items_tree[IN_FOREST].hide_in_modifier = True

    now = weather_now(nodes, bake, meshes.tables.weather)
    weights = row_weights(nodes, now, *standing(nodes, now, bake, piece), in_forest)
    count = len(bake.response.shapes)
    amounts = shape_amounts(nodes, meshes.tables, nodes.times(weights, strength), count)
    offsets = nodes.weighted_sum(
        *((nodes.attribute(SHAPE.format(n)), amount) for n, amount in enumerate(amounts))
    )
    dragged = nodes.sample(
        nodes.geometry_of(meshes.drags, "Drags"), nodes.position(), nodes.index()
    )
    offsets = nodes.vector("ADD", offsets, dragged)
    offsets = nodes.directed(offsets, nodes.matrix(np.linalg.inv(to_rig)[:3].T))
    voxels = nodes.placed(nodes.geometry_of(meshes.voxels, "Voxels"), offsets)
    local = cell_transforms(nodes, voxels, None if bake.plants else bake.rig.voxels.size, to_rig)

    # The artist's mesh is never altered, so each point's cell is kept on a data mesh too.
    points = new_points(f".{obj.name} Points", piece.points * piece.is_generated)
    set_attribute(points.data, CELL, "INT", cells)
    bound = nodes.geometry_of(points, "Points")
    if piece.is_generated:  # points are found by place
        index = nodes.add("GeometryNodeSampleNearest", {0: bound})[0]
    else:
        index = nodes.index()
    cell = nodes.sample(bound, nodes.attribute(CELL, "INT"), index, "INT")
    transform = nodes.sample(nodes.geometry_of(meshes.cells, "Cells"), local, cell, "FLOAT4X4")
    if flutter:
        turned = leaf_offsets(nodes, now, flutter, points, np.linalg.inv(to_rig[:3, :3]))
        turned = nodes.weighted_sum((nodes.sample(bound, turned, index), strength))
        shift = nodes.add("FunctionNodeCombineTransform", {"Translation": turned})[0]
        transform = nodes.product(transform, shift)
    if has_splats(obj):
        geometry = carry_splats(nodes, geometry, transform, harmonic_count(obj.data))
    nodes.tree["to_rig"] = to_rig.ravel().tolist()
    move = move_with_instances if piece.is_generated else Nodes.moved
    return nodes.finish(move(nodes, geometry, transform))
