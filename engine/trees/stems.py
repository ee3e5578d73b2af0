"""Find a stem's own ring among the branches, needles and other stems around it, by RANSAC."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..shot import Array

SLABS = np.arange(0.02, 0.36, 0.02)  # the edges of the slabs that are searched, of the height
AROUND = 0.08  # of the height: how far from its foot the stem is looked for
RADII = (1 / 500, 1 / 25)  # of the height
USUAL_RADIUS, SPREAD = 1 / 130, 1.0  # of the height, and its natural logarithm's deviation
DRAWS, MOST_POINTS = 300, 500  # in each slab
BARK = 0.15  # of the radius: how far from the ring its points may be
SECTORS, LEAST_SECTORS = 12, 5  # of the ring; a scan from one side shows under half of them
LEAST_SLABS = 4  # that must agree
LEAST_SCORE = 3.0  # five or six noisy points lie on some ring by chance, and score less
ALIKE = 0.25  # the logarithm of the ratio of two radii
RIVAL = 0.3  # of the best ring's score, for another to be a stem too
LEAN = 0.12  # the most that the stem shifts, for what it rises


@dataclass
class Stem:
    """Its rings, from the lowest."""

    centres: Array  # (S, 3) m
    radii: Array  # (S,) m
    count: float  # of such stems side by side


def circles_through(triples: Array) -> tuple[Array, Array]:
    """The (D,) centres and radii for (D, 3) points of the plane, as complex numbers."""
    first, second = (triples[:, 1:] - triples[:, :1]).T
    area = (first.conj() * second).imag + 1e-30
    to_centre = (abs(first) ** 2 * second - abs(second) ** 2 * first) / (2j * area)
    return triples[:, 0] + to_centre, abs(to_centre)


def best_ring(
    flat: Array, height: float, rng: np.random.Generator
) -> tuple[complex, float, float, int] | None:
    """Among (N, 2) points: its centre, radius and score, and how many like it stand together.

    Bark is a hollow ring with air around it.
    """
    ranks = np.minimum(np.geomspace(4, 60, 8).astype(int), len(flat))
    firsts = rng.integers(len(flat), size=DRAWS)
    near = cKDTree(flat).query(flat[firsts], int(ranks[-1]))[1]
    others = (rng.choice(ranks, (DRAWS, 1)) * rng.uniform(0.3, 1, (DRAWS, 2))).astype(int)
    points = flat @ (1, 1j)
    centres, radii = circles_through(points[np.c_[firsts, np.take_along_axis(near, others, 1)]])
    fits = (radii > RADII[0] * height) & (radii < RADII[1] * height)
    centres, radii = centres[fits], radii[fits]
    seen = (points - centres[:, None]) / radii[:, None]
    misses = abs(seen) - 1
    ring, point = np.nonzero(abs(misses) < BARK)
    sectors = (np.angle(seen[ring, point]) / (2 * np.pi) % 1 * SECTORS).astype(int) % SECTORS
    counts = np.bincount(SECTORS * ring + sectors, minlength=SECTORS * len(radii))
    counts = counts.reshape(-1, SECTORS)
    inside, outside = (misses < -2 * BARK).sum(axis=1), (abs(misses - 3 * BARK) < BARK).sum(axis=1)
    # By square roots, so that one dense clump of needles does not make a ring.
    scores = np.sqrt(counts).sum(axis=1) ** 2 / SECTORS - 2 * inside - outside
    scores *= (counts > 0).sum(axis=1) >= LEAST_SECTORS
    scores *= np.exp(-0.5 * (np.log(radii / height / USUAL_RADIUS) / SPREAD) ** 2)
    if not (scores > 0).any():
        return None
    best = scores.argmax()
    radius = radii[best] * (1 + misses[best, point[ring == best]].mean())
    alike = (abs(np.log(radii / radius)) < ALIKE) & (abs(centres - centres[best]) < 6 * radius)
    rivals, count = np.where(alike, scores, 0), 0
    while rivals.max() > RIVAL * scores[best]:
        rivals, count = rivals * (abs(centres - centres[rivals.argmax()]) > radius), count + 1
    return centres[best], radius, scores[best], max(count, 1)


def find_stem(points: Array, foot: Array, height: float) -> Stem | None:
    """The rings that stand one above another, near a (3,) `foot`, if enough of them do."""
    rng, found = np.random.default_rng(0), []
    points = points[np.hypot(*(points - foot)[:, :2].T) < AROUND * height]
    slabs = np.digitize((points[:, 2] - foot[2]) / height, SLABS)
    for slab in range(1, len(SLABS)):
        own = points[slabs == slab]
        own = own[np.argsort(np.hypot(*(own - foot)[:, :2].T))]
        own = own[:: len(own) // MOST_POINTS + 1]
        if len(own) >= 8 and (ring := best_ring(own[:, :2], height, rng)):
            found.append((*ring, own[:, 2].mean()))
    if len(found) < LEAST_SLABS:
        return None
    centres, radii, scores, counts, levels = map(np.array, zip(*found, strict=True))
    slack = radii[:, None] + LEAN * abs(levels - levels[:, None])
    agree = (abs(centres - centres[:, None]) < slack) & (
        abs(np.log(radii / radii[:, None])) < ALIKE
    )
    chosen = agree[(agree @ scores).argmax()]
    if chosen.sum() < LEAST_SLABS or np.median(scores[chosen]) < LEAST_SCORE:
        return None
    return Stem(
        np.c_[centres.real, centres.imag, levels][chosen], radii[chosen], counts[chosen].mean()
    )
