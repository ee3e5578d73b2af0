"""Live carries props, and keeps their joints."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.hinges import join
from bl_ext.user_default.piavatar.piavatar_addon.live import running
from builders import add_empty, add_leg, furthest, go_to, only_when_touched, simulate, track
from live.test_live import play, settle, turn_on
from scenery import add_box, child_of, interpolate, key


@pytest.fixture(autouse=True)
def turned_off():
    yield
    running.stop()


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_throw_is_as_in_the_bake_each_time_that_it_is_played(is_baked):
    rig, leg = add_leg()
    rig.piavatar.role = "AVATAR"
    only_when_touched()
    crate = add_box("Crate", track(leg, [1])[0, 0], (0.1, 0.1, 0.1), "PROP")
    key(child_of(crate, rig, bone="shin"), "influence", {8: 1, 9: 0})
    frames = range(1, 13)
    simulate()
    baked = track(crate, frames)
    if not is_baked:
        bpy.ops.piavatar.clear_bake()
    go_to(1)
    turn_on()
    for _ in range(2):
        live = play([crate], frames)
        assert furthest(live[:8], baked[:8]) < 0.001
        assert furthest(live[-1], baked[-1]) < 0.3 * furthest(baked[-1], baked[7])


def test_a_keyed_prop_is_let_go_at_its_last_key():
    crate = add_box("Crate", (0, 0, 1), (0.1, 0.1, 0.1), "PROP")
    key(crate, "location", {1: (0, 0, 1), 7: (0.5, 0, 1)})
    interpolate(crate, "LINEAR")
    go_to(1)
    turn_on()
    path = play([crate], range(2, 13)).mean(axis=1)
    assert path[-1] == pytest.approx((11 / 12, 0, 1 - 9.81 / 2 * (5 / 24) ** 2), abs=0.005)


def test_a_joint_that_is_added_holds_and_follows_its_anchor():
    crate, hook = add_box("Crate", (0.3, 0, 1), (0.1, 0.1, 0.1), "PROP"), add_empty("Hook")
    key(hook, "location", {1: (0, 0, 1), 12: (0, 0.5, 1)})
    go_to(1)
    turn_on()
    join("POINT", (0, 0, 1), hook, crate)
    settle()
    for frame in range(2, 13):
        middle = play([crate], [frame])[0].mean(axis=0)
        assert furthest(middle, np.array(hook.location)) == pytest.approx(0.3, abs=0.005)
    assert middle[0] < 0


def test_props_fall_when_their_constraints_are_deleted_during_playback():
    carried, joined = (add_box("Crate", (x, 0, 1), (0.1, 0.1, 0.1), "PROP") for x in (0, 1))
    key(hand := add_empty("Hand"), "location", {1: (0, 0, 0), 12: (0, 0.1, 0)})
    go_to(1)
    child_of(carried, hand)
    join("FIXED", (1, 0, 1), hand, joined)
    turn_on()
    assert play([carried, joined], range(2, 6))[..., 2].min() > 0.949
    carried.constraints.clear()
    bpy.ops.rigidbody.constraint_remove()
    assert play([carried, joined], range(6, 12))[-1, :, 2].max() < 0.8
