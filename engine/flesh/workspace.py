"""A thread's working space for its cells: shared memory on a GPU, and its own cache on a CPU.

A loop cannot index registers, and one that was unrolled would outgrow a CPU's cache of code.
"""

import warp as wp

from ..runtime.threads import GPU_BLOCK, on_each_device
from .packs import PRELUDE, Matrices, Pack, Vectors

WORKSPACE_ROWS = 108  # packs
ROW = PRELUDE + on_each_device(
    f"float& own = ((float*)workspace)[{GPU_BLOCK} * row];",
    "float& own = ((float*)workspace)[4 * row];",
)


@wp.func_native(
    on_each_device(
        f"__shared__ float all[{WORKSPACE_ROWS * GPU_BLOCK}]; return (wp::uint64)(all + threadIdx.x);",
        "return (wp::uint64)rows.data;",
    )
)
def workspace_in(rows: wp.array[Pack]) -> wp.uint64: ...
@wp.func_native(ROW + "wp::vec4 out; P(out) = P(own); return out;")
def recall(workspace: wp.uint64, row: int) -> Pack: ...
@wp.func_native(ROW + "P(own) = P(value);")
def keep(workspace: wp.uint64, row: int, value: Pack) -> None: ...


@wp.func
def recall_vectors(workspace: wp.uint64, row: int) -> Vectors:
    return Vectors(recall(workspace, row), recall(workspace, row + 1), recall(workspace, row + 2))


@wp.func
def recall_matrices(workspace: wp.uint64, row: int) -> Matrices:
    x, y = recall_vectors(workspace, row), recall_vectors(workspace, row + 3)
    return Matrices(x, y, recall_vectors(workspace, row + 6))


@wp.func
def keep_vectors(workspace: wp.uint64, row: int, value: Vectors) -> None:
    keep(workspace, row, value.x)
    keep(workspace, row + 1, value.y)
    keep(workspace, row + 2, value.z)


@wp.func
def keep_matrices(workspace: wp.uint64, row: int, value: Matrices) -> None:
    keep_vectors(workspace, row, value.x)
    keep_vectors(workspace, row + 3, value.y)
    keep_vectors(workspace, row + 6, value.z)
