"""The kernels that move flesh."""

from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from .grid_update import collect_velocities, update_nodes
from .hysteresis import ELASTIC_BOUNCE, recover_props
from .jiggle import jolt_links
from .kabsch import track_bones
from .mpm import transfer_cells
from .packs import CELLS_PER_PACK

# The fewest for each thread. With more, threads end closer together, but share more nodes.
BLOCKS = 6


def block_of(arrays: Arrays, items: int) -> int:
    return 1 << max((items // (BLOCKS * arrays.counts["threads"])).bit_length() - 1, 0)


def collecting_stage(arrays: Arrays) -> Stage:
    """Once all contacts have pushed."""
    nodes = arrays.counts["nodes"] * (arrays.counts["threads"] > 1)
    return Stage(arrays.kernel(collect_velocities, nodes, block=block_of(arrays, nodes)))


def jolt_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(jolt_links, "links"))


def mpm_stages(arrays: Arrays) -> list[Stage]:
    """The particles, and then the grid."""
    threads = CELLS_PER_PACK if arrays.device.is_cuda else 1  # for a pack
    packs, nodes = arrays.counts["cells"] // CELLS_PER_PACK, arrays.counts["nodes"]
    transfer = arrays.kernel(transfer_cells, (packs, threads), block=block_of(arrays, packs))
    update = arrays.kernel(update_nodes, nodes, block=block_of(arrays, nodes))
    has_hysteresis = bool((arrays.table("materials")["bounce"] < ELASTIC_BOUNCE).any())
    props = arrays.counts["materials"] * has_hysteresis
    return [Stage(transfer, arrays.kernel(recover_props, (props, arrays.team), block=1), update)]


def kabsch_stage(arrays: Arrays) -> Stage:
    """Once the links have their momenta."""
    return Stage(arrays.kernel(track_bones, "links" if arrays.counts["cells"] else 0))
