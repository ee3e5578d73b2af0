"""Evenly spaced samples of a surface, whatever the size of its triangles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..shot import Array
from .meshes import Mesh, weld, without_degenerate_faces
from .simplifying import cluster

# A face's length times its aspect squared, which rounding errors grow with.
SLIVER_ERROR = 1000.0  # m
LONGEST_SLIVER, MOST_SLIVER_PIECES = 1.0, 50_000  # m


@dataclass
class Sampling:
    faces: Array  # (S, 3) the vertices that each sample lies between
    shares: Array  # (S, 3) barycentric
    mesh: Mesh  # the samples, joined as the surface is
    coarseness: Array  # (S,) height of the triangle that each lies in, m
    vertex_count: int
    spike_count: int = 0  # the last samples; see `spikes`

    @cached_property
    def blend(self) -> sparse.csr_matrix:
        return blend_matrix(self.faces, self.shares, self.vertex_count)


def blend_matrix(faces: Array, shares: Array, vertex_count: int) -> sparse.csr_matrix:
    """(S, V) each point as a mean of the mesh's vertices."""
    entries = (shares.ravel(), faces.ravel(), 3 * np.arange(len(faces) + 1))
    return sparse.csr_matrix(entries, shape=(len(faces), vertex_count), copy=True)


def split_long_edges(mesh: Mesh, spacing: float) -> tuple[Array, Array]:
    """Bisect until no edge is long. Gives each piece's face, (N,), and barycentric corners."""
    faces = np.arange(len(mesh.triangles))
    corners = np.broadcast_to(np.eye(3), (len(faces), 3, 3))
    done_faces, done_corners = [], []
    while len(faces):
        points = corners @ mesh.vertices[mesh.triangles[faces]]
        lengths = np.linalg.norm(np.roll(points, -1, axis=1) - points, axis=2)
        long = lengths.max(axis=1) > spacing
        done_faces.append(faces[~long])
        done_corners.append(corners[~long])
        order = (lengths[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], order[..., None], axis=1).transpose(1, 0, 2)
        middle = 0.5 * (a + b)
        corners = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
        faces = np.tile(faces[long], 2)
    return np.concatenate(done_faces), np.concatenate(done_corners)


def cut_across(corners: Array, spacing: float) -> Array:
    """(N, 3, 3) pieces of a thin triangle, like a ladder's rungs. Bisection would make N² of them.

    Each edge is cut by its own length alone, so neighbours still share their vertices.
    """
    lengths = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    start, end, apex = np.roll(corners, -lengths.argmax(), axis=0)
    base, rising, falling = (
        np.linspace(a, b, 1 + int(np.ceil(np.linalg.norm(b - a) / spacing)))
        for a, b in ((start, end), (start, apex), (apex, end))
    )
    back = np.r_[rising, falling[1:]]
    on_base = np.argsort(np.r_[base[1:], back[1:]] @ (end - start), kind="stable") < len(base) - 1
    low: Array = np.cumsum(on_base) - on_base
    high = np.arange(len(low)) - low
    ahead = np.where(on_base[:, None], base[low + on_base], back[high + ~on_base])
    return np.stack([base[low], ahead, back[high]], axis=1)


def without_slivers(mesh: Mesh) -> Mesh:
    """In single precision, the nearest point of a long, thin face is centimetres off."""
    corners = mesh.vertices[mesh.triangles]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    aspects = longest**2 / np.linalg.norm(2 * mesh.face_normals(), axis=1)
    spacing = max(LONGEST_SLIVER, longest.sum() / MOST_SLIVER_PIECES)
    is_sliver = (longest * aspects**2 > SLIVER_ERROR) & (longest > spacing)
    if not is_sliver.any():
        return mesh
    ladders = [cut_across(each, spacing) for each in corners[is_sliver]]
    points = np.concatenate(ladders).reshape(-1, 3)
    pieces = len(mesh.vertices) + np.arange(len(points)).reshape(-1, 3)
    return weld(Mesh(np.r_[mesh.vertices, points], np.r_[mesh.triangles[~is_sliver], pieces]))


def sample_surface(mesh: Mesh, spacing: float) -> Sampling:
    """Keep the most prominent point of each small cube, so that corners and tips survive."""
    faces, corners = split_long_edges(mesh, 1.3 * spacing)
    faces = np.repeat(faces, 3)
    blend = blend_matrix(mesh.triangles[faces], corners, len(mesh.vertices))
    face_normals = mesh.face_normals()
    normals = blend @ mesh.vertex_normals()
    points = blend @ mesh.vertices

    cubes, kept = cluster(points, normals, spacing)

    sides = np.diff(mesh.vertices[mesh.triangles[faces[kept]][:, [0, 1, 2, 0]]], axis=1)
    longest = np.linalg.norm(sides, axis=2).max(axis=1)
    heights = 2 * np.linalg.norm(face_normals[faces[kept]], axis=1) / longest
    joined = without_degenerate_faces(Mesh(points[kept], cubes.reshape(-1, 3)))
    shares = corners.reshape(-1, 3)[kept]
    return Sampling(mesh.triangles[faces[kept]], shares, joined, heights, len(mesh.vertices))


def sample_vertices(mesh: Mesh, count: int) -> Sampling:
    """All of them, joined by the mesh's faces, or none."""
    return Sampling(
        np.repeat(np.arange(count), 3).reshape(-1, 3),
        np.full((count, 3), 1 / 3),
        Mesh(mesh.vertices[:count], mesh.triangles if count else mesh.triangles[:0]),
        np.zeros(count),
        len(mesh.vertices),
    )
