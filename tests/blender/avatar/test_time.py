"""Frame rates, ranges, distance and extremes."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.avatar.properties import BODY_SETTINGS
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of
from builders import (
    add_floor,
    add_kick,
    furthest,
    go_to,
    new_file,
    only_when_touched,
    played,
    positions,
    simulate,
    track,
)

SECONDS = np.array([0.1, 0.3, 0.4])


def retimed_kick(fps, base, first):
    """Half a second of the kick, from that frame on."""
    scene, (rig, leg, ball) = bpy.context.scene, add_kick()
    scene.render.fps, scene.render.fps_base, rate = fps, base, fps / base
    for curve in curves_of(rig.animation_data.action):
        for key in curve.keyframe_points:
            for point in (key.co, key.handle_left, key.handle_right):
                point.x = first + (point.x - 1) * rate / 24
    ends = scene.piavatar if first < 0 else scene
    scene.piavatar.use_range = first < 0
    ends.frame_end, ends.frame_start = first + round(rate / 3), first
    ends.frame_end = last = first + round(0.42 * rate)
    return leg, ball, first + SECONDS * rate, (first - 1, first, last + 1)


def test_the_motion_in_seconds_is_the_same_at_any_rate_and_from_any_frame(tmp_path):
    flights, skins = [], []
    for timing in ((24, 1, 1), (24, 1.001, 1001), (25, 1, -7), (30, 1, 1), (60, 1, 0)):
        new_file(tmp_path / "shot.blend")
        leg, ball, frames, plain = retimed_kick(*timing)
        animation = played(leg, ball, frames=plain)
        only_when_touched()
        simulate()
        assert furthest(played(leg, ball, frames=plain), animation) < 1e-5
        flights.append(track(ball, frames).mean(axis=1))
        skins.append(track(leg, frames))
    flown = furthest(flights[0][-1], flights[0][0])
    assert flown > 0.5
    # A frame at 60 a second would be a tenth of the flight.
    assert furthest(np.array(flights), flights[0]) < 0.04 * flown
    assert furthest(np.array(skins), skins[0]) < 0.01


def test_a_scene_far_from_the_origin_gives_the_same_motion(tmp_path):
    results = []
    for x in (0, 1000):
        new_file(tmp_path / "shot.blend")
        rig, leg, ball = add_kick()
        for obj in (rig, ball):
            obj.location.x += x
        simulate()
        results.append((played(leg) - (x, 0, 0), played(ball).mean(axis=1) - (x, 0, 0)))
    assert furthest(results[0][0], results[1][0]) < 0.005
    assert furthest(results[0][1], results[1][1]) < 0.03 * furthest(*results[0][1][[0, -1]])


def test_a_pose_that_teleports_sweeps_nothing_away():
    rig, leg, ball = add_kick(location=(5, 0, 0.8))
    rig.piavatar.bulge = 0
    for frame, rig.location.x in ((1, 0), (3, 0), (4, 10)):
        rig.keyframe_insert("location", frame=frame)
    animation = played(leg, ball, frames=(4, 5))
    simulate()
    assert furthest(played(leg, ball, frames=(4, 5)), animation) < 0.02


def set_sliders(obj, end):
    for name in BODY_SETTINGS:
        slider = obj.piavatar.bl_rna.properties[name]
        if slider.type == "FLOAT" and not slider.is_array:
            setattr(obj.piavatar, name, getattr(slider, end))


@pytest.mark.parametrize("ends", [("hard_min",) * 2, ("hard_max", "hard_min"), ("soft_max",) * 2])
@pytest.mark.parametrize("is_soft", [False, True])
def test_sliders_at_their_ends_give_finite_motion_or_a_refusal(ends, is_soft, scene):
    rig, leg, ball = add_kick(is_soft=is_soft, location=(0, -0.58, 0.42))
    add_floor()
    scene.frame_start, scene.frame_end = 2, 4
    for obj, end in zip((rig, ball), ends, strict=True):
        set_sliders(obj, end)
    try:
        simulate()
    except RuntimeError as error:
        assert "is too stiff" in str(error)
    assert np.abs(played(leg, ball, frames=(2, 3, 4))).max() < 5


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_frames_rendered_out_of_order_equal_the_viewport(output, scene):
    _, leg, ball = add_kick(mass=30)
    simulate(output)
    expected = {frame: played(leg, ball, frames=[frame])[0] for frame in (6.25, 6.75, 7, 9, 12)}
    rendered = {}

    class Witness(bpy.types.RenderEngine):
        bl_idname = bl_label = "WITNESS"

        def render(self, depsgraph):
            for frame in (12, 6.75, 9, 6.25, 7):
                self.frame_set(int(frame), frame % 1)
                objects = [obj.evaluated_get(depsgraph) for obj in (leg, ball)]
                rendered[frame] = [o.matrix_world @ v.co for o in objects for v in o.data.vertices]

    bpy.utils.register_class(Witness)
    bpy.ops.object.camera_add()
    scene.camera, scene.render.engine, scene.render.resolution_percentage = (
        bpy.context.object,
        "WITNESS",
        1,
    )
    go_to(1)
    try:
        bpy.ops.render.render()
    finally:
        bpy.utils.unregister_class(Witness)
    assert max(furthest(np.array(rendered[frame]), expected[frame]) for frame in expected) < 1e-5
    assert furthest(expected[12][-1], positions(ball, 1)[-1]) > 0.05
