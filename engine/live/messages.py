"""What Blender and a live worker say to each other. Needs only numpy.

Blender sends a `Shot` or a `Moment`, and nothing more until it has the `Response`. So neither side
ever has a queue, and a worker with nothing to do sleeps.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..force_field import ForceField
from ..io.records import decode, encode
from ..shot import Animation, Array, Body, Joint, Regions, Shot


@dataclass
class Pose:
    """One body, as the artist has it now."""

    # (B, 3, 4) as in `Animation`. For a prop, its motion since it was read.
    matrices: Array
    settings: list[tuple[str, Any]]  # fields of `Body`, with their values
    vertices: Array | None = None  # (V, 3) world, m; NaN where only the bones are known
    is_present: bool = True
    is_held: bool = False  # a prop that the artist is dragging
    is_put: bool = False  # one that they have moved in some other way
    holder: tuple[int, int] | None = None  # of a prop that is carried: as in `Hold`, and its bone


@dataclass
class Anchor:
    """What a joint is doing now."""

    motion: Array  # (3, 4) of its end in the world, since it was read
    is_enabled: bool = True


@dataclass
class Moment:
    """The scene now, to be reached from the one before."""

    poses: list[Pose]  # by the shot's bodies
    gravity: tuple[float, float, float] = (0.0, 0.0, -9.81)  # m/s²
    frames: int = 1  # that it takes
    is_jump: bool = False  # in time, so a body need not have travelled to its pose
    restarts: bool = False  # props go back to their places, and limp avatars to their poses
    props_wait: bool = False  # as they are
    anchors: list[Anchor] = field(default_factory=list)  # by the shot's joints
    fields: list[ForceField] = field(default_factory=list)


@dataclass
class Response:
    """By body, m. A rigid prop has its (3, 4) motion since it was read, and a collider nothing.

    Flesh has (V, 3) offsets from its pose's vertices, or positions if its pose had none.
    """

    values: list[Array | None]
    is_still: bool = False  # more moments like the last would change nothing
    pace: float = 0.0  # s that a frame took


RECORDS = (Shot, Body, Animation, Regions, Joint, ForceField, Pose, Anchor, Moment, Response)


def as_bytes(record: Shot | Moment | Response) -> bytes:
    """A line of JSON, and then its arrays, bare: a .npz file would take milliseconds."""
    data = bytearray()

    def put(array: Array) -> str:
        place = json.dumps([array.shape, array.dtype.str, len(data)])
        data.extend(array.tobytes())
        return place

    return encode(record, put).encode() + b"\n" + data


def from_bytes(message: bytes) -> Any:
    text, data = message.split(b"\n", 1)

    def get(place: str) -> Array:
        shape, kind, offset = json.loads(place)
        return np.ndarray(shape, kind, data, offset).copy()

    return decode(text.decode(), get, RECORDS)
