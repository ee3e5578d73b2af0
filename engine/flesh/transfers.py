"""MLS transfers between a cell's eight particles and its 27 nodes, one axis at a time.

Particles keep their places on the grid, a quarter cell to either side of the middle node, so the
quadratic B-spline weights are constants, and particles in a plane or a line share partial sums.
Slopes are over the width of the stencil, which is two cells.
"""

import warp as wp

from .arrays import Flesh
from .decoupling import decouple
from .nodes import add_to_nodes, read_nodes
from .packs import Matrices, Vectors, add, mul, sub, times  # noqa: F401
from .workspace import keep, recall_matrices, recall_vectors

SPLINE_WEIGHTS = ((9 / 32, 22 / 32, 1 / 32), (1 / 32, 22 / 32, 9 / 32))  # by side, then node
STENCIL_WIDTH = 2.0  # cells
PAIR = 27  # rows of the workspace


@wp.func
def place_in_cell(slot: int) -> wp.vec3:
    """A particle's position from the middle node, in cells."""
    return 0.5 * wp.vec3(float(slot >> 2), float((slot >> 1) & 1), float(slot & 1)) - wp.vec3(0.25)


@wp.struct
class Cells:
    """Those of one thread."""

    first: int  # the first of them
    particles: int  # the first of their eight packs
    place: int  # in each pack, where they begin
    body: int
    axes: Matrices  # of the guide, in the world's
    workspace: wp.uint64


@wp.func
def rows_of(slot: int) -> tuple[int, int]:
    """Where the workspace has a particle's vector, and its matrix.

    Two particles that differ only in x share their rows. Halfway through a transfer, those hold a
    value and its slopes along y and z, on each of the three planes of nodes.
    """
    pair, x = PAIR * (slot & 3), slot >> 2
    return pair + 18 + 3 * x, pair + 9 * x


@wp.func
def interpolate(a: Vectors, b: Vectors, c: Vectors) -> tuple[Vectors, Vectors, Vectors, Vectors]:
    """From three nodes: the values at the low and the high particle, and then their slopes.

    These are `SPLINE_WEIGHTS` N, and the MLS slopes 8 N (xᵢ - x), in eight operations.
    """
    rise, bend = c - a, b + -0.5 * (a + c)
    mean = b + -0.3125 * bend
    return mean + -0.125 * rise, mean + 0.125 * rise, rise + 1.375 * bend, rise + -1.375 * bend


@wp.func
def distribute(low: Vectors, high: Vectors, low_slope: Vectors, high_slope: Vectors) -> Matrices:
    """The transpose of `interpolate`. Its columns are the three nodes."""
    total = low + high
    rise = low_slope + high_slope + 0.125 * (high - low)
    bend = low_slope - high_slope + (-0.3125 / 1.375) * total
    last = rise + -0.6875 * bend
    return Matrices(last + -2.0 * rise, total + 1.375 * bend, last)


@wp.func
def distribute(low: Vectors, high: Vectors) -> Matrices:
    """With no slopes."""
    total = low + high
    least = 0.03125 * total
    return Matrices(least + 0.25 * low, 0.6875 * total, least + 0.25 * high)


@wp.func
def spread(weights: wp.vec3, vector: Vectors) -> Matrices:
    return Matrices(weights[0] * vector, weights[1] * vector, weights[2] * vector)


@wp.func
def gather_node(flesh: Flesh, cells: Cells, line: int, z: int) -> Vectors:
    velocity = Vectors()
    read_nodes(flesh.node_velocities[0], flesh.stencils, cells.first, line, z, velocity)
    return decouple(cells.axes, velocity)


@wp.func
def gather_line(flesh: Flesh, cells: Cells, line: int) -> tuple[Vectors, Vectors, Vectors, Vectors]:
    low, middle = gather_node(flesh, cells, line, 0), gather_node(flesh, cells, line, 1)
    return interpolate(low, middle, gather_node(flesh, cells, line, 2))


@wp.func
def gather_side(workspace: wp.uint64, row: int, values: Matrices, slopes: Matrices) -> None:
    """Along y, on one plane and one side in z."""
    low, high, low_dy, high_dy = interpolate(values.x, values.y, values.z)
    low_dz, high_dz, _low, _high = interpolate(slopes.x, slopes.y, slopes.z)
    keep(workspace, row, Matrices(low, low_dy, low_dz))
    keep(workspace, row + 2 * PAIR, Matrices(high, high_dy, high_dz))


@wp.func
def gather_plane(flesh: Flesh, cells: Cells, x: int) -> None:
    low_a, high_a, low_slope_a, high_slope_a = gather_line(flesh, cells, 3 * x)
    low_b, high_b, low_slope_b, high_slope_b = gather_line(flesh, cells, 3 * x + 1)
    low_c, high_c, low_slope_c, high_slope_c = gather_line(flesh, cells, 3 * x + 2)
    slopes = Matrices(low_slope_a, low_slope_b, low_slope_c)
    gather_side(cells.workspace, 9 * x, Matrices(low_a, low_b, low_c), slopes)
    slopes = Matrices(high_slope_a, high_slope_b, high_slope_c)
    gather_side(cells.workspace, 9 * x + PAIR, Matrices(high_a, high_b, high_c), slopes)


@wp.func
def gather_pair(workspace: wp.uint64, row: int) -> None:
    a, b = recall_matrices(workspace, row), recall_matrices(workspace, row + 9)
    c = recall_matrices(workspace, row + 18)
    low, high, low_dx, high_dx = interpolate(a.x, b.x, c.x)
    low_dy, high_dy, _low, _high = interpolate(a.y, b.y, c.y)
    low_dz, high_dz, _low, _high = interpolate(a.z, b.z, c.z)
    keep(workspace, row, Matrices(low_dx, low_dy, low_dz))
    keep(workspace, row + 9, Matrices(high_dx, high_dy, high_dz))
    keep(workspace, row + 18, low)
    keep(workspace, row + 21, high)


@wp.func
def gather(flesh: Flesh, cells: Cells) -> None:
    """G2P: give each particle its w and its slopes, in the guide's axes."""
    planes, pairs = int(3), int(4)  # variables, so that each loop's code is compiled once
    for x in range(planes):
        gather_plane(flesh, cells, x)
    for pair in range(pairs):
        gather_pair(cells.workspace, PAIR * pair)


@wp.func
def scatter_pair(workspace: wp.uint64, row: int) -> None:
    low, high = recall_matrices(workspace, row), recall_matrices(workspace, row + 9)
    values = distribute(
        recall_vectors(workspace, row + 18), recall_vectors(workspace, row + 21), low.x, high.x
    )
    dy, dz = distribute(low.y, high.y), distribute(low.z, high.z)
    keep(workspace, row, Matrices(values.x, dy.x, dz.x))
    keep(workspace, row + 9, Matrices(values.y, dy.y, dz.y))
    keep(workspace, row + 18, Matrices(values.z, dy.z, dz.z))


@wp.func
def scatter_side(workspace: wp.uint64, row: int) -> tuple[Matrices, Matrices]:
    low, high = recall_matrices(workspace, row), recall_matrices(workspace, row + 2 * PAIR)
    return distribute(low.x, high.x, low.y, high.y), distribute(low.z, high.z)


@wp.func
def scatter_line(
    flesh: Flesh, cells: Cells, nodes: wp.array[wp.vec4], line: int, impulses: Matrices
) -> None:
    add_to_nodes(nodes, flesh.stencils, cells.first, line, 0, times(cells.axes, impulses.x))
    add_to_nodes(nodes, flesh.stencils, cells.first, line, 1, times(cells.axes, impulses.y))
    add_to_nodes(nodes, flesh.stencils, cells.first, line, 2, times(cells.axes, impulses.z))


@wp.func
def scatter_plane(flesh: Flesh, cells: Cells, nodes: wp.array[wp.vec4], x: int) -> None:
    low, low_dz = scatter_side(cells.workspace, 9 * x)
    high, high_dz = scatter_side(cells.workspace, 9 * x + PAIR)
    scatter_line(flesh, cells, nodes, 3 * x, distribute(low.x, high.x, low_dz.x, high_dz.x))
    scatter_line(flesh, cells, nodes, 3 * x + 1, distribute(low.y, high.y, low_dz.y, high_dz.y))
    scatter_line(flesh, cells, nodes, 3 * x + 2, distribute(low.z, high.z, low_dz.z, high_dz.z))


@wp.func
def scatter(flesh: Flesh, cells: Cells, nodes: wp.array[wp.vec4]) -> None:
    """P2G. It is the transpose of `gather`, and reads what that writes."""
    planes, pairs = int(3), int(4)
    for pair in range(pairs):
        scatter_pair(cells.workspace, PAIR * pair)
    for x in range(planes):
        scatter_plane(flesh, cells, nodes, x)
