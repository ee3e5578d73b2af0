"""Sway many copies of one plant with a few variants of it.

Each variant leans for one heading, and moves its own limbs. Each copy takes the nearest, and is
sheared about its root by the gusts where it stands.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry.grains import welded_pieces
from ..geometry.vectors import unit
from ..shot import Array
from .planting import with_surface_samples
from .tree import Tree
from .wind_bake import WindBake

VARIANTS = 8
ROUND = 0.22  # the most that a boulder's radius varies by, of its mean
SQUAT = 1.2  # its greatest height, of its width
FOOT, BROAD = 0.15, 0.3  # the lowest share of its height is at least this much of its width


@dataclass
class Bending:
    """How far a plant goes sideways for each metre of its height, as if it stayed straight."""

    leans: Array  # (S,) along the wind, at the response's speeds
    gains: Array  # (S,) of the sway, over that at the fastest
    sways: Array  # (K, 2) complex, along and across the fastest wind, at default gustiness


def is_boulder(tree: Tree) -> bool:
    """One lump of mesh. By itself it could be a bush, but in a scatter it is a rock."""
    if tree.triangles is None or not len(tree.triangles) or tree.plant_spots:
        return False
    if welded_pieces(tree.points, tree.triangles).any():
        return False
    samples = with_surface_samples(tree, 2000)[0][len(tree.points) :]
    radii = np.linalg.norm(np.linalg.svd(samples - samples.mean(axis=0), False)[0], axis=1)
    sides, low = np.ptp(samples, axis=0), samples[:, 2].min()
    foot = np.ptp(samples[samples[:, 2] <= low + FOOT * sides[2], :2], axis=0)
    is_squat = sides[2] < SQUAT * sides[:2].max() and foot.max() > BROAD * sides[:2].max()
    return bool(is_squat and radii.std() < ROUND * radii.mean())


def typical_placement(matrices: Array) -> Array:
    """(4, 4) of (N, 4, 4) placements: the least tilted, at the median size and at the origin."""
    ups, sizes = own_ups(matrices), np.cbrt(np.abs(np.linalg.det(matrices[:, :3, :3])))
    best, typical = (ups @ ups.mean(axis=0)).argmax(), np.eye(4)
    typical[:3, :3] = matrices[best, :3, :3] * np.median(sizes) / sizes[best]
    return typical


def own_ups(matrices: Array) -> Array:
    """(N, 3) the world's Z, in the space of each of (N, 4, 4) placements."""
    return unit(np.linalg.inv(matrices[:, :3, :3])[:, :, 2])


def choose_variants(turns: Array, heading: float) -> tuple[Array, Array, Array]:
    """For (N, 3, 3) maps from the baked plant to its copies, in a wind with that heading, rad.

    Returns each variant's turn about Z, each copy's variant, and what is left of its turn, rad.
    """
    x, y, _ = (np.linalg.inv(turns) @ (np.cos(heading), np.sin(heading), 0)).T
    yaws, count = np.exp(1j * (heading - np.arctan2(y, x))), min(VARIANTS, len(turns))
    # Copies that are turned alike still get different variants, so that their limbs differ.
    order = np.lexsort((np.random.default_rng(0).random(len(yaws)), np.angle(yaws).round(2)))
    variants = np.argsort(order) * count // len(yaws)
    means = np.angle(np.bincount(variants, yaws.real) + 1j * np.bincount(variants, yaws.imag))
    return means, variants, np.angle(yaws / np.exp(1j * means[variants]))


def bending_of(bake: WindBake) -> Bending:
    rig, response = bake.rig, bake.response
    heights = (rig.voxels.positions[:, 2] - rig.stance.root[2]).clip(0)
    heading = rig.stance.heading(bake.wind.direction)
    cosine, sine = np.cos(heading), np.sin(heading)
    slopes = np.einsum("n,bni->bi", heights / (heights @ heights), response.shapes[..., :2])
    slopes = slopes @ np.array([[cosine, -sine], [sine, cosine]])
    amounts = [response.amounts(speed, heading, 0.5, 0) for speed in response.speeds]
    sways = np.array([bake.fronts.is_slow[:, None] * waves @ slopes for _, waves in amounts])
    sizes = np.linalg.norm(sways, axis=(1, 2)) + 1e-30
    leans = np.array([lean @ slopes[:, 0] for lean, _ in amounts])
    return Bending(leans, sizes / sizes[-1], sways[-1])
