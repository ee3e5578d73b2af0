"""The kick: a footballer, a ball and a pitch, marked and ready to simulate."""

import bpy
import numpy as np

from ..piavatar_addon.common.meshes import local_positions
from .footballer import LAST_FRAME, add_footballer, animate_kick
from .paint import paint

BALL_RADIUS = 0.11  # m
BALL_SPOT = (-0.155, -0.34, BALL_RADIUS)


def add_football() -> bpy.types.Object:
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=5, radius=BALL_RADIUS, location=BALL_SPOT)
    ball = bpy.context.object
    ball.name = "Ball"
    ball.data.shade_smooth()
    directions = local_positions(ball.data) / BALL_RADIUS
    # The first twelve vertices are the icosahedron's: the pentagons lie around them.
    nearest = np.sort(directions @ directions[:12].T, axis=1)
    paint(
        ball, (0.8, 0.8, 0.8), [((0.01, 0.01, 0.01), nearest[:, -1] - nearest[:, -2] - 0.24)], 0.4
    )
    ball.piavatar.role, ball.piavatar.mass = "PROP", 0.45
    return ball


def add_pitch() -> bpy.types.Object:
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=1, y_subdivisions=100, size=200)
    pitch = bpy.context.object
    pitch.name = "Pitch"
    stripes = np.cos(np.pi * local_positions(pitch.data)[:, 1] / 2)
    paint(pitch, (0.06, 0.17, 0.035), [((0.08, 0.21, 0.045), stripes)], 0.9)
    pitch.piavatar.role = "COLLIDER"
    return pitch


def build_kick() -> bpy.types.Object:
    """Add it to the current scene, and set the frame range. Returns the armature, selected."""
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, LAST_FRAME
    add_pitch()
    add_football().select_set(False)
    rig, _ = add_footballer(bpy.context.collection)
    animate_kick(rig)
    rig.select_set(True)
    scene.frame_set(1)
    return rig
