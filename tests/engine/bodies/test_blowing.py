"""Force fields on props and on weak links, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.bodies.sails import PROP_AREA
from piavatar.engine.force_field import ForceField
from piavatar.engine.live.following import LiveShot
from piavatar.engine.live.messages import Moment, Pose
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.simulation.digests import History
from piavatar.engine.simulation.solver import Solver
from scenes import FPS, NO_GRAVITY, Playback, ball, box, floor, leg, momentum, run, swinging

COARSE = 0.04  # m between particles


def wind(force, flow=0.0, **settings):
    """Along X, N."""
    keyed = {"axis": [(1, 0, 0)], "strength": np.atleast_1d(force), "flow": [flow]} | settings
    return ForceField("Wind", **{name: np.array(value, float) for name, value in keyed.items()})


def weightless(bodies, frames, *fields):
    return Shot(bodies, frames, gravity=NO_GRAVITY, fields=list(fields))


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_prop_nears_the_speed_of_the_flow(kind):
    prop = ball((0, 0, 0), kind=kind, mass=0.5, spacing=COARSE, stiffness=2e4)
    played = Playback(weightless([prop], 13, wind(3.0, flow=2.0)))
    expected = 1.5 * (0.5 - 0.25 * (1 - np.exp(-2)))
    assert played.centre(0, 12) - played.centre(0, 0) == pytest.approx([expected, 0, 0], abs=4e-3)


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_prop_leaves_a_field_with_the_work_that_it_did(kind):
    prop = ball((0, 0, 0), kind=kind, mass=1.0, spacing=COARSE, stiffness=2e4)
    played = Playback(weightless([prop], 13, wind(8.0, along=[(0, 0.25, 0)])))
    assert played.velocity(0, 12)[0] == pytest.approx(np.sqrt(2 * 8.0 * 0.25), rel=0.02)


def test_a_feather_does_not_overshoot_the_flow():
    played = Playback(weightless([ball((0, 0, 0), mass=1e-5)], 4, wind(10.0, flow=5.0)))
    assert played.velocity(0, 3) == pytest.approx([2, 0, 0], abs=1e-3)


@pytest.mark.parametrize(("force", "acceleration"), [(4.5, 0.0), (7.0, 7.0 - 0.5 * 9.81)])
def test_a_block_slides_once_the_wind_is_stronger_than_friction(force, acceleration):
    block = Body("Block", "RIGID", *box((0.3, 0.3, 0.1), (0, 0, 0.05)), mass=1.0)
    played = Playback(Shot([block, floor()], FPS + 1, fields=[wind(force)]))
    assert played.centre(0, FPS)[0] == pytest.approx(acceleration / 2, rel=0.02, abs=1e-3)


def test_a_blast_does_not_put_a_prop_through_a_wall():
    wall = Body("Wall", "COLLIDER", *box((0.01, 2, 2), (0.5, 0, 0)))
    props = [ball((0, 0, 0), 0.03, mass=0.1, bounce=0.0), wall]
    played = Playback(weightless(props, 5, wind([0, 0, 600, 0])))
    assert played.mesh(0, 4)[:, 0].max() == pytest.approx(0.495, abs=0.01)


def test_props_that_wait_or_are_absent_are_not_blown():
    waiting = ball((0, 0, 0), wait_for_touch=True)
    soft = ball((0, 1, 0), kind="SOFT", spacing=COARSE, stiffness=2e4, wait_for_touch=True)
    late = ball((0, 2, 0), mass=1.0, presence=np.arange(7) >= 4)
    played = Playback(weightless([waiting, soft, late], 7, wind(6.0)))
    for index in range(2):
        assert played.mesh(index, 6) == pytest.approx(played.mesh(index, 0), abs=1e-5)
    assert played.velocity(2, 6)[0] == pytest.approx(6.0 * 1.5 / FPS, rel=0.02)


def test_an_avatar_at_full_strength_is_not_changed_at_all():
    body = leg(swinging, 5, spacing=COARSE, jiggle=1.0)
    calm, blown = (Playback(Shot([body], 5, fields=each)) for each in ([], [wind(500.0, 5.0)]))
    assert np.array_equal(calm.values[0], blown.values[0])


def test_a_ragdoll_catches_the_wind_by_its_area():
    limp = leg(frames=7, spacing=COARSE, pose_strength=0.0, self_contact=False)
    solver = run(Solver(weightless([limp], 7, wind(5.0))), 6)
    force = 5.0 * solver.prepared[0].mesh.area() / PROP_AREA
    assert momentum(solver, 0)[0] == pytest.approx(force * 6 / FPS, rel=0.03)


def test_a_weaker_bone_is_blown_further():
    def blown(strength):
        strengths = np.array([[1, 1, strength]] * 9)
        body = leg(frames=9, spacing=COARSE, pose_strength=strengths, self_contact=False)
        offsets = Playback(weightless([body], 9, wind(20.0, axis=[(0, 1, 0)]))).value(0, 8)
        return offsets[body.vertices[:, 2].argmin(), 1]

    assert 1e-4 < blown(0.8) < blown(0.5) < blown(0.3)


def test_a_retake_keeps_the_frames_before_an_edit_and_equals_a_whole_bake():
    shot = Shot([ball((0, 0, 0.11), mass=1.0), floor()], 9, fields=[wind([8.0] * 9, flow=1.0)])
    edited = replace(shot, fields=[wind([8.0] * 6 + [-20.0] * 3, flow=1.0)])
    first, whole, retake = Baking(shot), Baking(edited), Baking(edited)
    before, after = History(first), History(whole)
    assert before.up_to(4) == after.up_to(4) and before.up_to(6) != after.up_to(6)
    for _ in range(4):
        first.step()
    assert retake.restore(first.snapshot())
    assert np.array_equal(list(retake)[-1][0].values, list(whole)[-1][0].values)


def test_fields_may_come_and_go_in_live():
    live = LiveShot(weightless([ball((0, 0, 0), mass=1.0)], 2))
    for fields in ([], [wind(2.0)], [wind(2.0), wind(3.0)], []):
        live.advance(Moment([Pose(np.eye(3, 4)[None], [])], NO_GRAVITY, frames=2, fields=fields))
    assert momentum(live.solver, 0)[0] == pytest.approx((2.0 + 5.0) * 2 / FPS, rel=1e-3)
