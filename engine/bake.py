"""Simulate a shot, frame by frame."""

from collections.abc import Iterator

from .shot import Shot
from .simulation.baking import Baking
from .simulation.tracks import TimeSamples


def bake(shot: Shot) -> Iterator[list[TimeSamples | None]]:
    """For each frame after the first, every body's time samples, in order; None for a collider."""
    yield from Baking(shot)
