"""What an export is asked to write, and where."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import bpy

from ...engine.errors import BakeError
from ...engine.shot import Array
from ..bakes.cache_files import file_name_for
from ..bakes.evaluation import Evaluator


@dataclass
class ExportRequest:
    objects: list[bpy.types.Object]  # as they are shown
    frames: range
    samples: int  # for each frame
    path: Path
    evaluator: Evaluator
    tree_motion: str = "SKELETON"  # in glTF
    notes: list[str] = field(default_factory=list)  # sentences for the artist, from the writer
    warnings: list[str] = field(default_factory=list)

    @property
    def times(self) -> list[float]:
        """In frames."""
        count = (len(self.frames) - 1) * self.samples + 1
        return [self.frames[0] + step / self.samples for step in range(count)]

    def paths(self) -> list[Path]:
        """One for each object. Several are told apart by their names, on any file system."""
        names: dict[str, str] = {}
        for obj in self.objects:
            name = file_name_for(obj.name)
            while name.lower() in names:
                name += "_"
            names[name.lower()] = name
        stems = [f"{self.path.stem}_{name}" for name in names.values()]
        return [self.path.with_stem(stem) for stem in stems] if len(stems) > 1 else [self.path]

    def each_time(self, objects: list[bpy.types.Object]) -> Iterator[list[Array]]:
        """Their (V, 3) positions in the world. `objects` stand for the request's own."""
        counts: list[int] = []
        for time in self.times:
            self.evaluator.go_to(time)
            meshes = [self.evaluator.world_positions(obj) for obj in objects]
            counts = counts or [len(mesh) for mesh in meshes]
            for obj, mesh, count in zip(self.objects, meshes, counts, strict=True):
                if len(mesh) != count:
                    raise BakeError(
                        f"'{obj.name}' changes its number of vertices at frame {time:g}: "
                        "export it as Alembic or USD"
                    )
            yield meshes
