"""Avatars, props and colliders against each other."""

import numpy as np
import pytest
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.solver import Solver
from scenes import (
    FPS,
    NO_GRAVITY,
    Playback,
    ball,
    box,
    floor,
    kicking,
    leg,
    leg_pose,
    momentum,
    moving_collider,
    particles,
    run,
    sphere,
)
from scipy.spatial.transform import Rotation

CONTACT_BAR = {"DRAFT": 0.010, "FINAL": 0.005}  # m
BRICK = np.array([0.3, 0.2, 0.1])
ANKLE_SPEED = 9.0  # m/s, in `kicking`


def kick(mass, quality="DRAFT", **settings):
    bodies = [leg(kicking, 10), ball((0, 0.18, 0.17), mass=mass, bounce=0.6, **settings)]
    return Playback(Shot(bodies, 10, gravity=NO_GRAVITY, quality=quality))


def test_a_kicked_ball_flies_by_its_mass_and_a_heavy_one_holds_the_leg_back():
    light, heavy = kick(0.45), kick(8)
    speed, heavy_speed = (np.linalg.norm(shot.velocity(1, 9)) for shot in (light, heavy))
    assert 1.0 < speed / ANKLE_SPEED < 1.6
    assert speed > 2 * heavy_speed
    assert heavy.greatest_offset(0) > 2 * light.greatest_offset(0)
    assert min(light.gap(0, 1, 9), heavy.gap(0, 1, 9)) > 0.05


@pytest.mark.parametrize(
    ("quality", "kind", "mass"),
    [("DRAFT", "RIGID", 0.45), ("DRAFT", "RIGID", 8), ("DRAFT", "SOFT", 8), ("FINAL", "RIGID", 8)],
)
def test_a_kick_touches_without_overlapping_between_frames(quality, kind, mass):
    playback = kick(mass, quality, kind=kind)
    closest = min(playback.gap(0, 1, frame) for frame in np.arange(5.8, 6.8, 0.02))
    assert abs(closest) < CONTACT_BAR[quality]


@pytest.mark.parametrize("quality", ["DRAFT", "FINAL"])
def test_a_sustained_press_dents_keeps_touching_and_heals(quality):
    def path(time):
        return (0, np.interp(time, [0, 0.2, 0.6, 0.65], [0, 0.06, 0.06, -0.1]), 0)

    press = moving_collider(sphere(0.06, np.array([0, -0.23, 1.3])), path, 40)
    playback = Playback(Shot([leg(), press], 40, quality=quality))
    gaps = [playback.gap(0, 1, frame) for frame in np.arange(3, 14.4, 0.7)]
    assert np.abs(gaps).max() < CONTACT_BAR[quality]
    trunk = playback.value(0, 14)[playback.bodies[0].vertices[:, 2] > 1.1, 1]
    assert trunk.max() - np.median(trunk) > 0.015
    assert np.abs(playback.value(0, 39)).max() < 1e-3


def test_a_second_after_a_hit_the_skin_is_back_on_the_tracked_pose():
    bodies = [leg(pose_pull=0), ball((0, -0.3, 1.3), mass=8, velocity=(0, 6, 0))]
    solver = Solver(Shot(bodies, 2, gravity=NO_GRAVITY))
    assert np.abs(particles(run(solver, 1), 0)[2]).max() > 5e-3
    assert np.abs(particles(run(solver, FPS), 0)[2]).max() < 1e-3


@pytest.mark.parametrize("kinds", [("RIGID", "RIGID"), ("SOFT", "RIGID"), ("SOFT", "SOFT")])
def test_free_props_keep_their_total_momentum(kinds):
    bodies = [
        ball((0, 0, 0), kind=kinds[0], mass=2, velocity=(4, 0, 0)),
        ball((0.4, 0.05, 0), kind=kinds[1], mass=5),
    ]
    solver = run(Solver(Shot(bodies, 2, gravity=NO_GRAVITY)), 6)
    assert momentum(solver, 1)[0] > 4
    assert momentum(solver, 0) + momentum(solver, 1) == pytest.approx((8, 0, 0), abs=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_an_avatar_and_a_prop_exchange_equal_and_opposite_impulses(seed):
    rng = np.random.default_rng(seed)
    mass, speed = rng.uniform(0.5, 10), rng.uniform(3, 12)
    spot = (rng.uniform(-0.05, 0.05), -0.35, rng.uniform(0.3, 1.4))
    thrown = ball(spot, kind=("RIGID", "SOFT")[seed % 2], mass=mass, velocity=(0, speed, 0))
    solver = run(Solver(Shot([leg(pose_pull=0), thrown], 2, gravity=NO_GRAVITY)), 5)
    on_prop = momentum(solver, 1) - (0, mass * speed, 0)
    assert on_prop[1] < -0.2 * mass * speed
    assert momentum(solver, 0) == pytest.approx(-on_prop, abs=0.01 * np.linalg.norm(on_prop))


@pytest.mark.parametrize("bounce", [0.0, 0.5, 0.9])
def test_a_ball_rebounds_from_an_open_plane_by_its_bounce(bounce):
    playback = Playback(Shot([ball((0, 0, 1.11), bounce=bounce), floor()], 30))
    heights = [playback.mesh(0, frame)[:, 2].min() for frame in np.arange(10, 29, 0.05)]
    assert max(heights[20:]) == pytest.approx(bounce**2, abs=0.03)
    assert abs(min(heights)) < CONTACT_BAR["FINAL"]


@pytest.mark.parametrize("tilt", [0.35, 0.6])
def test_a_block_on_a_slope_obeys_coulomb(tilt):
    vertices, triangles = box(BRICK, (0, 0, 0.05))
    block = Body("Block", "RIGID", Rotation.from_euler("y", tilt).apply(vertices), triangles)
    playback = Playback(Shot([block, floor(tilt)], 25))
    slid = np.linalg.norm(playback.centre(0, 24) - playback.centre(0, 0))
    assert slid == pytest.approx(max(0, 9.81 / 2 * (np.sin(tilt) - 0.5 * np.cos(tilt))), abs=0.01)


def test_props_at_rest_stay_put_even_if_they_start_in_the_floor():
    stack = [Body("Brick", "RIGID", *box(BRICK, (0, 0, z))) for z in (0.04, 0.14, 0.24)]
    playback = Playback(Shot([*stack, ball((1, 0, 0.11)), ball((2, 0, 0.1)), floor()], 73))
    for index in range(5):
        assert np.abs(playback.mesh(index, 72) - playback.mesh(index, 0)).max() < 2e-3


def test_a_fast_small_ball_stays_inside_a_closed_room():
    room = Body("Room", "COLLIDER", *box(np.ones(3), (0, 0, 0)))
    playback = Playback(Shot([ball((0, 0, 0), 0.01, velocity=(40, 25, 10), bounce=0.9), room], 13))
    assert (
        0.49
        < max(np.abs(playback.mesh(0, frame)).max() for frame in np.arange(0, 12, 0.02))
        < 0.502
    )


def test_a_prop_that_waits_falls_only_once_it_is_touched():
    bodies = [ball((1, 0, 0), wait_for_touch=True), ball((0, 0, 0.3), velocity=(3.2, 0, 0))]
    playback = Playback(Shot(bodies, 20))
    assert playback.centre(0, 5) == pytest.approx(playback.centre(0, 0))
    assert playback.velocity(0, 19)[2] - playback.velocity(0, 18)[2] == pytest.approx(
        -9.81 / FPS, rel=0.02
    )


def test_a_wall_stops_a_keyed_limb():
    wall = Body("Wall", "COLLIDER", *box(np.array([1, 0.1, 0.8]), (0, 0.3, 0.3)))
    playback = Playback(Shot([leg(kicking, 13), wall], 13))
    assert playback.animated(0, 12)[:, 1].max() > 0.6
    assert abs(playback.gap(0, 1, 12)) < CONTACT_BAR["DRAFT"]


def test_one_avatar_kicks_another_and_both_give_way():
    def turned_away(time):
        return leg_pose(-0.5, 0, (0, 0.65, 0))

    playback = Playback(Shot([leg(kicking, 10), leg(turned_away, 10)], 10))
    assert min(playback.greatest_offset(0), playback.greatest_offset(1)) > 0.05
    assert (
        min(playback.gap(0, 1, frame) for frame in np.arange(5.5, 9, 0.1)) > -CONTACT_BAR["DRAFT"]
    )


def test_any_number_of_threads_gives_one_bake_every_time_and_nearly_the_same_as_another():
    def ending(threads):
        bodies = [leg(kicking, 9, jiggle=0.5), ball((0, 0.18, 0.17), mass=2), floor()]
        playback = Playback(Shot(bodies, 9, gravity=NO_GRAVITY, device="cpu", threads=threads))
        return np.r_[playback.mesh(0, 8), playback.mesh(1, 8)]

    three = ending(3)
    assert np.array_equal(three, ending(3))
    assert np.abs(three - ending(1)).max() < 2e-3
