"""Props that characters carry, throw and catch. Each example bakes, and returns its figures."""

from math import pi

import bpy
import numpy as np
from mathutils import Matrix

from ..engine.shot import Array
from . import staging
from .footballer import BLUE
from .kick import add_pitch
from .measuring import Figure, furthest, go_to, offsets, on_bones, track

GRAVITY, FPS = 9.81, 24
RELEASE, CATCH, THROW_FRAMES = 16, 33, 48
PICK_UP, CARRY_FRAMES = 8, 48
LOAD = 15.0  # kg


def right_arm(upper: staging.Point, lower: staging.Point) -> staging.Aims:
    return {"upperarm_r": upper, "lowerarm_r": lower, "hand_r": lower}


def palm_of(rig: bpy.types.Object, frame: float) -> Matrix:
    """The right hand's axes, at its knuckles."""
    go_to(frame)
    hand = rig.pose.bones["hand_r"]
    return rig.matrix_world @ hand.matrix @ Matrix.Translation((0, hand.length, 0))


def hand_over(
    prop: bpy.types.Object, rig: bpy.types.Object, frame: float, place: Matrix
) -> bpy.types.Constraint:
    """A Child Of to the right hand, with which the prop is in that `place` at that frame."""
    go_to(frame)
    constraint = prop.constraints.new("CHILD_OF")
    constraint.target, constraint.subtarget = rig, "hand_r"
    hand = rig.matrix_world @ rig.pose.bones["hand_r"].matrix
    constraint.inverse_matrix = hand.inverted() @ place @ prop.matrix_basis.inverted()
    return constraint


def slip(prop: bpy.types.Object, body: bpy.types.Object, frames: Array) -> float:
    """How far a prop moves in the simulated right hand, from the first of those frames, m."""
    hands = track(body, frames)[:, on_bones(body, "hand_r", least=0.9)]
    middles = hands.mean(axis=1, keepdims=True)
    left, _, right = np.linalg.svd((hands - middles).swapaxes(1, 2) @ (hands - middles)[0])
    centres = (track(prop, frames).mean(axis=1, keepdims=True) - middles) @ left @ right
    return furthest(centres, centres[0])


def build_throw() -> tuple[bpy.types.Object, ...]:
    """Returns the ball, and the meshes of the thrower and of the catcher."""
    add_pitch()
    bpy.context.scene.frame_end = THROW_FRAMES
    thrower, thrower_body = staging.add_player("Thrower")
    catcher, catcher_body = staging.add_player("Catcher", (-0.4, -3.3, 0), pi, BLUE)
    swing = {1: (0, -1), 7: (0.9, -0.6), 21: (-0.7, 0.7), 34: (-0.2, -1)}
    for frame, (y, z) in {**swing, 12: (0.25, -1), RELEASE: (-1, -0.75)}.items():
        staging.pose(thrower, right_arm((-0.25, y, z), (-0.1, y - 0.1, z)), frame)
    for frame, lift in {18: -1.0, 29: 0.3, CATCH: 0.2, 40: -0.3, 48: -0.1}.items():
        staging.pose(catcher, right_arm((-0.2, -0.6, lift - 0.7), (0, -1, lift)), frame)
    grip = Matrix.Translation((0, 0, 0.04))
    ball = staging.add_ball("Ball", (palm_of(thrower, 1) @ grip).translation, 0.06, mass=0.2)
    throwing = hand_over(ball, thrower, 1, ball.matrix_basis)
    catching = hand_over(ball, catcher, CATCH, palm_of(catcher, CATCH) @ grip)
    staging.key(throwing, "influence", {RELEASE: 1.0, RELEASE + 1: 0.0})
    staging.key(catching, "influence", {CATCH - 1: 0.0, CATCH: 1.0})
    return ball, thrower_body, catcher_body


def throw_and_catch() -> list[Figure]:
    """Two Child Of constraints, whose influences are keyed. Nothing is keyed in between."""
    ball, thrower, catcher = build_throw()
    before, keyed, caught = track(ball, (RELEASE - 0.02, RELEASE, CATCH)).mean(axis=1)
    staging.simulate()
    frames = np.arange(1, THROW_FRAMES + 1)
    path = track(ball, frames).mean(axis=1)
    times = np.arange((CATCH - RELEASE) // 3 + 1)[:, None] / FPS
    velocity = (keyed - before) * FPS / 0.02
    flight = keyed + velocity * times - GRAVITY / 2 * times**2 * (0, 0, 1)
    kinks = np.linalg.norm(np.diff(path, 2, axis=0), axis=1)[RELEASE - 1 : CATCH - 2] * FPS**2
    return [
        Figure(
            "It slips in the throwing hand, mm", 1e3 * slip(ball, thrower, frames[:RELEASE]), most=5
        ),
        Figure("It leaves at, m/s", float(np.linalg.norm(velocity)), 3),
        Figure(
            "It strays from that speed's parabola, % of the way",
            100 * furthest(path[RELEASE - 1 :][: len(times)], flight) / furthest(flight, keyed),
            most=2,
        ),
        Figure("Its greatest acceleration in the air, g", kinks.max() / GRAVITY, most=2),
        Figure("It misses the catch by, mm", 1e3 * furthest(path[CATCH - 1], caught), most=5),
        Figure(
            "It slips in the catching hand, mm", 1e3 * slip(ball, catcher, frames[CATCH:]), most=5
        ),
    ]


def add_lifter(name: str, x: float, strength: float) -> tuple[bpy.types.Object, bpy.types.Object]:
    """He takes a weight from a stand, and holds it out. Returns the weight, and his mesh."""
    rig, body = staging.add_player(name, (x, 0, 0), jiggle=0, bulge=0)
    rig.pose.bones["upperarm_r"].piavatar_strength = strength
    for frame, (y, z) in {
        1: (-1, -0.8),
        PICK_UP: (-0.7, -1),
        11: (-0.7, -1),
        28: (-1, 0.15),
    }.items():
        staging.pose(rig, right_arm((-0.2, y, z), (-0.1, y - 0.2, z + 0.1)), frame)
    x, y, z = palm_of(rig, PICK_UP).translation
    weight = staging.add_box(
        f"{name}'s Weight", (x, y, z - 0.13), (0.16, 0.16, 0.24), (0.1, 0.1, 0.12), mass=LOAD
    )
    top = z - 0.25
    staging.add_box("Stand", (x, y, top / 2), (0.2, 0.2, top), role="COLLIDER")
    lifting = hand_over(weight, rig, PICK_UP, weight.matrix_basis)
    staging.key(lifting, "influence", {PICK_UP - 1: 0.0, PICK_UP: 1.0})
    return weight, body


def build_heavy_carry() -> list[tuple[bpy.types.Object, bpy.types.Object]]:
    add_pitch()
    bpy.context.scene.frame_end = CARRY_FRAMES
    return [add_lifter("Strong", -0.6, 1.0), add_lifter("Weak", 0.6, 0.6)]


def heavy_carry() -> list[Figure]:
    """Two men have the same keys, but one has a weak arm."""
    (firm, strong), (heavy, weak) = build_heavy_carry()
    keyed = [track(weight, (1, CARRY_FRAMES)).mean(axis=1) for weight in (firm, heavy)]
    staging.simulate()
    frames = np.arange(PICK_UP, CARRY_FRAMES + 1)
    held, dragged = (track(weight, frames).mean(axis=1) for weight in (firm, heavy))
    return [
        Figure(
            "It has moved before it is picked up, mm", 1e3 * furthest(held[0], keyed[0][0]), most=1
        ),
        Figure(
            "The strong one leaves his keys by, mm",
            1e3 * furthest(offsets(strong, frames)),
            most=0.1,
        ),
        Figure(
            "His weight leaves its keys by, mm", 1e3 * furthest(held[-1], keyed[0][1]), most=0.1
        ),
        Figure("The weak one's hangs lower by, mm", 1e3 * (keyed[1][1, 2] - dragged[-1, 2]), 100),
        Figure("It slips in his hand, mm", 1e3 * slip(heavy, weak, frames), most=5),
    ]
