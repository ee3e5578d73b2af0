"""The distinct meshes that a collider shows over a shot, kept on disk."""

from pathlib import Path

import bpy
import numpy as np

from ....engine.geometry.vectors import box_corners, normals_at_vertices
from ....engine.shot import Array
from ...common.meshes import local_positions, topology_of, triangles_of
from .instances import MeshInstance
from .surface_binding import nearest_on

NO_SHAPE = -1
FURTHEST_MORPH = 0.25  # of a mesh's size, in one frame
MOSTLY = 0.75


def fitted_to_box(positions: Array, goal: Array) -> Array:
    """Moved and stretched as a whole, which nearest points miss wherever a surface slides.

    Not if most of the vertices are shared, since then faces have only come or gone.
    """
    kept = {row.tobytes() for row in goal}
    shared = sum(row.tobytes() in kept for row in positions.astype(goal.dtype))
    box, other = (np.array([each.min(axis=0), each.max(axis=0)]) for each in (positions, goal))
    sides, other_sides = box[1] - box[0], other[1] - other[0]
    is_far = np.abs(other - box).max() > FURTHEST_MORPH * np.linalg.norm(sides)
    if is_far or shared > MOSTLY * min(len(positions), len(goal)):
        return positions
    return other[0] + (positions - box[0]) * other_sides / np.where(sides > 0, sides, 1)


class Shapes:
    """Each has a number. Those with one topology have the same triangles."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.topologies: list[int] = []
        self.sizes: list[float] = []  # the diagonal of each one's box, in its own space
        self.corners: list[Array] = []  # (4, 8) of that box, homogeneous
        self.counts: list[int] = []  # of vertices
        self._numbers: dict[tuple[int, int], int] = {}
        self._plain: dict[bpy.types.Object, int] = {}
        self._position_offsets: list[int] = []
        self._triangle_offsets: dict[int, int] = {}

    def numbers_of(self, shown: list[MeshInstance]) -> list[int]:
        """Instances share a mesh, which is read once."""
        found: dict[int, int] = {}
        for each in shown:
            if (address := each.mesh.as_pointer()) not in found:
                found[address] = self._number_of(each.source, each.mesh)
        return [found[each.mesh.as_pointer()] for each in shown]

    def _number_of(self, source: bpy.types.Object, mesh: bpy.types.Mesh) -> int:
        if source in self._plain:
            return self._plain[source]
        if not mesh.polygons:
            return NO_SHAPE
        positions, topology = local_positions(mesh), topology_of(mesh)
        number = self._numbers.setdefault((topology, hash(positions.tobytes())), len(self.sizes))
        if number == len(self.sizes):
            self.topologies.append(topology)
            self.sizes.append(float(np.linalg.norm(np.ptp(positions, axis=0))))
            self.corners.append(np.r_[box_corners(positions).T, np.ones((1, 8))])
            self.counts.append(len(positions))
            self._position_offsets.append(self._store(positions))
            if topology not in self._triangle_offsets:
                self._triangle_offsets[topology] = self._store(triangles_of(mesh))
        if source.type == "MESH" and not (source.modifiers or source.data.shape_keys):
            self._plain[source] = number
        return number

    def _store(self, array: Array) -> int:
        with open(self.file, "ab") as file:
            offset = file.tell()
            np.save(file, array)
        return offset

    def _load(self, offset: int) -> Array:
        with open(self.file, "rb") as file:
            file.seek(offset)
            return np.asarray(np.load(file))

    def positions(self, shape: int) -> Array:
        """(V, 3) in its own space."""
        return self._load(self._position_offsets[shape])

    def triangles(self, shape: int) -> Array:
        return self._load(self._triangle_offsets[self.topologies[shape]])

    def morphed(self, positions: Array, shape: int, target: int) -> Array:
        """(V, 3) of a shape's vertices, moved onto another that has other faces.

        Only where the two are one surface that swells or sinks: faces that go stay where they are.
        """
        goal = self.positions(target)
        positions = fitted_to_box(positions, goal)
        own = normals_at_vertices(positions, self.triangles(shape))
        places, normals, _ = nearest_on(positions, goal, self.triangles(target))
        rises = ((places - positions) * normals).sum(axis=1)
        gaps = np.linalg.norm(places - positions, axis=1)
        is_same = ((own * normals).sum(axis=1) > 0.5) & (np.abs(rises) > 0.7 * gaps)
        is_same &= gaps < FURTHEST_MORPH * self.sizes[shape]
        return np.where(is_same[:, None], places, positions)
