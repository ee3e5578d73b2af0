"""The kernels that find a substep's contacts."""

import warp as wp

from ..bodies.prepared import Prepared
from ..bodies.surface import place_points
from ..kinematics.clock import RECORD_ALL, is_limb_substep
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from .arrays import Collision
from .broad_phase import cull_patches
from .floors import remember_floors
from .narrow_phase import find_contacts
from .pairs import find_pair_contacts

PATCH_BLOCK = 2  # only a few neighbouring patches may have all the work


@wp.kernel
def ask_for_meshes(collision: Collision) -> None:
    clock = collision.clock[0]
    is_shown = clock.substep > 0 and clock.recording == RECORD_ALL
    is_sought = clock.substep < clock.substeps and is_limb_substep(clock)
    collision.are_meshes_due[0] = int(is_shown or is_sought or not clock.meshes_may_lag)


def shape_stages(arrays: Arrays, deforming: list[tuple[Prepared, list[wp.Mesh]]]) -> list[Stage]:
    """Put the meshes that deform where they are now."""
    ranges = [prepared.rows["samples"] for prepared, _ in deforming]
    placing = [arrays.kernel(place_points, rows.stop - rows.start, rows.start) for rows in ranges]
    meshes = [mesh for _, own in deforming for mesh in own]
    when_due = Stage(*placing, meshes, when=arrays.systems["collision"].are_meshes_due)
    return [Stage(arrays.kernel(ask_for_meshes, 1), when_due)] if deforming else []


def floor_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(remember_floors, "bodies"))


def detection_stage(arrays: Arrays) -> Stage:
    return Stage(
        arrays.kernel(cull_patches, "patches"),
        arrays.kernel(find_contacts, ("patches", arrays.team), block=PATCH_BLOCK),
        arrays.kernel(find_pair_contacts, "pairs", block=1),
    )
