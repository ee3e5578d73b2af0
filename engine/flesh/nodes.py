"""Read and add to the grid's nodes. Each is four numbers wide, to fill a vector register.

Three nodes along z are neighbours in memory, so the first stands for a line of them.
"""

import warp as wp

from ..runtime.threads import on_each_device
from .packs import PRELUDE, Vectors

LINES = 9  # around a cell

# `at` is an aligned node, and ADD adds to one. Cards from Hopper on do that in one instruction.
NODES = on_each_device(
    """typedef wp::vec4 node;
#if __CUDA_ARCH__ >= 900
#define ADD(n, v) asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" \\
    :: "l"(&at[n]), "f"((v)[0]), "f"((v)[1]), "f"((v)[2]), "f"(0.0f))
#else
#define ADD(n, v) wp::atomic_add((wp::vec3*)&at[n], wp::vec3((v)[0], (v)[1], (v)[2]))
#endif
node* at = (node*)__builtin_assume_aligned(nodes.data, 16);""",
    """typedef float node __attribute__((vector_size(16), aligned(4), may_alias));
#define ADD(n, v) at[n] += (v)
node* at = (node*)nodes.data;""",
)
# From four nodes to the packs of their components, or back.
TRANSPOSE = """
#define MIX __builtin_shufflevector
typedef long long halves __attribute__((vector_size(16)));
halves e = (halves)MIX(a, b, 0, 4, 1, 5), f = (halves)MIX(a, b, 2, 6, 3, 7);
halves g = (halves)MIX(c, d, 0, 4, 1, 5), h = (halves)MIX(c, d, 2, 6, 3, 7);
a = (pack)MIX(e, g, 0, 2), b = (pack)MIX(e, g, 1, 3);
c = (pack)MIX(f, h, 0, 2), d = (pack)MIX(f, h, 1, 3);
"""
OF_CELLS = f"""{PRELUDE}{NODES} at += z;
const int* n = stencils.data + {LINES} * cell + line; const int m = {LINES};"""


@wp.func_native(
    OF_CELLS
    + on_each_device(
        "node own = at[n[0]]; pack a = own[0], b = own[1], c = own[2];",
        "pack a = at[n[0]], b = at[n[m]], c = at[n[2 * m]], d = at[n[3 * m]];" + TRANSPOSE,
    )
    + "P(into.x) = a, P(into.y) = b, P(into.z) = c;"
)
def read_nodes(
    nodes: wp.array[wp.vec4],
    stencils: wp.array2d[int],
    cell: int,
    line: int,
    z: int,
    into: wp.ref[Vectors],
) -> None:
    """One for each of a thread's cells."""


@wp.func_native(
    OF_CELLS
    + "pack a = P(values.x), b = P(values.y), c = P(values.z), d = {};"
    + on_each_device(
        "ADD(n[0], node(a, b, c, d));",
        TRANSPOSE + "ADD(n[0], a); ADD(n[m], b); ADD(n[2 * m], c); ADD(n[3 * m], d);",
    )
)
def add_to_nodes(
    nodes: wp.array[wp.vec4],
    stencils: wp.array2d[int],
    cell: int,
    line: int,
    z: int,
    values: Vectors,
) -> None: ...


@wp.func_native(
    NODES
    + "at += first; *(node*)&total += at[0] * w[0] + at[1] * w[1] + at[2] * w[2]; return total;"
)
def mix_line(nodes: wp.array[wp.vec4], first: int, w: wp.vec3, total: wp.vec4) -> wp.vec4:
    """That total, plus the line by those weights."""


@wp.func_native(NODES + "for (int z = 0; z < 3; ++z) ADD(first + z, *(node*)&value * w[z]);")
def add_to_line(nodes: wp.array[wp.vec4], first: int, w: wp.vec3, value: wp.vec4) -> None: ...


@wp.func_native("return *(wp::vec3*)(numbers.data + first);")
def line_of(numbers: wp.array[float], first: int) -> wp.vec3:
    """Where each node has one number."""


@wp.func_native("wp::atomic_add((wp::vec3*)(numbers.data + first), line);")
def add_line(numbers: wp.array[float], first: int, line: wp.vec3) -> None: ...


@wp.func_native("*(wp::vec3*)(numbers.data + first) = wp::vec3();")
def clear_line(numbers: wp.array[float], first: int) -> None: ...


@wp.func
def as_node(vector: wp.vec3) -> wp.vec4:
    return wp.vec4(vector[0], vector[1], vector[2], 0.0)


@wp.func
def as_vector(node: wp.vec4) -> wp.vec3:
    return wp.vec3(node[0], node[1], node[2])
