"""A hard mesh as the narrow phase needs it: each face's neighbours, and a tree of spheres."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import unit
from ..grouping import group_best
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


def next_in_ring(groups: Array) -> Array:
    """For each row, the next of the same group, and for the last the first."""
    order = np.argsort(groups, kind="stable")
    following = np.arange(1, len(order) + 1)
    ends = np.nonzero(np.diff(groups[order], append=-1))[0]
    following[ends] = np.r_[0, ends[:-1] + 1]
    rings = np.empty(len(order), np.int32)
    rings[order] = order[following]
    return rings


def far_corners(mesh: Mesh) -> Array:
    """(3 N,) for the edge from each corner, the far corner of the face across it, or its own."""
    across = next_in_ring(mesh.edges)
    return across - across % 3 + (across + 2) % 3


def edge_bends(mesh: Mesh) -> Array:
    """(3 N,) how far from flat the edge from each corner is, rad. A border is folded right back."""
    points = mesh.vertices[mesh.triangles]
    starts = points.reshape(-1, 3)
    along = np.roll(points, -1, axis=1).reshape(-1, 3) - starts
    own, other = (
        unit(np.cross(along, far - starts))
        for far in (np.roll(points, -2, axis=1).reshape(-1, 3), starts[far_corners(mesh)])
    )
    return 2 * np.arcsin((np.linalg.norm(own + other, axis=1) / 2).clip(0, 1))


def face_rows(mesh: Mesh, deforms: bool) -> Array:
    corners = mesh.triangles.ravel()
    is_bent = (edge_bends(mesh) > FLAT) | deforms
    is_on_bend = np.zeros(len(mesh.vertices), bool)
    is_on_bend[corners[is_bent]] = True
    owns = np.zeros((2, len(corners)), bool)
    owns[0, np.unique(corners, return_index=True)[1]] = True
    owns[1, group_best(mesh.edges, is_bent)] = True
    owns &= [is_on_bend[corners], is_bent]
    return table(
        state.Face,
        len(mesh.triangles),
        owns=np.hstack(owns.reshape(2, -1, 3)) @ 2 ** np.arange(6),
        opposites=far_corners(mesh).reshape(-1, 3),
        fans=next_in_ring(corners).reshape(-1, 3),
    )


def bound_rows(mesh: Mesh) -> Array:
    """For a mesh that is in tree order."""
    count, points = len(mesh.triangles), mesh.vertices[mesh.triangles].reshape(-1, 3)
    levels = []
    for level in range(max(int(np.ceil(np.log2(count / FACES_PER_LEAF))), 0) + 1):
        limits = np.arange(2**level + 1) * count // 2**level
        starts = 3 * limits[:-1]
        centres = (np.minimum.reduceat(points, starts) + np.maximum.reduceat(points, starts)) / 2
        levers = points - np.repeat(centres, 3 * np.diff(limits), axis=0)
        radii = np.sqrt(np.maximum.reduceat(np.einsum("ni,ni->n", levers, levers), starts))
        ranges = np.c_[limits[:-1], limits[1:]]
        levels.append(table(state.Bound, len(starts), centre=centres, radius=radii, faces=ranges))
    return np.concatenate(levels, dtype=levels[0].dtype)
