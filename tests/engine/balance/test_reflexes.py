"""Steps, falls, faints and rising, on figures of capsules."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.balance.arrays import FALLING, FOLLOWING
from piavatar.engine.balance.posture import Posture
from piavatar.engine.kinematics.skinning import matrices_at
from piavatar.engine.live.following import REBUILD_DELAY, LiveShot
from piavatar.engine.live.messages import Moment, Pose
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.baking import Baking
from scenes import FPS, ball, box, floor, leg
from scipy.spatial.transform import Rotation
from walkers import BIPED, QUADRUPED, bones_of, part, walker

FEET = {"biped": ("foot_l", "foot_r"), "beast": ("foot_l", "foot_r", "hand_l", "hand_r")}
BUILDS = {"biped": BIPED, "beast": QUADRUPED}


def shove(kind, heading, speed, frames):
    """A ball at the chest, which is gone once it has struck."""
    way = np.array([np.sin(heading), np.cos(heading), 0])
    if kind == "biped":
        start = (0, 0, 1.25) - 0.42 * way
    else:
        start = (0, 0, 0.66) - way / np.linalg.norm(way / (0.33, 0.95, 1))
    flight = {"mass": 28, "bounce": 0.2, "velocity": tuple(speed * way), "wait_for_touch": True}
    return ball(start, 0.14, presence=np.arange(frames) < 8, **flight)


def played(baking):
    """(frames, V, 3) of its first body, which stands still in its animation."""
    vertices = baking.solver.shot.bodies[0].vertices
    return np.array([vertices, *(vertices + own.values[-1] for own, *_ in baking)])


def shoved(kind, heading, speed, frames, ground=None, fps=FPS, **settings):
    body = walker(BUILDS[kind], frames, **({"pose_strength": 0.6} | settings))
    bodies = [body, ground or floor(), shove(kind, heading, speed, frames)]
    return body, played(Baking(Shot(bodies, frames, fps=fps)))


def slide_and_lift(points):
    """Of a foot: the furthest that a point goes while it is on the floor, and its highest, m."""
    is_down = points[..., 2] < 0.004
    slid, furthest = np.zeros(2), 0.0
    for moves, stays in zip(
        np.diff(points[..., :2], axis=0), is_down[1:] & is_down[:-1], strict=True
    ):
        slid = slid + min(moves[stays], key=np.linalg.norm) if stays.any() else np.zeros(2)
        furthest = max(furthest, np.linalg.norm(slid))
    return furthest, points[..., 2].min(axis=1).max()


def physique_of(body):
    return Baking(Shot([replace(body, pose_strength=0.5)], 2)).solver.prepared[0].physique


@pytest.mark.parametrize("kind", BUILDS)
def test_limbs_are_found_however_a_rig_is_turned_or_sized(kind):
    rng, names = np.random.default_rng(len(kind)), list(bones_of(BUILDS[kind]))
    turn = rng.uniform(0, 2 * np.pi)
    found = physique_of(walker(BUILDS[kind], 2, turn=turn, scale=rng.uniform(0.4, 2)))
    assert found.axes[0] == pytest.approx((np.sin(turn), -np.cos(turn), 0), abs=0.02)
    limbs = [names[found.rig.bones[limb.hinge]] for limb in (*found.legs, *found.arms)]
    shins, forearms = ["shin_l", "shin_r"], ["forearm_l", "forearm_r"]
    assert limbs == (shins + forearms if kind == "biped" else forearms + shins)
    assert len(found.legs) == len(FEET[kind])


def test_one_leg_is_no_physique_and_is_named():
    assert Baking(Shot([leg(pose_strength=0.5)], 2)).legless() == ["Leg"]
    assert Baking(Shot([leg()], 2)).legless() == []


def test_a_limb_reaches_whatever_is_in_range_and_keeps_its_bones():
    body, rng = physique_of(walker(BIPED, 2)), np.random.default_rng(0)
    for limb in 10 * (*body.legs, *body.arms):
        turn = Rotation.random(random_state=rng).as_matrix()
        pose = Posture(body, np.tile(turn, (len(body.masses), 1, 1)), body.rig.joints @ turn.T)
        way = Rotation.random(random_state=rng).apply((0, 0, 1))
        target = pose.joints[limb.ball] + rng.uniform(0.4, 0.98) * limb.lengths.sum() * way
        pose.reach(limb, target)
        assert pose.end(limb) == pytest.approx(target, abs=1e-6)
        stops = [pose.joints[limb.ball], pose.joints[limb.hinge], pose.end(limb)]
        assert np.linalg.norm(np.diff(stops, axis=0), axis=1) == pytest.approx(limb.lengths)


@pytest.mark.parametrize(("kind", "seed"), [("biped", 0), ("biped", 1), ("beast", 2), ("beast", 3)])
def test_a_shove_from_any_side_is_caught_by_steps_that_lead_back(kind, seed):
    rng = np.random.default_rng(seed)
    body, points = shoved(kind, rng.uniform(0, 2 * np.pi), rng.uniform(4, 5.5), 3 * FPS)
    feet = [slide_and_lift(points[:, part(BUILDS[kind], body, name)]) for name in FEET[kind]]
    slide, lift = np.max(feet, axis=0)
    assert np.linalg.norm((points - points[0]).mean(axis=1), axis=1).max() > 0.2
    assert slide < 0.01 and lift > 0.03
    assert np.abs(points[-1] - points[0]).max() < 0.01
    assert points[..., 2].min() > -0.01


def test_paws_stay_planted_while_a_ball_leans_on_the_shoulder_above_them():
    body, flight = walker(QUADRUPED, 14, pose_strength=0.4), {"mass": 28, "velocity": (4, 0, 0)}
    flight |= {"bounce": 0.2, "wait_for_touch": True, "presence": np.arange(14) < 8}
    points = played(Baking(Shot([body, floor(), ball((-0.33, -0.35, 0.55), 0.14, **flight)], 14)))
    assert (points[-1] - points[0])[:, 0].mean() > 0.1
    for name in FEET["beast"]:
        assert slide_and_lift(points[:, part(QUADRUPED, body, name)])[0] < 0.01


def test_a_light_push_only_sways_him_and_a_firm_pose_never_steps():
    for speed, strength in ((0.8, 0.6), (5.0, 1.0)):
        body, points = shoved("biped", 0.0, speed, 20, pose_strength=strength)
        assert np.abs(points - points[0])[:, part(BIPED, body, "head")].max() > 0.01
        assert np.abs(points - points[0])[:, part(BIPED, body, *FEET["biped"])].max() < 0.01


def test_steps_take_as_long_at_any_frame_rate():
    def furthest_and_when(fps):
        points = shoved("biped", 0.3, 5.0, round(1.3 * fps), fps=fps)[1]
        distances = np.linalg.norm((points - points[0]).mean(axis=1), axis=1)
        return distances.max(), (distances > 0.8 * distances.max()).argmax() / fps

    assert furthest_and_when(60) == pytest.approx(furthest_and_when(24), rel=0.3)


def test_he_steps_on_a_slope_and_not_off_a_ledge():
    body, points = shoved("biped", np.pi / 2, 5.0, 22, floor(tilt=0.1))
    soles = points[-1, part(BIPED, body, *FEET["biped"])]
    assert soles[:, 0].max() > 0.4
    downhill = soles[soles[:, 0] > 0.35]
    assert (downhill[:, 2] + np.tan(0.1) * downhill[:, 0]).min() == pytest.approx(0, abs=0.02)

    ledge = Body("Ledge", "COLLIDER", *box((2, 2, 4), (0, -0.8, -2)))
    points = shoved("biped", 0.0, 5.0, 40, ledge)[1]
    assert points[..., 2].min() > -0.02 and np.abs(points[-1] - points[0]).max() < 0.05


@pytest.mark.parametrize("heading", [0.2, 3.0])
def test_one_who_need_not_stay_upright_steps_first_and_spares_his_head(heading):
    body = walker(BIPED, 56, stays_upright=False)
    baking = Baking(Shot([body, floor(), shove("biped", heading, 9.0, 56)], 56))
    points = played(baking)
    head = part(BIPED, body, "head")
    rest = ~head & ~part(BIPED, body, *FEET["biped"], "shin_l", "shin_r")
    landings = [np.r_[points[:, own, 2].min(axis=1) < 0.02, True].argmax() for own in (rest, head)]
    assert landings[0] + 2 < landings[1]
    assert points[-1, :, 2].max() < 0.55
    poise = baking.solver.arrays.systems["balance"].poises.numpy()[0]
    assert poise["mode"] == FALLING and poise["steps"] >= 1


def test_he_stays_up_if_his_steps_succeed():
    points = shoved("biped", 0.0, 3.0, 60, stays_upright=False)[1]
    assert np.abs(points - points[0]).max() > 0.2 > 20 * np.abs(points[-1] - points[0]).max()


def fainting(kind, frames, wakes):
    strengths = np.interp(np.arange(frames), (1, 2, wakes, wakes + 1), (1, 0, 0, 1))
    return walker(BUILDS[kind], frames, pose_strength=strengths)


@pytest.mark.parametrize("kind", BUILDS)
def test_a_faint_ends_lying_and_he_rises_on_the_floor(kind):
    body = fainting(kind, 170, 2 * FPS + 2)
    baking = Baking(Shot([body, floor()], 170))
    points = played(baking)
    lying = points[2 * FPS + 2, :, 2]
    assert lying.max() < 0.5
    for name, beneath in (("hips", 0.04), ("chest", 0.11)):  # he may lie on an arm
        assert lying[part(BUILDS[kind], body, name)].min() < beneath
    assert np.abs(points[2 * FPS + 2 :, :, 2].min(axis=1)).max() < 0.025
    assert np.abs(points[-1] - points[0]).max() < 0.01
    assert baking.solver.arrays.systems["balance"].poises.numpy()["mode"][0] == FOLLOWING


def test_a_bake_that_resumes_in_a_stumble_goes_on_as_it_would_have():
    shot = Shot([walker(BIPED, 16, pose_strength=0.6), floor(), shove("biped", 1, 5, 16)], 16)
    whole, resumed = Baking(shot), Baking(shot)
    for _ in range(7):
        whole.step()
    assert resumed.restore(whole.snapshot())
    *_, (last, *_) = whole
    *_, (again, *_) = resumed
    assert np.abs(last.values).max() > 0.2 and np.array_equal(last.values, again.values)


def test_live_he_faints_when_his_strength_drops_and_a_weak_tail_is_taken_up():
    body, still = walker(QUADRUPED, 2), np.eye(3, 4)[None]
    live, bones = LiveShot(Shot([body, floor()], 2)), list(bones_of(QUADRUPED))

    def after(frames, strengths):
        pose = Pose(
            matrices_at(body.animation, np.zeros(1))[0], [("pose_strength", strengths[None])]
        )
        for _ in range(frames):
            points = live.advance(Moment([pose, Pose(still, [])])).values[0]
        return points

    tail = part(QUADRUPED, body, "tip")
    hanging = after(REBUILD_DELAY + 14, 1.0 - np.isin(bones, ("tail", "tip")))
    assert hanging[tail, 2].min() < 0.4
    assert np.abs(hanging - body.vertices)[part(QUADRUPED, body, "head", "foot_l")].max() < 0.01
    assert after(REBUILD_DELAY + 22, np.zeros(len(bones)))[:, 2].max() < 0.55
