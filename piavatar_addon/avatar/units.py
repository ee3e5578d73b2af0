"""Between Blender's world and the engine's: metres, from an origin near the action."""

from dataclasses import dataclass

import numpy as np

from ...engine.shot import Array


@dataclass
class Space:
    metres_per_unit: float
    origin: Array  # (3,) in Blender's units; single precision is coarse far from it

    @property
    def matrix(self) -> Array:
        """(4, 4) Blender's world to the engine's."""
        matrix = np.diag([*[self.metres_per_unit] * 3, 1.0])
        matrix[:3, 3] = -self.metres_per_unit * self.origin
        return matrix

    def in_blender(self, points: Array) -> Array:
        return np.asarray(points) / self.metres_per_unit + self.origin

    def points(self, points: Array) -> Array:
        return (points - self.origin) * self.metres_per_unit
