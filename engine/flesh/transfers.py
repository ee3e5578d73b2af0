"""MLS transfers between a cell's eight particles and its 27 nodes, one axis at a time.

Particles keep their places on the grid, a quarter cell to either side of the middle node, so the
quadratic B-spline weights are constants, and particles in a plane or a line share partial sums.
"""

import warp as wp

from .arrays import Flesh
from .decoupling import decouple
from .nodes import add_to_nodes, read_nodes
from .packs import Matrices, Vectors, add, mul, times  # noqa: F401
from .workspace import keep_matrices, keep_vectors, recall_matrices, recall_vectors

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

    Two particles that differ only in x share 27 rows. Halfway through a transfer, those hold a
    value and its slopes along y and z, on each of the three planes of nodes.
    """
    pair, x = 27 * (slot & 3), slot >> 2
    return pair + 18 + 3 * x, pair + 9 * x


# Below, `Matrices` often holds three vectors along one axis.
@wp.func
def mix(weights: wp.vec3, line: Matrices) -> Vectors:
    return weights[0] * line.x + weights[1] * line.y + weights[2] * line.z


@wp.func
def spread(weights: wp.vec3, vector: Vectors) -> Matrices:
    return Matrices(weights[0] * vector, weights[1] * vector, weights[2] * vector)


@wp.func
def gather_node(flesh: Flesh, cells: Cells, line: int, z: int) -> Vectors:
    velocity = Vectors()
    read_nodes(flesh.node_velocities[0], flesh.stencils, cells.first, line, z, velocity)
    return decouple(cells.axes, velocity)


@wp.func
def gather_line(flesh: Flesh, cells: Cells, line: int) -> Matrices:
    low, middle = gather_node(flesh, cells, line, 0), gather_node(flesh, cells, line, 1)
    return Matrices(low, middle, gather_node(flesh, cells, line, 2))


@wp.func
def gather_plane(flesh: Flesh, cells: Cells, x: int) -> None:
    low, middle = gather_line(flesh, cells, 3 * x), gather_line(flesh, cells, 3 * x + 1)
    high = gather_line(flesh, cells, 3 * x + 2)
    for z in range(2):
        wz, sz = spline(z)
        line = Matrices(mix(wz, low), mix(wz, middle), mix(wz, high))
        line_dz = Matrices(mix(sz, low), mix(sz, middle), mix(sz, high))
        for y in range(2):
            wy, sy = spline(y)
            on_plane = Matrices(mix(wy, line), mix(sy, line), mix(wy, line_dz))
            keep_matrices(cells.workspace, 27 * (2 * y + z) + 9 * x, on_plane)


@wp.func
def gather_pair(workspace: wp.uint64, pair: int) -> None:
    low, middle = recall_matrices(workspace, 27 * pair), recall_matrices(workspace, 27 * pair + 9)
    high = recall_matrices(workspace, 27 * pair + 18)
    line = Matrices(low.x, middle.x, high.x)
    line_dy, line_dz = Matrices(low.y, middle.y, high.y), Matrices(low.z, middle.z, high.z)
    for x in range(2):
        wx, sx = spline(x)
        vector, matrix = rows_of(4 * x + pair)
        keep_vectors(workspace, vector, mix(wx, line))
        keep_matrices(
            workspace, matrix, Matrices(mix(sx, line), mix(wx, line_dy), mix(wx, line_dz))
        )


@wp.func
def gather(flesh: Flesh, cells: Cells) -> None:
    """G2P: give each particle its w, and ∇₀w per cell, in the guide's axes."""
    planes, pairs = int(3), int(4)  # variables, so that each loop's code is compiled once
    for x in range(planes):
        gather_plane(flesh, cells, x)
    for pair in range(pairs):
        gather_pair(cells.workspace, pair)


@wp.func
def scatter_pair(workspace: wp.uint64, pair: int) -> None:
    low_vector, low_matrix = rows_of(pair)
    high_vector, high_matrix = rows_of(4 + pair)
    low, low_slopes = recall_vectors(workspace, low_vector), recall_matrices(workspace, low_matrix)
    high, high_slopes = (
        recall_vectors(workspace, high_vector),
        recall_matrices(workspace, high_matrix),
    )
    w_low, s_low = spline(0)
    w_high, s_high = spline(1)
    for x in range(3):
        value = (
            w_low[x] * low + s_low[x] * low_slopes.x + w_high[x] * high + s_high[x] * high_slopes.x
        )
        dy = w_low[x] * low_slopes.y + w_high[x] * high_slopes.y
        dz = w_low[x] * low_slopes.z + w_high[x] * high_slopes.z
        keep_matrices(workspace, 27 * pair + 9 * x, Matrices(value, dy, dz))


@wp.func
def on_line(workspace: wp.uint64, x: int, y: int, z: int) -> tuple[Vectors, Vectors]:
    """What the particles on one side in z give to a line of nodes: by their weights and slopes."""
    low = recall_matrices(workspace, 27 * z + 9 * x)
    high = recall_matrices(workspace, 27 * (2 + z) + 9 * x)
    w_low, s_low = spline(0)
    w_high, s_high = spline(1)
    value = w_low[y] * low.x + s_low[y] * low.y + w_high[y] * high.x + s_high[y] * high.y
    return value, w_low[y] * low.z + w_high[y] * high.z


@wp.func
def scatter_plane(flesh: Flesh, cells: Cells, nodes: wp.array[wp.vec4], x: int) -> None:
    w_low, s_low = spline(0)
    w_high, s_high = spline(1)
    for y in range(3):
        low, low_dz = on_line(cells.workspace, x, y, 0)
        high, high_dz = on_line(cells.workspace, x, y, 1)
        for z in range(3):
            impulse = w_low[z] * low + s_low[z] * low_dz + w_high[z] * high + s_high[z] * high_dz
            add_to_nodes(
                nodes, flesh.stencils, cells.first, 3 * x + y, z, times(cells.axes, impulse)
            )


@wp.func
def scatter(flesh: Flesh, cells: Cells, nodes: wp.array[wp.vec4]) -> None:
    """P2G. It is the transpose of `gather`, and reads what that writes."""
    planes, pairs = int(3), int(4)
    for pair in range(pairs):
        scatter_pair(cells.workspace, pair)
    for x in range(planes):
        scatter_plane(flesh, cells, nodes, x)
