"""Props on Blender's rigid body constraints. Each example bakes, and returns its figures."""

from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ..engine.shot import Array
from . import staging
from .falling import FPS, GRAVITY
from .footballer import BLUE
from .kick import add_pitch
from .measuring import Figure, closest, furthest, go_to
from .meeting import GUARD, JAB

HINGE, DOOR_STOP, DOOR_FRAMES = (0.45, -0.58, 1.02), 1.6, 44  # m; rad
HOOK, LINK, LINKS, BAG_FRAMES = (-0.05, -0.68, 2.2), 0.08, 5, 72  # m
BAG_RADIUS, BAG_LENGTH = 0.16, 0.9  # m
STEEL = (0.3, 0.3, 0.32)


def join(
    kind: str, pivot: Any, first: bpy.types.Object, second: bpy.types.Object, **settings: Any
) -> bpy.types.Object:
    """As Object > Rigid Body > Connect does. Returns the empty that has the constraint."""
    if not bpy.context.scene.rigidbody_world:
        bpy.ops.rigidbody.world_add()
    bpy.ops.object.empty_add(location=pivot, radius=0.05)
    empty = bpy.context.object
    empty.name = kind.title()
    bpy.ops.rigidbody.constraint_add(type=kind)
    for name, value in {"object1": first, "object2": second, **settings}.items():
        setattr(empty.rigid_body_constraint, name, value)
    return empty


def carried_by(obj: bpy.types.Object, point: Any, frames: Array) -> Array:
    """(frames, 3) of a point that is fixed to it at the first of those."""
    matrices = []
    for frame in frames:
        go_to(frame)
        matrices.append(np.array(obj.matrix_world))
    return np.asarray(matrices @ np.linalg.solve(matrices[0], np.r_[point, 1]))[:, :3]


def build_door() -> tuple[bpy.types.Object, bpy.types.Object]:
    """Returns the door, and the mesh of the man who pushes it."""
    add_pitch()
    bpy.context.scene.frame_end = DOOR_FRAMES
    rig, body = staging.add_player("Visitor")
    for frame, aims in ((1, GUARD), (5, GUARD), (14, JAB), (18, JAB), (30, GUARD)):
        staging.pose(rig, aims, frame)
    x, y, z = HINGE
    leaf = staging.add_box("Door", (x - 0.46, y, z), (0.88, 0.04, 2), mass=20)
    post = staging.add_box("Post", (x + 0.07, y, z), (0.1, 0.1, 2.04), STEEL, role="COLLIDER")
    staging.add_box("Other Post", (x - 0.98, y, z), (0.1, 0.1, 2.04), STEEL, role="COLLIDER")
    staging.add_box("Lintel", (x - 0.455, y, z + 1.07), (1.15, 0.1, 0.1), STEEL, role="COLLIDER")
    stops = {"use_limit_ang_z": True, "limit_ang_z_lower": -DOOR_STOP, "limit_ang_z_upper": 0}
    join("HINGE", HINGE, post, leaf, **stops)
    return leaf, body


def door() -> list[Figure]:
    """He pushes it open, and it swings on to its stop."""
    leaf, body = build_door()
    staging.simulate()
    frames = np.arange(1, DOOR_FRAMES + 1)
    ends = [np.add(HINGE, (0, 0, z)) for z in (-1, 1)]
    edge = carried_by(leaf, np.add(HINGE, (-1, 0, 0)), frames) - HINGE
    angles = np.arctan2(-edge[:, 1], -edge[:, 0])
    rates = np.diff(angles)[(frames[1:] > 18) & (angles[1:] < DOOR_STOP - 0.01)]
    strays = max(furthest(carried_by(leaf, end, frames), end) for end in ends)
    bar = staging.contact_bar()
    return [
        Figure("The hinge's axis strays, mm", 1e3 * strays, most=1),
        Figure("Closest gap to his hand, mm", 1e3 * closest(body, leaf, frames[6:14]), -bar, bar),
        Figure(
            "Its speed changes as it swings freely, %", 100 * np.ptp(rates) / rates.mean(), most=2
        ),
        Figure("It misses its stop by, °", np.degrees(angles.max() - DOOR_STOP), -0.2, 0.2),
    ]


def build_punch_bag() -> list[bpy.types.Object]:
    """Returns the beam, the chain's links and the bag, and then the boxer's mesh."""
    add_pitch()
    bpy.context.scene.frame_end = BAG_FRAMES
    rig, body = staging.add_player("Boxer")
    staging.clench(rig)
    for frame, aims in ((1, GUARD), (7, GUARD), (10, JAB), (11, JAB), (16, GUARD)):
        staging.pose(rig, aims, frame)
    x, y, z = HOOK
    chain = [staging.add_box("Beam", (x, y, z + 0.05), (1.2, 0.1, 0.1), role="NONE")]
    for number in range(LINKS):
        sides = (0.03, 0.01, LINK) if number % 2 else (0.01, 0.03, LINK)
        chain.append(staging.add_box("Link", (x, y, z - LINK * (number + 0.5)), sides, STEEL))
    middle = (x, y, z - LINK * LINKS - BAG_LENGTH / 2)
    bpy.ops.mesh.primitive_cylinder_add(radius=BAG_RADIUS, depth=BAG_LENGTH, location=middle)
    chain.append(staging.finish_prop("Bag", BLUE, {"mass": 30, "bounce": 0.1}))
    for number, ends in enumerate(pairwise(chain)):
        join("POINT", (x, y, z - LINK * number), *ends)
    return [*chain, body]


def swing_period() -> float:
    """s, of the slower mode of a cylinder on a light cord."""
    cord, arm = LINK * LINKS, BAG_LENGTH / 2
    inertia = np.outer([cord, arm], [cord, arm]) + np.diag([0, BAG_RADIUS**2 / 4 + arm**2 / 3])
    squares = np.linalg.eigvals(np.linalg.solve(inertia, GRAVITY * np.diag([cord, arm])))
    return float(2 * np.pi / np.sqrt(squares.min()))


def punch_bag() -> list[Figure]:
    """30 kg hangs from links of 2 g each."""
    *chain, body = build_punch_bag()
    staging.simulate()
    frames, bag = np.arange(1, BAG_FRAMES + 1), chain[-1]
    gaps = [
        furthest(
            *(carried_by(end, np.subtract(HOOK, (0, 0, LINK * number)), frames) for end in ends)
        )
        for number, ends in enumerate(pairwise(chain))
    ]
    middle = np.subtract(HOOK, (0, 0, LINK * LINKS + BAG_LENGTH / 2))
    swing = carried_by(bag, middle, frames) - middle
    times, periods = frames[16:] / FPS, np.linspace(1, 3, 401)
    waves = [
        np.c_[np.sin(2 * np.pi * times / each), np.cos(2 * np.pi * times / each)]
        for each in periods
    ]
    period = periods[np.argmin([np.linalg.lstsq(each, swing[16:, 1], None)[1] for each in waves])]
    bar = staging.contact_bar()
    return [
        Figure("It sags before the punch, mm", 1e3 * furthest(swing[:7]), most=1),
        Figure("Closest gap to his fist, mm", 1e3 * closest(body, bag, frames[7:12]), -bar, bar),
        Figure("It swings by, mm", 1e3 * furthest(swing), 50),
        Figure("The widest gap in its chain, mm", 1e3 * max(gaps), most=1),
        Figure("Its period, over that of a closed form", period / swing_period(), 0.98, 1.02),
    ]
