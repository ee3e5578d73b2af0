"""A character with flesh to show: a heavy man, who has no paint or setting."""

import bpy
import numpy as np

from ..engine.geometry.vectors import normals_at_vertices, smoothstep
from ..piavatar_addon.common.meshes import local_positions, set_attribute, triangles_of
from .paint import Colour
from .staging import Point, add_player

PALE: Colour = (0.35, 0.55, 0.75)  # a shirt on which shape shows
# Where he is heavy: a middle, its reach, the point that it swells away from, and how far. All m.
BULGES = (
    ((0, -0.12, 1.06), (0.27, 0.22, 0.27), (0, 0.05, 1.12), 0.15),
    ((0.1, -0.14, 1.32), (0.13, 0.13, 0.12), (0.06, 0.0, 1.36), 0.05),
    ((0.09, 0.12, 0.92), (0.17, 0.17, 0.19), (0.05, -0.05, 0.94), 0.06),
)
GIRTH = 0.018  # m, all over his trunk and thighs


def add_heavy_man(name: str, place: Point = (0, 0, 0)) -> tuple[bpy.types.Object, bpy.types.Object]:
    """The armature and the mesh."""
    rig, body = add_player(name, place, shirt=PALE)
    points = local_positions(body.data).astype(float)
    x, _, z = np.abs(points.T)
    is_stout = smoothstep(0.5, 0.75, z) * smoothstep(1.5, 1.35, z) * smoothstep(0.3, 0.22, x)
    is_stout *= 1 - smoothstep(0.07, 0.02, x) * smoothstep(1.0, 0.9, z)  # his thighs stay apart
    moves = GIRTH * is_stout[:, None] * normals_at_vertices(points, triangles_of(body.data))
    for middle, reach, source, height in BULGES:
        for side in {1, -1} if middle[0] else {1}:
            mirror = np.array([side, 1, 1])
            apart = np.linalg.norm((points - mirror * middle) / reach, axis=1)
            outward = points - mirror * source
            swell = height * np.cos(np.pi / 2 * apart.clip(0, 1)) ** 2
            moves += swell[:, None] * outward / np.linalg.norm(outward, axis=1, keepdims=True)
    set_attribute(body.data, "position", "FLOAT_VECTOR", points + moves)
    return rig, body
