"""Live in real scenes. With no window, they take the steps of its timer and its handlers."""

import os
import signal
import time

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.errors import BakeError
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import world_positions
from bl_ext.user_default.piavatar.piavatar_addon.live import running
from bl_ext.user_default.piavatar.piavatar_addon.live.running import Live
from builders import (
    add_ball,
    add_floor,
    add_kick,
    add_leg,
    played,
    reopen,
    select,
    shown,
    simulate,
    snapshot,
)

PATIENCE = 300.0  # s, in which kernels may have to be compiled


@pytest.fixture(autouse=True)
def turned_off():
    yield
    running.stop()


def seen(obj):
    return world_positions(shown(obj).evaluated_get(bpy.context.view_layer.depsgraph))


def run_timer(is_done):
    deadline = time.monotonic() + PATIENCE
    while Live.session and not is_done(wait := running.tick()):
        assert time.monotonic() < deadline
        Live.next_frame = 0
        time.sleep(min(wait or 0, 0.002))


def settle():
    Live.is_edited, Live.next_look = True, 0
    run_timer(lambda wait: wait == running.IDLE)
    assert Live.session, Live.error
    bpy.context.view_layer.update()
    Live.session.show()


def turn_on():
    running.start(bpy.context)
    settle()


def step():
    bpy.context.view_layer.update()
    if Live.session.ask(is_playing=True):
        assert Live.session.collect(PATIENCE)
    Live.session.show()


def play(objects, frames):
    paths = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        step()
        paths.append(np.concatenate([seen(obj) for obj in objects]))
    return np.array(paths)


def size_of(offsets):
    return np.sqrt((offsets**2).sum(axis=-1).mean())


def test_it_plays_as_a_bake_does_and_changes_nothing(scene, tmp_path):
    _, leg, ball = add_kick()
    add_floor()
    frames, before = range(2, 13), snapshot()
    plain = played(leg, frames=frames)
    scene.frame_set(1)
    turn_on()
    live = play([leg, ball], frames)
    flesh, flight = live[:, : plain.shape[1]], live[:, plain.shape[1] :].mean(axis=1)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "live.blend"), copy=True)
    assert np.array_equal(played(leg, frames=frames), plain)  # which is what any script gets
    assert snapshot() == before
    step()
    assert np.allclose(seen(ball).mean(axis=0), ball.location, atol=1e-4)

    simulate()
    assert Live.session is None
    baked, baked_flight = played(leg, frames=frames), played(ball, frames=frames).mean(axis=1)
    assert size_of(flesh - baked) < 0.3 * size_of(baked - plain)
    travel = np.linalg.norm(baked_flight[-1] - baked_flight[0])
    assert travel > 0.5 and np.linalg.norm(flight[-1] - baked_flight[-1]) < 0.15 * travel
    reopen(tmp_path / "live.blend")
    assert snapshot() == before


def test_a_pose_that_is_not_keyed_is_kept_and_jiggles_until_it_settles(scene):
    rig, leg = add_leg()
    select(rig)
    rig.piavatar.bulge = 0
    scene.frame_set(6)
    thigh = rig.pose.bones["thigh"]
    thigh.rotation_euler.x = 0.25
    turn_on()
    assert thigh.rotation_euler.x == 0.25 and rig.piavatar.role == "NONE"
    thigh.rotation_euler.x = 0.5
    bpy.context.view_layer.update()
    plain = seen(leg)
    step()
    step()
    assert np.abs(seen(leg) - plain).max() > 2e-3
    settle()
    assert np.abs(seen(leg) - plain).max() < 3e-4 and not Live.session.ask()
    rig.piavatar.bulge = 1
    step()
    assert np.abs(seen(leg) - plain).max() > 1e-3
    running.stop()
    assert np.array_equal(seen(leg), plain) and thigh.rotation_euler.x == 0.5


def test_a_messy_rig_in_centimetres_is_pressed_by_a_collider_that_is_dragged(scene):
    rig, leg = add_leg()
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.rotation_euler.x = 0
    rig.piavatar.role, rig.scale, scene.unit_settings.scale_length = "AVATAR", [100] * 3, 0.01
    leg.modifiers.new("Subdivision", "SUBSURF").render_levels = 0
    leg.shape_key_add()
    belly = leg.shape_key_add()
    belly.value = 0
    for point in belly.data:
        point.co.y *= 1.3
    eyes = [bpy.data.objects.new("Eye", add_ball(role="NONE").data)]
    bpy.data.objects.remove(bpy.context.object)
    for eye in (eyes := [*eyes, eyes[0].copy()]):
        scene.collection.objects.link(eye)
        eye.parent, eye.parent_type, eye.parent_bone, eye.scale = rig, "BONE", "pelvis", [0.2] * 3
        eye.location = (0.15 - 0.3 * eyes.index(eye), -0.3, 0)
    fist = add_ball((0, 45, 130), role="COLLIDER")
    fist.scale = [100] * 3
    preferences = bpy.context.preferences.system
    preferences.use_gpu_subdivision = True
    turn_on()
    assert not preferences.use_gpu_subdivision

    belly.value = 1
    bpy.context.view_layer.update()
    plain, plain_eyes = seen(leg), [seen(eye) for eye in eyes]
    for y in np.linspace(45, 19.5 + 11 - 2.5, 8):  # where only the shape key reaches
        fist.location.y = y
        step()
    step()
    gaps = [np.linalg.norm(each - fist.location[:], axis=1).min() for each in (plain, seen(leg))]
    assert gaps[0] < 9 and gaps[1] > 10.6
    assert all(np.abs(seen(eye) - own).max() < 3 for eye, own in zip(eyes, plain_eyes, strict=True))
    running.stop()
    assert preferences.use_gpu_subdivision


@pytest.mark.parametrize("output", ["POINT_CACHE", "SHAPE_KEYS"])
def test_it_stands_in_for_a_bake(scene, output):
    rig, leg, ball = add_kick()
    scene.frame_end, frames = 8, range(2, 9)
    plain = played(leg, ball, frames=frames)
    simulate(output)
    baked, before = played(leg, ball, frames=frames), snapshot()
    rig.piavatar.jiggle = rig.piavatar.bulge = 0
    ball.location.x += 2
    plain[:, len(leg.data.vertices) :, 0] += 2
    scene.frame_set(7)
    turn_on()
    assert np.abs(play([leg, ball], [1, *frames])[1:] - plain).max() < 1e-4
    running.stop()
    ball.location.x -= 2
    assert np.array_equal(played(leg, ball, frames=frames), baked) and snapshot() == before


def test_it_outlasts_edits_and_undo_and_ends_with_its_worker_or_its_file(scene):
    _, leg, ball = add_kick()
    bpy.ops.ed.undo_push()
    turn_on()
    select(leg)
    bpy.ops.object.mode_set(mode="EDIT")
    running.tick()
    assert "Object Mode" in Live.status
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0, 0, 1.5))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(ball)
    bpy.ops.ed.undo_push()
    settle()
    assert [each.count for each in Live.session.followers] == [96 * 32 + 8]
    bpy.ops.ed.undo()
    settle()
    assert play([bpy.data.objects["Ball"]], range(2, 10))[-1, :, 1].mean() > 0.5

    process = Live.session.worker._process
    if os.name == "posix":  # playback goes on past a worker that is stuck, and queues nothing
        settle()
        process.send_signal(signal.SIGSTOP)
        for frame in (3, 4, 5):
            bpy.context.scene.frame_set(frame)
            Live.session.play_frame()
        assert Live.session.keeper.frame == 3
    process.kill()
    bpy.context.scene.frame_set(10)
    run_timer(lambda _: False)
    assert "The solver failed on 'Leg Rig', 'Ball'" in Live.error

    running.start(bpy.context)
    reopen()
    assert Live.session is None
    bpy.data.objects["Leg Rig"].piavatar.role = bpy.data.objects["Ball"].piavatar.role = "NONE"
    select()
    with pytest.raises(BakeError, match="nothing to simulate"):
        running.start(bpy.context)
