"""Degrade a specimen's points as a scanner would."""

from dataclasses import replace

import numpy as np

from ...engine.geometry.grains import cube_numbers
from ...engine.shot import Array
from .specimens import Specimen

FEWEST_KEPT = 4000


def visibility(points: Array, station: Array, beam: float, clearness: float) -> Array:
    """(N,) the chance that a ray, `beam` rad wide, gets to each point past those before it."""
    rays = points - station
    depths = np.linalg.norm(rays, axis=1)
    pixels = cube_numbers(np.floor(rays / (beam * depths[:, None])).astype(np.int64))
    order = np.argsort(pixels + depths / (2 * depths.max()))
    pixels, steps = pixels[order], np.arange(len(order))
    chances = np.empty(len(order))
    chances[order] = clearness ** (steps - np.searchsorted(pixels, pixels))
    return chances * np.minimum(np.median(depths) / depths, 1.5) ** 2


def scanned(specimen: Specimen, rng: np.random.Generator) -> Specimen:
    """With occlusion, uneven density, gaps, noise and floaters."""
    points, height = specimen.points / specimen.height, specimen.height
    clearness, highest = rng.uniform(0.55, 0.98), rng.choice([0.1, 1.6])  # from foot, or the air
    hidden = np.ones(len(points))
    for angle in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
        station = np.r_[np.cos(angle), np.sin(angle), 0] * rng.uniform(0.7, 1.6)
        station[2] = rng.uniform(0.05, highest)
        hidden *= 1 - visibility(points, station, 0.006, clearness).clip(max=1)
    patches = np.sin(points @ rng.normal(0, 6, (3, 3)) + rng.uniform(0, 7, 3)).mean(axis=1)
    chances = (1 - hidden) * np.exp(rng.uniform(0, 1.5) * (patches - 0.5)) * rng.uniform(0.4, 1.4)
    for centre in rng.choice(points, rng.integers(7)):
        chances *= np.linalg.norm(points - centre, axis=1) > rng.uniform(0.015, 0.07)
    kept = rng.random(len(points)) < chances * max(FEWEST_KEPT / chances.sum(), 1)
    is_floater = rng.random((kept.sum(), 1)) < rng.uniform(0, 0.002)
    noise = rng.normal(size=(kept.sum(), 3)) * np.where(is_floater, 0.02, rng.uniform(0, 0.002))
    seen, holders = height * (points[kept] + noise), specimen.holders[kept]
    return replace(specimen, points=seen, holders=holders, along=specimen.along[kept])
