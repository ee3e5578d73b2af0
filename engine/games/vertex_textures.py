"""Vertex animation textures: where each vertex's texel is in each frame, and what it holds."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..shot import Array

VERSION = 1
LONGEST_SIDE = 8192  # texels, the most that engines import with their usual settings
Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)  # Blender's rows to glTF's


def rows_for(vertices: int) -> int:
    return -(-vertices // LONGEST_SIDE)


def fits(vertices: int, frames: int) -> bool:
    return rows_for(vertices) * frames <= LONGEST_SIDE


@dataclass
class Layout:
    """Of one mesh, as the manual gives it. Frames lie one below another, from the top."""

    mesh: str
    offsets: str  # a file's name
    normals: str | None  # points have none
    uv_set: int  # that has the texels
    width: int
    rows: int  # in a frame
    frames: int
    fps: float
    loops: bool


class Textures:
    def __init__(self, vertices: int, frames: int) -> None:
        self.vertices, self.rows = vertices, rows_for(vertices)
        self.width, self.height = -(-vertices // self.rows), frames * self.rows
        self._offsets = np.zeros((frames, self.rows * self.width, 3), np.float16)
        self._normals = np.zeros(self._offsets.shape, np.uint8)

    def texels(self) -> Array:
        """(V, 2) the middle of each vertex's texel in the first frame, as a glTF UV."""
        rows, columns = np.divmod(np.arange(self.vertices), self.width)
        return (np.c_[columns, rows] + 0.5) / (self.width, self.height)

    def set_offsets(self, frame: int, offsets: Array) -> None:
        """(V, 3) in the mesh's own space in Blender."""
        self._offsets[frame, : self.vertices] = offsets @ Y_UP

    def set_normals(self, frame: int, normals: Array) -> None:
        self._normals[frame, : self.vertices] = np.round(127.5 * (normals @ Y_UP + 1))

    def offset_image(self) -> Array:
        """(height, width, 3) from the top."""
        return self._offsets.reshape(self.height, self.width, 3)

    def normal_image(self) -> Array:
        """(height, width, 3) from the top, 0 to 1."""
        return self._normals.reshape(self.height, self.width, 3) / np.float32(255)


def write_layouts(model: Path, layouts: list[Layout]) -> None:
    """Beside the glTF file."""
    meshes = [asdict(layout) for layout in layouts]
    text = json.dumps({"version": VERSION, "meshes": meshes}, indent=2)
    model.with_name(f"{model.stem}_textures.json").write_text(text, encoding="utf-8")
