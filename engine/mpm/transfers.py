"""MLS transfers between a cell's eight particles and its 27 nodes, one axis at a time.

Particles keep their places on the grid, a quarter cell to either side of the middle node, so the
quadratic B-spline weights are constants, and particles in a plane or a line share partial sums.
"""

import warp as wp

from .packs import Matrices, Pack, Planes, Vectors, add, cells_per_thread, item, mul  # noqa: F401
from .state import Model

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
def mix(weights: wp.vec3, plane: Planes) -> Matrices:
    return weights[0] * plane.x + weights[1] * plane.y + weights[2] * plane.z


@wp.func
def mix(weights: wp.vec3, line: Matrices) -> Vectors:
    return weights[0] * line.x + weights[1] * line.y + weights[2] * line.z


@wp.func
def spread(weights: wp.vec3, line: Matrices) -> Planes:
    return Planes(weights[0] * line, weights[1] * line, weights[2] * line)


@wp.func
def spread(weights: wp.vec3, value: Vectors) -> Matrices:
    return Matrices(weights[0] * value, weights[1] * value, weights[2] * value)


@wp.func
def gather_node(model: Model, values: wp.array[wp.vec3], cell: int, node: int) -> Vectors:
    x, y, z = Pack(), Pack(), Pack()
    for place in range(cells_per_thread()):
        value = values[model.stencils[cell + place, node]]
        x[place] = value[0]
        y[place] = value[1]
        z[place] = value[2]
    return Vectors(x, y, z)


@wp.func
def gather_line(model: Model, values: wp.array[wp.vec3], cell: int, node: int) -> Matrices:
    return Matrices(
        gather_node(model, values, cell, node),
        gather_node(model, values, cell, node + 1),
        gather_node(model, values, cell, node + 2),
    )


@wp.func
def gather_plane(model: Model, values: wp.array[wp.vec3], cell: int, x: int) -> Planes:
    """For the cells of a thread, from `cell` on."""
    return Planes(
        gather_line(model, values, cell, 9 * x),
        gather_line(model, values, cell, 9 * x + 3),
        gather_line(model, values, cell, 9 * x + 6),
    )


@wp.func
def scatter_line(
    model: Model, values: wp.array[wp.vec3], cell: int, node: int, line: Matrices
) -> None:
    for place in range(cells_per_thread()):
        wp.atomic_add(values, model.stencils[cell + place, node], item(line.x, place))
        wp.atomic_add(values, model.stencils[cell + place, node + 1], item(line.y, place))
        wp.atomic_add(values, model.stencils[cell + place, node + 2], item(line.z, place))


@wp.func
def scatter_plane(
    model: Model, values: wp.array[wp.vec3], cell: int, x: int, plane: Planes
) -> None:
    scatter_line(model, values, cell, 9 * x, plane.x)
    scatter_line(model, values, cell, 9 * x + 3, plane.y)
    scatter_line(model, values, cell, 9 * x + 6, plane.z)
