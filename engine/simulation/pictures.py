"""Pictures of a bake under way, by casting rays on the CPU: they need no OpenGL and no scene."""

import numpy as np
import warp as wp

from ..geometry.meshes import Mesh
from ..geometry.vectors import box_corners, transformed, unit, up_from
from ..judge.description import Filming, View
from ..shot import Array, Shot
from .baking import Baking
from .feeding import is_present
from .overlaps import Shown
from .tracks import TimeSamples

LONGER_SIDE = 512  # pixels; small models see no more
RAYS = 2  # along each side of a pixel
SKY = wp.vec3(0.62, 0.72, 0.85)  # linear
AMBIENT, GAMMA = 0.35, 2.2
SUN = (-0.5, 1.0, 0.6)  # to the camera's right, above it, and behind it
SHADOW_GAP = 1e-3  # of a ray's length, so that a face does not shade itself
# With no camera: the eye's distance in the subject's sizes, its slope, and its lens.
DISTANCE, RISE, ZOOM = 2.5, 0.25, 3.6


@wp.kernel(enable_backward=False)
def cast_rays(
    mesh: wp.uint64,
    colours: wp.array[wp.vec3],
    to_world: wp.mat44d,
    sun: wp.vec3,
    pixels: wp.array2d[wp.vec3],
) -> None:
    row, column = wp.tid()
    x = wp.float64((2.0 * float(column) + 1.0) / float(pixels.shape[1]) - 1.0)
    y = wp.float64(1.0 - (2.0 * float(row) + 1.0) / float(pixels.shape[0]))
    one = wp.float64(1.0)
    near, far = to_world * wp.vec4d(x, y, -one, one), to_world * wp.vec4d(x, y, one, one)
    start = wp.vec3(wp.vec3d(near[0], near[1], near[2]) / near[3])
    ray = wp.vec3(wp.vec3d(far[0], far[1], far[2]) / far[3]) - start
    way = wp.normalize(ray)
    hit = wp.mesh_query_ray(mesh, start, way, wp.length(ray))
    colour = SKY
    if hit.result:
        normal = hit.normal * -wp.sign(wp.dot(hit.normal, way))
        place = start + hit.t * (way + SHADOW_GAP * normal)
        lit = wp.max(wp.dot(normal, sun), 0.0)
        if wp.mesh_query_ray_anyhit(mesh, place, sun, wp.length(ray)):
            lit = 0.0
        # Faces in shadow still differ, by how squarely they are seen.
        colour = colours[hit.face] * (AMBIENT * (0.6 - 0.6 * wp.dot(normal, way)) + 0.85 * lit)
    pixels[row, column] = colour


def render(mesh: Mesh, colours: Array, projection: Array, size: tuple[int, int]) -> Array:
    """(height, width, 3) linear, of that size. `colours` is (N, 3), by face."""
    if not len(mesh.triangles):
        return np.tile(np.array(SKY), (*size, 1))
    to_world, cpu = np.linalg.inv(projection), wp.get_device("cpu")
    ends = np.array([[0, 0, -1, 1], [1, 0, -1, 1], [0, 1, -1, 1], [0, 0, 0, 1]]) @ to_world.T
    ends = ends[:, :3] / ends[:, 3:]
    sun = unit((SUN * np.array([1, 1, -1])) @ unit(ends[1:] - ends[0]))
    tree = mesh.to_warp(cpu)
    pixels = wp.empty((RAYS * size[0], RAYS * size[1]), dtype=wp.vec3, device=cpu)
    faces = wp.array(colours, dtype=wp.vec3, device=cpu)
    inputs = [tree.id, faces, wp.mat44d(to_world), wp.vec3(sun), pixels]
    wp.launch(cast_rays, pixels.shape, inputs, device=cpu)
    return pixels.numpy().reshape(size[0], RAYS, size[1], RAYS, 3).mean(axis=(1, 3))


def following(shot: Shot, subject: int, points: Array) -> Array:
    """(4, 4) the projection of a square view of the subject's (V, 3) points, m.

    It looks across the line to the nearest other body, along which a blow would move the subject.
    """
    up, own = up_from(shot.gravity), shot.bodies[subject].vertices
    movers = [body for body in shot.bodies if body.kind != "COLLIDER"]
    gaps = sorted((b.vertices.mean(axis=0) - own.mean(axis=0) for b in movers), key=np.linalg.norm)
    size = max(np.ptp(own, axis=0).max(), np.ptp(points, axis=0).max() / 1.2)
    sides = (np.cross(gap, up) for gap in (*gaps, *size * np.eye(3)))
    side = unit(next(side for side in sides if np.linalg.norm(side) > 0.1 * size))
    back = unit(side + RISE * up)
    right = unit(np.cross(up, back))
    axes = np.array([right, np.cross(back, right), back])
    eye = box_corners(points).mean(axis=0) + DISTANCE * size * back
    near, far = 0.5 * DISTANCE * size, 1e3 * size  # so that a wall near the eye hides nothing
    lens = np.diag([ZOOM, ZOOM, (near + far) / (near - far), 0.0])
    lens[2, 3], lens[3, 2] = 2 * near * far / (near - far), -1.0
    return lens @ np.r_[np.c_[axes, -axes @ eye], [[0, 0, 0, 1]]]


def still_of(
    baking: Baking, bodies: list[TimeSamples | None], filming: Filming, view: View
) -> Array:
    """(height, width, 3) linear, of the frame whose time samples those are."""
    points: list[Array] = []
    triangles, colours = [], []
    for prepared, samples, own in zip(baking.solver.prepared, bodies, filming.colours, strict=True):
        shown = Shown(prepared)
        shown.go_to(view.frame, samples)
        faces = prepared.mesh.triangles[: None if is_present(prepared, view.frame) else 0]
        triangles.append(faces + sum(len(each) for each in points))
        points.append(transformed(shown.pose, shown.mesh.points.numpy()))
        colours.append(own[faces[:, 0]])
    projection = view.projection
    if projection is None:
        projection = following(baking.solver.shot, filming.subject, points[filming.subject])
    side = LONGER_SIDE / np.sqrt(len(filming.views)) / max(filming.aspect, 1)
    size = max(round(side), 1), max(round(side * filming.aspect), 1)
    return render(
        Mesh(np.vstack(points), np.vstack(triangles)), np.vstack(colours), projection, size
    )


def film(baking: Baking, filming: Filming) -> Array:
    """(height, width, 3) bytes. It bakes only as far as the last view."""
    bodies: list[TimeSamples | None] = [None] * len(filming.colours)
    stills = []
    for view in filming.views:
        while baking.solver.frame < view.frame:
            bodies = baking.step()
        stills.append(still_of(baking, bodies, filming, view))
    if len(stills) > 1:
        framed = [np.pad(still, ((1, 1), (1, 1), (0, 0))) for still in stills]
        stills = [np.hstack(framed[:2]), np.hstack(framed[2:])]
    return (255 * np.vstack(stills).clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8)
