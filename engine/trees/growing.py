"""Grow a tree whose every branch is known.

For the demo, to test the fitting against, and to train the learned generator on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.vectors import unit
from ..shot import Array

GOLDEN_ANGLE = 2.4  # rad, from one side branch to the next


@dataclass(frozen=True)
class Order:
    """How the branches of one order grow from each of the order before, or from the ground."""

    count: int
    length: float  # of the parent's; stems', of the height
    angle: float  # rad, away from the parent
    forks: tuple[float, float] = (0.3, 0.85)  # the stretch of the parent that bears them
    shortening: float = 0.5  # of the last on that stretch, against the first
    rise: float = 0.7  # rad that it turns upward over its length; below 0, it droops
    wobble: float = 0.1  # rad, from piece to piece
    pieces: int = 6  # cylinders in each


BROADLEAF = (
    Order(1, 0.8, 0.0, wobble=0.05),
    Order(7, 0.48, 1.07, forks=(0.3, 1.0), shortening=0.36),
    Order(4, 0.48, 1.07, shortening=0.27, wobble=0.15),
    Order(3, 0.48, 1.07, shortening=0.27, wobble=0.2),
)


@dataclass
class Wood:
    """Cylinders in an order that has parents first."""

    starts: Array  # (C, 3) m
    ends: Array  # (C, 3) m
    radii: Array  # (C,) m
    parents: Array  # (C,)
    orders: Array  # (C,) 0 for the trunk

    def frames(self) -> Array:
        """(C, 2, 3) unit vectors across each cylinder."""
        axes = self.ends - self.starts
        first = np.cross(axes, (0.3, 0.95, 0.01))
        across = np.stack([first, np.cross(axes, first)], axis=1)
        return across / np.linalg.norm(across, axis=2, keepdims=True)

    def scan(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """(count, 3) points spread evenly over the bark, and the cylinder of each."""
        areas = self.radii * np.linalg.norm(self.ends - self.starts, axis=1)
        owners = rng.choice(len(areas), count, p=areas / areas.sum())
        along, angles = rng.random((count, 1)), rng.uniform(0, 2 * np.pi, count)
        outward = np.einsum("kn,nki->ni", [np.cos(angles), np.sin(angles)], self.frames()[owners])
        middles = self.starts[owners] + along * (self.ends - self.starts)[owners]
        return middles + self.radii[owners, None] * outward, owners


def grow_by(habit: Sequence[Order], height: float, rng: np.random.Generator) -> Wood:
    """Each order in turn, all of its branches at once. A branch's pieces follow one another."""
    # The ground, as one branch of one piece. These are (branches, pieces, ...).
    ends, directions = np.zeros((1, 1, 3)), np.array([[[0.0, 0.0, 1.0]]])
    numbers, radii, lengths = np.array([[-1]]), np.array([[height / 30]]), np.array([height])
    parts = []
    for rank, order in enumerate(habit):
        parent, place = np.divmod(np.arange(len(ends) * order.count), order.count)
        along = (place + rng.random(len(place))) / order.count
        piece = (np.interp(along, (0, 1), order.forks) * ends.shape[1]).round().astype(int)
        fork = (parent, np.maximum(piece - 1, 0))
        turns = rng.uniform(0, 2 * np.pi, len(ends))[parent] + GOLDEN_ANGLE * place
        around = np.c_[np.cos(turns), np.sin(turns), np.full(len(turns), 0.3)]
        angles = order.angle * rng.uniform(0.85, 1.15, (len(parent), 1))
        across = unit(np.cross(directions[fork], around))
        steps = [np.cos(angles) * directions[fork] + np.sin(angles) * across]
        for _ in range(order.pieces):
            bend = rng.normal((0, 0, order.rise / order.pieces), order.wobble, across.shape)
            steps.append(unit(steps[-1] + bend))
        lengths = order.length * lengths[parent]
        if len(parent) > 1:
            lengths *= rng.uniform(0.85, 1.15, len(parent)) * (1 - order.shortening * along)
        directions = np.stack(steps[1:], axis=1)
        spans = directions * lengths[:, None, None] / order.pieces
        ends = ends[fork][:, None] + np.cumsum(spans, axis=1)
        radii = 0.5 * radii[fork][:, None] * (1 - 0.75 * np.arange(order.pieces) / order.pieces)
        bases, numbers = numbers[fork], numbers.max() + 1 + np.arange(radii.size)
        numbers = numbers.reshape(radii.shape)
        columns = (ends - spans, ends, radii, np.c_[bases, numbers[:, :-1]], 0 * numbers + rank)
        parts.append([np.concatenate(column) for column in columns])
    return Wood(*map(np.concatenate, zip(*parts, strict=True)))


def grow(seed: int, height: float = 6.0, orders: int = 3) -> Wood:
    """A broadleaf, with that many orders of branches."""
    return grow_by(BROADLEAF[: orders + 1], height, np.random.default_rng(seed))
