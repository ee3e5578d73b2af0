"""Trees and props as an artist models them, from primitives. Each is (vertices, triangles)."""

import numpy as np
from piavatar.engine.trees.tree import Tree
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation


def joined(*parts):
    starts = np.cumsum([0, *(len(points) for points, _ in parts)])
    faces = [triangles + start for (_, triangles), start in zip(parts, starts, strict=False)]
    return np.concatenate([points for points, _ in parts]), np.concatenate(faces)


def placed(part, place=(0, 0, 0), turn=(0, 0, 0)):
    return Rotation.from_euler("xyz", turn, degrees=True).apply(part[0]) + place, part[1]


def solid(points):
    return np.array(points, float), ConvexHull(points).simplices


def cone(low, high, radius, top=0.0, sides=10):
    ring = np.exp(2j * np.pi * np.arange(sides) / sides)
    ends = [(radius * ring, low), (top * ring[: sides if top else 1], high)]
    return solid(np.concatenate([np.c_[at.real, at.imag, np.full(len(at), z)] for at, z in ends]))


def box(length, width, low, high):
    return solid(
        [(x * length, y * width, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (low, high)]
    )


def blob(place, radii, count=42, rough=0.0):
    z, angles = np.linspace(-1, 1, count), 2.4 * np.arange(count)
    points, faces = solid(
        np.c_[np.sqrt(1 - z**2)[:, None] * np.c_[np.cos(angles), np.sin(angles)], z]
    )
    return points * np.random.default_rng(count).normal(1, rough, (count, 1)) * radii + place, faces


def card(width, height, place=(0, 0, 0), turn=(0, 0, 0)):
    corners = np.array([(-0.5, 0, 0), (0.5, 0, 0), (0.5, 0, 1), (-0.5, 0, 1)]) * (width, 0, height)
    return placed((corners, np.array([(0, 1, 2), (0, 2, 3)])), place, turn)


def lawn(side):
    return card(side, side, (0, side / 2, 0), (90, 0, 0))


def crossed(count, width, height):
    return joined(*(card(width, height, turn=(0, 0, 180 * n / count)) for n in range(count)))


def leaves(count, size, middle, spread):
    rng = np.random.default_rng(count)
    places, turns = (
        rng.uniform(-1, 1, (count, 3)) * spread + middle,
        rng.uniform(0, 360, (count, 3)),
    )
    return joined(*(card(size, size, *each) for each in zip(places, turns, strict=True)))


def fir(bare, tiers=3):
    cones = [cone(bare + 1.2 * n, bare + 1.2 * n + 2.2, 1.7 - 0.35 * n) for n in range(tiers)]
    return joined(*cones, *[cone(0, bare + 1, 0.18, 0.18)] * (bare > 0))


def on_trunk(height, radius, *crown):
    return joined(cone(0, height, radius, radius), *crown)


AROUND = np.array([(np.cos(n), np.sin(n), 0.3 * np.sin(3 * n)) for n in range(5)])
PLANTS = {
    "one card": card(4, 6),
    "two crossed cards": crossed(2, 4, 6),
    "three crossed cards": crossed(3, 5, 5),
    "bush of crossed cards": crossed(3, 2.2, 1.2),
    "crossed cards on a trunk": on_trunk(3, 0.2, placed(crossed(2, 4, 4), (0, 0, 2))),
    "fir": fir(1.0),
    "fir with a short trunk": fir(0.15),
    "fir with no trunk": fir(0.0, 4),
    "one cone on a trunk": on_trunk(1, 0.2, cone(0.4, 6, 1.6)),
    "lollipop": on_trunk(3, 0.15, blob((0, 0, 4), 1.6)),
    "stout lollipop": on_trunk(2, 0.6, blob((0, 0, 3.3), 2.0, 160, 0.04)),
    "low crown": on_trunk(1, 0.25, blob((0, 0, 2.3), (2.6, 2.6, 2), 80)),
    "umbrella": on_trunk(5, 0.2, blob((0, 0, 5), (4, 4, 0.7), 80)),
    "cypress": on_trunk(1, 0.12, blob((0, 0, 4.3), (0.8, 0.8, 4))),
    "cloud": on_trunk(4, 0.25, *(blob(1.4 * at + (0, 0, 4.5), 1.3) for at in AROUND)),
    "blocks": joined(box(0.6, 0.6, 0, 3), box(4, 4, 2.5, 4.5), box(2, 2, 4.5, 5.5)),
    "palm": on_trunk(7, 0.18, *(card(0.8, 3, (0, 0, 7), (100, 0, 40 * n)) for n in range(9))),
    "leaf cards": on_trunk(6, 0.2, leaves(300, 0.6, (0, 0, 5), 2)),
    "large cards": on_trunk(6, 0.2, leaves(20, 2.5, (0, 0, 5.5), 1.2)),
    "bush of blobs": joined(*(blob(0.7 * at + (0, 0, 0.8), 0.85) for at in AROUND)),
    "bush of leaves": leaves(200, 0.4, (0, 0, 1), 0.85),
}
PROPS = {
    "house": joined(box(5, 4, 0, 3), placed(cone(3, 5, 3.8, sides=4), turn=(0, 0, 45))),
    "cube": box(2, 2, 0, 2),
    "crate": box(0.7, 0.7, 0, 0.7),
    "wall": box(6, 0.25, 0, 2.5),
    "plane wall": card(5, 3),
    "post": cone(0, 4.5, 0.06, 0.06, 32),
    "lamp": joined(cone(0, 4, 0.08, 0.05), blob((0, 0, 4.2), 0.25)),
    "sign": joined(cone(0, 2.6, 0.04, 0.04), box(0.7, 0.03, 2, 2.7)),
    "tower": cone(0, 5, 1, 1, 32),
    "car": joined(box(4, 1.7, 0.25, 0.9), box(2, 1.5, 0.9, 1.4)),
    "rock": blob((0, 0, 0.4), (1.1, 0.8, 0.8), 20, 0.1),
}


def as_tree(*parts, **settings):
    points, triangles = joined(*parts)
    return Tree("Model", points, triangles, generator="PHYSICAL", **settings)
