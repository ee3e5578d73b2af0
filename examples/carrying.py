"""Props that characters carry, throw and catch. Each example bakes, and returns its figures."""

from math import pi

import bpy
import numpy as np
from mathutils import Matrix

from ..engine.shot import Array
from . import staging
from .falling import FPS, GRAVITY
from .footballer import BLUE
from .hands import curl, reach, right_palm, slip
from .kick import add_pitch
from .measuring import Figure, furthest, go_to, offsets, on_bones, track

RELEASE, CATCH, THROW_FRAMES = 16, 33, 48
RAISED, DROPPED, CARRY_FRAMES = 24, 44, 60
BALL_RADIUS, LOAD = 0.045, 12.0  # m; kg
OPEN, CUPPED = 0.0, 0.5  # rad, at each joint of a finger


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


def slip_in_hand(prop: bpy.types.Object, body: bpy.types.Object, frames: Array) -> float:
    """How far a prop's middle moves in the simulated right hand, mm."""
    hands = track(body, frames)[:, on_bones(body, "hand_r", least=0.9)]
    return 1e3 * slip(hands, track(prop, frames).mean(axis=1, keepdims=True))


def build_throw() -> tuple[bpy.types.Object, ...]:
    """Returns the ball, and the meshes of the thrower and of the catcher."""
    add_pitch()
    bpy.context.scene.frame_end = THROW_FRAMES
    thrower, thrower_body = staging.add_player("Thrower")
    catcher, catcher_body = staging.add_player("Catcher", (-0.4, -3.3, 0), pi, BLUE)
    swing = {1: (0, -1), 7: (0.9, -0.6), 12: (0.25, -1), RELEASE: (-1, -0.75), 21: (-0.9, 0.3)}
    for frame, (y, z) in (swing | {38: (-0.2, -1)}).items():
        reach(thrower, (-0.25, y, z), (-0.1, y - 0.1, z), (0.5, z, -y), frame)
    for frame, lift in {14: -0.8, 29: 0.3, CATCH: 0.2, 39: -0.3, 48: 0.1}.items():
        reach(catcher, (-0.2, -0.6, lift - 0.7), (0, -1, lift), (0.3, 0, 1), frame)
    curl(thrower, {RELEASE - 2: CUPPED, RELEASE: OPEN, 38: OPEN + 0.2})
    curl(catcher, {CATCH - 1: OPEN, CATCH + 2: CUPPED})
    grip = Matrix.Translation((BALL_RADIUS + 0.015, 0.005, 0))
    start = (right_palm(thrower, 1) @ grip).translation
    ball = staging.add_ball("Ball", start, BALL_RADIUS, mass=0.2)
    throwing = hand_over(ball, thrower, 1, ball.matrix_basis)
    catching = hand_over(ball, catcher, CATCH, right_palm(catcher, CATCH) @ grip)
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
            "It slips in the throwing hand, mm",
            slip_in_hand(ball, thrower, frames[:RELEASE]),
            most=5,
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
            "It slips in the catching hand, mm", slip_in_hand(ball, catcher, frames[CATCH:]), most=5
        ),
    ]


def add_dumbbell(name: str, place: Matrix) -> bpy.types.Object:
    """Along the Z of that `place`."""
    bpy.ops.mesh.primitive_cylinder_add(vertices=12, radius=0.014, depth=0.16)
    bpy.ops.object.mode_set(mode="EDIT")
    for z in (-0.115, 0.115):
        bpy.ops.mesh.primitive_cylinder_add(vertices=6, radius=0.07, depth=0.08, location=(0, 0, z))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.object.matrix_basis = place
    return staging.finish_prop(name, (0.05, 0.05, 0.06), {"mass": LOAD, "bounce": 0.1})


def add_lifter(name: str, x: float, strength: float) -> tuple[bpy.types.Object, bpy.types.Object]:
    """He raises a dumbbell to his side, and drops it. Returns the dumbbell, and his mesh."""
    rig, body = staging.add_player(name, (x, 0, 0), jiggle=0, bulge=0)
    rig.pose.bones["upperarm_r"].piavatar_strength = strength
    for frame, (out, up) in {4: (0.3, -1), RAISED: (1, -0.05)}.items():
        reach(rig, (-out, -0.1, up), (-out, -0.25, up), (-up, 0, -out), frame)
    curl(rig, {DROPPED - 1: 1.05, DROPPED + 2: OPEN})
    place = right_palm(rig, 1) @ Matrix.Translation((0.028, 0, 0))
    dumbbell = add_dumbbell(f"{name}'s Dumbbell", place)
    staging.key(hand_over(dumbbell, rig, 1, place), "influence", {DROPPED: 1.0, DROPPED + 1: 0.0})
    return dumbbell, body


def build_heavy_carry() -> list[tuple[bpy.types.Object, bpy.types.Object]]:
    add_pitch()
    bpy.context.scene.frame_end = CARRY_FRAMES
    return [add_lifter("Strong", -0.6, 1.0), add_lifter("Weak", 0.8, 0.5)]


def heavy_carry() -> list[Figure]:
    """Two men have the same keys, but one has a weak arm."""
    (firm, strong), (heavy, weak) = build_heavy_carry()
    frames = np.arange(1, DROPPED + 1)
    keyed = [track(dumbbell, frames).mean(axis=1) for dumbbell in (firm, heavy)]
    staging.simulate()
    held, dragged = (track(dumbbell, frames).mean(axis=1) for dumbbell in (firm, heavy))
    sags = 1e3 * (keyed[1] - dragged)[RAISED + 8 :, 2]
    fall = track(heavy, DROPPED + np.arange(3)).mean(axis=1)[:, 2]
    return [
        Figure(
            "The strong one leaves his keys by, mm",
            1e3 * furthest(offsets(strong, frames)),
            most=0.1,
        ),
        Figure("His dumbbell leaves its keys by, mm", 1e3 * furthest(held, keyed[0]), most=0.1),
        Figure("The weak one's hangs lower by, mm", sags.min(), 100),
        Figure("It bobs by, mm", float(np.ptp(sags)), most=40),
        Figure("It slips in his hand, mm", slip_in_hand(heavy, weak, frames), most=5),
        Figure("Let go, it falls at, g", -np.diff(fall, 2)[0] * FPS**2 / GRAVITY, 0.99, 1.01),
    ]
