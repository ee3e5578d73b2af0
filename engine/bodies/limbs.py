"""Self-contact: each part's own piece of the surface, and which patches can touch it."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.vectors import unit
from ..mpm.touching import FACING, SAME_SKIN
from ..shot import Array
from .prepared import Prepared


def limb_shells(prepared: Prepared, middles: Array) -> tuple[list[Array], Array]:
    """Each limb's triangles, and (patches, limbs) whether the patch at each sample meets it.

    Parts that share a joint share flesh, and never do. Of the rest, the later does the looking.
    """
    assert prepared.sampling and prepared.sample_skin
    surface, skin, rig = prepared.sampling.mesh, prepared.sample_skin, prepared.rig
    parts = rig.bone_parts[skin.bones[:, 0]]
    normals = unit(surface.vertex_normals())
    own, face_parts = parts[middles], parts[surface.triangles[:, 0]]
    shells, columns = [], []
    for part in np.unique(face_parts):
        triangles = surface.triangles[face_parts == part]
        samples = np.unique(triangles)
        distances, nearest = cKDTree(surface.vertices[samples]).query(surface.vertices[middles])
        faces_it = (normals[middles] * normals[samples[nearest]]).sum(axis=1) < FACING
        is_apart = faces_it | (distances > SAME_SKIN * prepared.size)
        can_touch = is_apart & (own > part) & (rig.parents[own] != part)
        if can_touch.any():
            shells.append(triangles)
            columns.append(can_touch)
    return shells, np.array(columns, bool).reshape(-1, len(middles)).T
