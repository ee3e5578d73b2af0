"""Digests of all that a bake's first frames depend on, to tell how much of a take still holds.

There are three levels. A shot's key covers what has no time in it, and names the take's folder.
The solver's tables and its first state cover whatever it derives from the whole animation, such
as a loop's pre-roll. Each frame then adds what is fed to the solver for it.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..bodies.prepared import Prepared
from ..io.records import encode
from ..shot import Array, Body, Shot
from .baking import Baking
from .growing_ranges import RANGES
from .tying import ties_at

LOOK_AHEAD = 1  # frames beyond the end of a step that it reads, to tell a cut from a fast move
ADDRESSES = ("mesh",)  # columns that hold pointers, which differ from bake to bake
BODY_FLAGS = (
    "jiggles",
    "bulges",
    "can_go_limp",
    "touches_itself",
    "touches_all_over",
    "gives_way",
    "is_carried",
)


def add_array(digest: Any, values: Any) -> None:
    array = np.asarray(values)
    if array.dtype.names:  # column by column, since the padding between them may hold anything
        for name in array.dtype.names:
            if name not in (*ADDRESSES, *RANGES):
                add_array(digest, array[name])
    else:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


@cache
def engine_digest() -> bytes:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


def timeless(body: Body) -> Body:
    none: Array = np.zeros(0)
    animation = body.animation and replace(body.animation, times=none, matrices=none, frames=None)
    keyed: dict[str, Any] = dict.fromkeys(("jiggle", "bulge", "pose_strength", "presence", "holds"))
    return replace(body, name="", animation=animation, **keyed)


def shot_key(shot: Shot) -> str:
    """The same for the same bodies in the same solver, whatever they are called or keyed to do."""
    digest = hashlib.sha256(engine_digest())

    def put(array: Array) -> str:
        add_array(digest, array)
        return ""

    bodies = [timeless(body) for body in shot.bodies]
    trees = [replace(tree, name="", wind=np.zeros(0)) for tree in shot.trees]
    cast = replace(shot, bodies=bodies, trees=trees, fields=[], frame_count=0, gravity=np.zeros(0))
    cast.joints = [replace(joint, name="", anchor=None, enabled=None) for joint in shot.joints]
    digest.update(encode(cast, put).encode())
    return digest.hexdigest()[:24]


def start_of(baking: Baking) -> Iterator[Any]:
    """Before its first step."""
    solver = baking.solver
    yield solver.up
    for prepared in solver.prepared:
        yield [getattr(prepared.body, flag) for flag in BODY_FLAGS]
        yield [prepared.deforms, prepared.has_flesh or prepared.moves]
        for name, rows in sorted(prepared.rows.items()):
            if rows.stop > rows.start:
                yield solver.arrays.table(name)[rows]
    yield solver.arrays.table("shapes")["mesh"] != 0
    yield from baking.snapshot().values()


def body_at(prepared: Prepared, frame: int) -> Iterator[Any]:
    """Its poses since the frame before, or at the first frame those of its pre-roll."""
    body, animation = prepared.body, prepared.animation
    start, end = np.searchsorted(animation.times, [frame - 1, frame])
    poses = slice(start * bool(frame), end + 1)
    yield from (animation.times[poses], animation.matrices[poses])
    if animation.frames is not None:
        yield animation.mesh_at(frame)
    for keys in (body.jiggle, body.bulge, body.pose_strength):
        yield np.atleast_1d(keys).take(frame, axis=0, mode="clip")
    yield body.presence is None or body.presence.take(frame, mode="clip")


def inputs_at(baking: Baking, frame: int) -> Iterator[Any]:
    shot = baking.solver.shot
    yield np.reshape(shot.gravity, (-1, 3)).take(frame, axis=0, mode="clip")
    yield from baking.ranges.at(frame).values()
    yield from (tree.wind[frame] for tree in shot.trees)
    yield from (values for field in shot.fields for values in field.at(frame))
    yield from ties_at(shot, max(frame - 1, 0))
    for prepared in baking.solver.prepared:
        yield from body_at(prepared, frame)


class History:
    """Of a bake that has not yet taken a step. Frames are digested only as they are asked for."""

    def __init__(self, baking: Baking) -> None:
        self._baking, self._digest = baking, hashlib.sha256()
        self._frames: list[str] = []
        self.last = baking.solver.shot.frame_count - 1 - LOOK_AHEAD  # frame that has a digest
        self._start = list(start_of(baking))  # digested later, so as not to delay the first frame

    def up_to(self, frame: int) -> str:
        """Two bakes of one key that have the same digest have the same state at that frame."""
        while self._start:
            add_array(self._digest, self._start.pop())
        while len(self._frames) <= frame + LOOK_AHEAD:
            for values in inputs_at(self._baking, len(self._frames)):
                add_array(self._digest, values)
            self._frames.append(self._digest.hexdigest()[:24])
        return self._frames[frame + LOOK_AHEAD]
