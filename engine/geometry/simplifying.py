"""Give a dense hard mesh, such as a scan, no more faces than its shape needs for contact."""

import numpy as np
import warp as wp

from ..shot import Array
from .grouping import group_best, group_means, group_rows, group_sums
from .meshes import Mesh, without_degenerate_faces

TOLERANCE = 1e-3  # m, that any vertex may be from the simpler mesh
TOLERANCE_SHARE = 0.01  # of its size, if that is less
FEW_FACES = 6000  # and fewer are quick as they are
WIDEST_CELL, FEWEST_CELLS = 0.03, 12  # m; across its size
LEAST_CELL = 1.7  # edges; a smaller cell would save too little


@wp.kernel(enable_backward=False)
def find_strays(
    mesh: wp.uint64, points: wp.array[wp.vec3], tolerance: float, has_strays: wp.array[int]
) -> None:
    if has_strays[0]:
        return
    if not wp.mesh_query_point_no_sign(mesh, points[wp.tid()], tolerance).result:
        has_strays[0] = 1


def cluster(points: Array, normals: Array, width: float) -> tuple[Array, Array]:
    """Each point's small cube, and the point that stands for each cube."""
    # The two sides of a thin plate must not merge. An oblique plane keeps round numbers apart.
    side = normals @ np.array([0.53, 0.59, 0.61]) > 0
    cubes = group_rows(np.c_[np.floor(points / width + 0.37).astype(np.int64), side])
    from_mean = points - group_means(cubes, points)[cubes]
    outward = group_sums(cubes, normals)[cubes]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True) + 1e-30
    # The most prominent, so that corners and tips survive.
    prominence = (from_mean * outward).sum(axis=1) - 0.1 * np.linalg.norm(from_mean, axis=1)
    return cubes, group_best(cubes, prominence)


def simplified(mesh: Mesh, device: wp.Device) -> Mesh:
    """By vertex clustering, in the widest cells that keep within the tolerance."""
    if len(mesh.triangles) < FEW_FACES:
        return mesh
    used, triangles = np.unique(mesh.triangles, return_inverse=True)
    points, normals, size = mesh.vertices[used], mesh.vertex_normals()[used], mesh.size()
    tolerance = min(TOLERANCE, TOLERANCE_SHARE * size)
    width = min(WIDEST_CELL, size / FEWEST_CELLS)
    least = LEAST_CELL * mesh.face_size()
    while width > least:
        cubes, kept = cluster(points, normals, width)
        simpler = without_degenerate_faces(Mesh(points[kept], cubes[triangles.reshape(-1, 3)]))
        if not len(simpler.triangles):
            break
        twins = group_rows(np.sort(simpler.triangles, axis=1))
        simpler = Mesh(simpler.vertices, simpler.triangles[group_best(twins, twins)])
        surface, has_strays = simpler.to_warp(device), wp.zeros(1, dtype=int, device=device)
        inputs = [surface.id, wp.array(points, dtype=wp.vec3, device=device), tolerance, has_strays]
        wp.launch(find_strays, len(points), inputs, device=device)
        if not has_strays.numpy()[0]:
            return simpler
        width /= 1.5
    return mesh
