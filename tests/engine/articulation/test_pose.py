"""Pose strength, self-contact and looping jiggle."""

import numpy as np
import pytest
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.solver import Solver
from scenes import (
    ANKLE,
    FPS,
    HIP,
    LEG_RADIUS,
    NO_GRAVITY,
    Playback,
    ball,
    box,
    capsule,
    distances_to,
    floor,
    leg,
    leg_pose,
    momentum,
    run,
    swinging,
)


def centre_of_mass(solver):
    masses = solver.arrays.table("links")["mass"]
    return masses @ solver.skeletons.states.numpy()["centre"] / masses.sum()


@pytest.mark.parametrize("jiggle", [0.0, 1.0])
def test_a_limp_body_falls_freely_whatever_its_keys_go_on_to_do(jiggle):
    strengths = np.interp(np.arange(16), (3, 4), (1, 0))
    body = leg(swinging, 16, pose_strength=strengths, self_contact=False, jiggle=jiggle)
    solver = run(Solver(Shot([body], 16)), 4)
    path = np.array([centre_of_mass(run(solver, 1)) for _ in range(11)])
    assert np.polyfit(np.arange(11) / FPS, path, 2)[0] * 2 == pytest.approx((0, 0, -9.81), abs=0.15)


def test_a_limp_body_in_empty_space_ignores_its_keys():
    def late_swing(time):
        return swinging(max(time - 0.1, 0))

    playback = Playback(Shot([leg(late_swing, 12, pose_strength=0.0)], 12, gravity=NO_GRAVITY))
    assert playback.greatest_offset(0) > 0.3
    assert np.abs(playback.mesh(0, 11) - playback.mesh(0, 0)).max() < 0.01


def knocked(frames, **settings):
    thrown = ball((0, -0.3, 1.3), mass=10, velocity=(0, 5, 0))
    return Playback(
        Shot([leg(frames=frames, self_contact=False, **settings), thrown, floor()], frames)
    )


def test_a_weaker_pose_is_knocked_further_aside_and_recovers():
    firm, weak = knocked(8), knocked(36, pose_strength=0.4)
    firm_shift, weak_shift = (shot.values[0][..., 1].mean(axis=1).max() for shot in (firm, weak))
    assert weak_shift > 1.8 * firm_shift
    assert np.abs(weak.value(0, 35)).max() < 2e-3


def test_a_blow_floors_only_a_body_that_need_not_stay_upright():
    assert knocked(26, stays_upright=False).mesh(0, 25)[:, 2].max() < 1.2
    untouched = Playback(Shot([leg(swinging, 8, stays_upright=False, self_contact=False)], 8))
    assert untouched.greatest_offset(0) == 0


@pytest.mark.parametrize(("friction", "least", "most"), [(0.5, 0, 0.01), (0.0, 0.02, 1)])
def test_a_planted_foot_holds_by_friction(friction, least, most):
    def standing(time):
        return leg_pose(0, 0, (0, 0, -0.08))

    thrown = ball((0, -0.3, 1.0), mass=8, velocity=(0, 3, 0))
    playback = Playback(
        Shot([leg(standing, 8, pose_strength=0.5), thrown, floor(friction=friction)], 8)
    )
    assert least <= np.abs(playback.values[0][:, 0, :2]).max() <= most


def test_a_floor_stays_one_however_far_the_animation_goes_through_it():
    def sinking(time):
        return leg_pose(0, 0, (0, 0, -3 * time))

    assert Playback(Shot([leg(sinking, 9), floor()], 9)).greatest_offset(0) < 1e-4


def test_a_seat_pushes_back_on_a_body_that_stands_on_a_floor():
    def sitting(time):
        return leg_pose(0, 0, (0, 0, -0.08 - 0.3 * time))

    seat = Body("Seat", "COLLIDER", *box((0.3, 0.3, 0.1), (0.24, 0, 0.85)))
    assert Playback(Shot([leg(sitting, 9), floor(), seat], 9)).greatest_offset(0) > 0.01


def test_a_shin_that_is_keyed_into_the_trunk_is_stopped_without_moving_the_whole():
    def folding(time):
        return leg_pose(min(12 * time, 2.3), min(12 * time, 2.2))

    def deepest(self_contact):
        body = leg(folding, 8, self_contact=self_contact)
        points = Playback(Shot([body], 8)).mesh(0, 7)
        shin, trunk = (
            body.animation.vertex_weights[:, 2] == 1,
            body.animation.vertex_weights[:, 0] == 1,
        )
        trunk &= np.arange(len(points)) >= len(capsule(LEG_RADIUS, ANKLE[2], HIP[2])[0])
        faces = body.triangles[trunk[body.triangles].all(axis=1)]
        return -distances_to(points[shin], points, faces, 0.2).min()

    assert deepest(False) > 0.1
    assert deepest(True) < 0.01
    solver = run(Solver(Shot([leg(folding, 8, self_contact=True, pose_pull=0)], 8)), 7)
    assert solver.skeletons.statuses.numpy()["has_departed"][0]
    assert np.abs(momentum(solver, 0)).max() < 0.02


@pytest.mark.parametrize("frames", [8, 9], ids=["one frame short", "back at the first pose"])
@pytest.mark.parametrize("speed", [0.0, 2.0])
def test_looped_jiggle_has_no_seam(frames, speed):
    def hopping(time):
        phase = 2 * np.pi * time * FPS / 8
        return leg_pose(0.4 * np.sin(phase), 0, (0, speed * time, 0.03 * np.cos(phase)))

    looped = Playback(Shot([leg(hopping, frames, jiggle=1, stiffness=1e4, loops=True)], frames))
    settled = Playback(Shot([leg(hopping, 33, jiggle=1, stiffness=1e4)], 33))
    size = np.abs(settled.values[0][-20:]).max()
    for frame in (0, 3, 7):
        assert np.abs(looped.value(0, frame) - settled.value(0, 24 + frame)).max() < 0.2 * size
