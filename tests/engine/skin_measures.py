"""Measures of a skin, for tests and benchmarks. They share no code with the solver."""

import numpy as np
import warp as wp
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

REACH = 0.1  # m, of the deepest overlap that is looked for


def ringing(signal, seconds):
    """The frequency, Hz, and the damping ratio of the damped wave that fits best."""

    def misses(guess):
        wave = np.exp((2j * np.pi * guess[0] - guess[1]) * seconds)
        basis = np.c_[wave.real, wave.imag]
        return (basis @ np.linalg.lstsq(basis, signal, rcond=None)[0] - signal) / np.abs(
            signal
        ).max()

    frequency, decay = min(
        (least_squares(misses, (f, 5)) for f in range(2, 30, 2)), key=lambda fit: fit.cost
    ).x
    return abs(frequency), decay / np.hypot(decay, 2 * np.pi * frequency)


def volume(vertices, triangles, apex=None):
    """Of the cones from an apex, which only matters if the skin is open."""
    apex = vertices.mean(axis=0) if apex is None else np.array(apex)
    return np.linalg.det((vertices - apex)[triangles]).sum() / 6


def face_normals(vertices, triangles):
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)


def vertex_normals(vertices, triangles):
    normals = np.zeros(vertices.shape)
    np.add.at(normals, triangles, face_normals(vertices, triangles)[:, None])
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30)


@wp.func
def distance_to_face(mesh: wp.uint64, face: int, point: wp.vec3):
    normal, least, is_over = wp.mesh_eval_face_normal(mesh, face), float(1e6), bool(True)
    for k in range(3):
        start = wp.mesh_get_point(mesh, 3 * face + k)
        edge = wp.mesh_get_point(mesh, 3 * face + (k + 1) % 3) - start
        along = wp.clamp(wp.dot(point - start, edge) / (wp.length_sq(edge) + 1e-20), 0.0, 1.0)
        least = wp.min(least, wp.length(point - start - along * edge))
        is_over = is_over and wp.dot(wp.cross(edge, point - start), normal) >= 0.0
    return wp.where(is_over, wp.abs(wp.dot(point - start, normal)), least)


@wp.kernel(enable_backward=False)
def ways_out(
    mesh: wp.uint64, points: wp.array[wp.vec3], normals: wp.array[wp.vec3], depths: wp.array[float]
):
    """Count the skins around a point just off its own, along a ray. Then find the nearest face."""
    index = wp.tid()
    normal = normals[index]
    start, around = points[index] + 2e-4 * normal, int(0)
    for _ in range(32):
        hit = wp.mesh_query_ray(mesh, start, normal, 1e6)
        if not hit.result:
            break
        around += int(wp.sign(wp.dot(hit.normal, normal)))
        start += (hit.t + 1e-5) * normal
    if around > 0:
        nearest = wp.mesh_query_aabb(
            mesh, points[index] - wp.vec3(REACH), points[index] + wp.vec3(REACH)
        )
        depth, face = float(REACH), int(0)
        while wp.mesh_query_next(nearest, face):
            if wp.dot(wp.mesh_eval_face_normal(mesh, face), normal) < -0.3:
                depth = wp.min(depth, distance_to_face(mesh, face, points[index]))
        depths[index] = wp.where(depth < REACH, depth, 0.0)


def self_overlaps(vertices, triangles):
    """(V,) how far each vertex is behind skin that faces it, m."""
    mesh = wp.Mesh(wp.array(vertices, dtype=wp.vec3), wp.array(triangles.ravel(), dtype=int))
    normals = wp.array(vertex_normals(vertices, triangles), dtype=wp.vec3)
    depths = wp.zeros(len(vertices), dtype=float)
    wp.launch(ways_out, len(vertices), [mesh.id, mesh.points, normals, depths])
    return depths.numpy() * (np.bincount(triangles.ravel(), minlength=len(vertices)) > 0)


def inversions(triangles, bones, weights, matrices, rest, skinned, ours):
    """(N,) the faces that we have turned over and skinning has not, against their bones' turn."""
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    turns = Rotation.from_matrix(left @ right).as_quat()[bones]
    turns *= np.sign((turns * turns[:, :1]).sum(axis=2, keepdims=True))
    turns = Rotation.from_quat((weights[..., None] * turns).sum(axis=1))
    fronts = sum(turns[corner].apply(face_normals(rest, triangles)) for corner in triangles.T)
    before, after = (
        (face_normals(each, triangles) * fronts).sum(axis=1) for each in (skinned, ours)
    )
    return (before > 0) & (after < 0)
