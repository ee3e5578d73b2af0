"""Read one actor: its meshes joined as one, and the bones that carry them."""

import heapq
from pathlib import Path

import bpy
import numpy as np

from ..engine.errors import BakeError
from ..engine.geometry import box_corners
from ..engine.shot import BONES_PER_VERTEX, Animation, Array, Body, Kind
from .cast import Actor, deforming_rig
from .stand_ins import StandIns, matrix_of
from .units import Space


def triangles_of(mesh: bpy.types.Mesh) -> Array:
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return triangles


def bone_matrices(bones: bpy.types.bpy_prop_collection, name: str) -> Array:
    matrices = np.empty((len(bones), 4, 4), np.float32)
    bones.foreach_get(name, matrices.ravel())
    return matrices.transpose(0, 2, 1).astype(float)


class Skeleton:
    """An armature's bones, and after them one for the object itself, which carries all the rest."""

    def __init__(self, stand_ins: StandIns, carrier: bpy.types.Object, space: Space) -> None:
        self.stand_ins, self.carrier, self.space = stand_ins, carrier, space
        self.bones = list(carrier.pose.bones) if carrier.pose else []
        self.indices = {bone.name: index for index, bone in enumerate(self.bones)}
        rest = np.array([*(bone.bone.matrix_local for bone in self.bones), np.eye(4)])
        # Rest space is the armature's, as it lies in the world at the first frame.
        placed = self._world() @ rest
        self.heads = placed[:, :3, 3]
        self._from_rest = np.linalg.pinv(placed)

    def _world(self) -> Array:
        return self.space.matrix @ matrix_of(self.stand_ins.evaluated(self.carrier).matrix_world)

    def matrices(self) -> Array:
        """(B, 3, 4) rest space to the world, now."""
        posed = np.eye(4)[None]
        if self.bones:
            bones = self.stand_ins.evaluated(self.carrier).pose.bones
            posed = np.concatenate([bone_matrices(bones, "matrix"), posed])
        return (self._world() @ posed @ self._from_rest)[:, :3]

    def parents_among(self, used: Array) -> Array:
        places = {
            self.bones[bone]: place for place, bone in enumerate(used) if bone < len(self.bones)
        }
        parents = np.full(len(used), -1)
        for bone, place in places.items():
            parents[place] = next((places[up] for up in bone.parent_recursive if up in places), -1)
        return parents

    def weights(self, copy: bpy.types.Object) -> tuple[Array, Array]:
        """(V, 4) each vertex's heaviest bones, and their weights."""
        vertices = self.stand_ins.evaluated(copy).data.vertices
        bones = np.full((len(vertices), BONES_PER_VERTEX), self._parent_bone(copy), np.int32)
        weights = np.zeros(bones.shape, np.float32)
        weights[:, 0] = 1
        if deforming_rig(copy) == self.carrier:
            deform = {name: n for name, n in self.indices.items() if self.bones[n].bone.use_deform}
            groups = {
                group.index: deform[group.name]
                for group in copy.vertex_groups
                if group.name in deform
            }
            for index, vertex in enumerate(vertices):
                found = [(g.weight, groups[g.group]) for g in vertex.groups if g.group in groups]
                if heaviest := [
                    pair for pair in heapq.nlargest(BONES_PER_VERTEX, found) if pair[0] > 0
                ]:
                    heaviest += [(0.0, heaviest[0][1])] * (BONES_PER_VERTEX - len(heaviest))
                    weights[index], bones[index] = zip(*heaviest, strict=True)
        return bones, weights / weights.sum(axis=1, keepdims=True)

    def _parent_bone(self, obj: bpy.types.Object) -> int:
        while obj.parent and obj.parent != self.carrier:
            obj = obj.parent
        name = obj.parent_bone if obj.parent and obj.parent_type == "BONE" else ""
        return self.indices.get(name, len(self.bones))


class BodyReader:
    """Made before the first frame is evaluated, so that its stand-ins are evaluated with it."""

    def __init__(self, actor: Actor, stand_ins: StandIns) -> None:
        self.actor, self.stand_ins = actor, stand_ins
        self.cages = [
            (stand_ins.guide if actor.has_flesh else stand_ins.whole)(obj) for obj in actor.meshes
        ]
        # A subdivided surface does the touching, and its cage's vertices are carried along.
        self.surfaces = [
            (actor.has_flesh and stand_ins.subdivided_guide(obj)) or cage
            for obj, cage in zip(actor.meshes, self.cages, strict=True)
        ]
        self.copies = list(dict.fromkeys(self.cages + self.surfaces))
        self.is_animated = actor.role != "PROP"
        self.times: list[float] = []
        self.matrices: list[Array] = []
        self.frames: Array | None = None

    def start(self, space: Space, frame_count: int, frames_file: Path) -> None:
        """Read all that does not change, at the first frame."""
        self.space = space
        meshes = [self.stand_ins.evaluated(copy).data for copy in self.copies]
        self.counts = [len(mesh.vertices) for mesh in meshes]
        starts = np.cumsum([0, *self.counts])
        self.pieces = [slice(*starts[n : n + 2]) for n in range(len(self.cages))]
        faces = zip(self.copies, meshes, starts, strict=False)
        self.triangles = np.concatenate(
            [triangles_of(mesh) + start for copy, mesh, start in faces if copy in self.surfaces]
        )
        self.vertices = self._positions()
        if not len(self.triangles):
            raise BakeError(f"'{self.actor.owner.name}' has no faces")
        self.size = float(np.ptp(self.vertices, axis=0).max())
        if not self.is_animated:
            return

        owner = self.actor.owner
        carrier = owner if owner.type == "ARMATURE" else deforming_rig(owner) or self.cages[0]
        self.skeleton = Skeleton(self.stand_ins, carrier, space)
        bones, weights = zip(*map(self.skeleton.weights, self.copies), strict=True)
        self.used, places = np.unique(np.concatenate(bones), return_inverse=True)
        self.vertex_bones, self.vertex_weights = (
            places.reshape(-1, BONES_PER_VERTEX),
            np.concatenate(weights),
        )
        self._find_extents()
        if self.skeleton.bones or any(
            copy.modifiers or copy.data.shape_keys for copy in self.copies
        ):
            shape = (frame_count, *self.vertices.shape)
            self.frames = np.lib.format.open_memmap(frames_file, "w+", np.float32, shape)

    def _find_extents(self) -> None:
        """A box around each bone's vertices, in rest space: its corners show how the bone moves."""
        first = self.pose()
        self.extents = np.ones((len(self.used), 4, 8))
        for bone, matrix in enumerate(first):
            corners = box_corners(self.vertices[(self.vertex_bones == bone).any(axis=1)])
            self.extents[bone, :3] = np.linalg.pinv(matrix[:, :3]) @ (corners - matrix[:, 3]).T

    def _positions(self) -> Array:
        pieces = [self.stand_ins.world_positions(copy) for copy in self.copies]
        if [len(piece) for piece in pieces] != self.counts:
            raise BakeError(
                f"'{self.actor.owner.name}' changes its number of vertices at frame "
                f"{self.stand_ins.scene.frame_current}, so it cannot be followed"
            )
        return self.space.points(np.concatenate(pieces))

    def pose(self) -> Array:
        """(B, 3, 4) the bones that it uses, now."""
        return self.skeleton.matrices()[self.used]

    def distance(self, first: Array, second: Array) -> float:
        """The furthest that the surface is apart in two poses, as a share of the body's size."""
        return float(
            np.linalg.norm((first - second) @ self.extents, axis=1).max() / (self.size or 1.0)
        )

    def read_mesh(self, frame: int) -> None:
        if self.frames is not None:
            self.frames[frame] = self._positions()

    def _animation(self) -> Animation | None:
        if not self.is_animated:
            return None
        order = np.argsort(self.times)
        frames = self.frames
        if frames is not None and not self.skeleton.bones and self._keeps_shape(frames):
            frames = None
        return Animation(
            np.array(self.times)[order],
            np.array(self.matrices)[order],
            self.skeleton.parents_among(self.used),
            self.skeleton.heads[self.used],
            self.vertex_bones,
            self.vertex_weights,
            frames,
        )

    def _keeps_shape(self, frames: Array) -> bool:
        poses = dict(zip(self.times, self.matrices, strict=True))
        return all(
            np.allclose(
                self.vertices @ poses[n][0, :, :3].T + poses[n][0, :, 3],
                mesh,
                1e-5,
                1e-5 * self.size,
            )
            for n, mesh in enumerate(frames)
        )

    def body(self) -> Body:
        actor, settings = self.actor, self.actor.owner.piavatar
        prop_kind: Kind = "SOFT" if actor.has_flesh else "RIGID"
        x, y, z = (self.space.metres_per_unit * speed for speed in settings.velocity)
        return Body(
            name=actor.owner.name,
            kind=prop_kind if actor.role == "PROP" else "AVATAR" if actor.has_flesh else "COLLIDER",
            vertices=self.vertices,
            triangles=self.triangles,
            animation=self._animation(),
            mass=settings.mass,
            friction=settings.friction,
            bounce=settings.bounce,
            velocity=(x, y, z) if actor.role == "PROP" else (0.0, 0.0, 0.0),
            wait_for_touch=settings.wait_for_touch,
            material=settings.material,
            stiffness=1e3 * settings.stiffness,
            jiggle=settings.jiggle,
        )
