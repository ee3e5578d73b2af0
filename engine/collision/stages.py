"""The kernels that find a substep's contacts."""

import warp as wp

from ..bodies.prepared import Prepared
from ..bodies.surface import place_points
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from .broad_phase import cull_patches
from .floors import remember_floors
from .narrow_phase import find_contacts
from .pairs import find_pair_contacts

PATCH_BLOCK = 2  # only a few neighbouring patches may have all the work


def shape_stages(arrays: Arrays, deforming: list[tuple[Prepared, list[wp.Mesh]]]) -> list[Stage]:
    """Put the meshes that deform where they are now."""
    ranges = [prepared.rows["samples"] for prepared, _ in deforming]
    placing = [arrays.kernel(place_points, rows.stop - rows.start, rows.start) for rows in ranges]
    meshes = [mesh for _, own in deforming for mesh in own]
    return [Stage(*placing, meshes)]


def floor_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(remember_floors, "bodies"))


def detection_stage(arrays: Arrays) -> Stage:
    return Stage(
        arrays.kernel(cull_patches, "patches"),
        arrays.kernel(find_contacts, ("patches", arrays.team), block=PATCH_BLOCK),
        arrays.kernel(find_pair_contacts, "pairs", block=1),
    )
