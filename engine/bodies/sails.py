"""Set up what force fields act on, and list their kernels."""

import numpy as np

from ..runtime.arrays import Arrays, table
from ..runtime.graphs import Stage
from ..shot import Array
from .blowing import Fields, Sail, blow_links, foresee_gains
from .prepared import Prepared

# The skin that catches as much as one prop does, m². A man then catches as much as a ragdoll of 11
# rigid bodies would in Blender, however many bones he has.
PROP_AREA = 0.16


def exposures_of(prepared: Prepared) -> Array:
    """(links,) see `Sail`."""
    if not prepared.is_driven:
        return np.full(len(prepared.rig.bones), float(not prepared.is_kinematic))
    links = prepared.rig.bone_links[prepared.skin.bones]
    areas = prepared.mesh.vertex_areas()[:, None] * prepared.skin.weights
    return np.bincount(links.ravel(), areas.ravel(), len(prepared.rig.bones)) / PROP_AREA


def add_sails(arrays: Arrays, bodies: list[Prepared], field_count: int) -> None:
    """If the shot has any fields."""
    if not field_count:
        return
    sails = table(Sail, arrays.counts["links"])
    for each in bodies:
        own, nodes = sails[each.rows["links"]], each.rows["nodes"]
        own["exposure"] = exposures_of(each)
        own["nodes"] = (nodes.start, nodes.stop) if each.is_soft else 0
    arrays.add({"sails": sails})
    arrays.counts["force_fields"] = field_count
    arrays.build("fields", Fields)


def blowing_stages(arrays: Arrays) -> list[Stage]:
    """Before the skeletons are solved."""
    if "fields" not in arrays.systems:
        return []
    return [Stage(arrays.kernel(blow_links, ("links", arrays.team)))]


def foresight_stage(arrays: Arrays, fps: float) -> Stage:
    """Before a frame is planned."""
    return Stage(arrays.kernel(foresee_gains, ("links", arrays.team), 1 / fps))
