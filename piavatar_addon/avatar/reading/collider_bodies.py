"""Sort the meshes that a collider shows into as few bodies as can follow them.

Those that move as one and come and go together are one rigid body, which is the quickest to touch.
A mesh whose faces change is a new piece each time, which takes over from the one before.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ....engine.geometry.vectors import transformed
from ....engine.io.array_files import FrameFile
from ....engine.limits import MOST_VERTICES
from ....engine.shot import BONES_PER_VERTEX, Animation, Array, Body
from .bodies import body_of
from .collider_shapes import NO_SHAPE
from .scene_setup import Presences
from .solids import ColliderReader, joined

MOST_RIGID_GROUPS = 48  # for a collider; any more share a body, with a bone each
TOGETHER = 2e-5  # of a piece's size and its distance from the origin, which bounds its rounding
SHRUNK = 0.25  # of its greatest area: a piece that starts smaller is measured when it is largest
# Of a body's size. Pieces that touch at rest would be welded, so each is shifted by up to this.
APART = 1e-3


@dataclass
class Piece:
    slot: int
    shape: int  # the first that it has
    presence: Array  # (F,)
    deforms: bool


def cofactors(axes: Array) -> Array:
    """Of (..., 3, 3): how they change areas."""
    return np.cross(np.roll(axes, -1, axis=-1), np.roll(axes, -2, axis=-1), axis=-2)


def with_thickness(matrices: Array) -> Array:
    """(T, 3, 4) of a mesh that is scaled flat, with an axis across it, so they have inverses."""
    normals = cofactors(matrices[..., :3])
    lengths = np.sqrt(np.linalg.norm(normals, axis=(1, 2), keepdims=True))
    return matrices + np.pad(normals / (lengths + 1e-30), ((0, 0), (0, 0), (0, 1)))


def composed(first: Array, second: Array) -> Array:
    """(..., 3, 4) the second, and then the first."""
    product = first[..., :3] @ second
    product[..., 3] += first[..., 3]
    return product


def inverted(matrix: Array) -> Array:
    axes = np.linalg.pinv(matrix[:, :3])
    return np.c_[axes, -axes @ matrix[:, 3]]


class ColliderBodies:
    def __init__(self, reader: ColliderReader, presences: Presences, frame_count: int) -> None:
        self.reader, self.shapes = reader, reader.shapes
        self.table = reader.shown_shapes(frame_count)
        self.visible = reader.visibility(presences, frame_count)
        self.step = 1  # frames, for which pieces stay as they are
        self.positions = lru_cache(256)(self.shapes.positions)
        self.triangles = lru_cache(256)(self.shapes.triangles)

        order = np.argsort(reader.times)
        self.times = np.array(reader.times, float)[order]
        # A slot that is filled later waits in its first place. Repeated poses are kept once.
        poses: list[Array] = []
        self.time_poses = np.zeros(len(order), int)
        for sample, index in reversed(list(enumerate(order))):
            pose = reader.matrices[index]
            if poses and len(pose) < len(poses[-1]):
                pose = np.r_[pose, poses[-1][len(pose) :]]
            if not poses or not np.array_equal(pose, poses[-1]):
                poses.append(pose)
            self.time_poses[sample] = len(poses) - 1
        self.poses = np.array(poses)  # (distinct, slots, 3, 4)
        places = np.searchsorted(self.times, np.arange(frame_count)).clip(max=len(order) - 1)
        self.frame_poses = self.time_poses[places]

    def _pieces(self) -> Iterator[Piece]:
        held = np.arange(len(self.table)) // self.step * self.step
        kinds = np.r_[np.unique(self.shapes.topologies, return_inverse=True)[1], NO_SHAPE]
        for slot, shapes in enumerate(self.table.T):
            topologies = kinds[shapes[held]]
            for topology in np.unique(topologies[topologies != NO_SHAPE]):
                is_own = topologies == topology
                shape = int(shapes[is_own.argmax()])
                reached = shapes[is_own | np.r_[False, is_own[:-1]]]
                deforms = bool(((reached != shape) & (reached != NO_SHAPE)).any())
                yield Piece(slot, shape, is_own & self.visible[held, slot], deforms)

    def _kinds(self, most_bodies: int) -> list[list[Piece]]:
        """Pieces that are there together. If they are too many, they change less often."""
        while True:
            kinds = defaultdict(list)
            for piece in self._pieces():
                kinds[piece.presence.tobytes(), piece.deforms].append(piece)
            counts = [self.shapes.counts[piece.shape] for kind in kinds.values() for piece in kind]
            fits = len(kinds) <= most_bodies and sum(counts) <= MOST_VERTICES
            if fits or self.step >= len(self.table):
                return list(kinds.values())
            self.step += 1 + self.step // 2

    def _moving_together(
        self, pieces: list[Piece], most: int
    ) -> Iterator[tuple[list[Piece], bool]]:
        """At most that many groups, each with whether one matrix moves all of it."""
        moves = (self.poses != self.poses[0]).any(axis=(0, 2, 3))
        pieces = sorted(pieces, key=lambda piece: moves[piece.slot])  # so what is still stays rigid
        while pieces:
            follows = self._following_one(pieces)
            if most <= 1 and not follows.all():
                yield pieces, False
                return
            yield [pieces[n] for n in np.flatnonzero(follows)], True
            pieces, most = [pieces[n] for n in np.flatnonzero(~follows)], most - 1

    def _following_one(self, pieces: list[Piece]) -> Array:
        """Which of them move as the first does."""
        poses = self.poses[:, [piece.slot for piece in pieces]]
        corners = np.array([self.shapes.corners[piece.shape] for piece in pieces])
        motions, frame = self._motions(pieces[0])
        starts = poses[self.frame_poses[frame]]
        limits = TOGETHER * np.abs(starts @ corners).max(axis=(1, 2))
        follows = np.ones(len(pieces), bool)
        for motion, pose in zip(motions, poses, strict=True) if len(pieces) > 1 else ():
            strays = (composed(motion, starts[follows]) - pose[follows]) @ corners[follows]
            follows[follows] = np.abs(strays).max(axis=(1, 2), initial=0) <= limits[follows]
        follows[0] = True
        return follows

    def _motions(self, piece: Piece) -> tuple[Array, int]:
        """(distinct, 3, 4) from where it is at a frame that shows its true size, and that frame."""
        poses, shapes = self.poses[:, piece.slot], self.table[:, piece.slot]
        areas = np.linalg.norm(cofactors(poses[..., :3]), axis=(1, 2))[self.frame_poses]
        if piece.deforms:
            is_own = np.take(self.shapes.topologies, shapes) == self.shapes.topologies[piece.shape]
            areas = (
                areas * np.take(self.shapes.sizes, shapes) ** 2 * (is_own & (shapes != NO_SHAPE))
            )
        frame = int((areas >= SHRUNK * areas.max()).argmax())
        frame = int(areas.argmax()) if frame else 0
        if np.linalg.matrix_rank(poses[self.frame_poses[frame], :, :3], 1e-9) == 2:
            poses = with_thickness(poses)
        return composed(poses, inverted(poses[self.frame_poses[frame]])), frame

    def _placed(self, piece: Piece, frame: int) -> Array:
        """(V, 3) m, at a frame that shows it."""
        shape = int(self.table[frame, piece.slot]) if piece.deforms else piece.shape
        return transformed(self.poses[self.frame_poses[frame], piece.slot], self.positions(shape))

    def _store_frames(self, pieces: list[Piece], count: int, file: Path) -> tuple[Any, int]:
        """For as long as they are there, and the first of those frames."""
        present = np.flatnonzero(pieces[0].presence)
        first, last = (present[0], present[-1] + 1) if len(present) else (0, 0)
        span = range(first, min(last + 1, len(self.table)))
        frames = FrameFile(file, len(span), count)
        own = [self.positions(piece.shape) for piece in pieces]
        for frame in span:
            for index, piece in enumerate(pieces):
                if (shape := int(self.table[frame, piece.slot])) == NO_SHAPE:
                    continue
                if self.shapes.topologies[shape] == self.shapes.topologies[piece.shape]:
                    own[index] = self.positions(shape)
                elif piece.presence[max(frame - 1, 0)]:
                    own[index] = self.shapes.morphed(own[index], piece.shape, shape)
            pose = self.poses[self.frame_poses[frame]]
            placed = zip(pieces, own, strict=True)
            frames.append(np.concatenate([transformed(pose[p.slot], each) for p, each in placed]))
        return frames, int(first)

    def _body(self, pieces: list[Piece], is_rigid: bool, file: Path) -> Body:
        leaders = [self._motions(piece) for piece in (pieces[:1] if is_rigid else pieces)]
        bones = np.arange(len(pieces)) * (not is_rigid)
        full = [self._placed(p, leaders[bone][1]) for p, bone in zip(pieces, bones, strict=True)]
        vertices, triangles = joined(
            [(own, self.triangles(piece.shape)) for own, piece in zip(full, pieces, strict=True)]
        )
        presence = None if pieces[0].presence.all() else pieces[0].presence
        body = body_of(self.reader.actor, self.reader.space, vertices, triangles, presence=presence)
        matrices = np.stack([motions for motions, _ in leaders], axis=1)[self.time_poses]
        if is_rigid and not pieces[0].deforms and not np.ptp(matrices, axis=0).any():
            return body

        owners = np.repeat(bones, [len(own) for own in full])
        rest = np.tile(np.eye(3, 4), (len(leaders), 1, 1))
        if not is_rigid:
            reach = APART * np.ptp(vertices, axis=0).max()
            rest[..., 3] = np.random.default_rng(0).uniform(-reach, reach, (len(leaders), 3))
        body.animation = animation = Animation(
            self.times,
            composed(matrices, rest),
            np.full(len(leaders), -1),
            np.array([own.mean(axis=0) for own in full[: len(leaders)]]),
            np.repeat(owners[:, None], BONES_PER_VERTEX, axis=1),
            np.tile(np.eye(1, BONES_PER_VERTEX), (len(vertices), 1)),
            full_matrices=rest,
            full_vertices=vertices,
        )
        starts = matrices[0, owners]
        body.vertices = np.einsum("vij,vj->vi", starts[..., :3], vertices) + starts[..., 3]
        if pieces[0].deforms:
            animation.frames, animation.first_frame = self._store_frames(
                pieces, len(vertices), file
            )
            body.vertices = animation.mesh_at(0).astype(float)
        return body

    def bodies(self, most: int) -> list[Body]:
        kinds = self._kinds(most)
        groups: list[tuple[list[Piece], bool]] = []
        for done, pieces in enumerate(kinds, start=1):
            spare = min(most, MOST_RIGID_GROUPS) - len(groups) - (len(kinds) - done)
            groups += self._moving_together(pieces, 1 if pieces[0].deforms else spare)
        file = self.shapes.file
        return [
            self._body(pieces, is_rigid, file.with_name(f"{file.name}_{number}.npy"))
            for number, (pieces, is_rigid) in enumerate(groups)
        ]
