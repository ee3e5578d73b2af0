"""Joints against MuJoCo, and against closed forms."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.shot import WORLD, Body, Joint, Shot, Trajectory
from piavatar.engine.simulation.baking import Baking
from scenes import FPS, NO_GRAVITY, Playback, ball, box, floor, leg, shifted, swinging
from scipy.spatial.transform import Rotation

HOLDS_WITHIN = 1e-3  # m
FREE = (-np.inf, np.inf)
POINT = dict.fromkeys((3, 4, 5), FREE)


def block(sides, centre, **settings):
    return Body("Block", "RIGID", *box(np.array(sides), np.array(centre)), **settings)


def joint(pivot, free, ends=(WORLD, 0), turn=(0, 0, 0), **settings):
    """Locked, but for the axes that are `free` between limits."""
    limits = np.array([free.get(axis, (0, 0)) for axis in range(6)], float)
    frame = np.c_[Rotation.from_rotvec(turn).as_matrix(), pivot]
    return Joint("Joint", ends, frame, limits, **settings)


def path(played, index, point):
    """(F, 3) of a point of a prop."""
    frames = range(played.baking.solver.shot.frame_count)
    return np.array([played.value(index, frame) @ np.r_[point, 1] for frame in frames])


def furthest(first, second):
    return np.linalg.norm(first - second, axis=-1).max()


def in_mujoco(bodies, frames):
    """(F, 3) of the site named tip."""
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><compiler angle="radian"/>
        <option timestep="{1 / (100 * FPS)}" integrator="RK4"/>
        <default><geom contype="0" conaffinity="0"/></default>
        <worldbody>{bodies}</worldbody></mujoco>"""
    )
    data, tips = mujoco.MjData(model), []
    for _ in range(frames):
        mujoco.mj_forward(model, data)
        tips.append(data.site("tip").xpos.copy())
        mujoco.mj_step(model, data, 100)
    return np.array(tips)


def test_a_pendulum_swings_as_in_mujoco():
    """From level, on a ball joint at its corner, so that it twists too, and is chaotic."""
    rod = block((1, 0.2, 0.1), (0.5, 0.1, 0), mass=2)
    played = Playback(Shot([rod], 73, joints=[joint((0, 0, 0), POINT)]))
    expected = in_mujoco(
        """<body><joint type="ball"/><geom type="box" size=".5 .1 .05" pos=".5 .1 0" mass="2"/>
        <site name="tip" pos="1 0 0"/></body>""",
        73,
    )
    assert furthest(path(played, 0, (1, 0, 0)), expected) < 0.01
    assert furthest(path(played, 0, (0, 0, 0)), 0) < HOLDS_WITHIN


def test_a_door_on_a_leaning_hinge_swings_to_its_stop_as_in_mujoco():
    """Its closer is a spring and a damper, which bring it back. Neither stop bounces."""
    lean, closer = 0.3, np.eye(6)[5]
    hinge = joint((0, 0, 0), {5: (-1.2, 0.5)}, turn=(lean, 0, 0))
    hinge.stiffness, hinge.damping = 9 * closer, 0.5 * closer
    played = Playback(Shot([block((0.9, 0.04, 2), (0.45, 0, 0), mass=20)], 97, joints=[hinge]))
    expected = in_mujoco(
        f"""<body><joint axis="0 {-np.sin(lean)} {np.cos(lean)}" range="-1.2 0.5" stiffness="9"
        damping="0.5" solreflimit="0.001 10"/>
        <geom type="box" size=".45 .02 1" pos=".45 0 0" mass="20"/>
        <site name="tip" pos=".9 0 0"/></body>""",
        97,
    )
    tips = path(played, 0, (0.9, 0, 0))
    assert np.arccos(tips[:, 0].min() / 0.9) == pytest.approx(1.2, abs=0.005)
    assert furthest(tips, expected) < 0.005


def test_a_pendulum_keeps_its_energy_for_ten_seconds():
    rod = block((1, 0.05, 0.05), (0.5, 0, 0))
    played = Playback(Shot([rod], 241, joints=[joint((0, 0, 0), {4: FREE})]))
    assert path(played, 0, (1, 0, 0))[-48:, 2].max() == pytest.approx(0, abs=0.015)


def test_a_slider_runs_down_its_axis_and_stops_at_its_limit():
    slider = joint((0, 0, 0), {0: (-1, 0.5)}, turn=(0, 0.4, 0))
    played = Playback(Shot([block((0.2, 0.2, 0.2), (0, 0.3, 0))], 25, joints=[slider]))
    slid = np.minimum(9.81 * np.sin(0.4) / 2 * (np.arange(25) / FPS) ** 2, 0.5)
    assert furthest(path(played, 0, (0, 0, 0)), np.outer(slid, slider.frame[:, 0])) < 0.0025


def test_a_spring_rings_and_dies_away_as_its_closed_form():
    spring = joint((0, 0, 0), {2: FREE}, stiffness=200 * np.eye(6)[2], damping=2 * np.eye(6)[2])
    played = Playback(Shot([block((0.2, 0.2, 0.2), (0, 0, 0), mass=2)], 49, joints=[spring]))
    times, rate = np.arange(49) / FPS, np.sqrt(100 - 0.25)
    ringing = np.exp(-times / 2) * (np.cos(rate * times) + np.sin(rate * times) / (2 * rate))
    assert path(played, 0, (0, 0, 0))[:, 2] == pytest.approx(0.0981 * (ringing - 1), abs=0.002)


@pytest.mark.parametrize("way", [(0, 0, -1), (1, 0, 0), (0.6, 0, 0.8)])
def test_a_chain_holds_a_load_of_ten_thousand_times_a_links_mass(way):
    """Hanging, let go from level, and dropped from above until it snaps taut."""
    way, count = np.array(way, float), 8
    turn = Rotation.align_vectors([way], [(1, 0, 0)])[0]
    bodies = [block((0.07, 0.02, 0.02), (0.08 * n + 0.04, 0, 0), mass=0.004) for n in range(count)]
    bodies.append(block((0.8, 0.3, 0.3), (0.08 * count + 0.41, 0, 0), mass=40, velocity=(0, 1, 0)))
    for body in bodies:
        body.vertices = turn.apply(body.vertices)
    joints = [joint(0.08 * n * way, POINT, (n - 1, n)) for n in range(count + 1)]
    for n in range(1, count + 1):
        joints[n].passing = [(n - 1, n)]
    played = Playback(Shot(bodies, 60, joints=joints))
    gaps = [furthest(path(played, 0, 0 * way), 0)]
    for n in range(1, count + 1):
        gaps.append(furthest(*(path(played, end, 0.08 * n * way) for end in (n - 1, n))))
    heights = path(played, count, (0.08 * count + 0.41) * way)[:, 2]
    assert max(gaps) < 0.005
    assert heights.max() < heights[0] + 1 / (2 * 9.81) + 0.005


def test_two_hinges_that_are_not_quite_in_line_still_let_a_door_swing():
    door = block((0.9, 0.04, 2), (0.45, 0, 0), mass=20, velocity=(0, 0.6, 0))
    hinges = [joint(pivot, {5: FREE}) for pivot in ((0, 0, 0.7), (0.001, 0, -0.7))]
    played = Playback(Shot([door], 25, joints=hinges))
    x, y, _ = path(played, 0, (0.9, 0, 0))[-1]
    assert np.arctan2(y, x) == pytest.approx(0.6 * 0.45 / (0.9**2 / 3), rel=0.15)
    assert furthest(path(played, 0, (0, 0, 0.7)), (0, 0, 0.7)) < 0.002


def test_a_ball_and_a_hinged_plate_keep_their_angular_momentum_and_bounce():
    plate = block((1, 0.04, 0.5), (0.5, 0, 0), mass=3, bounce=0.5, friction=0)
    thrown = ball((0.8, -0.3, 0), mass=1, velocity=(0, 4, 0), bounce=0.5)
    shot = Shot([plate, thrown], 4, gravity=NO_GRAVITY, joints=[joint((0, 0, 0), {5: FREE})])
    played = Playback(shot)
    impulse = 1.5 * 4 / (1 + 0.8**2 / 1.0)
    assert played.velocity(1, 3)[1] == pytest.approx(4 - impulse, abs=0.05)
    assert np.linalg.norm(played.velocity(0, 3)) == pytest.approx(0.5 * 0.8 * impulse, rel=0.02)


def test_two_fixed_props_land_as_one():
    bodies = [block((0.2, 0.2, 0.2), (0, 0, 0.4)), block((0.6, 0.1, 0.1), (0.4, 0, 0.7), mass=9)]
    played = Playback(Shot([*bodies, floor()], 48, joints=[joint((0.1, 0, 0.5), {}, (0, 1))]))
    assert furthest(*(path(played, end, (0.7, 0, 0.7)) for end in (0, 1))) < HOLDS_WITHIN
    assert [played.mesh(end, 47)[:, 2].min() for end in (0, 1)] == pytest.approx([0, 0], abs=1e-3)


def test_a_joint_follows_its_anchor_and_lets_go_when_it_is_disabled():
    times = np.arange(193) / 8
    anchor = Trajectory(times, np.array([shifted((t * t / 200, 0, 0))[:3] for t in times]))
    fixed = joint((0, 0, 0), {}, anchor=anchor, enabled=np.arange(25) < 12)
    played = Playback(Shot([block((0.2, 0.2, 0.2), (0, 0, -0.3))], 25, joints=[fixed]))
    assert furthest(path(played, 0, (0, 0, 0))[:13], anchor.motions[:97:8, :, 3]) < HOLDS_WITHIN
    assert played.velocity(0, 24) == pytest.approx((FPS * 0.12, 0, -9.81 * 11.5 / FPS), abs=0.03)


@pytest.mark.parametrize(("mass", "holds"), [(9, True), (11, False)])
def test_a_joint_breaks_under_more_than_its_threshold(mass, holds):
    weak = joint((0, 0, 0), {}, breaking_impulses=(10 * 9.81 / 240, np.inf))
    played = Playback(Shot([block((0.2, 0.2, 0.2), (0, 0, 0), mass=mass)], 12, joints=[weak]))
    assert (played.centre(0, 11)[2] > -1e-3) == holds


@pytest.mark.parametrize("strength", [1.0, 0.4])
def test_what_hangs_from_an_avatar_keeps_to_it_and_drags_only_a_weak_one(strength):
    limb = leg(swinging, 16, pose_strength=strength, spacing=0.04, self_contact=False)
    tip = limb.vertices[:, 2].argmin()
    pivot = limb.vertices[tip]
    weight = block((0.1, 0.1, 0.1), pivot - (0, 0, 0.2), mass=5)
    hook = joint(pivot, POINT, (0, 1), passing=[(0, 1)])
    played = Playback(Shot([limb, weight], 16, joints=[hook]))
    tips = np.array([played.mesh(0, frame)[tip] for frame in range(16)])
    assert furthest(path(played, 1, pivot), tips) < 0.003
    assert played.greatest_offset(0) > 0.03 if strength < 1 else played.greatest_offset(0) == 0


def test_a_joint_that_cannot_be_simulated_is_refused_by_name():
    sound = joint((0, 0, 0), {})
    for bodies, wrong in (
        ([ball((0, 0, 0), kind="SOFT")], sound),
        ([ball((0, 0, 0))], replace(sound, ends=(0, 3))),
        ([ball((0, 0, 0))], replace(sound, stiffness=np.full(6, np.nan))),
    ):
        with pytest.raises(BakeError, match="'Joint'"):
            Baking(Shot(bodies, 2, joints=[wrong]))
