"""One of Blender's force fields, as plain arrays. Needs only numpy."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A value for each frame, along the first axis. The last one holds from then on.
Keyed: TypeAlias = NDArray[Any]
# Blender's own choices, by its names
KINDS = ("WIND", "FORCE", "VORTEX", "DRAG", "TURBULENCE")
SHAPES = ("POINT", "PLANE", "LINE")
FALLOFFS = ("SPHERE", "TUBE", "CONE")
SIDES = ("BOTH", "POSITIVE", "NEGATIVE")


def steady(value: Any) -> Callable[[], Keyed]:
    return lambda: np.array([value], float)


@dataclass
class ForceField:
    """It gives every prop the same force, whatever its size, as Blender's rigid bodies get."""

    name: str
    kind: str = "WIND"
    shape: str = "PLANE"  # that distances are measured from
    falloff: str = "SPHERE"
    side: str = "BOTH"  # of its XY plane, on which it acts
    is_inverse_square: bool = False  # a Force field's Gravitation
    is_global: bool = False  # Turbulence stays where it is when the field moves
    unit: float = 1.0  # m in one of Blender's, in which its laws are written
    scale: float = 1.0  # N for a strength of 1
    origin: Keyed = field(default_factory=steady((0, 0, 0)))  # (F, 3) m
    axis: Keyed = field(default_factory=steady((0, 0, 1)))  # (F, 3) its Z
    weight: Keyed = field(default_factory=steady(1))  # (F,) of its effect; 0 while it is hidden
    strength: Keyed = field(default_factory=steady(1))  # (F,) for Drag, its quadratic term
    flow: Keyed = field(default_factory=steady(0))  # (F,) N s/m
    size: Keyed = field(default_factory=steady(0))  # (F,) of Turbulence, in units; 0 means 1
    # (F, 3) where it starts to fall off, where it ends, and the power: in units, and for a cone's
    # radial one in degrees.
    along: Keyed = field(default_factory=steady((0, np.inf, 0)))
    radial: Keyed = field(default_factory=steady((0, np.inf, 0)))

    def row(self, frame: int) -> dict[str, Any]:
        """Each of its settings at that frame."""
        values = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return {
            name: value.take(frame, axis=0, mode="clip") if np.ndim(value) else value
            for name, value in values.items()
        }

    def at(self, frame: int) -> list[Any]:
        """All that it does at that frame, for a retake to compare."""
        return list(self.row(frame).values())


def are_alike(these: list[ForceField], those: list[ForceField]) -> bool:
    """At their first frame."""
    first, second = ([value for each in both for value in each.at(0)] for both in (these, those))
    return len(first) == len(second) and all(map(np.array_equal, first, second))
