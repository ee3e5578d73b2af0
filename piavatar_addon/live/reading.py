"""Read the scene for Live as a bake does, but only as it stands now."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...engine.geometry.vectors import transformed
from ...engine.kinematics.skinning import standing_still
from ...engine.shot import Array, Body, Shot
from ..avatar.cast import Actor
from ..avatar.reading.arcs import read_poses
from ..avatar.reading.bodies import BodyReader, body_of
from ..avatar.reading.holds import holders_in
from ..avatar.reading.instances import (
    InstanceLister,
    MeshInstance,
    can_change,
    may_have_instances,
    parts_shown,
)
from ..avatar.reading.scene import choose_scale
from ..avatar.reading.scene_setup import prepare_scene
from ..avatar.reading.solids import joined, read_rigid_prop
from ..avatar.units import Space
from ..bakes.evaluation import Evaluator
from ..bakes.modifier_stack import DEFORMERS
from ..bakes.record import shown_for
from ..common.dependencies import with_sources
from ..common.fcurves import is_animated
from ..common.hierarchy import deforming_rig
from ..common.meshes import local_positions, matrix_of, triangles_of
from ..common.timeline import fps_of, stretch_of
from .followers import Follower, Piece, Placed, Skinned, Tie
from .showing import ShownMesh
from .ties import Ties

SCENERY = 3.0  # times the largest flesh: a larger collider with no keys is not expected to move
NUDGE = 1e-6  # m


class Present(Evaluator):
    """It never sets the frame, which would lose a pose that is not keyed yet."""

    def __init__(self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> None:
        super().__init__(scene, view_layer, pauses_cloth=False)
        self.is_over = False

    def __enter__(self) -> "Present":
        return self  # with the viewport's Simplify

    def go_to(self, frame: float = 0.0) -> None:
        self.view_layer.update()
        self.evaluations += 1

    def go_back(self) -> None:
        self.go_to()
        self.is_over = True

    def evaluated(self, obj: bpy.types.ID) -> Any:
        """Afterward the object itself, to which Blender copies its pose and its keyed settings."""
        return obj if self.is_over else super().evaluated(obj)


def deforms(obj: bpy.types.Object) -> bool:
    """Whether it is a plain mesh that its keys may give another shape or size."""
    if obj.type != "MESH" or may_have_instances(obj):
        return False
    is_scaled = any(is_animated(each, "scale") for each in with_sources([obj]))
    moves = DEFORMERS | {"CLOTH", "SOFT_BODY", "MESH_CACHE"}
    return bool(is_scaled or obj.data.shape_keys or any(m.type in moves for m in obj.modifiers))


def anchor_of(holder: bpy.types.Object, actor: Actor) -> bpy.types.Object | None:
    """The object that a collider's mesh or instance moves with."""
    if can_change(holder) or deforms(holder):
        return holder
    return actor.owner if holder in actor.meshes else None


def is_skinned(actor: Actor) -> bool:
    is_rigged = actor.owner.type == "ARMATURE" or deforming_rig(actor.owner)
    is_plain = not actor.instancers and all(obj.type == "MESH" for obj in parts_shown(actor))
    return actor.has_flesh or bool(actor.role == "COLLIDER" and is_rigged and is_plain)


class LiveReader:
    def __init__(self, present: Present, cast: list[Actor], folder: Path) -> None:
        self.present, self.cast, self.folder = present, cast, folder
        self.flesh_size = 0.0  # m

    def read(self) -> tuple[Shot, list[Follower], Ties]:
        present, cast, scene = self.present, self.cast, self.present.scene
        frame = scene.frame_current
        for _ in prepare_scene(present, cast, range(frame, frame + 1)):
            pass
        readers = {a.owner: BodyReader(a, present, frame) for a in filter(is_skinned, cast)}
        self.plain = {
            obj: self._unbaked(obj) for actor in cast if actor.has_flesh for obj in actor.meshes
        }
        self.lister = InstanceLister(present, [a for a in cast if a.owner not in readers])
        present.go_to()
        avatars = (reader for reader in readers.values() if reader.actor.role == "AVATAR")
        scale, *_ = choose_scale(scene, {r.actor.owner.name: r.longest_side() for r in avatars})
        self.space = Space(scale, self._matrix(cast[0].owner)[:3, 3])
        found = []
        for actor in cast:
            if reader := readers.get(actor.owner):
                found.append(self._flesh(reader))
            elif actor.role == "PROP":
                body = read_rigid_prop(self.lister, actor, self.space, None)
                found.append((body, self._placed(actor, actor.owner, actor.meshes)))
            else:
                found += self._colliders(actor)
        fps, quality = fps_of(scene) / stretch_of(scene), scene.piavatar.quality
        gravity = tuple(scene.gravity * scene.use_gravity)
        shot = Shot([body for body, _ in found], 2, fps, quality, gravity)
        followers = [follower for _, follower in found]
        actors = [follower.actor for follower in followers]
        return shot, followers, Ties(present, actors, holders_in(actors, readers), shot, self.space)

    def _matrix(self, obj: bpy.types.Object) -> Array:
        return matrix_of(self.present.evaluated(obj).matrix_world)

    def _unbaked(self, obj: bpy.types.Object) -> bpy.types.Object:
        """As the viewport would show it with no bake."""
        if shown_for(obj) == obj:
            return obj  # on which a bake is muted by now
        copy = self.present.unbaked(obj)
        self.present.scene.collection.objects.link(copy)
        return copy

    def _placed(
        self, actor: Actor, anchor: bpy.types.Object | None, parts: list[bpy.types.Object]
    ) -> Placed:
        uid, start = (anchor.session_uid, self._matrix(anchor)) if anchor else (None, np.eye(4))
        follower = Placed(actor, self.space, uid, start)
        follower.parts = {obj.session_uid: self._matrix(obj) for obj in parts}
        return follower

    def _flesh(self, reader: BodyReader) -> tuple[Body, Follower]:
        actor = reader.actor
        reader.start(self.space, 1, self.folder / "frames.npy")
        if reader.is_animated:
            reader.read_frame()
            read_poses([reader], 0)
        body = reader.body(None)
        follower: Follower
        if body.animation:
            body.animation.frames, follower = body.vertices[None], Skinned(reader, self.space)
        else:
            follower = self._placed(actor, actor.owner, [])
        follower.pieces = list(self._pieces(reader))
        self.flesh_size = max(self.flesh_size, reader.size * actor.has_flesh)
        return body, follower

    def _pieces(self, reader: BodyReader) -> Iterator[Piece]:
        size = reader.size / self.space.metres_per_unit
        for mesh, start in zip(reader.meshes, reader.starts, strict=False):
            plain = self.plain.get(mesh.obj, shown_for(mesh.obj))
            points, faces = self.present.surface(plain)
            if not (len(mesh.triangles) and len(faces)):
                continue
            first = sum(mesh.counts[: (surface := mesh.copies.index(mesh.surface))])
            rows = slice(start + first, start + first + mesh.counts[surface])
            vertices = self.space.in_blender(reader.vertices[rows])
            shown = ShownMesh(shown_for(mesh.obj).session_uid, np.zeros(points.shape, np.float32))
            outward = Tie(points, vertices, mesh.triangles - first, size)
            yield Piece(shown, rows, outward, Tie(vertices, points, faces, size))

    def _colliders(self, actor: Actor) -> Iterator[tuple[Body, Follower]]:
        shown = [each for each in self.lister.of(actor) if each.mesh.polygons]
        if actor.is_only_a_source:
            shown = [each for each in shown if each.holder not in actor.meshes] or shown
        anchors = {holder: anchor_of(holder, actor) for holder in {each.holder for each in shown}}
        groups: dict[bpy.types.Object | None, list[MeshInstance]] = defaultdict(list)
        for each in shown:
            groups[anchors[each.holder]].append(each)
        for anchor, group in groups.items():
            vertices, triangles = joined(
                [
                    (transformed(np.array(g.matrix), local_positions(g.mesh)), triangles_of(g.mesh))
                    for g in group
                ]
            )
            body = body_of(actor, self.space, self.space.points(vertices), triangles)
            follower = self._placed(actor, anchor, [g.holder for g in group] * bool(anchor))
            body.animation = animation = standing_still(len(vertices))
            is_small = np.ptp(body.vertices, axis=0).max() < SCENERY * self.flesh_size
            if anchor and (is_small or any(map(can_change, with_sources([anchor])))):
                # The solver saves work on a collider that its animation never moves.
                animation.times = np.arange(2.0)
                animation.matrices = animation.matrices + np.array([0, NUDGE]).reshape(2, 1, 1, 1)
            if anchor and len(group) == 1 and deforms(anchor):
                animation.frames = body.vertices[None]
                follower.shape = ShownMesh(anchor.session_uid, vertices)
            yield body, follower
