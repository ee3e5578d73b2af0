"""Small bodies with flesh, and measures of their skin that share no code with the solver."""

import numpy as np
import warp as wp
from piavatar.engine.geometry import normals_at_vertices, smoothstep
from piavatar.engine.shot import Body
from scenes import animate, capsule, turn_about
from scipy.spatial.transform import Rotation

LIMB_RADIUS, LIMB_LENGTH = 0.06, 0.3  # m, on each side of its joint
REACH = 0.1  # m, of the deepest overlap that is looked for
FLESH = {"jiggle": 1.0, "bulge": 1.0}


def limb(turn, frames, blend=0.06, radii=(LIMB_RADIUS, LIMB_RADIUS), **settings):
    """Two bones along Z. `turn` gives the upper one's rotation vector, degrees, at each second."""
    rest, triangles = capsule(LIMB_RADIUS, -LIMB_LENGTH, LIMB_LENGTH, step=0.01)
    rest[:, :2] *= np.interp(rest[:, 2:], (-0.1, 0.1), radii) / LIMB_RADIUS
    upper = smoothstep(-blend, blend, rest[:, 2])
    weights, bones = np.c_[1 - upper, upper, 0 * rest[:, :2]], np.tile([0, 1, 0, 0], (len(rest), 1))

    def pose(time):
        return [np.eye(4), turn_about(np.zeros(3), Rotation.from_rotvec(turn(time), degrees=True))]

    heads = [(0, 0, -LIMB_LENGTH), (0, 0, 0)]
    vertices, animation = animate(rest, pose, frames, [-1, 0], heads, bones, weights)
    animation.rest_vertices = rest
    return Body("Limb", "AVATAR", vertices, triangles, animation, **(FLESH | settings))


def volume(vertices, triangles):
    return np.linalg.det((vertices - vertices.mean(axis=0))[triangles]).sum() / 6


def face_normals(vertices, triangles):
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)


@wp.kernel(enable_backward=False)
def ways_out(
    mesh: wp.uint64, points: wp.array[wp.vec3], normals: wp.array[wp.vec3], depths: wp.array[float]
):
    """Count the skins around a point just off its own, along a ray. Then find the nearest face."""
    index = wp.tid()
    normal = normals[index]
    start, around = points[index] + 2e-4 * normal, 0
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
        depth, face = float(REACH), 0
        while wp.mesh_query_next(nearest, face):
            facing = wp.mesh_eval_face_normal(mesh, face)
            lever = wp.mesh_eval_position(mesh, face, 1.0 / 3.0, 1.0 / 3.0) - points[index]
            if wp.dot(facing, normal) < -0.3 and wp.length(lever) < depth:
                depth = wp.length(lever)
                depths[index] = wp.max(wp.dot(lever, facing), 0.0)


def self_overlaps(vertices, triangles):
    """(V,) how far each vertex is behind skin that faces it, m."""
    mesh = wp.Mesh(wp.array(vertices, dtype=wp.vec3), wp.array(triangles.ravel(), dtype=int))
    normals = wp.array(normals_at_vertices(vertices, triangles), dtype=wp.vec3)
    depths = wp.zeros(len(vertices), dtype=float)
    wp.launch(ways_out, len(vertices), [mesh.id, mesh.points, normals, depths])
    return depths.numpy() * (np.bincount(triangles.ravel(), minlength=len(vertices)) > 0)
