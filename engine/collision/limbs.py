"""Self-contact: each link's own piece of the surface, and which patches can touch it."""

import numpy as np
from scipy.spatial import cKDTree

from ..articulation.loose import loose_links
from ..bodies.prepared import Prepared
from ..geometry.vectors import unit
from ..shot import Array
from .tuning import FACING, SAME_SKIN


def touching_links(prepared: Prepared) -> Array:
    """(links,) those that meet any other. With only a weak tail, legs cross as they are keyed."""
    body = prepared.body
    if body.touches_itself and not body.touches_all_over:
        return loose_links(body, prepared.rig.bones)
    return np.full(len(prepared.rig.bones), body.touches_itself)


def limb_shapes(prepared: Prepared, middles: Array) -> tuple[list[Array], Array]:
    """Each limb's triangles, and (patches, limbs) whether the patch at each sample meets it.

    Links that share a joint share flesh, and never do. Of the rest, the later does the looking.
    """
    assert prepared.sampling and prepared.sample_skin
    surface, skin, rig = prepared.sampling.mesh, prepared.sample_skin, prepared.rig
    links = rig.bone_links[skin.bones[:, 0]]
    normals = unit(surface.vertex_normals())
    own, face_links = links[middles], links[surface.triangles[:, 0]]
    shapes, columns, is_touching = [], [], prepared.touching
    for link in np.unique(face_links):
        triangles = surface.triangles[face_links == link]
        samples = np.unique(triangles)
        distances, nearest = cKDTree(surface.vertices[samples]).query(surface.vertices[middles])
        faces_it = (normals[middles] * normals[samples[nearest]]).sum(axis=1) < FACING
        is_apart = faces_it | (distances > SAME_SKIN * prepared.size)
        can_touch = is_apart & (own > link) & (rig.parents[own] != link)
        can_touch &= is_touching[own] | is_touching[link]
        if can_touch.any():
            shapes.append(triangles)
            columns.append(can_touch)
    return shapes, np.array(columns, bool).reshape(-1, len(middles)).T
