"""Play a voxel spectrum with Geometry Nodes: inverse Fourier transform, then devoxelise."""

from math import tau

import bpy
import numpy as np

from ...engine.shot import Array
from ...engine.trees.spectrum import CORNERS
from ...engine.trees.wind_bake import WindBake
from ..common.meshes import new_points, set_attribute
from ..common.nodes import Nodes, Socket
from ..common.splats import carry_splats, harmonic_count, has_splats
from .data_meshes import CELL, CORNER, COSINE, LEAN, PER_SIZE, SINE, DataMeshes
from .modifier_stack import move_with_instances
from .reading import Piece

# A copy's place in the loop, per tree height that it stands from the first: no grid repeats it.
PHASE_PER_HEIGHT = np.array([0.618034, 0.414214, 0.0])


def loop_phase(nodes: Nodes, bake: WindBake, start: int, to_rig: Array, world: Array) -> Socket:
    """0 to 1. It depends on where the root is, which all the objects of one tree agree on."""
    stance = bake.rig.stance
    root = np.linalg.solve(to_rig, np.r_[stance.root, 1])
    placed = nodes.add("GeometryNodeObjectInfo", {"Object": nodes.add("GeometryNodeSelfObject")[0]})
    root_now = nodes.transformed(root[:3], placed["Transform"])
    moved = nodes.vector("SUBTRACT", root_now, (world @ root)[:3])
    per_unit = PHASE_PER_HEIGHT @ (to_rig @ np.linalg.inv(world))[:3, :3] / stance.height
    own = nodes.vector("DOT_PRODUCT", moved, per_unit)
    loop = bake.spectrum.loop_frames
    frame = nodes.math("SUBTRACT", nodes.add("GeometryNodeInputSceneTime")["Frame"], start)
    return nodes.math("MULTIPLY_ADD", nodes.math("FLOORED_MODULO", frame, loop), 1 / loop, own)


def voxel_offsets(
    nodes: Nodes, cycles: Array, phase: Socket, strength: Socket, drags: Socket
) -> Socket:
    terms = [(nodes.attribute(LEAN), strength)]
    for index, count in enumerate(cycles):
        angle = nodes.math("MULTIPLY", phase, tau * count)
        for name, wave in ((COSINE, "COSINE"), (SINE, "SINE")):
            weight = nodes.math("MULTIPLY", nodes.math(wave, angle), strength)
            terms.append((nodes.attribute(name.format(index)), weight))
    dragged = nodes.sample(drags, nodes.position(), nodes.index())
    return nodes.vector("ADD", nodes.weighted_sum(*terms), dragged)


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
    piece: Piece, bake: WindBake, meshes: DataMeshes, cells: Array, start: int
) -> bpy.types.NodeTree:
    """`cells` are those of its points."""
    obj, to_rig = piece.obj, bake.rig.stance.to_rig @ piece.to_tree
    nodes, (geometry, strength) = Nodes.new_group(f"{obj.name} Wind", Strength="Float")
    socket = nodes.tree.interface.items_tree["Strength"]
    socket.default_value, socket.min_value, socket.max_value = 1.0, 0.0, 4.0

    phase = loop_phase(nodes, bake, start, to_rig, piece.world)
    offsets = voxel_offsets(
        nodes, bake.spectrum.cycles, phase, strength, nodes.geometry_of(meshes.drags, "Drags")
    )
    inputs = {"Direction": offsets, "Transform": nodes.matrix(np.linalg.inv(to_rig)[:3].T)}
    offsets = nodes.add("FunctionNodeTransformDirection", inputs)[0]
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
    if has_splats(obj):
        geometry = carry_splats(nodes, geometry, transform, harmonic_count(obj.data))
    nodes.tree["to_rig"] = to_rig.ravel().tolist()
    move = move_with_instances if piece.is_generated else Nodes.moved
    return nodes.finish(move(nodes, geometry, transform))
