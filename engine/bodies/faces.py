"""A hard mesh as the narrow phase needs it: each face's neighbours, and a tree of spheres."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grouping import next_in_group
from ..geometry.vectors import unit
from ..mpm import state
from ..shot import Array
from .meshes import Mesh
from .rows import table

FACES_PER_LEAF = 8  # at most
FLAT = 1e-4  # rad; an edge that bends less touches nothing that its faces do not


def in_tree_order(mesh: Mesh) -> Mesh:
    """Each half of its faces lies together, and so does each half of those."""
    centres = mesh.vertices[mesh.triangles].mean(axis=1)
    return Mesh(mesh.vertices, mesh.triangles[cKDTree(centres, leafsize=2).indices])


def far_corners(mesh: Mesh) -> Array:
    """(3 N,) for the edge from each corner, the far corner of the face across it, or its own."""
    return mesh.across - mesh.across % 3 + (mesh.across + 2) % 3


def edge_bends(mesh: Mesh) -> Array:
    """(3 N,) how far from flat the edge from each corner is, rad. A border is folded right back."""
    normals, corners = unit(mesh.face_normals()), mesh.triangles.ravel()
    cosines = np.einsum("nki,ni->nk", normals[mesh.across.reshape(-1, 3) // 3], normals).ravel()
    # Faces that are wound alike run along their edge in opposite ways.
    return np.arccos(np.where(corners == corners[mesh.across], -cosines, cosines).clip(-1, 1))


def face_rows(mesh: Mesh, deforms: bool) -> Array:
    corners = mesh.triangles.ravel()
    fans = next_in_group(corners)
    is_bent = (np.bincount(mesh.edges, edge_bends(mesh) > FLAT) > 0)[mesh.edges] | deforms
    is_on_bend = np.zeros(len(mesh.vertices), bool)
    is_on_bend[corners[is_bent]] = True
    # The last corner of each ring answers for it.
    owns = (np.array([fans, mesh.across]) <= np.arange(len(corners))) & [
        is_on_bend[corners],
        is_bent,
    ]
    return table(
        state.Face,
        len(mesh.triangles),
        owns=owns.reshape(2, -1, 3).swapaxes(0, 1).reshape(-1, 6) @ 2 ** np.arange(6),
        opposites=far_corners(mesh).reshape(-1, 3),
        fans=fans.reshape(-1, 3),
    )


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
        levels.append(table(state.Bound, len(starts), centre=centres, radius=radii, faces=ranges))
    return np.concatenate(levels, dtype=levels[0].dtype)
