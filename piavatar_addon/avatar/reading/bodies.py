"""Read an actor with bones or flesh: its meshes joined as one, and the bones that carry them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ....engine.errors import BakeError
from ....engine.geometry.vectors import box_corners
from ....engine.io.array_files import FrameFile
from ....engine.shot import BONES_PER_VERTEX, Animation, Array, Body, Kind, Regions
from ...bakes.evaluation import Evaluator
from ...common.hierarchy import deforming_rig
from ...common.meshes import matrix_of
from ...common.vertex_groups import GroupWeights
from ..cast import Actor
from ..skeleton import Skeleton, bone_scales
from ..units import Space
from .regions import read_regions
from .rest_shape import at_rest
from .skinned_meshes import MeshReader


def body_of(actor: Actor, space: Space, vertices: Array, triangles: Array, **more: Any) -> Body:
    """With the actor's settings."""
    settings = (actor.source or actor.owner).piavatar
    prop_kind: Kind = "SOFT" if actor.has_flesh else "RIGID"
    x, y, z = (space.metres_per_unit * speed for speed in settings.velocity)
    return Body(
        name=actor.owner.name,
        kind=prop_kind if actor.role == "PROP" else "AVATAR" if actor.has_flesh else "COLLIDER",
        vertices=vertices,
        triangles=triangles,
        mass=settings.mass,
        friction=settings.friction,
        bounce=settings.bounce,
        velocity=(x, y, z) if actor.role == "PROP" else (0.0, 0.0, 0.0),
        wait_for_touch=settings.wait_for_touch,
        material=settings.material,
        stiffness=1e3 * settings.stiffness,
        squash_depth=settings.squash_depth * space.metres_per_unit,
        stays_upright=settings.stay_upright,
        self_contact={"ON": True, "OFF": False}.get(settings.self_contact),
        loops=settings.loop_jiggle,
        **more,
    )


@dataclass
class Skinning:
    """Of a mesh that may be moved by nothing but its bones. Only its frames can tell."""

    base: Array  # (V, 3) local, where the bake enters
    to_rest: Array  # (4, 4) from there to the animation's rest space
    weights: Array  # (E, 3) each a vertex, a bone of the animation and a weight; not only four


class BodyReader:
    """Made before the first frame is evaluated, so that its copies are evaluated with it."""

    def __init__(self, actor: Actor, evaluator: Evaluator, first_frame: int) -> None:
        self.actor, self.evaluator = actor, evaluator
        self.meshes = [MeshReader(evaluator, obj, actor.has_flesh) for obj in actor.meshes]
        self.is_animated = actor.role != "PROP"
        self.root = deforming_rig(actor.owner) or actor.owner
        is_avatar = actor.role == "AVATAR"
        self._bases = [mesh.plain_base(first_frame) if is_avatar else None for mesh in self.meshes]
        self.skinnings: list[Skinning | None] = []
        self.is_stepped = False  # so that its bones are not where they are shown between frames
        self.times: list[float] = []
        self.matrices: list[Array] = []
        self.strengths: list[Array] = []
        self.jiggles: list[float] = []
        self.bulges: list[float] = []
        self.regions: Regions | None = None
        self.rest_vertices: Array | None = None

    @property
    def needs_pre_roll(self) -> bool:
        return any(self.jiggles[:1]) and not self.actor.owner.piavatar.loop_jiggle

    def vertex_count(self) -> int:
        return sum(mesh.vertex_count() for mesh in self.meshes)

    def scales(self) -> Array:
        return bone_scales(self.evaluator.evaluated(self.root))

    def longest_side(self) -> float:
        """In Blender's units, along its own axes, so that turning it changes nothing."""
        points = np.concatenate([self.evaluator.world_positions(m.cages[0]) for m in self.meshes])
        axes = self.evaluator.evaluated(self.actor.owner).matrix_world.to_quaternion().to_matrix()
        return float(np.ptp(points @ np.array(axes), axis=0).max()) if len(points) else 0.0

    def start(self, space: Space, frame_count: int, frames_file: Path) -> None:
        """Read all that does not change, at a frame where the body has its full size."""
        self.space = space
        for mesh in self.meshes:
            mesh.start()
        self.starts = np.cumsum([0, *(sum(mesh.counts) for mesh in self.meshes)])
        placed = zip(self.meshes, self.starts, strict=False)
        self.triangles = np.concatenate([mesh.triangles + start for mesh, start in placed])
        self.vertices = self._positions()
        if not len(self.triangles):
            raise BakeError(f"'{self.actor.owner.name}' has no faces")
        self.size = float(np.ptp(self.vertices, axis=0).max())
        by_mesh = [mesh.groups() for mesh in self.meshes]
        groups = [each for own in by_mesh for each in own]
        if self.actor.has_flesh:
            extras = [index > 0 for index, own in enumerate(by_mesh) for _ in own]
            self.regions = read_regions(self.actor.owner, groups, extras)
            if self.regions.follow is not None:
                self.regions.follow[np.concatenate([mesh.is_firm for mesh in self.meshes])] = 1
        if not self.is_animated:
            return

        self.skeleton = Skeleton(self.evaluator, self.root, space)
        bones, weights = zip(*map(self.skeleton.weights, groups), strict=True)
        self.used, places = np.unique(np.concatenate(bones), return_inverse=True)
        self.vertex_bones = places.reshape(-1, BONES_PER_VERTEX)
        self.vertex_weights = np.concatenate(weights)
        self.full_pose = self.pose()
        self._find_extents()
        self.skinnings = [*map(self._skinning, self.meshes, self._bases, self.starts, by_mesh)]
        is_posed = self.root.pose and not np.allclose(self.full_pose, np.eye(3, 4), atol=1e-6)
        if self.actor.role == "AVATAR" and is_posed:
            with at_rest(self.evaluator, self.root, [mesh.cages[0] for mesh in self.meshes]):
                self.rest_vertices = self._positions()
        self.frames: Any = FrameFile(frames_file, frame_count, len(self.vertices))

    def _skinning(
        self, mesh: MeshReader, base: Array | None, start: int, groups: list[GroupWeights]
    ) -> Skinning | None:
        if base is None or len(base) != mesh.counts[0] or not len(base):
            return None
        cage = mesh.cages[0]
        to_rest = self.space.matrix @ matrix_of(self.evaluator.evaluated(cage).matrix_world)
        if not any(modifier.type == "ARMATURE" for modifier in cage.modifiers):  # it is a child
            carrier = np.r_[self.full_pose[self.vertex_bones[start, 0]], [[0, 0, 0, 1]]]
            to_rest = np.linalg.pinv(carrier) @ to_rest
        places, own = {name: n for n, name in enumerate(self.bone_names())}, groups[0]
        bones = np.array([places.get(name, -1) for name in own.names], int)[own.groups]
        weights = np.c_[own.vertices, bones, own.weights][(bones >= 0) & (own.rig == self.root)]
        bare = np.flatnonzero(np.bincount(weights[:, 0].astype(int), minlength=len(base)) == 0)
        carried = np.c_[bare, self.vertex_bones[start + bare, 0], np.ones(len(bare))]
        return Skinning(base, to_rest, np.r_[weights, carried])

    def _find_extents(self) -> None:
        """A box around each bone's vertices, in rest space: its corners show how the bone moves."""
        self.extents = np.ones((len(self.used), 4, 8))
        order = np.argsort(self.vertex_bones.ravel().astype(np.int32), kind="stable")
        ends = np.cumsum(np.bincount(self.vertex_bones.ravel()))
        for bone, rows in enumerate(np.split(order // BONES_PER_VERTEX, ends[:-1])):
            corners, matrix = box_corners(self.vertices[rows]), self.full_pose[bone]
            self.extents[bone, :3] = np.linalg.pinv(matrix[:, :3]) @ (corners - matrix[:, 3]).T

    def _positions(self) -> Array:
        return self.space.points(np.concatenate([mesh.positions() for mesh in self.meshes]))

    def pose(self) -> Array:
        """(B, 3, 4) the bones that it uses, now."""
        return self.skeleton.matrices()[self.used]

    def bone_names(self) -> list[str]:
        if not self.is_animated:
            return []
        names = [*self.skeleton.indices, ""]
        return [names[bone] for bone in self.used]

    def pieces(self) -> list[dict[int | None, slice]]:
        """By mesh, and then by the cap on its subdivision: its slice of the body's vertices."""
        return [
            {
                cap: slice(start + own.start, start + own.stop)
                for cap, own in zip(mesh.caps, mesh.slices, strict=True)
            }
            for mesh, start in zip(self.meshes, self.starts, strict=False)
        ]

    def distance(self, first: Array, second: Array) -> float:
        """The furthest that the surface is apart in two poses, as a share of the body's size."""
        return float(
            np.linalg.norm((first - second) @ self.extents, axis=1).max() / (self.size or 1.0)
        )

    def read_frame(self) -> None:
        """Once for each frame, in order."""
        self.frames.append(self._positions())
        if self.actor.role == "AVATAR":
            self.strengths.append(self.skeleton.pose_strengths(self.used))
            settings = self.evaluator.evaluated(self.actor.owner).piavatar
            self.jiggles.append(settings.jiggle)
            self.bulges.append(settings.bulge)

    def body(self, presence: Array | None) -> Body:
        vertices, animation = self.vertices, None
        if self.is_animated:
            order = np.argsort(self.times)
            animation = Animation(
                np.array(self.times)[order],
                np.array(self.matrices)[order],
                self.skeleton.parents_among(self.used),
                self.skeleton.heads[self.used],
                self.vertex_bones,
                self.vertex_weights,
                self.frames,
                rest_vertices=self.rest_vertices,
            )
            if not np.array_equal(self.full_pose, self.matrices[0]):
                animation.full_matrices, animation.full_vertices = self.full_pose, vertices
                vertices = self.frames[0].astype(float)
        return body_of(
            self.actor,
            self.space,
            vertices,
            self.triangles,
            animation=animation,
            regions=self.regions,
            pose_strength=np.array(self.strengths) if self.strengths else 1.0,
            jiggle=np.array(self.jiggles or 0.0),
            bulge=np.array(self.bulges or 0.0),
            presence=presence,
        )
