"""Props that are carried, let go and caught."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.kinematics.skinning import matrices_at
from piavatar.engine.shot import WORLD, Body, Hold, Joint, Shot
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.simulation.digests import History, shot_key
from scenes import (
    FPS,
    NO_GRAVITY,
    Playback,
    ball,
    box,
    floor,
    leg,
    leg_pose,
    moving_collider,
    shifted,
    swinging,
    turn_about,
)
from scipy.spatial.transform import Rotation

SHIN = 2  # a bone
COARSE = {"spacing": 0.035, "self_contact": False}


def keyed(motion, start, end, **holder):
    """`motion` gives a (4, 4) matrix at a time in seconds."""
    times = np.arange(16 * start, 16 * end + 1) / 16
    return Hold(times, np.array([motion(time / FPS)[:3] for time in times]), **holder)


def on_shin(limb, start, end):
    """Of the shot's first body, by the grip that the first frame shows."""

    def matrix(time):
        return np.r_[matrices_at(limb.animation, np.array([FPS * time]))[0, SHIN], [[0, 0, 0, 1]]]

    back = np.linalg.inv(matrix(0))
    return keyed(lambda time: matrix(time) @ back, start, end, holder=0, bone=SHIN)


def grip_errors(played, frames):
    """How much the distances from the prop's corners to the end of the limb have changed, m."""
    tip = played.bodies[0].vertices[:, 2].argsort()[:200:20]

    def distances(frame):
        return np.linalg.norm(played.mesh(1, frame)[:, None] - played.mesh(0, frame)[tip], axis=2)

    return max(np.abs(distances(frame) - distances(0)).max() for frame in frames)


def crate(centre, side=0.2, **settings):
    return Body("Crate", "RIGID", *box(np.full(3, side), np.array(centre)), **settings)


def test_a_prop_follows_its_keys_and_flies_on_with_their_speed_and_spin():
    def motion(time):
        turn = turn_about(np.zeros(3), Rotation.from_rotvec((0, 5 * time, 0)))
        return shifted((2 * time, 0, 3 * time)) @ turn

    played = Playback(Shot([crate((0, 0, 0), holds=[keyed(motion, 0, 6)])], 19))
    assert played.value(0, 6) == pytest.approx(motion(0.25)[:3], abs=1e-5)
    assert played.value(0, 18)[:, :3] == pytest.approx(motion(0.75)[:3, :3], abs=1e-3)
    assert played.centre(0, 18) == pytest.approx((1.5, 0, 2.25 - 9.81 / 8), abs=0.006)


def test_a_keyed_prop_strikes_another_as_a_collider_would_and_ignores_the_floor():
    bat = crate((0, 0, 0.09), mass=0.01, holds=[keyed(lambda t: shifted((2 * t, 0, 0)), 0, 12)])
    struck = ball((0.5, 0, 0.111), mass=50, friction=0)
    played = Playback(Shot([bat, struck, floor()], 13))
    assert played.centre(0, 12) == pytest.approx((1, 0, 0.09), abs=1e-5)
    assert played.velocity(1, 12)[0] == pytest.approx(2 * 1.5, rel=0.03)


def test_a_firm_limb_keeps_its_animation_and_lets_go_of_what_overlaps_it_untouched():
    limb = leg(swinging, 20, **COARSE)
    held = crate(limb.vertices[limb.vertices[:, 2].argmin()], 0.12, mass=30)
    held.holds = [hold := on_shin(limb, 0, 9)]
    played = Playback(Shot([limb, held], 14, gravity=NO_GRAVITY))
    assert played.greatest_offset(0) == 0
    assert grip_errors(played, range(10)) < 1e-4
    last = hold.motions[-2:] @ np.r_[held.vertices.mean(axis=0), 1]
    assert played.velocity(1, 13) == pytest.approx(16 * FPS * (last[1] - last[0]), abs=0.01)


def test_a_prop_stays_on_a_limb_that_is_knocked_aside():
    limb = leg(frames=12, **COARSE)
    limb_holds = [on_shin(limb, 0, 11)]
    bodies = [limb, crate((0, 0, 0.05), holds=limb_holds), ball((0, -0.4, 0.5), mass=8)]
    bodies[2].velocity = (0, 6, 0)
    played = Playback(Shot(bodies, 12, gravity=NO_GRAVITY))
    assert np.abs(played.values[1][:, :, 3]).max() > 0.05
    assert grip_errors(played, range(12)) < 0.003


def test_a_load_bends_a_weak_limb_by_its_weight():
    """The root sinks until its drive bears the share of the weight that it feels."""
    sags = []
    for mass in (0.01, 20):
        limb = leg(lambda _: leg_pose(1.5, 0), 40, pose_strength=0.6, **COARSE)
        end = limb.vertices[np.abs(limb.vertices[:, 1]).argmax()]
        held = crate(end, mass=mass, holds=[on_shin(limb, 0, 39)])
        played = Playback(Shot([limb, held], 40))
        sags.append(played.centre(1, 0)[2] - played.centre(1, 39)[2])
        assert grip_errors(played, range(0, 40, 3)) < 0.002
    solver = played.baking.solver
    sunk = -solver.skeletons.states.numpy()["shift"][0, 2]
    assert sunk == pytest.approx(0.4 * 20 * 9.81 / (solver.prepared[0].mass * 12**2), rel=0.1)
    assert sags[1] > sags[0] + 0.1


@pytest.mark.parametrize("strength", [0.0, 0.2, 0.9])
def test_a_load_stays_on_a_limb_that_is_weaker_than_its_body(strength):
    strengths = np.array([[1.0, strength, strength]])
    limb = leg(swinging, 24, pose_strength=strengths, **COARSE)
    tip = limb.vertices[limb.vertices[:, 2].argmin()]
    hold = on_shin(limb, 0, 23)
    played = Playback(Shot([limb, crate(tip, mass=30, holds=[hold])], 24))
    fastest = 16 * FPS * np.linalg.norm(np.diff(hold.motions @ np.r_[tip, 1], axis=0), axis=1).max()
    assert grip_errors(played, range(24)) < 0.005
    assert max(np.linalg.norm(played.velocity(1, frame)) for frame in range(1, 24)) < 1.5 * fastest


def test_a_table_bears_what_a_weak_limb_cannot():
    limb = leg(lambda _: leg_pose(1.5, 0), 24, pose_strength=0.5, **COARSE)
    end = limb.vertices[np.abs(limb.vertices[:, 1]).argmax()]
    table = Body("Table", "COLLIDER", *box(np.full(3, 0.4), end - (0, 0, 0.38)))
    held = crate(end, 0.3, mass=40, holds=[on_shin(limb, 0, 23)])
    played = Playback(Shot([limb, held, table], 24))
    lowest = [played.mesh(1, frame)[:, 2].min() - table.vertices[:, 2].max() for frame in range(24)]
    assert lowest[-1] < 0.001 and min(lowest) > -0.001


def test_a_prop_is_let_out_of_the_collider_that_held_it():
    hand = moving_collider(box((0.1, 0.6, 0.1), (0, 0, 0)), lambda time: (time, 0, 0), 13)
    hold = keyed(lambda time: shifted((time, 0, 0)), 0, 4, holder=0)
    played = Playback(Shot([hand, crate((0.02, 0.03, 0.1), holds=[hold])], 13))
    assert played.velocity(1, 12) == pytest.approx((1, 0, -9.81 * 7.5 / FPS), abs=0.02)


@pytest.mark.parametrize("miss", [0.3, 5.0])
def test_a_catch_that_misses_the_flight_makes_no_jump(miss):
    """A near one is reached in time. A far one is eased in afterward."""
    goal = shifted((1 + miss, 0, 0.25)) @ turn_about(np.zeros(3), Rotation.from_rotvec((1, 1, 0)))
    holds = [keyed(lambda t: shifted((t, 0, 4.9 * t)), 0, 1), keyed(lambda _: goal, 25, 48)]
    played = Playback(Shot([crate((0, 0, 0), holds=holds)], 49))
    centres = np.array([played.centre(0, frame) for frame in range(49)])
    assert centres[:10, 0] == pytest.approx(np.arange(10) / FPS, abs=1e-4)
    assert FPS * np.linalg.norm(np.diff(centres, axis=0), axis=1).max() < 9.5
    assert played.value(0, 25 if miss < 1 else 48) == pytest.approx(goal[:3], abs=0.002)


def test_a_prop_lies_still_until_it_is_picked_up():
    lift = keyed(lambda time: shifted((0, 0, time - 0.5)), 12, 18)
    played = Playback(Shot([crate((0, 0, 0.1), holds=[lift]), floor()], 19))
    heights = [played.centre(0, frame)[2] - 0.1 for frame in range(19)]
    assert heights == pytest.approx(np.maximum(np.arange(19) - 12, 0) / FPS, abs=2e-4)


def tied_shot(release=8, catch=40, broken=45):
    def rise(time):
        return shifted((0, 0, 4 * time))

    thrown = crate((0, 0, 0), holds=[keyed(rise, 0, release), keyed(lambda _: rise(0), catch, 49)])
    limits = np.outer([0, 0, 0, 1, 1, 1], [-1.0, 1.0])
    hook = Joint("Hook", (WORLD, 1), np.c_[np.eye(3), (2, 0, 0)], limits)
    hook.enabled = np.arange(50) < broken
    return Shot([thrown, crate((2.5, 0, 0))], 50, joints=[hook])


@pytest.mark.parametrize(
    ("edit", "kept"), [({"release": 9}, 7), ({"catch": 41}, 15), ({"broken": 44}, 43)]
)
def test_a_retake_keeps_the_frames_before_an_edit_and_no_more(edit, kept):
    shots = tied_shot(), tied_shot(**edit)
    assert shot_key(shots[0]) == shot_key(shots[1])
    first, second = (History(Baking(shot)) for shot in shots)
    assert [first.up_to(frame) == second.up_to(frame) for frame in (kept, kept + 1)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("frame", [5, 36, 41])
def test_a_checkpoint_holds_all_of_a_hold_and_a_joint(frame):
    whole, resumed = Baking(tied_shot()), Baking(tied_shot())
    for _ in range(frame):
        whole.step()
    assert resumed.restore(whole.snapshot())
    for one, other in zip(whole, resumed, strict=True):
        assert all(np.array_equal(a.values, b.values) for a, b in zip(one, other, strict=True))


def test_a_hold_that_cannot_be_simulated_is_refused_by_name():
    hold = keyed(lambda _: np.eye(4), 0, 2)
    for wrong in (
        ball((0, 0, 0), kind="SOFT", holds=[hold]),
        ball((0, 0, 0), holds=[hold, hold]),
        ball((0, 0, 0), holds=[replace(hold, holder=4)]),
    ):
        with pytest.raises(BakeError, match="'Ball'"):
            Baking(Shot([wrong], 3))
