"""A shot that is fed one pose at a time."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.bake import bake
from piavatar.engine.contact.arrays import POOLS
from piavatar.engine.kinematics.skinning import matrices_at
from piavatar.engine.live.following import REBUILD_DELAY, LiveShot
from piavatar.engine.live.messages import Moment, Pose, as_bytes, from_bytes
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.solver import Solver
from scenes import ball, floor, leg, leg_pose, shifted

COARSE = {"spacing": 0.03, "jiggle": 1.0, "bulge": 1.0}
STILL = np.eye(3, 4)[None]


def swing(time):
    """From rest, and far past the range that a hip and a knee are first guessed to have."""
    share = (1 - np.cos(9 * time)) / 2
    return leg_pose(1.4 * share, -1.5 * share, (0, 0, 0.1 * share))


def live_shot(*bodies):
    """It is told nothing of the animation but its first pose."""

    def first(body):
        if not (animation := body.animation):
            return body
        known = replace(animation, times=np.zeros(1), matrices=animation.matrices[:1])
        return replace(body, animation=replace(known, frames=body.vertices[None]))

    return LiveShot(Shot(list(map(first, bodies)), 2))


def pose_of(body, frame, **settings):
    return Pose(matrices_at(body.animation, np.array([frame]))[0], list(settings.items()))


def offsets_after(live, body, frame, *others, is_jump=False, frames=1, **settings):
    moment = Moment([pose_of(body, frame, **settings), *others], frames=frames, is_jump=is_jump)
    return live.advance(moment).values[0] - live.motions[0].positions()


def size_of(offsets):
    return np.sqrt((np.asarray(offsets) ** 2).sum(axis=-1).mean())


def test_its_jiggle_is_that_of_a_bake():
    body = leg(swing, 20, spacing=0.03, jiggle=1.0)
    baked = np.array([own.values[-1] for (own,) in bake(Shot([body], 20, device="cpu"))])
    live = live_shot(body)
    offsets = [offsets_after(live, body, frame, bulge=0.0) for frame in range(1, 20)]
    assert np.abs(baked).max() > 0.004
    assert size_of(offsets - baked) < 0.25 * size_of(baked)


def test_flesh_settles_on_a_pose_that_is_held_and_then_says_so():
    body = leg(swing, 10, **COARSE)
    live = live_shot(body)
    for frame in range(1, 9):
        moving = live.advance(Moment([pose_of(body, frame, bulge=0.0)]))
    held = [live.advance(Moment([pose_of(body, 8)])) for _ in range(40)]
    assert not moving.is_still and not held[3].is_still and held[-1].is_still
    assert np.abs(held[-1].values[0] - live.motions[0].positions()).max() < 2e-4


def test_a_jump_in_time_is_no_blow():
    body = leg(swing, 10, **COARSE)
    jumped, scrubbed = (
        [offsets_after(live, body, 4, is_jump=is_jump and not n, bulge=0.0) for n in range(3)]
        for live, is_jump in ((live_shot(body), True), (live_shot(body), False))
    )
    assert np.abs(jumped).max() < 1e-4 and np.abs(scrubbed).max() > 3e-3


def test_new_settings_give_the_tables_of_a_bake_and_no_pop():
    body, changes = leg(swing, 10, **COARSE), {"stiffness": 2e4, "mass": 20.0, "friction": 0.1}
    live, unchanged = live_shot(body), live_shot(body)
    for frame in range(1, 7):
        before = offsets_after(live, body, frame, bulge=0.0)
        offsets_after(unchanged, body, frame, bulge=0.0)
    solver, state = live.solver, live.solver.flesh.offsets.numpy().copy()
    live._take_settings([pose_of(body, 7, **changes)])
    assert live.solver is solver and solver.flesh.offsets.numpy().tobytes() == state.tobytes()

    fresh = Solver(Shot([replace(body, **changes)], 2, device="cpu"))
    for name in ("tissues", "cells", "materials", "node_inverse_masses", "bones"):
        own, right = (getattr(each.flesh, name).numpy().view("f") for each in (solver, fresh))
        assert np.allclose(own, right, rtol=1e-3, atol=1e-7), name
    assert np.allclose(*(each.skeletons.links.numpy()["mass"] for each in (solver, fresh)))
    softer, usual = offsets_after(live, body, 7), offsets_after(unchanged, body, 7)
    assert size_of(softer - usual) > 0.1 * size_of(before)
    again = live.advance(Moment([pose_of(body, 0)], is_jump=True, restarts=True))
    assert np.abs(again.values[0] - body.vertices).max() < 1e-4


def test_flesh_goes_on_through_a_setting_that_needs_a_new_solver():
    body = leg(swing, 14, **COARSE)
    live, unchanged = live_shot(body), live_shot(body)
    first = live.solver
    for frame in range(1, REBUILD_DELAY + 3):
        own = offsets_after(live, body, frame, squash_depth=0.02, bulge=0.0)
        usual = offsets_after(unchanged, body, frame, bulge=0.0)
        assert size_of(own - usual) < 0.02 * size_of(usual)
    assert live.solver is not first


def test_a_limp_avatar_falls_and_stands_again_at_a_restart():
    body = leg(**COARSE, self_contact=False)
    live = live_shot(body)
    offsets_after(live, body, 0)
    fallen = [offsets_after(live, body, 0, pose_strength=0.0) for _ in range(6)][-1]
    assert np.isclose(fallen[:, 2].mean(), -9.81 * (6 / 24) ** 2 / 2, rtol=0.1)
    again = live.advance(Moment([pose_of(body, 0, pose_strength=1.0)], restarts=True))
    assert np.abs(again.values[0] - body.vertices).max() < 1e-3


@pytest.mark.parametrize("kind", ["RIGID", "SOFT"])
def test_a_prop_waits_falls_is_carried_and_starts_again(kind, monkeypatch):
    monkeypatch.setitem(POOLS, "contacts", 2)  # so that it must make room before it starts again
    prop = ball((0, 0, 0.5), kind=kind, mass=4.0, stiffness=2e4, spacing=0.03)
    live = live_shot(prop, floor())

    def centre(place=(0, 0, 0), is_held=False, **more):
        poses = [Pose(shifted(place)[None, :3], [], is_held=is_held), Pose(STILL, [])]
        values = live.advance(Moment(poses, **more)).values[0]
        return values @ [0, 0, 0.5, 1] if kind == "RIGID" else values.mean(axis=0)

    assert np.allclose(centre(restarts=True, props_wait=True), (0, 0, 0.5), atol=2e-3)
    assert 0.05 < min(centre()[2] for _ in range(9)) < 0.2
    for x in (1.0, 1.05, 1.1, 1.1):
        assert np.allclose(centre((x, 0, 0), is_held=True), (x, 0, 0.5), atol=5e-3)
    assert [centre((1.1, 0, 0)) for _ in range(4)][-1][2] < 0.4
    assert np.allclose(centre((2, 0, 0), restarts=True, props_wait=True), (2, 0, 0.5), atol=2e-3)


def test_a_message_comes_through_whole():
    vertices = np.arange(12, dtype="f").reshape(4, 3)[::2]
    pose = Pose(STILL, [("mass", 2.5), ("pose_strength", np.ones((1, 3)))], vertices)
    (read,) = from_bytes(as_bytes(Moment([pose]))).poses
    assert np.array_equal(read.vertices, vertices) and read.vertices.dtype == vertices.dtype
    assert read.settings[0] == ["mass", 2.5] and read.settings[1][1].shape == (1, 3)
