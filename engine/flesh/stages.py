"""The kernels that move flesh."""

from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from .hysteresis import ELASTIC_BOUNCE, recover_props
from .jiggle import jolt_links
from .kabsch import track_bones
from .mpm import transfer_cells, update_nodes
from .packs import CELLS_PER_PACK


def jolt_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(jolt_links, "links"))


def mpm_stages(arrays: Arrays) -> list[Stage]:
    """The particles, and then the grid."""
    threads = CELLS_PER_PACK if arrays.device.is_cuda else 1  # for a pack
    transfer = arrays.kernel(transfer_cells, (arrays.counts["cells"] // CELLS_PER_PACK, threads))
    has_hysteresis = bool((arrays.table("materials")["bounce"] < ELASTIC_BOUNCE).any())
    recover = arrays.kernel(recover_props, "materials" if has_hysteresis else 0)
    return [Stage(transfer, is_parallel=True), Stage(recover, arrays.kernel(update_nodes, "nodes"))]


def kabsch_stage(arrays: Arrays) -> Stage:
    """Once the links have their momenta."""
    return Stage(arrays.kernel(track_bones, "links" if arrays.counts["cells"] else 0))
