"""A character steps in Live as it does in a bake."""

import bpy
from bl_ext.user_default.piavatar.examples.kick import add_pitch
from bl_ext.user_default.piavatar.examples.shoving import add_shove, watch_player
from bl_ext.user_default.piavatar.examples.staging import add_player
from bl_ext.user_default.piavatar.piavatar_addon.live import running
from builders import go_to
from live.test_live import play, turn_on


def test_a_shoved_character_steps_and_comes_back():
    add_pitch()
    body = add_player("Player", pose_strength=0.6)[1]
    watch = watch_player(body, 72)
    add_shove(watch.animated[0], -0.4, 5.0, 28, 4)
    bpy.context.scene.frame_end = 72
    go_to(1)
    turn_on()
    try:
        watch.shown = play([body], watch.frames)
    finally:
        running.stop()
    assert [str(figure) for figure in watch.recovery() if not figure.holds] == []
