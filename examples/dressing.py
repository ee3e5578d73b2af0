"""What follows an avatar: a garment, and splats. Each example bakes, and returns its figures."""

import bpy
import numpy as np
from scipy.spatial import cKDTree

from ..engine.geometry.vectors import unit
from ..engine.io.scans.scan import Splats
from ..piavatar_addon.wind.scan_objects import new_splats
from .kick import add_pitch
from .measuring import Figure, furthest, gap, offsets, positions, track
from .paint import paint
from .staging import add_ball, add_player, both_sides, pose, simulate


def add_skirt() -> bpy.types.Object:
    """With no weights and no parent."""
    rings, sides = 14, 40
    drop, angle = np.meshgrid(
        np.linspace(0, 1, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij"
    )
    flare = 0.13 * drop**0.6
    across, ahead = (0.165 + flare) * np.cos(angle), (0.125 + flare) * np.sin(angle) - 0.02
    points = np.stack([across, ahead, 1.08 - 0.5 * drop], 2)
    around = [(n, n - n % sides + (n + 1) % sides) for n in range((rings - 1) * sides)]
    mesh = bpy.data.meshes.new("Skirt")
    mesh.from_pydata(
        points.reshape(-1, 3).tolist(), [], [(a, a + sides, b + sides, b) for a, b in around]
    )
    mesh.shade_smooth()
    skirt = bpy.data.objects.new("Skirt", mesh)
    bpy.context.collection.objects.link(skirt)
    paint(skirt, (0.05, 0.25, 0.3))
    return skirt


def garment() -> list[Figure]:
    """A kilt on a man who lifts a knee, and is shoved."""
    add_pitch()
    rig, body = add_player("Player", pose_strength=0.5, self_contact="OFF")
    pose(rig, both_sides(upperarm=(1, 0, -0.7), lowerarm=(1, -0.4, -0.6)))
    for frame, lift in ((1, 0), (14, 1.2)):
        pose(rig, {"thigh_r": (-0.07, -lift, -1), "calf_r": (-0.05, 0.12, -1)}, frame)
    add_ball("Ball", (0, -0.9, 1.4), 0.14, mass=15, velocity=(0, 4, 0.5))
    bpy.context.scene.frame_end = 16
    positions(body, 1)
    skirt = bpy.context.view_layer.objects.active = add_skirt()
    bpy.ops.piavatar.make_garment()
    simulate()
    frames, waist = range(1, 17), np.abs(positions(body, 1)[:, 2] - 1.08) < 0.01
    waist &= np.abs(positions(body, 1)[:, 0]) < 0.2
    cloth, skin = track(skirt, frames), track(body, frames)
    slips = cloth[:, :40].mean(axis=1) - skin[:, waist].mean(axis=1)
    return [
        Figure("His waist is moved by, mm", 1e3 * furthest(offsets(body, frames)[:, waist]), 30),
        Figure("The waistband slips, mm", 1e3 * furthest(slips, slips[0]), most=10),
        Figure(
            "The knee lifts the hem, mm", 1e3 * (cloth[-1, -40:, 2].max() - cloth[0, -1, 2]), 80
        ),
        Figure("The cloth's closest gap, mm", 1e3 * gap(cloth[-1, 120:], body, 16), -2),
    ]


def splats() -> list[Figure]:
    """A flat splat on each of his vertices, in stripes. His mesh is hidden, and he takes a blow."""
    add_pitch()
    _, body = add_player("Player", flesh_preset="FLESHY", pose_strength=0.5, self_contact="OFF")
    points, body.hide_render = positions(body, 1), True
    mesh = body.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    x, y, z = np.array([vertex.normal for vertex in mesh.vertices]).T
    widths = cKDTree(points).query(points, [5])[0] * (0.55, 0.55, 0.1)
    stripes = np.where(points[:, 2:] * 25 % 2 < 1, (1, 0.4, 0.3), 1)
    colours = 0.25 * (2 + np.c_[x + z, z, z - x]).clip(0, 3) * stripes
    turns = unit(np.c_[1.001 + z, -y, x, 0 * z])  # from Z to the normal
    cloud = Splats(
        widths, turns, np.ones(len(z)), (colours - 0.5) / 0.282, np.zeros((len(z), 0, 3))
    )
    obj = new_splats("Splats", points, cloud, colours)
    bpy.context.collection.objects.link(obj)
    obj.select_set(True)
    bpy.ops.piavatar.bind_splats()
    add_ball("Ball", (0, -0.5, 1.25), 0.1, mass=10, velocity=(0, 5, 0.3))
    simulate(8)
    frames = (2.5, 3, 5)
    misses = np.linalg.norm(track(obj, frames) - track(body, frames), axis=2)
    return [
        Figure("He is moved by, mm", 1e3 * furthest(offsets(body, frames)), 50),
        Figure("Nearly all splats stay within, mm", 1e3 * np.percentile(misses, 99.9), most=1),
    ]
