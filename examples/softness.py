"""Materials by region, and jiggle. Each example bakes, and returns its figures."""

import bpy
import numpy as np
from scipy.optimize import least_squares

from ..engine.shot import Array
from ..piavatar_addon.common.meshes import local_positions, set_attribute
from .figures import add_heavy_man
from .kick import add_pitch
from .measuring import Figure, furthest, offsets, on_bones, positions, track
from .paint import paint
from .staging import Point, add_ball, add_player, key, simulate

FPS = 24


def ringing(signal: Array, seconds: Array) -> float:
    """Hz, of the damped wave that fits best."""

    def misses(guess: Array) -> Array:
        wave = np.exp((2j * np.pi * guess[0] - guess[1]) * seconds)
        basis = np.c_[wave.real, wave.imag]
        return basis @ np.linalg.lstsq(basis, signal, rcond=None)[0] - signal

    fits = (least_squares(misses, (f, 5), bounds=((0, 0), (FPS / 2, 99))) for f in range(2, 12))
    return float(min(fits, key=lambda fit: fit.cost).x[0])


def belly() -> list[Figure]:
    add_pitch()
    rig, body = add_heavy_man("Player")
    front = np.linalg.norm(local_positions(body.data) - (0, -0.28, 1.05), axis=1) < 0.08
    hop: dict[float, Point] = {
        frame: (0, 0, 0.2 * (1 - ((frame - 1) / 5) ** 2)) for frame in range(1, 7)
    }
    key(rig, "location", hop)
    frames, pitches = np.arange(7, 18), []
    for stiffness in (400.0, 100.0):
        rig.piavatar.stiffness = stiffness
        simulate(18 if stiffness > 100 else 34)
        wobble = offsets(body, frames) - offsets(body, [1])
        pitches.append(ringing(wobble[:, front, 2].mean(axis=1), (frames - frames[0]) / FPS))
    face = wobble[:, on_bones(body, "head", least=0.99)]
    return [
        Figure("The belly swings by, mm", 1e3 * furthest(wobble[:, front]), 10),
        Figure("It rings at, Hz", pitches[1], 3, 6),
        Figure("Four times as stiff, it is faster by", pitches[0] / pitches[1], 1.8, 2.2),
        Figure(
            "The face is out of shape by, mm",
            1e3 * furthest(face, face.mean(axis=1, keepdims=True)),
            most=2,
        ),
        Figure("Left over at the end, mm", 1e3 * furthest(*offsets(body, [1, 34])), most=1),
    ]


def add_layer(
    body: bpy.types.Object, chosen: Array, thickness: float, name: str
) -> bpy.types.Object:
    """A skinned copy of some of his faces, standing off his skin like a jacket or a mane."""
    layer = body.copy()
    layer.data, layer.name = body.data.copy(), name
    bpy.context.collection.objects.link(layer)
    points = local_positions(body.data)
    normals = np.array([vertex.normal for vertex in body.data.vertices])
    inside = np.linalg.norm(points[chosen, None] - points[~chosen][::3], axis=2).min(axis=1)
    points[chosen] += normals[chosen] * thickness * np.sqrt((inside / 0.06).clip(0.01, 1))[:, None]
    set_attribute(layer.data, "position", "FLOAT_VECTOR", points)
    layer.vertex_groups.new(name="Kept").add(np.nonzero(chosen)[0].tolist(), 1.0, "REPLACE")
    mask = layer.modifiers.new("Mask", "MASK")
    mask.vertex_group = "Kept"
    layer.modifiers.move(1, 0)
    with bpy.context.temp_override(object=layer):
        bpy.ops.object.modifier_apply(modifier=mask.name)
    layer.data.materials.clear()
    return layer


def layers() -> list[Figure]:
    """Three men lie on their backs. One ball falls on skin, and others on equally thick layers."""
    add_pitch()
    balls = []
    for number, (tissue, colour) in enumerate(
        {"AUTO": None, "CLOTH": (0.1, 0.2, 0.6), "HAIR": (0.12, 0.06, 0.02)}.items()
    ):
        rig, body = add_player(f"Player {number}", (1.2 * (number - 1), -1.2, 0.13))
        rig.rotation_euler.x, top = -np.pi / 2, body
        if colour:
            x, y, z = local_positions(body.data).T
            top = add_layer(
                body, (abs(x) < 0.17) & (y < -0.02) & (abs(z - 1.2) < 0.2), 0.06, tissue.title()
            )
            top.piavatar.tissue = tissue
            paint(top, colour)
        points = positions(top, 1)
        under = points[np.linalg.norm(points[:, :2] - (rig.location.x, 0), axis=1) < 0.04]
        above = (rig.location.x, 0, under[:, 2].max() + 0.07)
        balls.append(add_ball("Ball", above, 0.06, mass=0.25, bounce=0))
    simulate(9)
    depths = [
        1e3 * (np.ptp(track(ball, np.arange(1, 9, 0.25))[..., 2].mean(axis=1)) - 0.01)
        for ball in balls
    ]
    return [
        Figure("It sinks into skin, mm", depths[0], most=20),
        Figure("Further into cloth, mm", depths[1] - depths[0], 5),
        Figure("Further still into hair, mm", depths[2] - depths[1], 5),
    ]
