"""Bodies against plants, by closed forms: a rod's bending and ringing, impacts, and the wind."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from piavatar.engine.plants import tuning
from piavatar.engine.shot import Body, Shot, TreeBody
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.trees.beams import DENSITY, FOLIAGE_MASS
from piavatar.engine.trees.bends import bends_of, voxels_of
from piavatar.engine.trees.growing import grow
from piavatar.engine.trees.tree import Tree
from piavatar.engine.trees.tuning import BARE_DAMPING
from rigs import rig_tree
from scenes import (
    FPS,
    NO_GRAVITY,
    ball,
    box,
    capsule,
    floor,
    leg,
    leg_pose,
    momentum,
    moving_collider,
)
from scipy.spatial.transform import Rotation
from scipy.special import ellipe, ellipeinc, ellipk, ellipkinc

LENGTH, NODES = 2.0, 41
ROOT = 1.8751  # of a cantilever's frequency equation


def pole(frames, radius=0.02, frequency=1.0, place=(0, 0, 0), **changes):
    """A bare, upright rod in still air."""
    nothing, to_world = np.zeros(NODES), np.eye(4)
    to_world[:3, 3] = place
    tree = TreeBody(
        "Pole",
        to_world,
        np.linspace((0, 0, 0), (0, 0, LENGTH), NODES),
        np.arange(NODES) - 1,
        nothing + radius,
        *(nothing, nothing, nothing, np.zeros((0, 2), int), np.zeros(0)),
        np.array([0, NODES]),
        np.array([frequency]),
        *(np.zeros((0, 3)), np.zeros(0, int), np.zeros((frames, NODES, 3))),
    )
    return replace(tree, **changes)


def rigidity(radius, frequency):
    """N m², of the uniform cantilever that rings so."""
    return DENSITY * np.pi * radius**2 * LENGTH**4 * (2 * np.pi * frequency / ROOT**2) ** 2


def bar(path, frames, height):
    """A level, frictionless collider of 5 cm radius, which starts 10 cm from the pole's axis."""
    vertices, triangles = capsule(0.05, -0.3, 0.3, step=0.1)
    vertices = Rotation.from_euler("x", np.pi / 2).apply(vertices) + np.array([-0.1, 0, height])
    return replace(moving_collider((vertices, triangles), path, frames), friction=0.0)


def played(shot, plant=(0, 0)):
    """The baking, and (frames, J, 7) of one plant."""
    baking, nodes = Baking(shot), np.diff(shot.trees[plant[0]].node_starts)[plant[1]]
    still = np.zeros((nodes, 7))
    return baking, np.array([still, *(baking.bends().get(plant, still) for _ in baking)])


def ramp(time, start, end):
    share = np.clip((time - start) / (end - start), 0, 1)
    return share**2 * (3 - 2 * share)


def test_a_pole_that_is_pushed_far_bends_as_the_elastica_does_and_keeps_its_length():
    frames = 60
    pusher = bar(lambda time: (0.5 * ramp(time, 0, 1.5), 0, 0), frames, 1.2)
    tree = pole(frames, frequency=2.5)
    motions = played(Shot([pusher], frames, trees=[tree]))[1][-1]
    bent = tree.positions + motions[:, :3]
    assert not motions[0, :3].any()
    assert np.linalg.norm(np.diff(bent, axis=0), axis=1) == pytest.approx(LENGTH / 40, rel=1e-4)

    # With no friction, the push is square to the pole where it touches, and beyond it is straight.
    along = (bent[-1] - bent[-3]) / np.linalg.norm(bent[-1] - bent[-3])
    centre, slope = np.array([0.4, 0, 1.2]), np.arctan2(along[0], along[2])
    touch = bent[-1] + along * ((centre - bent[-1]) @ along)
    assert np.linalg.norm(touch - centre) == pytest.approx(0.05 + 0.02, abs=0.004)
    length, start = LENGTH - np.linalg.norm(bent[-1] - touch), np.pi / 4 - slope / 2
    first = np.arcsin(np.sqrt(2) * np.sin(start))
    arc = ellipk(0.5) - ellipkinc(first, 0.5)
    reach = length * np.sqrt(2) * np.cos(first) / arc
    drop = length * (1 - 2 * (ellipe(0.5) - ellipeinc(first, 0.5)) / arc)
    across = np.array([along[2], 0, -along[0]])
    assert slope > 0.4
    assert touch == pytest.approx(reach * along - drop * -across, abs=0.01)


@pytest.mark.parametrize("fps", [24, 60])
def test_a_pole_that_is_let_go_rings_at_the_frequency_and_the_damping_of_its_wind(fps):
    frames, scale = 7 * fps, FPS / fps

    def path(time):
        return (0.1 * ramp(time * scale, 0, 1) - 0.5 * ramp(time * scale, 1.4, 1.55), 0, 0)

    shot = Shot([bar(path, frames, 1.6)], frames, fps=fps, trees=[pole(frames)])
    tip = played(shot)[1][2 * fps :, -1, 0]
    rises = np.nonzero((tip[:-1] < 0) & (tip[1:] >= 0))[0]
    crossings = (rises + tip[rises] / (tip[rises] - tip[rises + 1])) / fps
    assert 1 / np.diff(crossings).mean() == pytest.approx(1.0, rel=0.02)
    peaks = [tip[start:end].max() for start, end in pairwise(rises)]
    decrement = np.log(peaks[0] / peaks[-1]) / (len(peaks) - 1)
    assert decrement / (2 * np.pi) == pytest.approx(BARE_DAMPING, rel=0.1)


def test_a_plant_that_has_rung_down_is_on_its_wind_exactly():
    frames = 160
    pusher = bar(lambda time: (0.06 * np.sin(np.pi * min(4 * time, 1)), 0, 0), frames, 1.6)
    motions = played(Shot([pusher], frames, trees=[pole(frames, frequency=2.5)]))[1]
    assert motions[:12, -1, 0].max() > 0.02
    assert not motions[-1].any()


@pytest.mark.parametrize("speed", [3.0, 25.0])
def test_a_trunk_turns_a_ball_back_by_newtons_rule(speed):
    thrown = ball((-0.6, 0, 0.5), mass=0.05, velocity=(speed, 0, 0), bounce=0.6)
    shot = Shot([thrown], 6, gravity=NO_GRAVITY, trees=[pole(6, radius=0.2, frequency=2.5)])
    velocity = momentum(played(shot)[0].solver, 0) / 0.05
    assert velocity == pytest.approx((-0.6 * speed, 0, 0), abs=0.05 * speed)


def test_a_trunk_stops_a_soft_ball():
    thrown = ball((-0.6, 0, 0.5), kind="SOFT", velocity=(4, 0, 0), spacing=0.03, stiffness=2e4)
    shot = Shot([thrown], 6, gravity=NO_GRAVITY, trees=[pole(6, radius=0.2, frequency=2.5)])
    solver = played(shot)[0].solver
    assert -4 < momentum(solver, 0)[0] / solver.prepared[0].mass <= 0


def leafy(frames):
    """A limp pole with 1 m² of leaves at its top: a sheet across the X axis."""
    across = np.mgrid[0:1, -0.5:0.5:0.02, 1.5:2.5:0.02].reshape(3, -1).T
    areas, nodes = np.eye(NODES)[-1], np.full(len(across), NODES - 1)
    return pole(frames, 0.002, 0.2, leaf_areas=areas, points=across, point_nodes=nodes)


def test_foliage_slows_a_ball_by_the_momentum_that_its_leaves_gain():
    thrown = ball((-0.32, 0, LENGTH), radius=0.3, mass=2.0, velocity=(0.5, 0, 0), bounce=0.0)
    shot = Shot([thrown], 4, gravity=NO_GRAVITY, trees=[leafy(4)])
    baking, motions = played(shot)
    lost = 2.0 * 0.5 - momentum(baking.solver, 0)[0]
    assert lost == pytest.approx(FOLIAGE_MASS * FPS * np.diff(motions[:, -1, 0])[-1], rel=0.1)
    plastic = 0.5 * 2.0 * FOLIAGE_MASS / (2.0 + FOLIAGE_MASS)
    assert plastic < lost < 1.5 * plastic


def test_a_fast_ball_goes_through_foliage_and_loses_no_more_than_its_strength_takes():
    thrown = ball((-0.5, 0.25, LENGTH), mass=0.45, velocity=(10, 0, 0))
    shot = Shot([thrown], 5, gravity=NO_GRAVITY, trees=[leafy(5)])
    speed = momentum(played(shot)[0].solver, 0)[0] / 0.45
    swept = np.pi * (0.11 + tuning.PROBE_SPACING) ** 2 * 2 * (0.11 + tuning.PROBE_SPACING)
    assert 0.01 < 0.5 * 0.45 * (10**2 - speed**2) / (tuning.FOLIAGE_STRENGTH * swept) < 1


def test_a_ball_rests_on_a_bough_and_bends_it_by_its_weight():
    frames, mass, reach = 100, 0.2, 1.5
    level = np.eye(4)
    level[:3, :3] = Rotation.from_euler("y", np.pi / 2).as_matrix()
    boughs = [pole(frames, frequency=2.5, to_world=level.copy()) for _ in range(2)]
    boughs[0].to_world[1, 3], boughs[1].to_world[1, 3] = -0.05, 0.05
    resting = ball((reach, 0, 0.121), mass=mass, bounce=0.0, friction=10.0)
    sags = -played(Shot([resting], frames, trees=boughs))[1][-20:, 30, 2]
    beam = 0.5 * mass * 9.81 * reach**3 / (3 * rigidity(0.02, 2.5))
    assert sags.mean() == pytest.approx(beam, rel=0.1)


def test_a_branch_holds_a_limb_back_and_stays_out_of_it():
    frames = 14
    swing = leg(lambda time: leg_pose(0.7 * ramp(time, 0, 0.4), 0), frames, spacing=0.035)
    level = np.eye(4)
    level[:3, :3] = Rotation.from_euler("y", np.pi / 2).as_matrix()
    level[:3, 3] = (-1.2, 0.15, 0.4)
    bough = pole(frames, radius=0.03, frequency=2.5, to_world=level)
    baking = Baking(Shot([swing], frames, trees=[bough]))
    offsets = [*baking][-1][0].values[-1]
    shown = baking.solver.prepared[0].skin.posed(swing.animation.matrices[-1])
    ankle = swing.vertices[:, 2].argmin()
    assert offsets[ankle, 1] < -0.03
    wood = bough.positions @ level[:3, :3].T + level[:3, 3] + baking.bends()[0, 0][:, :3]
    assert wood[24, 1] > 0.15 + 0.03
    gap = np.linalg.norm(wood[:, None] - (shown + offsets), axis=2).min()
    assert gap == pytest.approx(0.03, abs=0.012)


def test_wind_swings_a_pole_into_a_ball_that_waits():
    frames = 12
    wind = np.zeros((frames, NODES, 3))
    wind[..., 0] = np.outer(np.arange(frames) / FPS, np.linspace(0, 1, NODES))  # 1 m/s at the tip
    waiting = ball((0.3, 0, 1.0), mass=0.01, bounce=0.0, friction=0.0)
    tree = pole(frames, radius=0.1, frequency=2.5, wind=wind)
    solver = played(Shot([waiting], frames, gravity=NO_GRAVITY, trees=[tree]))[0].solver
    assert momentum(solver, 0)[0] / 0.01 == pytest.approx(0.5, rel=0.1)


def test_a_ball_that_starts_against_a_swaying_trunk_is_only_carried_along():
    wind = np.zeros((3, NODES, 3))
    wind[..., 0] = np.outer(np.arange(3) / FPS, np.linspace(0, 1, NODES))
    leaning = ball((0.2, 0, 1.0), mass=0.01, bounce=0.0, friction=0.0)
    tree = pole(3, radius=0.1, frequency=2.5, wind=wind)
    solver = played(Shot([leaning], 3, gravity=NO_GRAVITY, trees=[tree]))[0].solver
    assert momentum(solver, 0)[0] / 0.01 == pytest.approx(0.5, rel=0.2)


def test_a_bend_is_condensed_to_shapes_that_turn_each_voxel_with_its_node():
    rig = rig_tree(Tree("Tree", grow(3, orders=1).scan(3000, np.random.default_rng(0))[0], up="Z"))
    to_world = np.eye(4)
    to_world[:3, :3] = 2 * Rotation.from_euler("z", 1.0).as_matrix()
    frames = np.r_[3:90, 120:125]  # more than one window, and a gap
    turns = Rotation.from_rotvec(np.outer(np.sin(frames / 9), (0.3, 0.9, 0)))
    places = rig.branches.positions @ to_world[:3, :3].T
    motions = np.zeros((len(frames), len(places), 7))
    motions[..., :3] = places @ turns.as_matrix().swapaxes(1, 2) - places
    motions[..., 3:] = turns.as_quat()[:, None]
    nodes = slice(0, len(places))
    bends, voxels = list(bends_of(rig, nodes, to_world, frames, motions)), voxels_of(rig, nodes)
    assert np.array_equal(np.concatenate([bend.frames for bend in bends]), frames)
    assert max(len(bend.shapes) for bend in bends) <= 2  # a sine and a cosine
    shown = np.concatenate([np.tensordot(bend.weights, bend.shapes, 1) for bend in bends])
    rest = rig.voxels.positions[voxels] @ to_world[:3, :3].T
    turned = (rest @ turns.as_matrix().swapaxes(1, 2) - rest) * rig.weights[voxels].sum(axis=1).A
    assert np.abs(shown @ to_world[:3, :3].T - turned).max() < 0.004


def test_what_touches_no_plant_bakes_as_without_it_and_leaves_it_to_its_wind():
    frames = 8
    wind = np.zeros((frames, NODES, 3))
    wind[..., 0] = -np.outer(np.arange(frames) / FPS, np.linspace(0, 1, NODES))
    wall = Body("Wall", "COLLIDER", *box(0.2, (-0.2, 0, 1.9)))
    bodies = [ball((0.2, 0, 1.5)), floor(), wall]
    alone = Baking(Shot(bodies, frames))
    beside = Baking(Shot(bodies, frames, trees=[pole(frames, wind=wind)]))
    for first, second in zip(alone, beside, strict=True):
        assert np.array_equal(first[0].values, second[0].values)
        assert not beside.bends()


def test_of_two_plants_in_one_capture_only_the_one_that_is_touched_moves_or_is_built():
    frames, one = 8, pole(8)
    doubled = {
        name: np.r_[getattr(one, name), getattr(one, name)]
        for name in ("radii", "overhangs", "leaf_areas", "pins", "frequencies")
    }
    both = replace(
        one,
        positions=np.r_[one.positions + np.array([0, 3, 0]), one.positions],
        parents=np.r_[one.parents, -1, one.parents[1:] + NODES],
        node_starts=np.array([0, NODES, 2 * NODES]),
        wind=np.zeros((frames, 2 * NODES, 3)),
        **doubled,
    )
    pusher = bar(lambda time: (time, 0, 0), frames, 1.6)
    baking, motions = played(Shot([pusher], frames, trees=[both]), (0, 1))
    assert np.array_equal(motions, played(Shot([pusher], frames, trees=[one]))[1])
    assert list(baking.bends()) == [(0, 1)]
    assert "arrays" not in vars(baking.solver.grove.plants[0, 0])


def test_a_bake_goes_on_from_a_checkpoint_in_the_middle_of_a_touch():
    thrown = ball((-0.3, 0.02, 1.5), mass=2.0, velocity=(2, 0, 0))
    shot = Shot([thrown], 10, gravity=NO_GRAVITY, trees=[pole(10)])
    whole, resumed = Baking(shot), Baking(shot)
    for _ in range(4):
        whole.step()
    assert whole.bends() and resumed.restore(whole.snapshot())
    for first, second in zip(whole, resumed, strict=True):
        assert np.array_equal(first[0].values, second[0].values)
        assert np.array_equal(whole.bends()[0, 0], resumed.bends()[0, 0])
