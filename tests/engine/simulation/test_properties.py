"""What holds for any scene, on seeded random ones."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.solver import Solver
from piavatar.engine.trees.growing import grow
from piavatar.engine.trees.tree import Tree, Wind
from piavatar.engine.trees.wind_bake import bake_wind
from scenes import FPS, NO_GRAVITY, Playback, ball, box, floor, leg
from scipy.spatial.transform import Rotation


def placed(body, turn, scale, shift):
    """Speeds go with lengths, so moduli go with their squares, and masses with their cubes."""
    animation = body.animation
    if animation:
        axes, shifts = animation.matrices[..., :3], animation.matrices[..., 3:]
        matrices = scale * turn.as_matrix() @ np.concatenate([axes, shifts], axis=-1)
        matrices[..., 3] += shift
        animation = replace(animation, matrices=matrices)
    return replace(
        body,
        vertices=scale * turn.apply(body.vertices) + shift,
        animation=animation,
        velocity=tuple(scale * turn.apply(body.velocity)),
        mass=body.mass * scale**3,
        stiffness=body.stiffness * scale**2,
    )


@pytest.mark.parametrize("seed", range(3))
def test_moving_and_turning_a_shot_moves_its_result_with_it(seed):
    rng = np.random.default_rng(seed)
    thrown = ball((rng.uniform(-0.04, 0.04), -0.4, 1.3), mass=rng.uniform(1, 6), velocity=(0, 5, 0))
    shot = Shot([leg(frames=5), thrown, floor()], 5)
    turn, scale, shift = Rotation.random(None, seed), 1.0, rng.uniform(-30, 30, 3)
    moved = replace(
        shot,
        bodies=[placed(body, turn, scale, shift) for body in shot.bodies],
        gravity=tuple(scale * turn.apply(shot.gravity)),
    )
    first, second = Playback(shot), Playback(moved)
    assert first.greatest_offset(0) > 0.01
    skin, centre = (
        turn.inv().apply(each - shift) / scale for each in (second.mesh(0, 4), second.centre(1, 4))
    )
    assert np.abs(skin - first.mesh(0, 4)).max() < 0.004
    # The ball's samples lie differently once it is turned, and it strikes with those.
    assert np.linalg.norm(centre - first.centre(1, 4)) < 0.03 * 5 * 4 / FPS


@pytest.mark.parametrize("generator", ["PHYSICAL", "LEARNED"])
def test_moving_and_rescaling_a_tree_of_a_given_height_moves_its_wind_with_it(generator):
    rng = np.random.default_rng(4)
    points = grow(2, orders=2).scan(6000, rng)[0]

    def sway(points, up, direction):
        tree = Tree(
            "Oak", points, up=up, height=6.0, wind=Wind(direction=direction), generator=generator
        )
        bake = bake_wind(tree)
        offsets = bake.rig.voxels.spread(bake.rig.stance.place(points)) @ bake.spectrum.offsets(9)
        return offsets @ np.linalg.inv(bake.rig.stance.to_rig[:3, :3]).T

    turn, scale = Rotation.from_euler("x", -np.pi / 2), rng.uniform(20, 200)
    first = sway(points, "Z", (1, 0, 0))
    second = sway(scale * turn.apply(points) + rng.uniform(-1e6, 1e6, 3), "Y", (1, 0, 0))
    assert np.abs(turn.inv().apply(second) / scale - first).max() < 0.05 * np.abs(first).max()


def energy(solver):
    """Kinetic and gravitational, J. That of strain is left out, and starts at nothing."""
    links, model = solver.skeletons.states.numpy(), solver.arrays.table("links")
    spatial = np.einsum("pij,pj->pi", solver.skeletons.joints.numpy()["inertia"], links["velocity"])
    total = 0.5 * (spatial * links["velocity"]).sum()
    total -= model["mass"] @ links["centre"] @ solver.shot.gravity
    nodes = solver.flesh.node_velocities.numpy()[0]
    return total + 0.5 * (nodes**2).sum(axis=1) @ (1 / solver.flesh.node_inverse_masses.numpy())


def random_prop(rng, place, kind):
    settings = {
        "mass": rng.uniform(0.5, 8),
        "bounce": rng.uniform(0, 1),
        "friction": rng.uniform(0, 1.5),
        "velocity": tuple(-4 * np.array(place) + rng.normal(size=3) / 2),
    }
    if rng.random() < 0.5:
        return ball(place, kind=kind, **settings)
    corners, faces = box(rng.uniform(0.1, 0.25, 3), (0, 0, 0))
    return Body("Box", kind, Rotation.random(None, rng).apply(corners) + place, faces, **settings)


@pytest.mark.parametrize("seed", range(6))
def test_with_nothing_to_drive_them_props_never_gain_energy(seed):
    rng = np.random.default_rng(seed)
    has_gravity = seed % 2
    kinds = ["RIGID" if has_gravity else rng.choice(["RIGID", "SOFT"]) for _ in range(4)]
    places = 0.25 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    room = Body("Room", "COLLIDER", *box(np.ones(3), (0, 0, 0)))
    props = [random_prop(rng, place, kind) for place, kind in zip(places, kinds, strict=True)]
    solver = Solver(Shot([*props, room], 2, gravity=(0, 0, -9.81 * has_gravity)))
    kinetic = sum(0.5 * prop.mass * np.dot(prop.velocity, prop.velocity) for prop in props)
    start = kinetic + 9.81 * has_gravity * np.dot([prop.mass for prop in props], places[:, 2])
    for _ in range(16):
        solver.step_frame()
        assert energy(solver) < start + 0.02 * kinetic
    assert energy(solver) < start - 0.05 * kinetic


@pytest.mark.parametrize("seed", range(2))
def test_a_still_avatar_gives_a_ball_no_energy(seed):
    rng = np.random.default_rng(seed)
    mass, speed = rng.uniform(0.5, 20), rng.uniform(2, 12)
    thrown = ball((0.02, -0.3, rng.uniform(0.4, 1.4)), mass=mass, velocity=(0, speed, 0), bounce=1)
    solver = Solver(Shot([leg(), thrown], 2, gravity=NO_GRAVITY))
    for _ in range(10):
        solver.step_frame()
        assert energy(solver) < 1.01 * 0.5 * mass * speed**2
