"""Read a rigid prop or a collider as the meshes that Blender shows for it, and where each is."""

from collections.abc import Hashable
from pathlib import Path

import bpy
import numpy as np

from ....engine.errors import BakeError
from ....engine.geometry.vectors import transformed
from ....engine.shot import Array, Body
from ...common.meshes import local_positions, triangles_of
from ..cast import Actor
from ..units import Space
from .bodies import body_of
from .collider_shapes import NO_SHAPE, Shapes
from .instances import InstanceLister, MeshInstance
from .scene_setup import Presences


def joined(meshes: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The vertices and the triangles of several."""
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    triangles = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return np.concatenate([vertices for vertices, _ in meshes]), np.concatenate(triangles)


def count_vertices(lister: InstanceLister, actor: Actor) -> int:
    return sum(len(each.mesh.vertices) for each in lister.of(actor))


def read_rigid_prop(
    lister: InstanceLister, actor: Actor, space: Space, presence: Array | None
) -> Body:
    """As it is now."""
    meshes = [
        (transformed(np.array(each.matrix), local_positions(each.mesh)), triangles_of(each.mesh))
        for each in lister.of(actor)
        if each.mesh.polygons
    ]
    if not meshes:
        raise BakeError(f"'{actor.owner.name}' has no faces")
    vertices, triangles = joined(meshes)
    return body_of(actor, space, space.points(vertices), triangles, presence=presence)


class ColliderReader:
    """Each mesh or instance has a slot, which is in its last place while nothing shows it."""

    needs_pre_roll = False

    def __init__(self, lister: InstanceLister, actor: Actor, space: Space, file: Path) -> None:
        self.lister, self.actor, self.space, self.shapes = lister, actor, space, Shapes(file)
        self.is_animated = lister.can_change(actor)
        self.times: list[float] = []
        self.matrices: list[Array] = []  # (slots so far, 3, 4) to the engine's world
        self.holders: list[bpy.types.Object] = []  # of each slot
        self._sources: list[bpy.types.Object] = []
        self.frames: list[Array] = []  # (slots so far,) the shape in each
        self._slots: dict[Hashable, int] = {}
        self._latest = np.zeros((0, 3, 4))
        self._corners = np.zeros((0, 4, 8))  # of each slot's first shape, in its own space
        self._size = 0.0  # m, of the largest of those as it is placed now; 0 until it is needed

    def read_frame(self) -> None:
        """Once for each frame, in order, and before its pose."""
        shown = self.lister.of(self.actor)
        numbered = zip(shown, self.shapes.numbers_of(shown), strict=True)
        found = [(each, shape) for each, shape in numbered if shape != NO_SHAPE]
        if new := [(each, shape) for each, shape in found if each.key not in self._slots]:
            self._add_slots(new)
        shapes = np.full(len(self.holders), NO_SHAPE, np.int32)
        shapes[[self._slots[each.key] for each, _ in found]] = [shape for _, shape in found]
        self.frames.append(shapes)

    def _add_slots(self, new: list[tuple[MeshInstance, int]]) -> None:
        for each, _ in new:
            self._slots[each.key] = len(self.holders)
            self.holders.append(each.holder)
            self._sources.append(each.source)
        self._latest = np.r_[self._latest, self._in_engine([each for each, _ in new])]
        self._corners = np.r_[self._corners, [self.shapes.corners[shape] for _, shape in new]]

    def _in_engine(self, shown: list[MeshInstance]) -> Array:
        matrices = np.reshape([each.matrix for each in shown], (-1, 3, 4)).astype(float)
        matrices[..., 3] -= self.space.origin
        return matrices * self.space.metres_per_unit

    def pose(self) -> Array:
        """(slots so far, 3, 4) now. Between two frames, only those that both show are moved."""
        shown = [each for each in self.lister.of(self.actor) if each.key in self._slots]
        slots = np.array([self._slots[each.key] for each in shown], int)
        pose = self._latest.copy()
        pose[slots] = self._in_engine(shown)
        if self.lister.evaluator.scene.frame_subframe:
            earlier = self.frames[-2]
            is_fleeting = self.frames[-1] == NO_SHAPE
            is_fleeting |= np.r_[earlier == NO_SHAPE, np.ones(len(pose) - len(earlier), bool)]
            pose[is_fleeting] = self._latest[is_fleeting]
        elif not np.array_equal(pose, self._latest):
            self._latest = pose
            self._size = 0.0
        return self._latest if np.array_equal(pose, self._latest) else pose

    def distance(self, first: Array, second: Array) -> float:
        """The furthest that a mesh is apart in two poses, as a share of the largest one's size."""
        if first is second or not len(first):
            return 0.0
        corners = self._corners[: len(first)]
        self._size = self._size or float(np.ptp(self._latest @ self._corners, axis=2).max())
        return float(np.linalg.norm((first - second) @ corners, axis=1).max() / (self._size or 1))

    def shown_shapes(self, frame_count: int) -> Array:
        """(F, slots) NO_SHAPE where there is none. A source that is only instanced has none."""
        shapes = np.full((len(self.frames), len(self.holders)), NO_SHAPE, np.int32)
        for row, frame in zip(shapes, self.frames, strict=True):
            row[: len(frame)] = frame
        parts = set(self.lister.parts[self.actor.owner])
        is_at_home = np.array([holder in parts for holder in self.holders], bool)
        if not is_at_home.all() and self.actor.is_only_a_source:
            shapes[:, is_at_home] = NO_SHAPE
        return np.broadcast_to(shapes, (frame_count, len(self.holders)))

    def visibility(self, presences: Presences, frame_count: int) -> Array:
        """(F, slots). Particles and Geometry Nodes show a source even while it is hidden."""
        visible = np.ones((frame_count, len(self.holders)), bool)
        for slot, (holder, source) in enumerate(zip(self.holders, self._sources, strict=True)):
            visible[:, slot] = presences.get(holder, True)
            if holder.instance_type != "NONE":
                visible[:, slot] &= presences.get(source, True)
        return visible
