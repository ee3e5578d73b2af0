"""Tie points to the faces of a mesh, and carry them with it."""

import numpy as np
from mathutils.bvhtree import BVHTree

from ....engine.geometry.vectors import unit
from ....engine.shot import Array


def nearest_on(points: Array, vertices: Array, triangles: Array) -> tuple[Array, Array, Array]:
    """For each point, the (N, 3) nearest place on a mesh, its (N, 3) normal, and its (N,) face."""
    tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)
    places, normals, faces, _ = zip(*map(tree.find_nearest, points.tolist()), strict=True)
    return np.array(places), np.array(normals), np.array(faces)


def face_axes(corners: Array) -> Array:
    """(N, 3, 3) for (N, 3, 3) corners: two edges and the unit normal, as columns."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return np.stack([first, second, unit(np.cross(first, second))], axis=2)


class Binding:
    def __init__(self, points: Array, vertices: Array, corners: Array) -> None:
        """Each of (N, 3) points is tied to the triangle with its (N, 3) `corners`."""
        self.corners, places = corners, vertices[corners]
        offsets = (points - places[:, 0])[..., None]
        self.coordinates = (np.linalg.pinv(face_axes(places), 1e-6) @ offsets)[..., 0]

    @classmethod
    def to_nearest(cls, points: Array, vertices: Array, triangles: Array) -> "Binding":
        """Of the places on the mesh that are nearest to the points."""
        places, _, faces = nearest_on(points, vertices, triangles)
        return cls(places, vertices, triangles[faces])

    @property
    def shares(self) -> Array:
        """(N, 3) of each corner."""
        along = self.coordinates[:, :2]
        shares = np.c_[1 - along.sum(axis=1), along].clip(0)
        return shares / shares.sum(axis=1, keepdims=True)

    def positions(self, vertices: Array) -> Array:
        """(N, 3) for the mesh's vertices as they are now."""
        places = vertices[self.corners]
        return places[:, 0] + np.einsum("nij,nj->ni", face_axes(places), self.coordinates)
