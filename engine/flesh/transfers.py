"""MLS transfers between a cell's eight particles and its 27 nodes, one axis at a time.

Particles keep their places on the grid, a quarter cell to either side of the middle node, so the
quadratic B-spline weights are constants, and particles in a plane or a line share partial sums.
"""

import warp as wp

from .arrays import Flesh
from .packs import PRELUDE, Matrices, Pack, Vectors, add, mul, read, write  # noqa: F401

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


# Three nodes along z are neighbours in memory, so one index serves a line of them.
EACH_CELL = (
    f"""{PRELUDE} _Pragma("unroll") for (int k = 0; k < sizeof(pack) / sizeof(float); ++k)"""
)
NUMBER = "((float*)(nodes.data + stencils.data[27 * (cell + k) + line]))[number]"


@wp.func_native(f"wp::vec4 out; {EACH_CELL} out[k] = {NUMBER}; return out;")
def read_nodes(
    nodes: wp.array[wp.vec3], stencils: wp.array2d[int], cell: int, line: int, number: int
) -> Pack: ...
@wp.func_native(f"{EACH_CELL} wp::atomic_add(&{NUMBER}, value[k]);")
def add_to_nodes(
    nodes: wp.array[wp.vec3],
    stencils: wp.array2d[int],
    cell: int,
    line: int,
    number: int,
    value: Pack,
) -> None: ...


@wp.struct
class Cells:
    """Those of one thread."""

    first: int  # the first of them
    particles: int  # the first of their eight packs
    place: int  # in each pack, where they begin
    body: int


# Below, one component of a field is `Vectors` on a line of nodes, and `Matrices` on a plane.
@wp.func
def mix(weights: wp.vec3, plane: Matrices) -> Vectors:
    return weights[0] * plane.x + weights[1] * plane.y + weights[2] * plane.z


@wp.func
def mix(weights: wp.vec3, line: Vectors) -> Pack:
    return weights[0] * line.x + weights[1] * line.y + weights[2] * line.z


@wp.func
def spread(weights: wp.vec3, line: Vectors) -> Matrices:
    return Matrices(weights[0] * line, weights[1] * line, weights[2] * line)


@wp.func
def spread(weights: wp.vec3, value: Pack) -> Vectors:
    return Vectors(weights[0] * value, weights[1] * value, weights[2] * value)


@wp.func
def gather_line(flesh: Flesh, nodes: wp.array[wp.vec3], cell: int, line: int, axis: int) -> Vectors:
    return Vectors(
        read_nodes(nodes, flesh.stencils, cell, line, axis),
        read_nodes(nodes, flesh.stencils, cell, line, axis + 3),
        read_nodes(nodes, flesh.stencils, cell, line, axis + 6),
    )


@wp.func
def gather_plane(flesh: Flesh, nodes: wp.array[wp.vec3], cell: int, x: int, axis: int) -> Matrices:
    return Matrices(
        gather_line(flesh, nodes, cell, 9 * x, axis),
        gather_line(flesh, nodes, cell, 9 * x + 3, axis),
        gather_line(flesh, nodes, cell, 9 * x + 6, axis),
    )


@wp.func
def gather(flesh: Flesh, cells: Cells, axis: int) -> None:
    """G2P: give each particle one component of its w and of ∇₀w, per cell."""
    low = gather_plane(flesh, flesh.node_velocities, cells.first, 0, axis)
    middle = gather_plane(flesh, flesh.node_velocities, cells.first, 1, axis)
    high = gather_plane(flesh, flesh.node_velocities, cells.first, 2, axis)
    for x in range(2):
        wx, sx = spline(x)
        plane = wx[0] * low + wx[1] * middle + wx[2] * high
        plane_dx = sx[0] * low + sx[1] * middle + sx[2] * high
        for y in range(2):
            wy, sy = spline(y)
            line, line_dx, line_dy = mix(wy, plane), mix(wy, plane_dx), mix(sy, plane)
            for z in range(2):
                wz, sz = spline(z)
                pack = cells.particles + 4 * x + 2 * y + z
                write(flesh.velocities, pack, axis, cells.place, mix(wz, line))
                write(flesh.gradients, pack, axis, cells.place, mix(wz, line_dx))
                write(flesh.gradients, pack, 3 + axis, cells.place, mix(wz, line_dy))
                write(flesh.gradients, pack, 6 + axis, cells.place, mix(sz, line))


@wp.func
def particle_on_line(flesh: Flesh, pack: int, place: int, z: int, axis: int) -> Matrices:
    """What it gives to its line of nodes: by their weights, and their slopes along x and y."""
    wz, sz = spline(z)
    momentum = spread(wz, read(flesh.velocities, pack + z, axis, place))
    return Matrices(
        momentum + spread(sz, read(flesh.gradients, pack + z, 6 + axis, place)),
        spread(wz, read(flesh.gradients, pack + z, axis, place)),
        spread(wz, read(flesh.gradients, pack + z, 3 + axis, place)),
    )


@wp.func
def line_on_plane(
    flesh: Flesh, pack: int, place: int, y: int, axis: int
) -> tuple[Matrices, Matrices]:
    wy, sy = spline(y)
    line = particle_on_line(flesh, pack + 2 * y, place, 0, axis)
    line += particle_on_line(flesh, pack + 2 * y, place, 1, axis)
    return spread(wy, line.x) + spread(sy, line.z), spread(wy, line.y)


@wp.func
def plane_of_particles(flesh: Flesh, cells: Cells, x: int, axis: int) -> tuple[Matrices, Matrices]:
    first, first_dx = line_on_plane(flesh, cells.particles + 4 * x, cells.place, 0, axis)
    second, second_dx = line_on_plane(flesh, cells.particles + 4 * x, cells.place, 1, axis)
    return first + second, first_dx + second_dx


@wp.func
def scatter_line(
    flesh: Flesh, nodes: wp.array[wp.vec3], cell: int, line: int, axis: int, values: Vectors
) -> None:
    add_to_nodes(nodes, flesh.stencils, cell, line, axis, values.x)
    add_to_nodes(nodes, flesh.stencils, cell, line, axis + 3, values.y)
    add_to_nodes(nodes, flesh.stencils, cell, line, axis + 6, values.z)


@wp.func
def scatter(flesh: Flesh, cells: Cells, nodes: wp.array[wp.vec3], axis: int) -> None:
    """P2G, for one component. It is the transpose of `gather`, and reads what that writes."""
    low, low_dx = plane_of_particles(flesh, cells, 0, axis)
    high, high_dx = plane_of_particles(flesh, cells, 1, axis)
    w_low, s_low = spline(0)
    w_high, s_high = spline(1)
    for x in range(3):
        plane = w_low[x] * low + s_low[x] * low_dx + w_high[x] * high + s_high[x] * high_dx
        scatter_line(flesh, nodes, cells.first, 9 * x, axis, plane.x)
        scatter_line(flesh, nodes, cells.first, 9 * x + 3, axis, plane.y)
        scatter_line(flesh, nodes, cells.first, 9 * x + 6, axis, plane.z)
