"""Fill a mesh with particles on a lattice, by winding numbers, so that it need not be closed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import warp as wp
from scipy import ndimage
from scipy.spatial import cKDTree

from ..shot import Array
from .meshes import Mesh
from .vectors import unit

BLOCK = 4  # a block of lattice points that is clear of the surface is tested once
IN_BLOCK = BLOCK**3
BlockValues: TypeAlias = wp.types.vector(IN_BLOCK, wp.float32)  # type: ignore[valid-type]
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


@wp.func_native("return wp::mesh_query_winding_number(mesh, point, 2.0f) > 0.5f ? 1.0f : -1.0f;")
def side_of(mesh: wp.uint64, point: wp.vec3) -> float:
    """1 inside, and -1 outside."""


@wp.func
def in_block(number: int) -> wp.vec3i:
    return wp.vec3i(number // (BLOCK * BLOCK), (number // BLOCK) % BLOCK, number % BLOCK)


@wp.func
def side_of_neighbour(distances: BlockValues, sides: BlockValues, number: int) -> float:
    """Of one that no surface can part it from, or 0 if none of those has a side yet."""
    for axis in range(3):
        step = wp.vec3i(BLOCK * BLOCK, BLOCK, 1)[axis]
        for way in range(-1, 2, 2):
            if 0 <= in_block(number)[axis] + way < BLOCK:
                other = number + way * step
                if sides[other] != 0.0 and distances[number] + distances[other] > 1.001:
                    return sides[other]
    return 0.0


@wp.kernel(enable_backward=False)
def measure_depths(
    mesh: wp.uint64,
    origin: wp.vec3,
    spacing: float,
    blocks: wp.array[wp.vec3i],
    leaks: wp.array3d[bool],
    depths: wp.array3d[float],
) -> None:
    """Distance below the surface, in spacings, kept within ±1.

    Winding numbers are dear, so points take their neighbours' sides. That `leaks` near a hole.
    """
    block = blocks[wp.tid()]
    corner = origin + float(BLOCK) * spacing * wp.vec3(block)
    middle = corner + wp.vec3(0.5 * float(BLOCK - 1) * spacing)
    distances, sides = BlockValues(1.0), BlockValues()
    if wp.mesh_query_point_no_sign(mesh, middle, 0.9 * float(BLOCK) * spacing).result:
        for n in range(IN_BLOCK):
            point = corner + spacing * wp.vec3(in_block(n))
            query = wp.mesh_query_point_no_sign(mesh, point, spacing)
            if query.result:
                nearest = wp.mesh_eval_position(mesh, query.face, query.u, query.v)
                distances[n] = wp.min(wp.length(point - nearest) / spacing, 1.0)
        for turn in range(2 * IN_BLOCK):  # those that are far from it first
            n = turn % IN_BLOCK
            if sides[n] == 0.0 and (turn >= IN_BLOCK or distances[n] > 0.5):
                if not leaks[block[0], block[1], block[2]]:
                    sides[n] = side_of_neighbour(distances, sides, n)
                if sides[n] == 0.0:
                    sides[n] = side_of(mesh, corner + spacing * wp.vec3(in_block(n)))
    else:
        sides = BlockValues(side_of(mesh, corner))
    for n in range(IN_BLOCK):
        place = BLOCK * block + in_block(n)
        depths[place[0], place[1], place[2]] = sides[n] * distances[n]


def blocks_near_holes(mesh: Mesh, origin: Array, spacing: float, shape: Array) -> Array:
    ends = (mesh.rim() - origin) / (BLOCK * spacing)
    counts = np.ceil(np.abs(ends[:, 1] - ends[:, 0]).max(axis=1, initial=0)).astype(int) + 1
    edges = np.repeat(np.arange(len(ends)), counts)
    shares = (np.arange(len(edges)) - np.searchsorted(edges, edges)) / counts[edges]
    points = ends[edges, 0] + shares[:, None] * (ends[edges, 1] - ends[edges, 0])
    is_near = np.zeros(shape, bool)
    is_near[tuple(points.astype(int).clip(0, shape - 1).T)] = True
    return np.asarray(ndimage.maximum_filter(is_near, 3))


def lattice_shape(mesh: Mesh, spacing: float) -> Array:
    """(3,) whole blocks that hold the mesh with room to spare."""
    extent = np.ptp(mesh.box, axis=0)
    return BLOCK * np.ceil((extent / spacing + 3) / BLOCK).astype(np.int64)


def fill(
    mesh: Mesh, spacing: float, device: wp.Device, whole: Mesh | None = None, threads: int = 1
) -> Filling:
    """Links thinner than the spacing keep one layer of particles.

    A piece of a `whole` is filled on that one's lattice.
    """
    whole = whole or mesh
    shape = lattice_shape(whole, spacing)
    origin = 0.5 * (whole.box.sum(axis=0) - spacing * (shape - 1))
    surface = mesh.to_warp(device, winding=True)
    measured = wp.empty(tuple(shape), dtype=float, device=device)
    leaks = wp.array(blocks_near_holes(mesh, origin, spacing, shape // BLOCK), bool, device=device)
    blocks = np.indices(leaks.shape).reshape(3, -1).T

    def measure(thread: int) -> None:
        own = wp.array(blocks[thread::threads], dtype=wp.vec3i, device=device)
        inputs = [surface.id, wp.vec3(*origin), spacing, own, leaks, measured]
        wp.launch(measure_depths, len(own), inputs, device=device)

    wp.load_module(measure_depths.module, device)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(measure, range(threads)))
    depths = measured.numpy()

    indices = np.argwhere(depths > -THIN_REACH)
    own, padded = depths[tuple(indices.T)], np.pad(depths > 0, 1)
    steps = np.r_[np.eye(3, dtype=int), -np.eye(3, dtype=int)] + 1
    around = np.array([padded[tuple((indices + step).T)] for step in steps])  # which are inside
    # An outermost particle stands for everything up to the surface.
    shares = np.where((own > 0) & around.all(axis=0), 1.0, 0.5 + np.maximum(own, 0))
    occupied = (own > 0) | ~around.any(axis=0)
    return Filling(spacing, origin, indices[occupied], shares[occupied] * spacing**3)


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
