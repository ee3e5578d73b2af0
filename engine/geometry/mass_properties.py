"""A rigid prop's mass, centre and inertia, integrated exactly over its mesh."""

from dataclasses import dataclass

import numpy as np

from ..shot import Array
from .grouping import group_sums
from .meshes import Mesh

SHEET_THICKNESS = 0.03  # of the square root of its area: the volume that an open piece stands for
LONGEST_BORDER = 1.5  # of that root. A piece with a few holes, such as for eyes, is still a solid
FLATTEST_SOLID = 1e-6  # its volume, of the cube of that root
THINNEST_INERTIA = 1e-4  # of the greatest: a needle's would be lost in single precision

# Of each group of points: its mass, kg, its centre, m, and its sum of m r rᵀ about that, kg m².
Moments = tuple[Array, Array, Array]


@dataclass
class MassProperties:
    volume: float  # m³
    centre: Array  # (3,) m
    moments: Array  # (3,) principal, rising, for each kg, m²
    axes: Array  # (3, 3) of those, as rows


def mass_properties(mesh: Mesh) -> MassProperties:
    """Closed pieces are solid, and open ones are shells."""
    pieces, points = mesh.pieces(), mesh.vertices[mesh.triangles]
    areas = np.linalg.norm(mesh.face_normals(), axis=1)
    piece_areas = np.bincount(pieces, areas)
    apexes = group_sums(pieces, areas[:, None] * points.mean(axis=1)) / piece_areas[:, None]
    cones = np.linalg.det(points - apexes[pieces, None]) / 6

    # An edge is a border unless a face runs along it each way.
    ends = np.roll(mesh.triangles, -1, axis=1)
    unmatched = np.abs(np.bincount(mesh.edges, np.sign(ends - mesh.triangles).ravel()))
    shares = (unmatched / np.bincount(mesh.edges))[mesh.edges].reshape(-1, 3)
    lengths = np.linalg.norm(mesh.vertices[ends] - points, axis=2)
    borders, roots = np.bincount(pieces, (shares * lengths).sum(axis=1)), np.sqrt(piece_areas)
    is_solid = borders < LONGEST_BORDER * roots
    is_solid &= np.bincount(pieces, cones) > FLATTEST_SOLID * roots**3

    # Each face is a tetrahedron with its piece's middle, or else a triangle.
    solid = is_solid[pieces]
    volumes = np.where(solid, cones, areas * SHEET_THICKNESS * roots[pieces])
    counts, origin = 3 + solid, apexes[0]
    apex = (apexes[pieces] - origin) * solid[:, None]
    corners = np.concatenate([points - origin, apex[:, None]], axis=1)
    sums = corners.sum(axis=1)
    centre = (volumes / counts) @ sums / volumes.sum()
    rows = np.concatenate([corners, sums[:, None]], axis=1)
    weighted = rows * (volumes / (counts * (counts + 1)))[:, None, None]
    spread = weighted.reshape(-1, 3).T @ rows.reshape(-1, 3) / volumes.sum()
    spread -= np.outer(centre, centre)
    moments, axes = np.linalg.eigh(np.trace(spread) * np.eye(3) - spread)
    moments = np.maximum(moments, THINNEST_INERTIA * moments[-1])
    return MassProperties(float(volumes.sum()), origin + centre, moments, axes.T)


def cube_moments(centres: Array, masses: Array, width: float, groups: Array, count: int) -> Moments:
    """Of `count` groups of cubes, which have (N, 3) centres and that width, m."""
    totals = np.bincount(groups, masses, count)
    means = group_sums(groups, masses[:, None] * centres, count)
    means /= np.maximum(totals, 1e-300)[:, None]
    levers, own = centres - means[groups], np.eye(3) * width**2 / 12
    products = masses[:, None, None] * (levers[:, :, None] * levers[:, None] + own)
    return totals, means, group_sums(groups, products, count)
