"""Esc, a killed worker and a full disk lose neither the earlier bake nor the finished frames."""

import time

import addon_utils
import bpy
import pytest
from bl_ext.user_default.piavatar.engine.errors import BakeError
from bl_ext.user_default.piavatar.engine.runtime.worker_process import spare
from bl_ext.user_default.piavatar.piavatar_addon.common.extension import EXTENSION
from bl_ext.user_default.piavatar.piavatar_addon.jobs.progress import run_to_end
from bl_ext.user_default.piavatar.piavatar_addon.jobs.simulate import simulate_avatar
from builders import add_ball, add_floor, add_kick, furthest, played, report, simulate, snapshot

FRAMES = (7, 20, 40)


def bake_until(frames):
    """Returns the job, its worker's process, and its last progress."""
    steps = simulate_avatar(bpy.context)
    while not ((progress := next(steps)).finished and progress.finished.done >= frames):
        time.sleep(0.002)
    return steps, steps.gi_frame.f_locals["worker"]._process, progress


def press_escape(steps, process):
    steps.close()


def kill(steps, process):
    process.kill()
    with pytest.raises(BakeError, match=r"'Leg Rig', 'Ball': it was killed.*frames are kept"):
        run_to_end(steps)


def fill_the_disk(steps, process):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit a running process")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    with pytest.raises(BakeError, match=r"could not write in .*too large.*frames are kept"):
        run_to_end(steps)


def test_a_bake_goes_on_from_where_it_was_interrupted(scene):
    rig, leg, ball = add_kick()
    add_floor()
    scene.frame_end, rig.piavatar.jiggle = 40, 0.5
    simulate()
    whole, before = played(leg, ball, frames=FRAMES), snapshot()
    assert report()["resumed_at"] is None
    bpy.ops.piavatar.forget_takes()
    for frames, interrupt in ((5, press_escape), (10, kill), (15, fill_the_disk)):
        steps, process, _ = bake_until(frames)
        interrupt(steps, process)
        assert process.poll() is not None
        assert snapshot() == before
        assert furthest(played(leg, ball, frames=FRAMES), whole) == 0
    simulate()
    assert report()["resumed_at"] >= 10
    assert furthest(played(leg, ball, frames=FRAMES), whole) == 0


def test_the_preview_shows_the_frames_that_the_bake_will_have(scene):
    _, leg, ball = add_kick()
    steps, _, progress = bake_until(8)
    previewed = [surface.vertices for surface in progress.finished.surfaces(8)]
    run_to_end(steps)
    for obj, vertices in zip((leg, ball), previewed, strict=True):
        assert furthest(played(obj, frames=[8])[0], vertices) < 1e-4


def test_a_worker_ends_when_its_blender_does(scene):
    add_kick()
    scene.frame_end = 400
    steps, process, _ = bake_until(1)
    process.orders.close()  # as the system does when Blender dies
    assert process.wait(10) == 1
    steps.close()


def test_blender_outlives_an_order_to_a_worker_that_has_died():
    add_ball((0, 0, 1))
    simulate()
    spare.process.kill()
    spare.process.wait()
    spare.process.order({})
    simulate()


def test_disabling_the_addon_leaves_nothing_behind():
    def handlers():
        lists = [each for each in bpy.app.handlers if isinstance(each, list)]
        return [f for each in lists for f in each if f.__module__.startswith(EXTENSION)]

    assert handlers()
    add_ball((0, 0, 1))
    simulate()
    process = spare.process
    assert process.poll() is None
    addon_utils.disable(EXTENSION)
    try:
        assert process.poll() is not None
        assert not handlers()
        assert "check" not in dir(bpy.ops.piavatar)
    finally:
        addon_utils.enable(EXTENSION)
