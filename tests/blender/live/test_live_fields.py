"""Live feels force fields as they are added and edited."""

import bpy
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.live import running
from builders import add_ball
from live.test_live import play, turn_on


def test_a_field_that_is_added_blows_a_prop_until_it_is_hidden(scene):
    scene.use_gravity = False
    ball = add_ball(wait_for_touch=False)
    scene.frame_set(1)
    try:
        turn_on()
        bpy.ops.object.effector_add(type="WIND")
        wind = bpy.context.object
        wind.field.strength, wind.field.flow = 48, 0
        play([ball], range(2, 8))
        wind.hide_set(True)
        heights = play([ball], range(8, 11)).mean(axis=1)[:, 2]
    finally:
        running.stop()
    assert 24 * (heights[2] - heights[1]) == pytest.approx(48 / 24 / 2.0 * 6 / 24, rel=0.02)
