"""The kernels that find a substep's contacts."""

import warp as wp

from ..bodies.prepared import Prepared
from ..bodies.surface import place_points
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from ..runtime.threads import Thread
from .broad_phase import cull_patches
from .floors import remember_floors
from .narrow_phase import find_contacts
from .pairs import find_pair_contacts

PATCH_THREADS_ON_GPU = 32


def shape_stages(arrays: Arrays, deforming: list[tuple[Prepared, list[wp.Mesh]]]) -> list[Stage]:
    """Put the meshes that deform where they are now."""
    ranges = [prepared.rows["samples"] for prepared, _ in deforming]
    placing = [arrays.kernel(place_points, rows.stop - rows.start, rows.start) for rows in ranges]
    meshes = sorted((mesh for _, own in deforming for mesh in own), key=lambda m: len(m.indices))

    def refit(thread: Thread) -> None:
        for mesh in meshes[thread.index :: thread.count]:
            mesh.refit()

    return [Stage(*placing, is_parallel=True), Stage(refit, is_parallel=True)] * bool(meshes)


def floor_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(remember_floors, "bodies"))


def detection_stage(arrays: Arrays) -> Stage:
    """A thread needs only its own patches' lists, so the threads need not meet in between."""
    threads = PATCH_THREADS_ON_GPU if arrays.device.is_cuda else 1
    return Stage(
        arrays.kernel(cull_patches, "patches"),
        arrays.kernel(find_contacts, ("patches", threads), threads),
        arrays.kernel(find_pair_contacts, "pairs"),
        is_parallel=True,
    )
