"""What structure from motion makes of a tree on a lawn: few points, at any tilt and scale."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation


@dataclass
class Model:
    points: (
        np.ndarray
    )  # (N, 3) in the model's own axes and units: first the tree's, then the lawn's
    cameras: np.ndarray  # (C, 3, 4) as in a `Scan`
    tree: slice
    lawn: slice
    up: np.ndarray  # (3,)
    unit: float  # m


@cache
def leafy(seed):
    """(N, 3) all of a tree in leaf, m."""
    from piavatar.engine.trees.growing import grow  # Blender's tests bring their own tree

    rng = np.random.default_rng(seed)
    wood = grow(seed, height=rng.uniform(5, 12))
    leaves = rng.choice(wood.ends[wood.orders > 1], 12_000) + rng.normal(0, 0.12, (12_000, 3))
    return np.r_[wood.scan(8000, rng)[0], leaves]


def ring(height, rng, arc=360, rolls=(0,), slope=0.0, eye=1.55):
    """(C, 3, 4) hand-held cameras round a tree at the origin, rolled by one of those degrees."""
    angles = np.radians(np.linspace(0, arc, 36, endpoint=False))
    x, y = 1.1 * height * np.array([np.cos(angles), np.sin(angles)])
    places = np.c_[x, y, slope * x + rng.normal(eye, 0.05, len(x))]
    forward = np.array([0, 0, 0.45 * height]) - places
    right = np.cross(forward, (0, 0, 1))
    axes = np.stack([right, np.cross(forward, right), forward], axis=2)
    shakes = Rotation.from_rotvec(rng.normal(0, 0.03, (len(x), 3)))
    held = shakes * Rotation.from_euler("z", rng.choice(rolls, (len(x), 1)), degrees=True)
    axes = axes / np.linalg.norm(axes, axis=1, keepdims=True) @ held.as_matrix()
    return np.concatenate([axes, places[:, :, None]], axis=2)


def photographed(points, rng, count=1500, bare=0.0, slope=0.0, garden=False, **holding):
    """Of a tree's (N, 3) points, m, with its foot at the origin. None are below `bare` m."""
    height = points[:, 2].max()
    tree = rng.choice(points[points[:, 2] >= bare], count, replace=False)
    # Distant ground is seen too, but less often.
    radii, angles = height * rng.gamma(2.5, 0.25, 5000), rng.uniform(0, 2 * np.pi, 5000)
    lawn = radii[:, None] * np.c_[np.cos(angles), np.sin(angles), slope * np.cos(angles)]
    strays = height * rng.normal((0, 0, 0.3), (0.8, 0.8, 0.4), (40 + count // 50, 3))
    cloud = np.r_[tree, lawn, strays]
    if garden:  # a wall, and distant foliage, which is placed far less exactly
        wall = rng.uniform((-1, 2, 0), (1, 2, 0.8), (600, 3))
        angles, radii = rng.uniform(3.3, 6, 1500), rng.normal(3, 0.2, 1500)
        far = np.c_[radii * np.cos(angles), radii * np.sin(angles), rng.uniform(0, 1, 1500)]
        cloud = np.r_[cloud, height * wall, height * far]
    cloud += rng.normal(0, 0.003 * height, cloud.shape)
    cameras = ring(height, rng, slope=slope, **holding)
    # The model has the axes of one of its cameras.
    first, unit = cameras[rng.integers(len(cameras))].copy(), height * rng.uniform(0.05, 1)
    cameras[:, :, 3] = (cameras[:, :, 3] - first[:, 3]) / unit
    turn = first[:, :3].T
    cloud = (cloud - first[:, 3]) @ turn.T / unit
    lawn = slice(count, count + len(lawn))
    return Model(cloud, turn @ cameras, slice(count), lawn, turn[:, 2], unit)
