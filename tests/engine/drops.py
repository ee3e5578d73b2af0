"""Seeded scenes: random props, from 1 cm to 3 m, dropped on random colliders and avatars."""

import numpy as np
from judging import faults
from piavatar.engine.shot import Body, Shot
from scenes import Playback, box, floor, leg, leg_pose, sphere, tube, turn_about
from scipy.spatial.transform import Rotation

FALLING, RISING = 32, 8  # frames: at the end gravity is turned over, to see that nothing sticks


def grid(count, height):
    """An open sheet over the unit square, which is centred."""
    x, y = np.indices((count, count)).reshape(2, -1) / (count - 1) - 0.5
    a = (count * np.arange(count - 1)[:, None] + np.arange(count - 1)).ravel()
    faces = np.r_[np.c_[a, a + count, a + count + 1], np.c_[a, a + count + 1, a + 1]]
    return np.c_[x, y, height(x, y)], faces


def joined(*meshes):
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    faces = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return np.concatenate([vertices for vertices, _ in meshes]), np.concatenate(faces)


def subdivided(vertices, faces):
    ends = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2)).reshape(-1, 2)
    edges, middles = np.unique(ends, axis=0, return_inverse=True)
    middles = len(vertices) + middles.reshape(-1, 3)
    tips = np.stack([faces, middles, np.roll(middles, 1, axis=1)], axis=2).reshape(-1, 3)
    return np.r_[vertices, vertices[edges].mean(axis=1)], np.r_[tips, middles]


def ring(radius, thickness):
    turns = np.linspace(0, 2 * np.pi, 9)
    return tube(np.c_[radius + thickness * np.cos(turns), thickness * np.sin(turns)], 20)


def bowl():
    turns = np.linspace(0, np.pi / 2, 7)
    return tube(np.c_[np.sin(turns), 1 - np.cos(turns)] / 2, 20)


def rod(radius):
    return tube([(0, -0.5), (radius, -0.5), (radius, 0.5), (0, 0.5)], 10)


def tray(sides):
    vertices, faces = box(sides, (0, 0, 0))
    return vertices, faces[(vertices[faces, 2] < 0).any(axis=1)]


def cup(wall):
    inner = 0.35 - wall
    return tube([(0, 0), (0.35, 0), (0.35, 1), (inner, 1), (inner, wall), (0, wall)], 16)


PROPS = {  # about 1 m long
    "card": lambda rng: box(np.array([1, 0.7, 10 ** rng.uniform(-3, -2)]), (0, 0, 0)),
    "sheet": lambda rng: grid(int(rng.choice([2, 5])), lambda x, y: 0 * x),
    "rod": lambda rng: rod(10 ** rng.uniform(-2.3, -1.2)),
    "box": lambda rng: box(np.r_[1, rng.uniform(0.2, 1, 2)], (0, 0, 0)),
    "ball": lambda rng: sphere(0.5, np.zeros(3), 300),
    "cone": lambda rng: tube([(0, 0), (rng.uniform(0.05, 0.4), 0), (0, 1)], 16),
    "cup": lambda rng: cup(rng.uniform(0.01, 0.05)),
    "ring": lambda rng: ring(0.45, rng.uniform(0.01, 0.08)),
    "bowl": lambda rng: bowl(),
    "tray": lambda rng: tray(np.array([1, 0.7, rng.uniform(0.1, 0.6)])),
}
SOFT_PROPS = ("ball", "box", "card", "cone", "cup")
COLLIDERS = {  # about 1 m wide, on the floor
    "hills": lambda rng: grid(24, lambda x, y: 0.1 + 0.05 * np.sin(14 * x) * np.cos(11 * y)),
    "stairs": lambda rng: joined(
        *(box(np.array([0.25, 1, h]), (h * 2.5 - 0.6, 0, h / 2)) for h in (0.1, 0.2, 0.3, 0.4))
    ),
    "shelf": lambda rng: box(np.array([0.5, 1, 0.004]), (0.25, 0, 0.4)),
    "groove": lambda rng: grid(3, lambda x, y: 0.01 + np.abs(x)),
    "spike": lambda rng: tube([(0, 0), (rng.uniform(0.03, 0.3), 0), (0, 0.5)], 16),
    "basin": lambda rng: (bowl()[0] + (0, 0, 0.01), bowl()[1]),
    "bars": lambda rng: joined(
        *(box(np.array([0.01, 1, 0.01]), (x, 0, 0.3)) for x in np.linspace(-0.4, 0.4, 7))
    ),
    "blade": lambda rng: (
        np.array([(0, -0.5, 0), (0, 0.5, 0), (0, 0, 0.4)]),
        np.array([[0, 1, 2]]),
    ),
    "dome": lambda rng: sphere(0.3, np.array([0, 0, 0.1])),
}


def lying_avatar(frames, spot):
    """With that place along it over the origin."""
    turn = turn_about(np.zeros(3), Rotation.from_euler("y", np.pi / 2))
    turn[:3, 3] = (-spot, 0, 0.15)
    return leg(lambda time: [turn @ pose for pose in leg_pose(0, 0)], frames)


def random_drop(seed, quality="DRAFT"):
    rng = np.random.default_rng(seed)
    frames = FALLING + RISING + 1
    sizes = np.exp(rng.uniform(np.log(0.01), np.log(3), rng.integers(1, 5)))
    bodies = [floor()]
    if rng.random() < 0.2:
        bodies.append(lying_avatar(frames, rng.uniform(0.3, 1.5)))
    elif rng.random() < 0.9:
        name = rng.choice(list(COLLIDERS))
        vertices, faces = COLLIDERS[name](rng)
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
        vertices = turn.apply(vertices) * np.clip(2 * sizes.mean(), 0.2, 2)
        bodies.append(Body(str(name), "COLLIDER", vertices, faces))
    height = max(body.vertices[:, 2].max() for body in bodies)
    for size in sizes:
        name = rng.choice(list(PROPS))
        vertices, faces = PROPS[name](rng)
        vertices = size * (vertices - vertices.mean(axis=0))
        if rng.random() < 0.8:
            vertices = Rotation.random(None, rng).apply(vertices)
        height += rng.uniform(0.02, 0.3) - vertices[:, 2].min()
        vertices = vertices + np.r_[rng.normal(0, 0.02 + 0.1 * sizes.min(), 2), height]
        height = vertices[:, 2].max()
        is_soft = name in SOFT_PROPS and size > 0.3 and rng.random() < 0.4
        kind = "SOFT" if is_soft else "RIGID"
        while is_soft and len(faces) < 700:  # or it could not show how it bends
            vertices, faces = subdivided(vertices, faces)
        settings = {"bounce": rng.uniform(0, 0.8), "friction": rng.uniform(0.1, 1)}
        bodies.append(Body(f"{name} of {size:.3f} m", kind, vertices, faces, **settings))
    gravity = np.outer(np.where(np.arange(frames) < FALLING, -9.81, 9.81), (0, 0, 1))
    return Shot(bodies, frames, quality=quality, gravity=gravity, threads=1)


def judge_drop(seed, quality="DRAFT"):
    """Its faults, in words, and its deepest overlap, m."""
    playback = Playback(random_drop(seed, quality))
    prepared = playback.baking.solver.prepared
    masses = {n: p.mass for n, p in enumerate(prepared) if p.body.kind in ("RIGID", "SOFT")}
    return faults(playback, masses, quality, FALLING, RISING)
