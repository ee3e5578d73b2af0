"""Tips, sharp edges and thin rods of hard bodies, which would slip between the samples of flesh.

So they get samples of their own, which look for flesh.
"""

from dataclasses import dataclass, field

import numpy as np

from ..geometry.grouping import group_best, group_rows
from ..geometry.meshes import FLAT, Mesh, edge_bends, far_corners
from ..geometry.sampling import Sampling
from ..geometry.vectors import unit
from ..shot import Array

SHARP = 0.9  # rad, at an edge
MOST_SPIKES = 6000  # on a body with more edge than that, they are further apart
LONGEST_EDGE = 400  # samples; a longer one is the border of a floor


@dataclass
class FleshRange:
    """Of all the flesh in a shot."""

    spacing: float = np.inf  # between its finest samples, m
    low: Array = field(default_factory=lambda: np.full(3, np.inf))  # a box that it stays in, m
    high: Array = field(default_factory=lambda: np.full(3, -np.inf))

    def reaches(self, points: Array) -> Array:
        """(N,) whether it meets the box around each of (N, K, 3) points."""
        return np.all((points.max(axis=1) >= self.low) & (points.min(axis=1) <= self.high), axis=1)


def sharp_points(mesh: Mesh, spacing: float, tips: Array, is_near: Array) -> tuple[Array, Array]:
    """(S, 2) the vertices that each lies between, and (S,) how far along it is.

    They are the `tips`, and points on the sharp edges of the faces that are near flesh.
    """
    chosen = group_best(mesh.edges, np.repeat(is_near, 3))
    chosen = chosen[is_near[chosen // 3]]
    corners, bends = mesh.triangles.ravel(), edge_bends(mesh)[chosen]
    pairs = np.c_[corners, np.roll(mesh.triangles, -1, axis=1).ravel()][chosen]
    starts, sides = mesh.vertices[pairs[:, 0]], np.diff(mesh.vertices[pairs], axis=1)[:, 0]
    lengths = np.linalg.norm(sides, axis=1)
    across = mesh.vertices[corners[far_corners(mesh)[chosen]]] - starts
    widths = np.linalg.norm(np.cross(sides, across), axis=1) / lengths
    # A rod's edges are each blunt, but its radius is less than the spacing.
    is_sharp = (bends > SHARP) | ((bends > FLAT) & (widths < spacing * bends))
    kept = np.nonzero(is_sharp & (lengths < LONGEST_EDGE * spacing))[0]
    counts = np.ceil(lengths[kept] / max(spacing, lengths[kept].sum() / MOST_SPIKES)).astype(int)
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    tips = np.union1d(tips, pairs[kept])
    along = np.r_[np.zeros(len(tips)), (steps + 0.5) / np.repeat(counts, counts)]
    return np.r_[np.c_[tips, tips], np.repeat(pairs[kept], counts, axis=0)], along


def angle_defects(mesh: Mesh) -> Array:
    """(V,) the angle that each vertex's faces lack of a full turn, rad. A box's lack a quarter."""
    points = mesh.vertices[mesh.triangles]
    sides = unit(np.roll(points, -1, axis=1) - points)
    angles = np.arccos(-(sides * np.roll(sides, 1, axis=1)).sum(axis=2).clip(-1, 1))
    sums = np.bincount(mesh.triangles.ravel(), angles.ravel(), len(mesh.vertices))
    return np.where(sums > 0, 2 * np.pi - sums, 0.0)


def with_spikes(sampling: Sampling, mesh: Mesh, flesh: FleshRange, place: Array | None) -> Sampling:
    """`place` is (V, 3), its vertices in the world, if it stays there."""
    spacing, defects = flesh.spacing, angle_defects(mesh)
    is_near = np.ones(len(mesh.triangles), bool)
    if place is not None:
        is_near = flesh.reaches(place[mesh.triangles])
    pairs, along = sharp_points(mesh, spacing, np.nonzero(defects > SHARP)[0], is_near)
    if place is not None:
        spots = place[pairs[:, 0]] + along[:, None] * np.diff(place[pairs], axis=1)[:, 0]
        is_near = flesh.reaches(spots[:, None])
        pairs, along = pairs[is_near], along[is_near]
    if not len(pairs):
        return sampling
    faces, shares = pairs[:, [0, 1, 1]], np.c_[1 - along, along, 0 * along]
    points = np.einsum("sk,ski->si", shares, mesh.vertices[faces])
    # One to a small cube, and the sharpest.
    width = min(spacing, mesh.size() / 2) / 2
    cubes = group_rows(np.floor(points / width).astype(np.int64))
    kept = group_best(cubes, np.where(along == 0, defects[pairs[:, 0]], 0.0))
    return Sampling(
        np.r_[sampling.faces, faces[kept]],
        np.r_[sampling.shares, shares[kept]],
        Mesh(np.r_[sampling.mesh.vertices, points[kept]], sampling.mesh.triangles),
        np.r_[sampling.coarseness, np.zeros(len(kept))],
        sampling.vertex_count,
        spike_count=len(kept),
    )
