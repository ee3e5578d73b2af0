"""Read one actor: its meshes joined as one, and the bones that carry them."""

from pathlib import Path

import bpy
import numpy as np

from ..engine.errors import BakeError
from ..engine.geometry import box_corners
from ..engine.job_files import append, start_npy
from ..engine.shot import BONES_PER_VERTEX, Animation, Array, Body, Kind, Regions
from .cast import Actor, deforming_rig, is_loose
from .flesh.regions import read_regions
from .flesh.skeleton import Skeleton
from .flesh.weights import GroupWeights
from .stand_ins import StandIns
from .units import Space


def triangles_of(mesh: bpy.types.Mesh) -> Array:
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return triangles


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
        settings = actor.owner.piavatar
        self.needs_pre_roll = (
            actor.role == "AVATAR" and settings.jiggle and not settings.loop_jiggle
        )
        self.times: list[float] = []
        self.matrices: list[Array] = []
        self.frames_file: Path | None = None
        self.strengths: list[Array] = []
        self.regions: Regions | None = None

    def vertex_count(self) -> int:
        return sum(len(self.stand_ins.evaluated(copy).data.vertices) for copy in self.copies)

    def longest_side(self) -> float:
        """In Blender's units, along its own axes, so that turning it changes nothing."""
        points = np.concatenate([self.stand_ins.world_positions(cage) for cage in self.cages])
        axes = self.stand_ins.evaluated(self.actor.owner).matrix_world.to_quaternion().to_matrix()
        return float(np.ptp(points @ np.array(axes), axis=0).max()) if len(points) else 0.0

    def start(self, space: Space, frame_count: int, frames_file: Path) -> None:
        """Read all that does not change, at the first frame."""
        self.space = space
        meshes = [self.stand_ins.evaluated(copy).data for copy in self.copies]
        self.counts = [len(mesh.vertices) for mesh in meshes]
        starts = np.cumsum([0, *self.counts])
        self.pieces = [slice(*starts[n : n + 2]) for n in range(len(self.cages))]
        faces = zip(self.copies, meshes, starts, strict=False)
        # A loose garment is only carried along, for Cloth to be pinned to.
        solid = [c for c in self.surfaces if not (self.actor.has_flesh and is_loose(c))]
        triangles = [triangles_of(mesh) + start for copy, mesh, start in faces if copy in solid]
        self.triangles = np.concatenate(triangles or [np.zeros((0, 3), np.int32)])
        self.vertices = self._positions()
        if not len(self.triangles):
            raise BakeError(f"'{self.actor.owner.name}' has no faces")
        self.size = float(np.ptp(self.vertices, axis=0).max())
        owner = self.actor.owner
        if not (self.actor.has_flesh or self.is_animated):
            return
        groups = [GroupWeights(copy, mesh) for copy, mesh in zip(self.copies, meshes, strict=True)]
        if self.actor.has_flesh:
            main = (self.cages[0], self.surfaces[0])
            self.regions = read_regions(owner, groups, [copy not in main for copy in self.copies])
        if not self.is_animated:
            return

        carrier = owner if owner.type == "ARMATURE" else deforming_rig(owner) or self.cages[0]
        self.skeleton = Skeleton(self.stand_ins, carrier, space)
        bones, weights = zip(*map(self.skeleton.weights, groups), strict=True)
        self.used, places = np.unique(np.concatenate(bones), return_inverse=True)
        self.vertex_bones, self.vertex_weights = (
            places.reshape(-1, BONES_PER_VERTEX),
            np.concatenate(weights),
        )
        self._find_extents()
        if self.skeleton.bones or any(
            copy.modifiers or copy.data.shape_keys for copy in self.copies
        ):
            self.frames_file = frames_file
            start_npy(frames_file, (frame_count, *self.vertices.shape))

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

    def bone_names(self) -> list[str]:
        if not self.is_animated:
            return []
        names = [*self.skeleton.indices, ""]
        return [names[bone] for bone in self.used]

    def distance(self, first: Array, second: Array) -> float:
        """The furthest that the surface is apart in two poses, as a share of the body's size."""
        return float(
            np.linalg.norm((first - second) @ self.extents, axis=1).max() / (self.size or 1.0)
        )

    def read_mesh(self) -> None:
        """Once for each frame, in order."""
        if self.frames_file:
            append(self.frames_file, self._positions().astype("<f4"))
        if self.actor.role == "AVATAR":
            self.strengths.append(self.skeleton.pose_strengths()[self.used])

    def _animation(self) -> Animation | None:
        if not self.is_animated:
            return None
        order = np.argsort(self.times)
        frames = np.load(self.frames_file, mmap_mode="r") if self.frames_file else None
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
            regions=self.regions,
            squash_depth=settings.squash_depth * self.space.metres_per_unit,
            pose_strength=np.array(self.strengths) if self.strengths else 1.0,
            stays_upright=settings.stay_upright,
            self_contact={"ON": True, "OFF": False}.get(settings.self_contact),
            loops=settings.loop_jiggle,
        )
