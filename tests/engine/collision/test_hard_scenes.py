"""Scenes that break solvers: sharp and thin things, crushing, bad starts, and extremes of place."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.baking import Baking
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
    moving_collider,
    tube,
)
from scipy.spatial.transform import Rotation

BAR = 0.01  # m, at Draft


def cone(radius, height):
    return tube([(0, 0), (radius, 0), (0, height)], 24)


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
@pytest.mark.parametrize("radius", [0.01, 0.15])
def test_a_cones_tip_does_not_enter_a_ball(kind, radius):
    spike = Body("Cone", "COLLIDER", *cone(radius, 0.5))
    dropped = ball((0.003, 0.002, 0.75), kind=kind, bounce=0.2, mass=0.5)
    playback = Playback(Shot([dropped, spike], 8))
    assert abs(min(playback.gap(1, 0, frame) for frame in np.arange(3, 7, 0.1))) < BAR / 2


def test_a_pointed_prop_does_not_enter_a_smaller_one():
    vertices, triangles = cone(0.03, 0.6)
    spear = Body("Spear", "RIGID", vertices, triangles, velocity=(0, 0, 3), mass=2)
    playback = Playback(Shot([ball((0.003, 0, 0.8), mass=1), spear], 5, gravity=NO_GRAVITY))
    assert min(playback.gap(1, 0, frame) for frame in np.arange(0, 4, 0.05)) > -BAR / 2
    assert playback.velocity(0, 4)[2] > 1.5


def test_the_edge_of_an_open_plane_does_not_cut_through_a_ball():
    corners = np.array([[0, -0.5, 0], [0, 0.5, 0], [0, 0.5, 0.5], [0, -0.5, 0.5]])
    card = Body("Card", "COLLIDER", corners, np.array([[0, 1, 2], [0, 2, 3]]))
    playback = Playback(Shot([ball((0.002, 0.013, 0.8), bounce=0.3), card], 10))
    assert min(playback.centre(0, frame)[2] for frame in np.arange(0, 9, 0.1)) > 0.61 - BAR


def test_a_box_that_is_driven_into_flesh_corner_first_stays_out_of_it():
    corners, faces = box(np.full(3, 0.15), (0, 0, 0))
    corners = Rotation.align_vectors([[0, 1, 0]], [[1, 1, 1]])[0].apply(corners)
    mesh = (corners + np.array([0.004, -0.29, 1.3]), faces)
    press = moving_collider(mesh, lambda time: (0, min(0.4 * time, 0.09), 0), 10)
    playback = Playback(Shot([leg(), press], 10))
    assert abs(min(playback.gap(1, 0, frame) for frame in np.arange(1, 9, 0.5))) < BAR


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
@pytest.mark.parametrize("place", [(3, 1), (5, -2), (4, 4)])
def test_a_2_cm_prop_stays_on_a_floor_of_slivers(kind, place):
    rim = np.c_[np.cos(turn := np.linspace(0, 2 * np.pi, 3000)), np.sin(turn), 0 * turn]
    fan = np.c_[np.zeros(2999, int), 1:3000, 2:3001]
    slivers = Body("Fan", "COLLIDER", np.r_[[[0, 0, 0]], 8 * rim], fan)
    pea = ball((*place, 0.1), 0.01, kind, velocity=(0.5, 0, -4), mass=0.004, stiffness=3e4)
    playback = Playback(Shot([pea, slivers], 4))
    assert abs(min(playback.mesh(0, frame)[:, 2].min() for frame in np.arange(0, 3, 0.02))) < 2e-3


def test_a_2_cm_prop_bounces_off_flesh():
    pea = ball((0.01, -0.4, 1.3), 0.01, velocity=(0, 10, 0))
    playback = Playback(Shot([leg(), pea], 4, gravity=NO_GRAVITY))
    assert playback.centre(1, 3)[1] < -0.2


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_limb_that_crushes_a_prop_against_a_wall_yields(kind):
    wall = Body("Wall", "COLLIDER", *box(np.array([1, 0.1, 1]), (0, 0.36, 0.4)))
    crushed = Body("Brick", kind, *box(np.array([0.3, 0.12, 0.3]), (0, 0.245, 0.3)), mass=2)
    playback = Playback(
        Shot([leg(lambda time: kicking(time, 4), 14), crushed, wall], 14, gravity=NO_GRAVITY)
    )
    assert playback.greatest_offset(0) > 0.2
    for frame in np.arange(6, 13, 0.25):
        assert playback.mesh(1, frame)[:, 1].max() < 0.31 + BAR
        assert np.linalg.norm(playback.velocity(1, frame)) < 6
        assert playback.gap(0, 2, frame) > -BAR


def test_a_limb_that_slides_along_another_and_lifts_leaves_nothing_behind():
    def stroking(time):
        gap = np.interp(time, [0, 0.12, 0.45, 0.55], [0.03, -0.015, -0.015, 0.2])
        return leg_pose(0, 0, (0, -0.22 - gap, 0.7 - 0.5 * min(time, 0.45)))

    playback = Playback(Shot([leg(), leg(stroking, 34)], 34))
    assert np.abs(playback.value(0, 8)).max() > 2e-3
    # It is not drawn after the other. Only its skin springs back, by less than it was dented.
    assert playback.value(0, 13)[:, 1].mean() > -1e-3
    assert playback.value(0, 13)[:, 1].min() > -playback.value(0, 8)[:, 1].max()
    assert max(np.abs(playback.value(body, 33)).max() for body in (0, 1)) < 1e-3


def test_nothing_that_overlaps_at_the_start_is_launched():
    folded = leg(lambda time: leg_pose(2.9, 0), 13, self_contact=True)
    beside = leg(lambda time: leg_pose(0, 0, (0.24, 0, -0.09)), 13)
    stuck = ball((0.24, 0.2, 1.3), wait_for_touch=True)
    playback = Playback(Shot([folded, beside, stuck, floor()], 13, gravity=NO_GRAVITY))
    assert max(playback.greatest_offset(0), playback.greatest_offset(1)) < 1e-3
    assert np.abs(playback.mesh(2, 12) - playback.mesh(2, 0)).max() < 1e-3


@pytest.mark.parametrize("apart", [0.12, 0.2])
def test_avatars_that_begin_inside_each_other_part_freely(apart):
    def leaving(time):
        return leg_pose(0, 0, (apart + 3 * max(time - 0.05, 0) ** 2, 0.02, 0))

    nudge = ball((0, 0.2, 0.3), mass=0.01, velocity=(0, -0.5, 0))
    playback = Playback(Shot([leg(frames=9), leg(leaving, 9), nudge], 9, gravity=NO_GRAVITY))
    assert max(playback.greatest_offset(0), playback.greatest_offset(1)) < 0.005


def test_a_kick_at_the_end_of_a_30_m_run_is_the_kick_on_the_spot():
    def flight(distance):
        def running(time):
            way = np.array([0, -distance * max(1 - time, 0) ** 2, 0])
            return [pose + np.c_[np.zeros((4, 3)), [*way, 0]] for pose in kicking(time - 1)]

        runner, target = leg(running, 34), ball((0, 0.18, 0.17), mass=1, wait_for_touch=True)
        for points in (runner.vertices, target.vertices, runner.animation.matrices[..., 3]):
            points += (0, distance, 0)
        return Playback(Shot([runner, target], 34)).velocity(1, 33)

    assert flight(30) == pytest.approx(flight(0), abs=0.4)


def test_a_prop_falls_for_ever_in_the_same_memory_and_steps():
    baking = Baking(Shot([ball((50, 0, 0)), floor()], 1201))
    rows = [frame[0] for frame in baking]
    assert rows[-1].values[-1, 2, 3] == pytest.approx(-9.81 / 2 * 50**2, rel=2e-3)
    assert baking.solver.substeps_done < 1200 * 30
    assert max(len(frame.times) for frame in rows) <= 8


def test_a_pose_that_teleports_strikes_nothing_on_the_way_or_where_it_lands():
    def cut(time):
        return leg_pose(0, 0, (0, np.interp(time * FPS, (2, 3), (0, 6)), 0))

    props = [ball((0, y, 1.3), wait_for_touch=True) for y in (3, 6.2)]
    late = ball((0, 5, 1.3), mass=3, velocity=(0, 3, 0))
    playback = Playback(Shot([leg(cut, 10, jiggle=0.5), *props, late], 10, gravity=NO_GRAVITY))
    for body in (1, 2):
        assert np.abs(playback.mesh(body, 5) - playback.mesh(body, 0)).max() < 1e-3
    assert playback.velocity(3, 9)[1] < 0


def test_the_deepest_overlap_is_reported_with_its_bodies_time_and_place():
    # Two walls close on a rigid ball, which has nowhere to go.
    walls = [
        moving_collider(
            box(np.array([0.1, 1, 1]), (0.2 * side, 0, 0)),
            lambda time, side=side: (-side * np.interp(time * FPS, (0, 4, 8), (0, 0.06, 0)), 0, 0),
            9,
        )
        for side in (1, -1)
    ]
    baking = Baking(Shot([*walls, ball((0, 0, 0))], 9, gravity=NO_GRAVITY))
    list(baking)
    overlap = baking.deepest_overlap()
    assert (overlap.depth, overlap.time) == pytest.approx((0.02, 4), rel=0.15)
    assert np.abs(overlap.place) == pytest.approx((0.11, 0, 0), abs=0.03)
    assert 2 in overlap.bodies


@pytest.mark.parametrize(
    ("shot", "message"),
    [
        (Shot([ball((0, 0, 0))], 100_001), "100,001 frames, and the limit is 100,000"),
        (Shot([ball((0, 0, 0))] * 251, 2), "251 bodies, and the limit is 250"),
        (Shot([replace(leg(), spacing=0.001)], 2), "'Leg' has .* particles, and the limit"),
    ],
)
def test_a_shot_past_a_limit_is_refused(shot, message):
    with pytest.raises(BakeError, match=message):
        Baking(shot)
