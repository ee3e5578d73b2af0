"""MLS transfers between a cell's eight particles and its 27 nodes, one axis at a time.

Particles keep their places on the grid, a quarter cell to either side of the middle node, so the
quadratic B-spline weights are constants, and particles in a plane or a line share partial sums.
"""

from typing import TypeAlias

import warp as wp

from .state import Model

Line: TypeAlias = wp.types.vector(9, wp.float32)  # type: ignore[valid-type]  # three nodes
Plane: TypeAlias = wp.types.matrix((3, 9), wp.float32)  # type: ignore[valid-type]  # three lines

SPLINE_WEIGHTS = ((9 / 32, 22 / 32, 1 / 32), (1 / 32, 22 / 32, 9 / 32))  # by side, then node
LOW_WEIGHTS, HIGH_WEIGHTS = (wp.constant(wp.vec3(*weights)) for weights in SPLINE_WEIGHTS)


@wp.func
def spline(side: int) -> tuple[wp.vec3, wp.vec3]:
    """Along one axis: the three nodes' weights N, and their MLS slopes 4 N (xᵢ - x), per cell."""
    if side == 0:
        return LOW_WEIGHTS, 4.0 * wp.cw_mul(LOW_WEIGHTS, wp.vec3(-0.75, 0.25, 1.25))
    return HIGH_WEIGHTS, 4.0 * wp.cw_mul(HIGH_WEIGHTS, wp.vec3(-1.25, -0.25, 0.75))


@wp.func
def place_in_cell(slot: int) -> wp.vec3:
    """A particle's position from the middle node, in cells."""
    return 0.5 * wp.vec3(float(slot >> 2), float((slot >> 1) & 1), float(slot & 1)) - wp.vec3(0.25)


@wp.func
def as_rows(line: Line) -> wp.mat33:
    return wp.matrix_from_rows(line[0:3], line[3:6], line[6:9])


@wp.func
def as_line(rows: wp.mat33) -> Line:
    line = Line()
    for node in range(3):
        for axis in range(3):
            line[3 * node + axis] = rows[node, axis]
    return line


@wp.func
def gather_plane(model: Model, values: wp.array[wp.vec3], cell: int, x: int) -> Plane:
    plane = Plane()
    for y in range(3):
        for z in range(3):
            value = values[model.stencils[cell, 9 * x + 3 * y + z]]
            for axis in range(3):
                plane[y, 3 * z + axis] = value[axis]
    return plane


@wp.func
def scatter_plane(model: Model, values: wp.array[wp.vec3], cell: int, x: int, plane: Plane) -> None:
    for y in range(3):
        for z in range(3):
            value = wp.vec3(plane[y, 3 * z], plane[y, 3 * z + 1], plane[y, 3 * z + 2])
            wp.atomic_add(values, model.stencils[cell, 9 * x + 3 * y + z], value)
