"""Bakes that follow each other in one Blender: the worker, retakes, and caches made on the way."""

import sys

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.runtime.worker_process import spare
from bl_ext.user_default.piavatar.piavatar_addon.avatar.writing import skinned_cache
from bl_ext.user_default.piavatar.piavatar_addon.jobs.progress import run_to_end
from bl_ext.user_default.piavatar.piavatar_addon.jobs.simulate import simulate_avatar
from builders import add_floor, add_kick, furthest, played, report, simulate


@pytest.fixture
def made_on_the_way(monkeypatch):
    """The caches that needed no conversion afterward."""
    made, finish = [], skinned_cache.SkinnedCache.finish
    monkeypatch.setattr(
        skinned_cache.SkinnedCache, "finish", lambda *both: made.append(both[0]) or finish(*both)
    )
    return made


def test_a_longer_range_and_a_late_key_keep_the_earlier_frames_and_equal_a_whole_bake(scene):
    rig, leg, ball = add_kick()
    add_floor()
    shin, frames = rig.pose.bones["shin"], (6.3, 20, 29.5, 33.4, 36)
    scene.frame_end = 30
    shin.keyframe_insert("rotation_euler", frame=31)
    simulate()
    process, scene.frame_end = spare.process, 36
    simulate()
    assert report()["resumed_at"] == 29
    before = played(leg, ball, frames=frames)
    shin.rotation_euler.x = -1.4
    shin.keyframe_insert("rotation_euler", frame=35)
    outcome = run_to_end(simulate_avatar(bpy.context))
    assert report()["resumed_at"] in (29, 30)
    assert f"Frames up to {report()['resumed_at']} were kept" in outcome.text
    retake = played(leg, ball, frames=frames)
    bpy.ops.piavatar.forget_takes()
    simulate()
    assert report()["resumed_at"] is None
    assert furthest(played(leg, ball, frames=frames), retake) == 0 < furthest(before, retake)
    assert spare.process is process
    assert "warp" not in sys.modules


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_a_cache_that_is_made_on_the_way_equals_one_that_is_measured_afterward(
    output, made_on_the_way, monkeypatch
):
    rig, leg, _ = add_kick(mass=0.45)
    rig.rotation_euler.z, rig.hide_viewport, leg.scale = 0.2, True, (1.1, 0.9, 1)
    simulate(output)
    quick = played(leg)
    monkeypatch.setattr(skinned_cache, "SKINNING_ERROR", -1)
    simulate(output)
    assert len(made_on_the_way) == 1
    assert furthest(played(leg), quick) < 2e-4


def test_flesh_that_goes_far_is_measured_afterward_only_where_its_bones_were_not_read(
    scene, made_on_the_way, monkeypatch
):
    rig, leg, _ = add_kick(mass=0.45)
    rig.piavatar.pose_strength, frames = 0, np.arange(1, scene.frame_end, 0.2)
    simulate()
    quick = played(leg, frames=frames)
    (cache,) = made_on_the_way
    assert cache.rough
    monkeypatch.setattr(skinned_cache, "SKINNING_ERROR", -1)
    simulate()
    assert len(made_on_the_way) == 1
    assert furthest(played(leg, frames=frames), quick) < 2e-4


def test_a_mesh_that_more_than_its_bones_moves_is_measured_afterward(made_on_the_way):
    _, leg, _ = add_kick(mass=0.45)
    leg.shape_key_add()
    (key := leg.shape_key_add()).data[100].co.x += 0.002
    for frame, key.value in ((10, 0), (11, 1), (12, 0)):
        key.keyframe_insert("value", frame=frame)
    simulate()
    assert not made_on_the_way
    leg.data.shape_keys.animation_data_clear()
    simulate()
    assert made_on_the_way
