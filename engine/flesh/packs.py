"""Arithmetic on packs: one quantity of four cells, which a CPU holds in one vector register.

A GPU thread takes a single cell. It keeps that in the first place of each pack, and its compiler
drops the other three. A module that imports `add`, `sub` and `mul` gets them as +, - and *.
"""

from typing import TypeAlias

import warp as wp

CELLS_PER_PACK = 4
Pack: TypeAlias = wp.vec4


@wp.struct
class Vectors:
    x: Pack
    y: Pack
    z: Pack


@wp.struct
class Matrices:
    """By columns."""

    x: Vectors
    y: Vectors
    z: Vectors


# P(x) is what a thread has of a pack, and AT is a number in an array of structs of packs.
PRELUDE = """
#ifdef __CUDA_ARCH__
typedef float pack;
#define SQRT sqrtf
#define MOST
#define IN(a, place) a
#define WITH(a, place, value) value
#else
typedef float pack __attribute__((vector_size(16), aligned(4), may_alias));
#define SQRT __builtin_elementwise_sqrt
#define MOST __builtin_reduce_max
#define IN(a, place) a[place]
#define WITH(a, place, value) (pack{0, 1, 2, 3} == (float)place ? value - pack{} : a)
#endif
#define P(x) (*(pack*)&(x))
#define AT ((float*)(packs.data + index) + place)[4 * row]
"""
FUSE = "#ifndef __CUDA_ARCH__\n#pragma clang fp contract(on)\n#endif"  # this product, and no other
READ = PRELUDE + "wp::vec4 out; P(out) = P(AT); return out;"
STORE = f"""{PRELUDE} _Pragma("unroll")
for (int row = 0; row < sizeof(value) / 16; ++row) P(AT) = P(((float*)&value)[4 * row]);"""


def in_each_place(expression: str) -> str:
    return f"{PRELUDE} P(a) = {expression}; return a;"


@wp.func_native(PRELUDE + "return sizeof(pack) / sizeof(float);")
def cells_per_thread() -> int: ...
@wp.func_native(PRELUDE + "return MOST(P(a)) > limit;")
def any_above(a: Pack, limit: float) -> bool: ...
@wp.func_native(in_each_place("P(a) + P(b)"))
def add(a: Pack, b: Pack) -> Pack: ...
@wp.func_native(in_each_place("P(a) - P(b)"))
def sub(a: Pack, b: Pack) -> Pack: ...
@wp.func_native(in_each_place("P(a) * P(b)"))
def mul(a: Pack, b: Pack) -> Pack: ...
@wp.func_native(FUSE + in_each_place("P(a) - P(b) * P(c)"))
def less_product(a: Pack, b: Pack, c: Pack) -> Pack: ...
@wp.func_native(PRELUDE + "return IN(P(a), place);")
def item(a: Pack, place: int) -> float: ...
@wp.func_native(in_each_place("WITH(P(a), place, value)"))
def with_item(a: Pack, place: int, value: float) -> Pack: ...
@wp.func_native(in_each_place("P(a) / P(b)"))
def over(a: Pack, b: Pack) -> Pack: ...
@wp.func_native(in_each_place("P(a) < P(b) ? P(a) : P(b)"))
def least(a: Pack, b: Pack) -> Pack: ...
@wp.func_native(in_each_place("P(a) > P(b) ? P(a) : P(b)"))
def greatest(a: Pack, b: Pack) -> Pack: ...
@wp.func_native(in_each_place("SQRT(P(a))"))
def root(a: Pack) -> Pack: ...
@wp.func_native(READ)
def read(packs: wp.array[Vectors], index: int, row: int, place: int) -> Pack: ...
@wp.func_native(READ)
def read(packs: wp.array[Matrices], index: int, row: int, place: int) -> Pack: ...
@wp.func_native(STORE)
def store(packs: wp.array[Vectors], index: int, place: int, value: Vectors) -> None: ...
@wp.func_native(STORE)
def store(packs: wp.array[Matrices], index: int, place: int, value: Matrices) -> None: ...
@wp.func_native(PRELUDE + "return AT;")
def number(packs: wp.array[Matrices], index: int, row: int, place: int) -> float: ...
@wp.func_native(PRELUDE + "return AT;")
def number(packs: wp.array[Vectors], index: int, row: int, place: int) -> float: ...


@wp.func
def load(packs: wp.array[Vectors], index: int, place: int) -> Vectors:
    """A thread's share of an item, which begins at that place."""
    return Vectors(
        read(packs, index, 0, place), read(packs, index, 1, place), read(packs, index, 2, place)
    )


@wp.func
def load_column(packs: wp.array[Matrices], index: int, row: int, place: int) -> Vectors:
    x, y = read(packs, index, row, place), read(packs, index, row + 1, place)
    return Vectors(x, y, read(packs, index, row + 2, place))


@wp.func
def load(packs: wp.array[Matrices], index: int, place: int) -> Matrices:
    x, y = load_column(packs, index, 0, place), load_column(packs, index, 3, place)
    return Matrices(x, y, load_column(packs, index, 6, place))


@wp.func
def add(a: Vectors, b: Vectors) -> Vectors:
    return Vectors(a.x + b.x, a.y + b.y, a.z + b.z)


@wp.func
def add(a: Matrices, b: Matrices) -> Matrices:
    return Matrices(a.x + b.x, a.y + b.y, a.z + b.z)


@wp.func
def sub(a: Vectors, b: Vectors) -> Vectors:
    return Vectors(a.x - b.x, a.y - b.y, a.z - b.z)


@wp.func
def sub(a: Matrices, b: Matrices) -> Matrices:
    return Matrices(a.x - b.x, a.y - b.y, a.z - b.z)


@wp.func
def mul(a: Pack, b: Vectors) -> Vectors:
    return Vectors(a * b.x, a * b.y, a * b.z)


@wp.func
def mul(a: Pack, b: Matrices) -> Matrices:
    return Matrices(a * b.x, a * b.y, a * b.z)


@wp.func
def mul(a: float, b: Pack) -> Pack:
    return Pack(a) * b


@wp.func
def mul(a: float, b: Vectors) -> Vectors:
    return Pack(a) * b


@wp.func
def mul(a: float, b: Matrices) -> Matrices:
    return Pack(a) * b


@wp.func
def times(a: Matrices, b: Vectors) -> Vectors:
    return b.x * a.x + b.y * a.y + b.z * a.z


@wp.func
def times(a: Matrices, b: Matrices) -> Matrices:
    return Matrices(times(a, b.x), times(a, b.y), times(a, b.z))


@wp.func
def dot(a: Vectors, b: Vectors) -> Pack:
    return a.x * b.x + a.y * b.y + a.z * b.z


@wp.func
def dot(a: Matrices, b: Matrices) -> Pack:
    return dot(a.x, b.x) + dot(a.y, b.y) + dot(a.z, b.z)


@wp.func
def cross(a: Vectors, b: Vectors) -> Vectors:
    x, y = less_product(a.y * b.z, a.z, b.y), less_product(a.z * b.x, a.x, b.z)
    return Vectors(x, y, less_product(a.x * b.y, a.y, b.x))


@wp.func
def transposed(m: Matrices) -> Matrices:
    return Matrices(
        Vectors(m.x.x, m.y.x, m.z.x), Vectors(m.x.y, m.y.y, m.z.y), Vectors(m.x.z, m.y.z, m.z.z)
    )


@wp.func
def plus_identity(m: Matrices) -> Matrices:
    one = Pack(1.0)
    x, y = Vectors(m.x.x + one, m.x.y, m.x.z), Vectors(m.y.x, m.y.y + one, m.y.z)
    return Matrices(x, y, Vectors(m.z.x, m.z.y, m.z.z + one))


@wp.func
def share_within(limit: Pack, squared_length: Pack) -> Pack:
    """The factor that shortens something to the limit, if it is longer."""
    return least(Pack(1.0), over(limit, root(squared_length + Pack(1e-30))))


@wp.func
def item(v: Vectors, place: int) -> wp.vec3:
    return wp.vec3(item(v.x, place), item(v.y, place), item(v.z, place))


@wp.func
def item(m: Matrices, place: int) -> wp.mat33:
    return wp.matrix_from_cols(item(m.x, place), item(m.y, place), item(m.z, place))


@wp.func
def with_item(v: Vectors, place: int, value: wp.vec3) -> Vectors:
    x, y = with_item(v.x, place, value[0]), with_item(v.y, place, value[1])
    return Vectors(x, y, with_item(v.z, place, value[2]))


@wp.func
def with_item(m: Matrices, place: int, value: wp.mat33) -> Matrices:
    x, y = with_item(m.x, place, value[:, 0]), with_item(m.y, place, value[:, 1])
    return Matrices(x, y, with_item(m.z, place, value[:, 2]))
