"""The short scene on which a GPU is compared with the CPU."""

import numpy as np
from scipy.spatial import ConvexHull

from ..shot import Animation, Array, Body, Shot

FRAMES, FPS = 5, 24.0
SPEED = 0.6  # of the limb, m/s


def ellipsoid(radii: tuple[float, ...], centre: tuple[float, ...]) -> tuple[Array, Array]:
    """(V, 3) vertices, m, and (N, 3) triangles that face outward."""
    heights, angles = np.linspace(-1, 1, 400), np.pi * (3 - np.sqrt(5)) * np.arange(400)
    rings = np.sqrt(1 - heights**2)
    points = np.c_[rings * np.cos(angles), rings * np.sin(angles), heights]
    faces = ConvexHull(points).simplices
    faces = np.where(np.linalg.det(points[faces])[:, None] < 0, faces[:, ::-1], faces)
    return points * radii + centre, faces


def trial_shot(spacing: float) -> Shot:
    """A jointed limb pushes a ball along a floor, on which a soft ball lands.

    It is gentle, so that rounding does not grow. `spacing` is that of the limb's particles, m.
    """
    vertices, triangles = ellipsoid((0.3, 0.08, 0.08), (0, 0, 0.1))
    times = np.arange(FRAMES, dtype=float)
    matrices = np.tile(np.eye(3, 4), (FRAMES, 2, 1, 1))
    matrices[..., 1, 3] = SPEED * times[:, None] / FPS
    outer = np.clip(0.5 + (vertices[:, 0] - 0.15) / 0.1, 0, 1)
    animation = Animation(
        times,
        matrices,
        parents=np.array([-1, 0]),
        heads=np.array([[-0.3, 0, 0.1], [0.15, 0, 0.1]]),
        vertex_bones=np.tile([0, 1, 0, 0], (len(vertices), 1)),
        vertex_weights=np.c_[1 - outer, outer, 0 * outer, 0 * outer],
    )
    corners = np.array([[-2.0, -2, 0], [2, -2, 0], [2, 2, 0], [-2, 2, 0]])
    limb = Body("Limb", "AVATAR", vertices, triangles, animation, friction=0.0, spacing=spacing)
    ball = Body("Ball", "RIGID", *ellipsoid((0.1,) * 3, (0, 0.2, 0.1)), bounce=0.0, friction=0.0)
    jelly = Body("Jelly", "SOFT", *ellipsoid((0.1,) * 3, (1, 0, 0.13)), mass=4.0, stiffness=2e4)
    floor = Body("Floor", "COLLIDER", corners, np.array([[0, 1, 2], [0, 2, 3]]))
    limb.stiffness = 2e4  # which keeps the substeps few
    limb.jiggle = limb.bulge = 1.0
    return Shot([limb, ball, jelly, floor], FRAMES, FPS)
