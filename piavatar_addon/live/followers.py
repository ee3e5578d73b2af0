"""Follow one body of a live shot: read its pose from the viewport, and show its result there."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...engine.force_field import ForceField
from ...engine.live.messages import Pose
from ...engine.shot import Array
from ..avatar.cast import Actor
from ..avatar.reading.bodies import BodyReader, body_of
from ..avatar.reading.force_fields import acting_fields, field_now
from ..avatar.reading.surface_binding import Binding
from ..avatar.units import Space
from ..bakes.record import record_of
from ..bakes.visibility import HIDING
from ..common.fcurves import drivers_of, is_animated, keys_of
from ..common.meshes import matrix_of
from .showing import ShownMesh, View

SETTINGS = (
    "mass", "friction", "bounce", "velocity", "wait_for_touch", "stiffness", "squash_depth",
    "stays_upright", "self_contact",
)  # fmt: skip
NOTHING = np.zeros((0, 3))
SAME, NEAR = 1e-5, 0.01  # of a body's size


class Tie:
    """Carries values from the vertices of a mesh to points that lie on it, or close by."""

    def __init__(self, points: Array, vertices: Array, triangles: Array, size: float) -> None:
        self.binding, self.is_close = None, True
        if points.shape != vertices.shape or np.abs(points - vertices).max() > SAME * size:
            nearest = Binding.to_nearest(points, vertices, triangles)
            self.corners, self.shares = nearest.corners, nearest.shares.astype(np.float32)
            self.binding = Binding(points, vertices, self.corners)
            self.is_close = bool(np.abs(self.blend(vertices) - points).max() < NEAR * size)

    def blend(self, values: Array) -> Array:
        if not self.binding:
            return values
        return np.asarray(np.einsum("nk,nki->ni", self.shares, values.take(self.corners, axis=0)))

    def carry(self, vertices: Array) -> Array:
        """The points, each at its distance from the mesh."""
        return self.binding.positions(vertices) if self.binding else vertices


class Piece:
    """A mesh in the viewport, which may be subdivided or masked otherwise than its `rows` are."""

    def __init__(self, mesh: ShownMesh, rows: slice, outward: Tie, inward: Tie) -> None:
        self.mesh, self.rows, self.outward, self.inward = mesh, rows, outward, inward
        self.asked: Array | None = None  # (V, 3) in Blender's world, in the last pose
        self.shown: Array | None = None  # likewise, with the last result


class Follower:
    def __init__(self, actor: Actor, space: Space) -> None:
        self.actor, self.space = actor, space
        self.owner = actor.owner.session_uid
        self.source = (actor.source or actor.owner).session_uid
        self.hiding = [flag for flag in HIDING if is_animated(actor.owner, flag)][:1]
        self.pieces: list[Piece] = []
        self.parts: dict[int, Array] = {}  # that move rigidly, with their (4, 4) when it was read
        self.motion: Array | None = None  # (4, 4) that those are shown with, in Blender's world

    def matrices(self, view: View) -> Array:
        raise NotImplementedError

    def vertices(self, view: View) -> Array | None:
        return None

    def settings(self, view: View) -> dict[str, Any]:
        actor = replace(self.actor, owner=view.objects[self.source], source=None)
        body = body_of(actor, self.space, NOTHING, NOTHING)
        return {name: getattr(body, name) for name in SETTINGS}

    def pose(self, view: View) -> Pose:
        is_hidden = any(getattr(view.objects[self.owner], flag) for flag in self.hiding)
        matrices, settings = self.matrices(view), list(self.settings(view).items())
        return Pose(matrices, settings, self.vertices(view), not is_hidden)

    def take(self, pose: Pose, values: Array | None) -> None:
        """The worker's answer to that pose, which was the last to be read."""
        for piece in self.pieces if values is not None else ():
            assert values is not None
            if pose.vertices is None:
                piece.shown = piece.outward.carry(self.space.in_blender(values[piece.rows]))
            elif piece.asked is not None:
                offsets = piece.outward.blend(values[piece.rows])
                piece.shown = piece.asked + offsets / self.space.metres_per_unit

    def show(self, view: View) -> None:
        for piece in self.pieces:
            if piece.shown is not None:
                piece.mesh.write(view, piece.shown)
        for uid, start in self.parts.items() if self.motion is not None else ():
            view.put(uid, self.motion @ start)

    def restore(self, view: View) -> None:
        for piece in self.pieces:
            piece.mesh.restore(view)
        for uid in self.parts if self.motion is not None else ():
            view.put(uid, view.matrix(uid))

    @property
    def moved(self) -> list[int]:
        """The objects whose copies it changes."""
        meshes = [piece.mesh.uid for piece in self.pieces if piece.shown is not None]
        return [*meshes, *(self.parts if self.motion is not None else ())]


class Skinned(Follower):
    """An avatar, or a collider on bones."""

    def __init__(self, reader: BodyReader, space: Space) -> None:
        super().__init__(reader.actor, space)
        self.skeleton, self.used, self.count = reader.skeleton, reader.used, len(reader.vertices)
        self.root = reader.root.session_uid
        # The viewport's mesh then has the bake in it, and only the bones tell the animation.
        self.is_baked = any(map(record_of, reader.actor.meshes))
        paths = (curve.data_path for curve in (*keys_of(reader.root), *drivers_of(reader.root)))
        self.gives_way = "piavatar.pose_strength" in paths  # at some frame

    def matrices(self, view: View) -> Array:
        self.skeleton.root = view.objects[self.root]
        return self.skeleton.matrices()[self.used]

    def vertices(self, view: View) -> Array | None:
        if self.is_baked:
            return None
        vertices = np.full((self.count, 3), np.nan, np.float32)
        for piece in self.pieces:
            piece.asked = piece.mesh.read(view)
            if piece.asked is not None and piece.inward.is_close:
                vertices[piece.rows] = piece.inward.blend(self.space.points(piece.asked))
        return vertices

    def settings(self, view: View) -> dict[str, Any]:
        settings, own = super().settings(view), view.objects[self.owner].piavatar
        if self.actor.role == "AVATAR":
            strengths = self.skeleton.pose_strengths(self.used)[None]
            settings |= {"jiggle": own.jiggle, "bulge": own.bulge, "pose_strength": strengths}
            if self.gives_way and settings["self_contact"] is None:
                settings["self_contact"] = True
        return settings


class Placed(Follower):
    """A prop or a collider that goes where one object, its anchor, does."""

    def __init__(self, actor: Actor, space: Space, anchor: int | None, start: Array) -> None:
        super().__init__(actor, space)
        self.anchor, self.back = anchor, np.linalg.pinv(start)
        self.shape: ShownMesh | None = None  # of a collider that deforms
        self.above: Array | None = None  # a baked prop's matrix over its own, less the bake
        if actor.role == "PROP" and record_of(actor.owner):
            self.above = start @ np.linalg.pinv(matrix_of(actor.owner.matrix_basis))

    def matrices(self, view: View) -> Array:
        if self.anchor is None:
            return np.eye(3, 4)[None]
        now = view.matrix(self.anchor)
        if self.above is not None:
            now = self.above @ matrix_of(view.objects[self.anchor].matrix_basis)
        return (self.space.matrix @ now @ self.back @ np.linalg.inv(self.space.matrix))[None, :3]

    def vertices(self, view: View) -> Array | None:
        points = self.shape.read(view) if self.shape else None
        return None if points is None else self.space.points(points)

    def take(self, pose: Pose, values: Array | None) -> None:
        """A collider is shown where the solver had it, which is a frame behind its keys."""
        super().take(pose, values)
        motion = pose.matrices[0] if values is None else values
        if self.parts and (self.motion is not None or not np.allclose(motion, np.eye(3, 4))):
            square = np.r_[motion, [[0, 0, 0, 1]]]
            self.motion = np.linalg.inv(self.space.matrix) @ square @ self.space.matrix
        if self.parts and self.above is not None and self.motion is None:
            self.motion = np.eye(4)


def fields_in(view: View, followers: list[Follower]) -> list[ForceField]:
    """As they are now. A follower's objects are found again, since an undo makes them stale."""
    cast = [replace(each.actor, owner=view.objects[each.owner]) for each in followers]
    fields = acting_fields(view.scene, cast)
    return [field_now(obj, view.scene, followers[0].space) for obj in fields]
