"""Grow a broadleaf tree whose every branch is known.

For the demo, and to test the fitting against.
"""

from dataclasses import dataclass

import numpy as np

from ..shot import Array

PIECES = 6  # cylinders in each branch
SIDE_BRANCHES = (7, 4, 3)  # by order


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


def grow(seed: int, height: float = 6.0, orders: int = 3) -> Wood:
    rng = np.random.default_rng(seed)
    rows: list[tuple[Array, Array, float, int, int]] = []

    def branch(
        start: Array, direction: Array, length: float, radius: float, parent: int, order: int
    ) -> None:
        sides = SIDE_BRANCHES[order] if order < orders else 0
        forks = (
            np.linspace(1, PIECES - 2, sides).round()
            if order
            else np.linspace(1, PIECES - 1, sides).round()
        )
        angle = rng.uniform(0, 2 * np.pi)
        for piece in range(PIECES):
            direction = direction + rng.normal(0, 0.05 + 0.05 * order, 3) + (0, 0, 0.12)
            direction /= np.linalg.norm(direction)
            end = start + direction * length / PIECES
            thickness = radius * (1 - 0.75 * piece / PIECES)
            rows.append((start, end, thickness, parent, order))
            start, parent = end, len(rows) - 1
            for _ in range(int((forks == piece).sum())):
                angle += 2.4
                across = np.cross(direction, (np.cos(angle), np.sin(angle), 0.3))
                outward = 0.55 * direction + across / np.linalg.norm(across)
                reach = length * rng.uniform(0.45, 0.6) * (1 - 0.5 * piece / PIECES)
                branch(end, outward, reach, 0.5 * thickness, parent, order + 1)

    branch(np.zeros(3), np.array([0.0, 0.0, 1.0]), 0.8 * height, height / 60, -1, 0)
    return Wood(*map(np.array, zip(*rows, strict=True)))
