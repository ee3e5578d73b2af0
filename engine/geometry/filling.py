"""Fill a mesh with particles on a lattice, by winding numbers, so that it need not be closed."""

from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy import ndimage
from scipy.spatial import cKDTree

from ..shot import Array
from .meshes import Mesh
from .vectors import unit

BLOCK = 4  # a block of lattice points that is clear of the surface is tested once
THIN_REACH = 0.55  # spacings from a sheet within which there is always a lattice point


@dataclass
class Filling:
    spacing: float  # m
    origin: Array  # (3,) position of lattice point 0, m
    indices: Array  # (P, 3) lattice points
    volumes: Array  # (P,) m³

    @property
    def positions(self) -> Array:
        """(P, 3) m."""
        return self.origin + self.spacing * self.indices

    def take(self, rows: Array) -> "Filling":
        return Filling(self.spacing, self.origin, self.indices[rows], self.volumes[rows])

    def lattice(self, margin: int) -> tuple[Array, Array]:
        """Which points of a box around it are filled, and the (3,) index of that box's corner."""
        corner = self.indices.min(axis=0) - margin
        filled = np.zeros(self.indices.max(axis=0) - corner + margin + 1, bool)
        filled[tuple((self.indices - corner).T)] = True
        return filled, corner

    def nearest_outer(self) -> Array:
        """(P,) the nearest particle of its outermost layer."""
        filled, corner = self.lattice(1)
        (outer,) = np.nonzero(~ndimage.binary_erosion(filled)[tuple((self.indices - corner).T)])
        return outer[cKDTree(self.indices[outer]).query(self.indices)[1]]

    def neighbours(self) -> Array:
        """(3, P) the next particle along each axis, or -1."""
        strides = np.cumprod([1, *(self.indices.max(axis=0)[:0:-1] + 2)])[::-1]
        keys = self.indices @ strides  # which rise, since particles are in lattice order
        found = np.searchsorted(keys, keys + strides[:, None]).clip(max=len(keys) - 1)
        return np.where(keys[found] == keys + strides[:, None], found, -1)


@wp.kernel(enable_backward=False)
def measure_depths(
    mesh: wp.uint64, origin: wp.vec3, spacing: float, depths: wp.array3d[float]
) -> None:
    """Distance below the surface, in spacings, kept within ±1."""
    i, j, k = wp.tid()
    corner = origin + float(BLOCK) * spacing * wp.vec3(float(i), float(j), float(k))
    middle = corner + wp.vec3(0.5 * float(BLOCK - 1) * spacing)
    is_clear = not wp.mesh_query_point_no_sign(mesh, middle, 0.9 * float(BLOCK) * spacing).result
    depth = float(0.0)
    for n in range(BLOCK * BLOCK * BLOCK):
        x, y, z = n // (BLOCK * BLOCK), (n // BLOCK) % BLOCK, n % BLOCK
        if n == 0 or not is_clear:
            point = corner + spacing * wp.vec3(float(x), float(y), float(z))
            query = wp.mesh_query_point_sign_winding_number(mesh, point, 1e18)
            nearest = wp.mesh_eval_position(mesh, query.face, query.u, query.v)
            depth = -query.sign * wp.min(wp.length(point - nearest) / spacing, 1.0)
        depths[BLOCK * i + x, BLOCK * j + y, BLOCK * k + z] = depth


def lattice_shape(mesh: Mesh, spacing: float) -> Array:
    """(3,) whole blocks that hold the mesh with room to spare."""
    extent = np.ptp(mesh.vertices[mesh.triangles.ravel()], axis=0)
    return BLOCK * np.ceil((extent / spacing + 3) / BLOCK).astype(np.int64)


def fill(mesh: Mesh, spacing: float, device: wp.Device, whole: Mesh | None = None) -> Filling:
    """Links thinner than the spacing keep one layer of particles.

    A piece of a `whole` is filled on that one's lattice.
    """
    whole = whole or mesh
    used = whole.vertices[whole.triangles.ravel()]
    shape = lattice_shape(whole, spacing)
    origin = 0.5 * (used.min(axis=0) + used.max(axis=0) - spacing * (shape - 1))
    surface = mesh.to_warp(device, winding=True)
    measured = wp.empty(tuple(shape), dtype=float, device=device)
    inputs = [surface.id, wp.vec3(*origin), spacing, measured]
    wp.launch(measure_depths, tuple(shape // BLOCK), inputs, device=device)
    depths = measured.numpy()

    inside = depths > 0
    thin = (depths > -THIN_REACH) & ~ndimage.binary_dilation(inside)
    occupied = inside | thin
    # An outermost particle stands for everything up to the surface.
    shares = np.where(ndimage.binary_erosion(inside), 1.0, 0.5 + np.maximum(depths, 0))
    return Filling(spacing, origin, np.argwhere(occupied), shares[occupied] * spacing**3)


@wp.kernel(enable_backward=False)
def measure_thicknesses(
    mesh: wp.uint64, starts: wp.array[wp.vec3], ways: wp.array[wp.vec3], lengths: wp.array[float]
) -> None:
    index = wp.tid()
    hit = wp.mesh_query_ray(mesh, starts[index], ways[index], 1e18)
    lengths[index] = wp.where(hit.result, hit.t, 0.0)


def thicknesses_behind(points: Array, normals: Array, mesh: Mesh, device: wp.Device) -> Array:
    """(N,) from points on a mesh inward to the next surface, m; 0 if there is none."""
    surface, ways = mesh.to_warp(device), -unit(normals)
    starts = points + 2e-5 * mesh.size() * ways
    rays = [wp.array(each, dtype=wp.vec3, device=device) for each in (starts, ways)]
    lengths = wp.empty(len(ways), dtype=float, device=device)
    wp.launch(measure_thicknesses, len(ways), [surface.id, *rays, lengths], device=device)
    return np.array(lengths.numpy())
