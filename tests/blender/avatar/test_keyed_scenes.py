"""Stretched time, and whatever else is keyed, driven or set apart from the bodies' motion."""

import bpy
import numpy as np
import pytest
from builders import (
    BALL_RADIUS,
    add_ball,
    add_floor,
    add_kick,
    add_leg,
    furthest,
    played,
    positions,
    select,
    shown,
    simulate,
    snapshot,
)
from scenery import TOP, add_box, add_shelf, bottom, centre, drop_ball, key, read, rendered


def stretch(scene, old, new, last):
    scene.render.frame_map_old, scene.render.frame_map_new, scene.frame_end = old, new, last


def test_a_paddle_pushes_a_ball_in_stretched_time(scene):
    paddle = add_box("Paddle", (-0.4, 0, 0), (0.1, 0.6, 0.6), "COLLIDER")
    key(paddle, "location", {1: (-0.4, 0, 0), 10: (0.6, 0, 0)})
    ball = add_ball((0, 0, 0), bounce=0)
    scene.use_gravity = False
    stretch(scene, 100, 200, 20)
    simulate()
    gaps = [
        positions(ball, frame)[:, 0].min() - positions(paddle, frame)[:, 0].max()
        for frame in np.arange(1, 20, 0.25)
    ]
    assert abs(min(gaps)) < 0.005


@pytest.mark.parametrize(("output", "new"), [("POINT_CACHE", 150), ("SHAPE_KEYS", 50)])
def test_stretched_time_plays_the_same_kick_slower_or_faster(output, new, scene):
    rig, leg, ball = add_kick(mass=30, wait_for_touch=False, location=(0, 0.18, 0.4))
    times, scene.frame_start = np.array([4, 6.4, 8]), 2
    scene.frame_end = 8
    simulate(output)
    plain = played(leg, frames=times), played(ball, frames=times).mean(axis=1)
    stretch(scene, 100, new, 8 * new // 100)
    scene.frame_start = 2 * new // 100
    simulate(output)
    times = times * new / 100
    assert furthest(played(leg, frames=times), plain[0]) < 0.01
    assert furthest(played(ball, frames=times).mean(axis=1), plain[1]) < 0.02

    struck = played(leg, frames=[8 * new / 100])
    select(rig)
    bpy.ops.piavatar.bake_pose()
    assert furthest(played(leg, frames=[8 * new / 100]).mean(axis=1), struck.mean(axis=1)) < 0.003


def test_simplify_leaves_the_dent_in_the_render_and_in_the_viewport(scene):
    rig, leg = add_leg()
    rig.piavatar.role, rig.piavatar.stiffness, scene.frame_end = "AVATAR", 10, 5
    rig.animation_data_clear()
    leg.modifiers.new("Coarse", "DECIMATE").ratio = 0.4
    leg.modifiers.new("Subdivision", "SUBSURF").render_levels = 2
    leg.modifiers.move(0, 2)
    press = add_box("Press", (0, -0.25, 1.3), (0.1, 0.1, 0.1), "COLLIDER")
    key(press, "location", {1: (0, -0.25, 1.3), 4: (0, -0.17, 1.3)})
    scene.render.use_simplify, scene.render.simplify_subdivision = True, 1
    before, plain = snapshot(), (rendered([5])[0]["Leg"], positions(leg, 5))
    simulate()
    dents = furthest(rendered([5])[0]["Leg"], plain[0]), furthest(positions(leg, 5), plain[1])
    assert min(dents) > 0.012
    assert scene.render.simplify_subdivision == 1
    scene.render.use_simplify = False
    assert furthest(positions(leg, 5), plain[0]) == pytest.approx(dents[0], abs=1e-5)
    select(rig)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_gravity_that_is_keyed_off_leaves_a_ball_coasting(scene):
    ball, scene.frame_end = add_ball((0, 0, 0), wait_for_touch=False), 18
    key(scene, "use_gravity", {1: True, 12: False})
    simulate()
    seconds = 11 / 24
    assert centre(ball, 12)[2] == pytest.approx(-4.905 * seconds**2, abs=0.01)
    assert centre(ball, 18)[2] - centre(ball, 12)[2] == pytest.approx(-9.81 * seconds / 4, abs=0.01)


def test_driven_gravity_is_read_at_each_frame(scene):
    add_ball()
    scene.driver_add("gravity", 0).driver.expression = "frame"
    assert read().shot.gravity[:, 0] == pytest.approx(np.arange(1, 13))


def test_a_ball_falls_once_its_shelf_is_keyed_away_but_rests_on_one_that_is_always_hidden():
    shelves, balls = [add_shelf(x) for x in range(5)], [drop_ball(x) for x in range(5)]
    for shelf, flags in zip(
        shelves, (["render"], ["viewport"], ["render", "viewport"]), strict=False
    ):
        for flag in flags:
            key(shelf, f"hide_{flag}", {1: False, 6: True})
    shelves[3].hide_render = shelves[3].hide_viewport = True
    key(shelves[4], "hide_render", {1: True, 8: False})
    before = snapshot()
    simulate()
    assert [bottom(ball, 6) for ball in balls[:4]] == pytest.approx([TOP] * 4, abs=0.003)
    fallen = TOP - 4.905 * (6 / 24) ** 2
    assert [bottom(ball, 12) for ball in balls[:4]] == pytest.approx([fallen] * 3 + [TOP], abs=0.02)
    assert bottom(balls[4], 12) < TOP - 0.9
    select(*balls)
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


@pytest.mark.parametrize("is_soft", [False, True])
def test_a_prop_starts_from_where_and_when_it_appears(is_soft):
    ball = add_ball((0, 0, 0), wait_for_touch=False, is_soft=is_soft)
    key(ball, "location", {1: (0, 0, 0), 5: (1, 0, 0)})
    key(ball, "hide_render", {1: True, 6: False})
    simulate()
    assert centre(ball, 6) == pytest.approx((1, 0, 0), abs=0.003)
    assert centre(ball, 12) == pytest.approx((1, 0, -4.905 / 16), abs=0.01)


def test_a_generated_copy_comes_and_goes_in_place_of_its_original(scene):
    ball = add_ball(is_soft=True)
    ball.modifiers.new("Smooth", "SMOOTH")
    key(ball, "hide_render", {1: False, 6: True})
    before = snapshot()
    simulate("SHAPE_KEYS")
    assert [list(each) for each in rendered([3, 8])] == [[shown(ball).name], []]
    assert read().shot.bodies[0].presence.tolist() == [True] * 5 + [False] * 7
    select(shown(ball))
    bpy.ops.piavatar.clear_bake()
    assert snapshot() == before


def test_what_a_script_has_just_set_counts():
    rig, leg = add_leg()
    floor = add_floor()
    floor["level"] = 0.0
    driver = floor.driver_add("location", 2).driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path, driver.expression = floor, '["level"]', "var"
    standing = positions(leg, 12)[:, 2].max()
    rig.piavatar.role, rig.piavatar.pose_strength, floor["level"] = "AVATAR", 0, -5.0
    simulate()
    assert positions(leg, 12)[:, 2].max() < standing - 0.5
    assert bottom(leg, 12) < -0.3 - BALL_RADIUS
