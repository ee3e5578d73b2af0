"""The wind at each frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..shot import Array
from . import tuning
from .tree import Wind

GREATEST_LEAF_TURN = 1.5  # times that at default settings; past it, a leaf would grow
SLOWEST_FRONT = 1.0  # m/s


@dataclass
class Weather:
    """Each is (T,), for T frames from the `first`. It holds before and after them."""

    first: int
    speeds: Array  # m/s
    headings: Array  # rad from the world's X, with no jumps of a whole turn
    gustiness: Array
    flutter: Array
    stretch: float = 1.0  # frames of keys and drivers in one of the scene's

    @property
    def is_steady(self) -> bool:
        return len(self.speeds) == 1

    @property
    def leaf_turns(self) -> Array:
        """(T,) how far modelled leaves turn, of what they do at default settings."""
        return np.minimum(2 * self.flutter * tuning.flutter_in(self.speeds), GREATEST_LEAF_TURN)

    @classmethod
    def of(cls, wind: Wind, first: int = 0) -> "Weather":
        heading = np.arctan2(wind.direction[1], wind.direction[0])
        return cls(first, *np.array([[wind.speed, heading, wind.gustiness, wind.flutter]]).T)

    @cached_property
    def columns(self) -> Array:
        """(5, T), ending with the `leaf_turns`."""
        return np.array([self.speeds, self.headings, self.gustiness, self.flutter, self.leaf_turns])

    def at(self, frame: float) -> list[float]:
        """The `columns` at a frame of keys and drivers."""
        before, share = divmod(frame / self.stretch - self.first, 1)
        ends = np.take(self.columns, (int(before), int(before) + 1), axis=1, mode="clip")
        return [float(value) for value in ends @ (1 - share, share)]

    def prevailing(self, wind: Wind) -> Wind:
        """That wind, with the heading that most of the air has, and all of these speeds."""
        heading = np.angle(((self.speeds**2 + 1e-9) * np.exp(1j * self.headings)).sum())
        return replace(
            wind,
            speed=float(self.speeds.max()),
            slowest=float(self.speeds.min()),
            direction=(np.cos(heading), np.sin(heading), 0.0),
            gustiness=float(self.gustiness.mean()),
            flutter=float(self.flutter.mean()),
        )

    def front_speed(self) -> float:
        """m/s at which gusts travel. It is one speed, or distant plants would race to catch up."""
        return max(float((self.speeds**2).sum() / (self.speeds.sum() + 1e-9)), SLOWEST_FRONT)
