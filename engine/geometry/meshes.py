"""Triangle meshes as artists have them: unwelded, open, inside out, in many shells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import warp as wp
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..shot import Array
from .grouping import group_best, group_means, group_rows, group_sums, next_in_group
from .vectors import box_corners, unit

WIDEST_SEAM = 1e-4  # m
FLAT = 1e-4  # rad; an edge that bends less touches nothing that its faces do not


def read_only(values: Array) -> Array:
    values.flags.writeable = False
    return values


@dataclass
class Mesh:
    """It remembers what is worked out from it, so its arrays must not change."""

    vertices: Array  # (V, 3) m
    triangles: Array  # (N, 3)

    @cached_property
    def _face_normals(self) -> Array:
        a, b, c = (self.vertices[corners] for corners in self.triangles.T)
        return read_only(0.5 * np.cross(b - a, c - a))

    @cached_property
    def _vertex_normals(self) -> Array:
        per_corner = np.repeat(self.face_normals(), 3, axis=0)
        return read_only(group_sums(self.triangles.ravel(), per_corner, len(self.vertices)))

    def face_normals(self) -> Array:
        """(N, 3), each as long as its face's area, m²."""
        return self._face_normals

    def vertex_normals(self) -> Array:
        """(V, 3), each as long as the area of its faces, m²."""
        return self._vertex_normals

    def vertex_areas(self) -> Array:
        """(V,) m²."""
        thirds = np.repeat(np.linalg.norm(self.face_normals(), axis=1) / 3, 3)
        return np.bincount(self.triangles.ravel(), thirds, len(self.vertices))

    @cached_property
    def edges(self) -> Array:
        """(3 N,) the number of the edge that runs from each corner to the next."""
        ends = (self.triangles.ravel(), np.roll(self.triangles, -1, axis=1).ravel())
        keys = np.minimum(*ends).astype(np.int64) * len(self.vertices) + np.maximum(*ends)
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def across(self) -> Array:
        """(3 N,) the corner that the same edge runs from in the next face; at a border, itself."""
        return next_in_group(self.edges)

    def pieces(self) -> Array:
        """(N,) the number of the connected piece that each face is in."""
        ends = (self.triangles.ravel(), np.roll(self.triangles, 1, axis=1).ravel())
        graph = sparse.coo_matrix((np.ones(len(ends[0])), ends), shape=(len(self.vertices),) * 2)
        labels = connected_components(graph, directed=False)[1][self.triangles[:, 0]]
        return np.unique(labels, return_inverse=True)[1]

    def area(self) -> float:
        return float(np.linalg.norm(self.face_normals(), axis=1).sum())

    def face_size(self) -> float:
        """About the length of an edge, m."""
        return float(np.sqrt(2 * self.area() / len(self.triangles)))

    def size(self) -> float:
        """The longest side of the bounding box, m."""
        return float(np.ptp(self.box, axis=0).max())

    @cached_property
    def box(self) -> Array:
        """(2, 3) the lowest and the highest corner of a box around its faces, m."""
        is_used = np.bincount(self.triangles.ravel(), minlength=len(self.vertices)) > 0
        return box_corners(self.vertices[is_used])[[0, -1]]

    def rim(self) -> Array:
        """(E, 2, 3) the ends of the edges that are not run along equally often both ways, m."""
        ends = np.c_[self.triangles.ravel(), np.roll(self.triangles, -1, axis=1).ravel()]
        balances = np.bincount(self.edges, np.sign(ends[:, 1] - ends[:, 0]))
        return self.vertices[ends[balances[self.edges] != 0]]

    def to_warp(self, device: wp.Device, winding: bool = False) -> wp.Mesh:
        points = wp.array(self.vertices, dtype=wp.vec3, device=device)
        corners = wp.array(self.triangles.ravel(), dtype=wp.int32, device=device)
        return wp.Mesh(points, corners, support_winding_number=winding)


def without_degenerate_faces(mesh: Mesh) -> Mesh:
    areas = np.linalg.norm(mesh.face_normals(), axis=1)
    return Mesh(mesh.vertices, mesh.triangles[areas > 1e-12 * areas.sum()])


def weld(mesh: Mesh) -> Mesh:
    """Join its seams. Vertices keep their numbers."""
    width = min(1e-5 * mesh.size(), WIDEST_SEAM)
    groups = group_rows(np.round(mesh.vertices / width).astype(np.int64))
    welded = group_best(groups, np.zeros(len(groups)))[groups]
    return without_degenerate_faces(Mesh(mesh.vertices, welded[mesh.triangles]))


def mend(mesh: Mesh) -> Mesh:
    """Weld it, and turn each shell's faces outward."""
    mesh = weld(mesh)
    triangles, shells = mesh.triangles, mesh.pieces()
    centres = mesh.vertices[triangles].mean(axis=1)
    shell_centres = group_means(shells, centres)
    volumes = np.bincount(shells, (mesh.face_normals() * (centres - shell_centres[shells])).sum(1))
    return Mesh(mesh.vertices, np.where(volumes[shells, None] < 0, triangles[:, ::-1], triangles))


def far_corners(mesh: Mesh) -> Array:
    """(3 N,) for the edge from each corner, the far corner of the face across it, or its own."""
    return mesh.across - mesh.across % 3 + (mesh.across + 2) % 3


def edge_bends(mesh: Mesh) -> Array:
    """(3 N,) how far from flat the edge from each corner is, rad. A border is folded right back."""
    normals, corners = unit(mesh.face_normals()), mesh.triangles.ravel()
    cosines = np.einsum("nki,ni->nk", normals[mesh.across.reshape(-1, 3) // 3], normals).ravel()
    # Faces that are wound alike run along their edge in opposite ways.
    return np.arccos(np.where(corners == corners[mesh.across], -cosines, cosines).clip(-1, 1))
