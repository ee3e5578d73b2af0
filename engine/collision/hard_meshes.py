"""A hard mesh as the narrow phase needs it: each face's neighbours, and a tree of spheres."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grouping import next_in_group
from ..geometry.meshes import FLAT, Mesh, edge_bends, far_corners
from ..runtime.arrays import table
from ..shot import Array
from .arrays import Bound, Face

FACES_PER_LEAF = 8  # at most


def in_tree_order(mesh: Mesh) -> Mesh:
    """Each half of its faces lies together, and so does each half of those."""
    centres = mesh.vertices[mesh.triangles].mean(axis=1)
    return Mesh(mesh.vertices, mesh.triangles[cKDTree(centres, leafsize=2).indices])


def face_rows(mesh: Mesh, deforms: bool) -> Array:
    corners = mesh.triangles.ravel()
    fans = next_in_group(corners)
    is_bent = (np.bincount(mesh.edges, edge_bends(mesh) > FLAT) > 0)[mesh.edges] | deforms
    is_on_bend = np.zeros(len(mesh.vertices), bool)
    is_on_bend[corners[is_bent]] = True
    # The last corner of each ring answers for it.
    is_last = np.array([fans, mesh.across]) <= np.arange(len(corners))
    owns = is_last & [is_on_bend[corners], is_bent]
    bits = owns.reshape(2, -1, 3).swapaxes(0, 1).reshape(-1, 6) @ 2 ** np.arange(6)
    opposites = far_corners(mesh).reshape(-1, 3)
    return table(Face, len(bits), owns=bits, opposites=opposites, fans=fans.reshape(-1, 3))


def bound_rows(mesh: Mesh, is_walked: bool) -> Array:
    """For a mesh that is in tree order. If it is not walked, only the root is needed."""
    count, points = len(mesh.triangles), mesh.vertices[mesh.triangles].reshape(-1, 3)
    levels = []
    for level in range(is_walked * max(int(np.ceil(np.log2(count / FACES_PER_LEAF))), 0) + 1):
        limits = np.arange(2**level + 1) * count // 2**level
        starts = 3 * limits[:-1]
        centres = (np.minimum.reduceat(points, starts) + np.maximum.reduceat(points, starts)) / 2
        levers = points - np.repeat(centres, 3 * np.diff(limits), axis=0)
        radii = np.sqrt(np.maximum.reduceat(np.einsum("ni,ni->n", levers, levers), starts))
        ranges = np.c_[limits[:-1], limits[1:]]
        levels.append(table(Bound, len(starts), centre=centres, radius=radii, faces=ranges))
    return np.concatenate(levels, dtype=levels[0].dtype)
