"""A thread's working space for its cells: shared memory on a GPU, and its own cache on a CPU.

A loop cannot index registers, and one that was unrolled would outgrow a CPU's cache of code.
"""

import warp as wp

from ..runtime.threads import GPU_BLOCK, on_each_device
from .packs import PRELUDE, Matrices, Pack, Vectors

WORKSPACE_ROWS = 108  # packs
SHARED = f"__shared__ float all[{WORKSPACE_ROWS * GPU_BLOCK}];"
# Each pack of a `value`, and its place from that row on.
EACH_ROW = f"""{PRELUDE} const long long step = {on_each_device(str(GPU_BLOCK), "4")};
float* rows = (float*)workspace + step * row;
_Pragma("unroll") for (int n = 0; n < sizeof(value) / 16; ++n)"""
RECALL = EACH_ROW + " P(((float*)&value)[4 * n]) = P(rows[step * n]);"
KEEP = EACH_ROW + " P(rows[step * n]) = P(((float*)&value)[4 * n]);"


@wp.func_native(
    on_each_device(
        SHARED + "return (wp::uint64)(all + threadIdx.x);", "return (wp::uint64)rows.data;"
    )
)
def workspace_in(rows: wp.array[Pack]) -> wp.uint64: ...
@wp.func_native(RECALL)
def read_vectors(workspace: wp.uint64, row: int, value: wp.ref[Vectors]) -> None: ...
@wp.func_native(RECALL)
def read_matrices(workspace: wp.uint64, row: int, value: wp.ref[Matrices]) -> None: ...
@wp.func_native(KEEP)
def keep(workspace: wp.uint64, row: int, value: Vectors) -> None: ...
@wp.func_native(KEEP)
def keep(workspace: wp.uint64, row: int, value: Matrices) -> None: ...


@wp.func
def recall_vectors(workspace: wp.uint64, row: int) -> Vectors:
    value = Vectors()
    read_vectors(workspace, row, value)
    return value


@wp.func
def recall_matrices(workspace: wp.uint64, row: int) -> Matrices:
    value = Matrices()
    read_matrices(workspace, row, value)
    return value
