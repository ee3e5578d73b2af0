"""What real scans have besides their tree, for (N, 3) upright points of any size."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation


def turned(points, degrees):
    return Rotation.from_euler("z", degrees, degrees=True).apply(points)


def foot_and_height(points):
    low, height = points[:, 2].min(), np.ptp(points[:, 2])
    return np.r_[points[points[:, 2] < low + 0.02 * height, :2].mean(axis=0), low], height


def strays(points, rng, places, each=1):
    """Single points or clumps, at places that are given in heights from the foot."""
    foot, height = foot_and_height(points)
    places = np.repeat(np.reshape(places, (-1, 3)), each, axis=0)
    return foot + height * (places + rng.normal(0, 0.006, places.shape))


def haze(points, rng, share, reach):
    """Strays all through a box that is `reach` heights larger than the tree on every side."""
    margin = reach * np.ptp(points[:, 2])
    count = round(share * max(len(points), 20_000))
    return rng.uniform(points.min(axis=0) - margin, points.max(axis=0) + margin, (count, 3))


def ground(points, rng, count=20_000, width=5.0, rough=0.0, slope=0.0, hills=0.0, off=0.0):
    """Lengths are in heights of the tree. `off` moves it aside, by a share of its width."""
    foot, height = foot_and_height(points)
    across = width * (rng.uniform(-0.5, 0.5, (count, 2)) + off)
    heights = slope * across @ (0.8, 0.6) + hills * np.sin(across * (1.9, 1.3)).sum(axis=1)
    return foot + height * np.c_[across, heights + rng.normal(0, rough, count)]


CLUTTER = {
    "one above": lambda p, rng: strays(p, rng, (0, 0, 1.5)),
    "one far above": lambda p, rng: strays(p, rng, (0.1, 0, 30)),
    "one below": lambda p, rng: strays(p, rng, (0, 0, -0.04)),
    "one far beside": lambda p, rng: strays(p, rng, (1000, 0, 0.5)),
    "clumps": lambda p, rng: strays(
        p, rng, [(0, 0, 1.2), (0, 0, -0.1), (2, 1, -3), (0.9, 0, 0.3)], 80
    ),
    "near haze": lambda p, rng: haze(p, rng, 0.005, 0.1),
    "wide haze": lambda p, rng: haze(p, rng, 0.03, 1.5),
    "flat ground": lambda p, rng: ground(p, rng),
    "rough ground": lambda p, rng: ground(p, rng, rough=0.008),
    "sloping ground": lambda p, rng: ground(p, rng, rough=0.002, slope=0.35, off=0.3),
    "hilly ground": lambda p, rng: ground(p, rng, 60_000, rough=0.003, hills=0.08),
    "sparse ground": lambda p, rng: ground(p, rng, 1500, 3.0, rough=0.003, slope=0.1),
    "dense ground": lambda p, rng: ground(p, rng, 400_000, 2.0, rough=0.003),
    "small ground": lambda p, rng: ground(p, rng, 10_000, 0.4, rough=0.002, slope=0.1),
    "ground and haze": lambda p, rng: np.r_[
        ground(p, rng, rough=0.003, slope=0.1), haze(p, rng, 0.01, 2)
    ],
}


def reaches_of(bake, points, chosen):
    """How far the `chosen` of a tree's points get from rest, m."""
    voxels = replace(bake.rig.voxels, point_cells=bake.rig.voxels.point_cells[chosen])
    spread, spectrum = voxels.spread(bake.rig.stance.place(points[chosen])), bake.spectrum
    turns = np.exp(
        2j
        * np.pi
        * np.outer(
            np.linspace(0, 1, min(spectrum.loop_frames, 240), endpoint=False), spectrum.cycles
        )
    )
    waves = np.tensordot(turns, [spread @ each for each in spectrum.coefficients], 1).real
    return np.linalg.norm(spread @ spectrum.lean + waves, axis=2).max(axis=0)
