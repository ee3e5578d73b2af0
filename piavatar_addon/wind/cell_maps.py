"""Geometry Nodes that devoxelise: each point follows the affine map of its cell's eight voxels.

They do what `Voxels.spread` does. Blender's matrix nodes take over ten times as long as its
arithmetic on vectors, so they are used only for what turns as well as moves.
"""

from collections.abc import Sequence

import numpy as np

from ...engine.shot import Array
from ...engine.trees.spectrum import CORNERS
from ..common.nodes import Nodes, Socket
from .data_meshes import CORNER, PER_SIZE

NEGLIGIBLE = 1e-6  # of the greatest weight in a sum


def by_rows(nodes: Nodes, rows: Sequence[Socket], vector: Socket) -> Socket:
    """A matrix of three rows, times the vector."""
    return nodes.combine(*(nodes.vector("DOT_PRODUCT", row, vector) for row in rows))


def corner_sums(nodes: Nodes, voxels: Socket, offsets: Socket) -> tuple[Socket, list[Socket]]:
    """Fields on the cells: the sum over their voxels, and its rise along each axis."""
    voxels, (offsets,) = nodes.captured(voxels, offsets)
    sums = [
        nodes.sample(voxels, offsets, nodes.attribute(CORNER.format(n), "INT"))
        for n in range(len(CORNERS))
    ]

    def pairwise(operation: str, values: list[Socket]) -> list[Socket]:
        return [
            nodes.vector(operation, *pair) for pair in zip(values[1::2], values[::2], strict=True)
        ]

    # Halve the corners along Z, Y and X in turn: each halving adds one axis's difference.
    rises: list[list[Socket]] = []
    while len(sums) > 1:
        rises = [pairwise("SUBTRACT", sums), *(pairwise("ADD", other) for other in rises)]
        sums = pairwise("ADD", sums)
    return sums[0], [rise for (rise,) in rises]


class CellMaps:
    """In the object's own space."""

    def __init__(
        self,
        nodes: Nodes,
        cells: Socket,
        voxels: Socket,
        offsets: Socket,
        size: float | None,
        to_rig: Array,
    ) -> None:
        """`offsets` is a field on the `voxels`, in rig space. With no `size`, cells have theirs."""
        own = by_rows(nodes, list(np.linalg.inv(to_rig[:3, :3])), offsets)
        total, rises = corner_sums(nodes, voxels, own)
        if size is None:
            size, scale = 1.0, nodes.attribute(PER_SIZE, "FLOAT")
            rises = [nodes.weighted_sum((rise, scale)) for rise in rises]
        rates = to_rig[:3] / (4 * size)
        to_origin = nodes.vector("MULTIPLY_ADD", nodes.position(), [-0.25 / size] * 3, rates[:, 3])
        self.nodes, self.cells = nodes, cells
        self.shift = nodes.weighted_sum(
            (total, 1 / len(CORNERS)), *zip(rises, nodes.split(to_origin), strict=True)
        )
        self.columns = []
        for axis, weights in zip(np.eye(3), rates[:, :3].T, strict=True):
            column: Socket = axis
            for n in np.flatnonzero(np.abs(weights) > NEGLIGIBLE * np.abs(weights).max()):
                column = nodes.vector("MULTIPLY_ADD", rises[n], [weights[n]] * 3, column)
            self.columns.append(nodes.split(column))

    def transform(self, cell: Socket) -> Socket:
        """A field of matrices."""
        matrix = self.nodes.matrix([*self.columns, self.nodes.split(self.shift)])
        return self.nodes.sample(self.cells, matrix, cell, "FLOAT4X4")

    def moved(self, geometry: Socket, cell: Socket, point: Socket) -> Socket:
        """With each of its points where its cell takes that `point`."""
        nodes = self.nodes
        rows = [nodes.combine(*row) for row in zip(*self.columns, strict=True)]
        cells, fields = nodes.captured(self.cells, self.shift, *rows)
        shift, *rows = (nodes.sample(cells, field, cell) for field in fields)
        # Blender copies the positions on one thread before it changes any. Asked to change none, it
        # does that while the other threads are at the voxels.
        nothing = {"Geometry": geometry, "Selection": False}
        geometry = nodes.add("GeometryNodeSetPosition", nothing)[0]
        inputs = {"Geometry": geometry, "Position": by_rows(nodes, rows, point), "Offset": shift}
        return nodes.add("GeometryNodeSetPosition", inputs)[0]
