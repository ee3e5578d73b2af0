"""Play a tree's response with Geometry Nodes: sum its shapes on the voxels, then devoxelise."""

import bpy
import numpy as np

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ...engine.trees.flutter import Flutter
from ...engine.trees.wind_bake import WindBake
from ..common.meshes import new_points, set_attribute
from ..common.nodes import Nodes, Socket
from ..common.splats import carry_splats, harmonic_count, has_splats
from .cell_maps import CellMaps
from .data_meshes import CELL, SHAPE, DataMeshes
from .fluttering import leaf_offsets
from .gusting import Now, row_weights, shape_amounts, weather_now
from .holding import held_or
from .modifier_stack import move_with_instances
from .reading import Piece

IN_FOREST = "In Forest"
ROUNDING = 1e-6  # of the height
WHOLE_FLOATS = 2**24  # up to here, single precision has every whole number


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


def summed_shapes(nodes: Nodes, bake: WindBake, amounts: list[Socket]) -> Socket:
    """A field on the voxels. Only a turned tree or other weather needs the later shapes."""
    terms = [(nodes.attribute(SHAPE.format(n)), amount) for n, amount in enumerate(amounts)]
    usual = 1 + 2 * len(bake.cycles)  # see `response_of`
    total, later = nodes.weighted_sum(*terms[:usual]), bake.response.shapes[usual:]
    if not len(later):
        return total
    square: Socket = 0.0
    for amount in amounts[usual:]:
        square = nodes.math("MULTIPLY_ADD", amount, amount, square)
    reach = np.sqrt(np.einsum("bni,bni->n", later, later).max())  # m, for amounts of length 1
    most = nodes.math("MULTIPLY", nodes.math("SQRT", square), reach)
    inputs = {
        "Switch": nodes.math("GREATER_THAN", most, ROUNDING * bake.rig.stance.height),
        "False": total,
        "True": nodes.vector("ADD", total, nodes.weighted_sum(*terms[usual:])),
    }
    return nodes.add("GeometryNodeSwitch", inputs, input_type="VECTOR")[0]


def own_index(nodes: Nodes, count: int) -> Socket:
    """For `count` points. Sample Index is twice as fast if it is given the result of a sum."""
    return nodes.math("ADD", nodes.index(), 0) if count <= WHOLE_FLOATS else nodes.index()


def wind_nodes(
    piece: Piece, bake: WindBake, meshes: DataMeshes, cells: Array, flutter: Flutter | None
) -> bpy.types.NodeTree:
    """`cells` and `flutter` are those of its points."""
    obj, to_rig = piece.obj, bake.rig.stance.to_rig @ piece.to_tree
    nodes, (geometry, strength, in_forest) = wind_group(f"{obj.name} Wind", **{IN_FOREST: "Float"})
    nodes.tree.interface.items_tree[IN_FOREST].hide_in_modifier = True
    nodes.tree["to_rig"] = to_rig.ravel().tolist()

    now = weather_now(nodes, bake, meshes.tables.weather)
    heading, place = standing(nodes, now, bake, piece)
    weights = row_weights(nodes, now, heading, place, in_forest)
    count, grid = len(bake.response.shapes), bake.rig.voxels
    amounts = shape_amounts(nodes, meshes.tables, nodes.times(weights, strength), count)
    drags, voxel = nodes.geometry_of(meshes.drags, "Drags"), own_index(nodes, len(grid.positions))
    instant = nodes.combine(nodes.add("GeometryNodeInputSceneTime")["Frame"], heading, strength)
    blown = held_or(nodes, summed_shapes(nodes, bake, amounts), drags, voxel, instant, place)
    maps = CellMaps(
        nodes,
        nodes.geometry_of(meshes.cells, "Cells"),
        nodes.geometry_of(meshes.voxels, "Voxels"),
        nodes.vector("ADD", blown, nodes.sample(drags, nodes.position(), voxel)),
        None if bake.plants else grid.size,
        to_rig,
    )

    # The artist's mesh is never altered, so each point's cell is kept on a data mesh too.
    points = new_points(f".{obj.name} Points", piece.points * piece.is_generated)
    set_attribute(points.data, CELL, "INT", cells)
    bound = nodes.geometry_of(points, "Points")
    if piece.is_generated:  # points are found by place
        index = nodes.add("GeometryNodeSampleNearest", {0: bound})[0]
    else:
        index = own_index(nodes, len(cells))
    cell, turned = nodes.sample(bound, nodes.attribute(CELL, "INT"), index, "INT"), None
    if flutter:
        turned = leaf_offsets(nodes, now, flutter, points, np.linalg.inv(to_rig[:3, :3]))
        turned = nodes.weighted_sum((nodes.sample(bound, turned, index), strength))
    if not (piece.is_generated or has_splats(obj)):
        point = nodes.vector("ADD", nodes.position(), turned) if turned else nodes.position()
        return nodes.finish(maps.moved(geometry, cell, point))

    transform = maps.transform(cell)
    if turned:
        shift = nodes.add("FunctionNodeCombineTransform", {"Translation": turned})[0]
        transform = nodes.product(transform, shift)
    if has_splats(obj):
        geometry = carry_splats(nodes, geometry, transform, harmonic_count(obj.data))
    move = move_with_instances if piece.is_generated else Nodes.moved
    return nodes.finish(move(nodes, geometry, transform))
