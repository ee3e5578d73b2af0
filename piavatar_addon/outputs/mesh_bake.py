"""One mesh's result in its own space, kept on disk until every mesh's is complete."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...engine.shot import Array


@dataclass
class MeshBake:
    obj: bpy.types.Object
    file: Path
    times: Array  # (rows,) frames, from the first of the range to the last
    base_varies: bool  # the artist's shape keys or modifiers come before the bake
    after: str = ""  # see `entry_index`
    is_simplified: bool = False  # for the fewer vertices that Simplify leaves the viewport

    def append(self, base: Array, offsets: Array) -> None:
        with open(self.file, "ab") as file:
            np.save(file, np.array([base, offsets], np.float32))

    def rows(self) -> Iterator[Array]:
        """Each row's (2, V, 3): local positions where the bake enters, and its offsets."""
        with open(self.file, "rb") as file:
            for _ in self.times:
                yield np.load(file)
