"""A pair of tongs squeezes a prop, and lifts it by friction."""

import numpy as np
import pytest
from piavatar.engine.collision.tuning import SQUEEZE
from piavatar.engine.geometry.vectors import smoothstep
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.baking import Baking
from scenes import FPS, Playback, animate, ball, box, capsule, shifted

RADIUS, HALF_WIDTH, LIFT = 0.05, 0.12, 0.1  # m
SQUEEZED, LIFTED, RELEASED, FRAMES = 4, 14, 24, 31
CENTRE = np.array([0, 0, 0.55])


def tongs(depth, sides=(1, -1), is_closed=False, **settings):
    """Two arms that hang from a trunk, and end that far into what is between them."""
    arm, arm_faces = capsule(RADIUS, 0.5, 1.0, step=0.025)
    trunk, trunk_faces = capsule(0.13, 1.1, 1.3, step=0.04)
    ways = np.array([(1, 0, 0), (-1, 0, 0)])
    shoulders = (HALF_WIDTH + RADIUS) * ways
    vertices = np.r_[trunk, arm + shoulders[0], arm + shoulders[1]]
    triangles = np.r_[trunk_faces, arm_faces + len(trunk), arm_faces + len(trunk) + len(arm)]
    bones = np.repeat([0, 1, 2], [len(trunk), len(arm), len(arm)])[:, None] * [1, 0, 0, 0]

    def pose(time):
        frame = time * FPS
        closed = max(smoothstep(0, SQUEEZED, frame), is_closed)
        closed -= smoothstep(RELEASED, RELEASED + 2, frame)
        up = np.array([0, 0, LIFT * smoothstep(SQUEEZED + 2, LIFTED, frame)])
        gaps = [0.02 - (0.02 + depth) * closed * (way[0] in sides) for way in ways]
        return [
            shifted(up),
            *(shifted(up + gap * way) for gap, way in zip(gaps, ways, strict=True)),
        ]

    weights = np.tile([1.0, 0, 0, 0], (len(bones), 1))
    heads = [(0, 0, 1.2), *np.add(shoulders, (0, 0, 1))]
    vertices, animation = animate(vertices, pose, FRAMES, [-1, 0, 0], heads, bones, weights)
    return Body("Tongs", "AVATAR", vertices, triangles, animation, spacing=0.03, **settings)


def crate(mass=1.0, ahead=0.0, **settings):
    mesh = box((2 * HALF_WIDTH, 0.2, 0.2), np.add(CENTRE, (0, ahead, 0)))
    return Body("Box", "RIGID", *mesh, mass=mass, **settings)


def shot_of(avatar, prop, **settings):
    table = box((0.1, 0.3, 0.02), (0, 0, prop.vertices[:, 2].min() - 0.01))
    return Shot([avatar, prop, Body("Table", "COLLIDER", *table)], FRAMES, **settings)


def slip(played, first=SQUEEZED + 2):
    """The furthest that a point of the prop moves against the arms' tips, m."""
    tips = played.bodies[0].vertices[:, 2] < 0.6
    start, end = (
        played.mesh(1, frame) - played.mesh(0, frame)[tips].mean(axis=0)
        for frame in (first, RELEASED)
    )
    return np.linalg.norm(end - start, axis=1).max()


@pytest.mark.parametrize("depth", [0.003, 0.025])
def test_a_box_that_is_held_off_centre_neither_slips_nor_turns_and_drops_cleanly(depth):
    played = Playback(shot_of(tongs(depth), crate(ahead=0.03)))
    assert slip(played) < 0.004
    assert played.centre(1, RELEASED)[2] == pytest.approx(CENTRE[2] + LIFT, abs=0.01)
    before, after = played.velocity(1, RELEASED + 2), played.velocity(1, RELEASED + 3)
    assert before[:2] == pytest.approx([0, 0], abs=0.03)
    assert (after - before)[2] * FPS == pytest.approx(-9.81, rel=0.01)


def test_a_ball_is_held_too():
    assert slip(Playback(shot_of(tongs(0.008), ball(CENTRE, HALF_WIDTH, mass=1.0)))) < 0.004


def test_a_shot_may_start_with_the_box_in_its_grip():
    shot = Shot([tongs(0.008, is_closed=True), crate()], FRAMES)
    assert slip(Playback(shot), first=0) < 0.01


@pytest.mark.parametrize(("share", "is_lifted"), [(0.5, True), (2.0, False)])
def test_it_lifts_what_coulomb_friction_can(share, is_lifted):
    avatar, friction = tongs(0.006, mass=40.0, friction=0.2), 0.2
    greatest = 2 * friction * SQUEEZE * avatar.mass / 9.81
    played = Playback(shot_of(avatar, crate(share * greatest, friction=friction)))
    assert slip(played) < 0.005 if is_lifted else slip(played) > 0.8 * LIFT


@pytest.mark.parametrize(
    ("avatar", "prop"),
    [(tongs(0.01), crate(friction=0.0)), (tongs(-0.002), crate()), (tongs(0.01, [1]), crate())],
    ids=["no friction", "no touch", "one side"],
)
def test_nothing_else_is_lifted(avatar, prop):
    assert Playback(shot_of(avatar, prop)).centre(1, RELEASED)[2] < CENTRE[2] + 0.001


def test_a_checkpoint_holds_the_grip():
    shot = shot_of(tongs(0.006), crate(), threads=2)
    whole, resumed = Baking(shot), Baking(shot)
    for _ in range(LIFTED - 3):
        whole.step()
    assert resumed.restore(whole.snapshot())
    assert np.array_equal(resumed.step()[1].values, whole.step()[1].values)
