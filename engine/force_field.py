"""One of Blender's force fields, as plain arrays."""

from dataclasses import dataclass
from typing import Any


@dataclass
class ForceField:
    name: str

    def at(self, frame: int) -> list[Any]:
        """All that it does at that frame, for a retake to compare."""
        return []
