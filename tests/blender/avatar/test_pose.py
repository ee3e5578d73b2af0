"""Pose Strength, Bake Pose to Action, and jiggle at the ends of the range."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.staging import key
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of
from builders import (
    add_kick,
    add_leg,
    furthest,
    only_when_touched,
    positions,
    select,
    shown,
    simulate,
    track,
)

FRAMES = range(1, 13)


def keys_of(action):
    return [(c.data_path, [point.co[:] for point in c.keyframe_points]) for c in curves_of(action)]


def test_a_bones_own_strength_lets_only_what_hangs_from_it_go():
    rig, leg = add_leg()
    rig.animation_data_clear()
    rig.pose.bones["thigh"].rotation_euler.x = 1.4
    rig.pose.bones["shin"].rotation_euler.x = -0.1
    key(rig.pose.bones["shin"], "piavatar_strength", {3: 1.0, 4: 0.0})
    select(rig)
    before = positions(leg, 1)
    only_when_touched()
    simulate()
    assert furthest(positions(leg, 3), before) < 1e-4
    after = positions(leg, 12)
    assert after[0, 2] < before[0, 2] - 0.25
    assert furthest(after[-1200:], before[-1200:]) < 0.02


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
@pytest.mark.parametrize("kind", ["keys", "constraint", "unkeyed"])
def test_the_baked_action_plays_the_tracked_pose_and_the_original_comes_back(kind, output):
    rig, leg, ball = add_kick(mass=8)
    rig.scale, rig.location.x = (1.02,) * 3, 0.01
    if kind == "constraint":
        limit = rig.pose.bones["shin"].constraints.new("LIMIT_ROTATION")
        limit.use_limit_x, limit.min_x, limit.max_x, limit.owner_space = True, -0.3, -0.1, "LOCAL"
    if kind == "unkeyed":
        rig.animation_data_clear()
        rig.pose.bones["thigh"].rotation_euler.x = rig.pose.bones["shin"].rotation_euler.x = -0.2
        ball.piavatar.velocity = (0, -5, 0)
    original = rig.animation_data and rig.animation_data.action
    keys, animated = original and keys_of(original), track(leg, [*FRAMES, 20])
    simulate(output)
    shin = slice(32 * 8, 32 * 25)
    simulated = track(leg, (1, 11, 12))[:, shin].mean(axis=1)
    assert furthest(track(leg, FRAMES), animated[:-1]) > 0.02
    select(leg)
    assert bpy.ops.piavatar.bake_pose() == {"FINISHED"}
    assert furthest(track(leg, (1, 11, 12))[:, shin].mean(axis=1), simulated) < 2e-3
    assert furthest(track(leg, FRAMES), animated[:-1]) > 0.02
    assert furthest(positions(leg, 20), animated[-1]) < 1e-5
    assert not bpy.ops.piavatar.bake_pose.poll()
    assert not original or keys_of(original) == keys
    rig.animation_data.action = None
    assert furthest(track(leg, [*FRAMES, 20]), animated) < 1e-5


def test_an_untouched_avatar_has_no_pose_to_bake():
    rig, _ = add_leg()
    select(rig)
    simulate()
    with pytest.raises(RuntimeError, match="'Leg Rig' never leaves its animation"):
        bpy.ops.piavatar.bake_pose()


def bouncing(first, last, **settings):
    rig, leg = add_leg()
    rig.animation_data_clear()
    for frame in range(first, last):
        key(rig, "location", {frame: (0, 0, 0.04 * np.sin(2 * np.pi * frame / 6))})
    for name, value in {"jiggle": 1.0, "flesh_preset": "JELLY", **settings}.items():
        setattr(rig.piavatar, name, value)
    select(rig)
    return leg


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_flesh_that_was_moving_before_the_range_is_already_jiggling(output):
    leg = bouncing(-40, 20)
    frames = (0, 1, 7)
    animated = track(leg, frames)
    simulate(output)
    before, first, later = track(shown(leg), frames) - animated
    assert furthest(before) < 1e-6
    assert furthest(first) > 2e-3
    assert furthest(first, later) < 0.1 * furthest(first)


def test_flesh_that_was_still_starts_at_rest():
    leg = bouncing(1, 20)
    bpy.context.scene.frame_end = 10  # so that it is no cycle
    animated, leg.parent.piavatar.bulge = positions(leg, 1), 0
    simulate()
    assert furthest(positions(leg, 1), animated) < 1e-6
