"""Match a Description, against a stand-in judge that sees how far a red ball has gone."""

import json
import socket
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.engine.judge.address import JudgeError, permitted_url
from bl_ext.user_default.piavatar.examples.paint import paint
from bl_ext.user_default.piavatar.piavatar_addon.common.extension import EXTENSION
from bl_ext.user_default.piavatar.piavatar_addon.common.preferences import this_judge
from bl_ext.user_default.piavatar.piavatar_addon.jobs.bug_report import bug_report
from bl_ext.user_default.piavatar.piavatar_addon.jobs.match_description import match_description
from bl_ext.user_default.piavatar.piavatar_addon.jobs.worker import Worker
from bpy_extras.object_utils import world_to_camera_view
from builders import add_ball, add_kick, played, positions, simulate, snapshot
from mathutils import Vector

sys.path.append(str(Path(__file__).parents[2] / "engine"))
from stand_in_judge import judging, stand_in

KEY = "sk-never-saved"


def red_place(pixels):
    """From the bottom left, in the picture's width and height."""
    rows, columns = np.nonzero(pixels[..., 0] > 2 * pixels[..., 2])
    return (columns.mean() + 0.5) / pixels.shape[1], 1 - (rows.mean() + 0.5) / pixels.shape[0]


BY_PLACE = judging(lambda pixels: 8 * red_place(pixels)[0] - 4, "far")


def files_with_key(folder):
    files = [*folder.rglob("*"), *Path(bpy.app.tempdir).rglob("*")]
    return [path for path in files if path.is_file() and KEY.encode() in path.read_bytes()]


def use_judge(port, timeout=60):
    preferences = bpy.context.preferences.addons[EXTENSION].preferences
    preferences.judge_address, preferences.judge_timeout = f"127.0.0.1:{port}", timeout
    return preferences


@contextmanager
def judged_by(answer, timeout=60):
    with stand_in(answer) as judge:
        use_judge(judge.server_port, timeout)
        yield judge


def wait_for_question(judge, steps):
    asked, deadline = len(judge.asked), time.monotonic() + 600  # it may have to compile
    while len(judge.asked) == asked:
        assert time.monotonic() < deadline
        next(steps)
        time.sleep(0.01)


def describe(scene, **settings):
    given = {"goal": "DESCRIPTION", "word": "far", "opposite": "near", **settings}
    for name, value in given.items():
        setattr(scene.piavatar, f"match_{name}", value)


def strip():
    return json.loads(bpy.context.scene.piavatar.match_trials)


def pixels_in(path):
    """As Blender reads the file."""
    image = bpy.data.images.load(path)
    pixels = np.reshape(image.pixels[:], (*image.size[:][::-1], 4))[::-1]
    bpy.data.images.remove(image)
    return pixels


@pytest.fixture
def balls(scene):
    """A striker, and the red ball that it sends toward +X."""
    scene.frame_end, scene.use_gravity = 4, False
    ball = add_ball((5, 0, 2), friction=0)
    paint(ball, (0.8, 0.01, 0.01))
    striker = add_ball((4.779, 0, 2), mass=1, velocity=(6, 0, 0), friction=0)
    striker.name = "Striker"
    bpy.ops.object.camera_add(location=(5.4, -3, 2.2), rotation=(np.pi / 2, 0.1, 0))
    scene.camera, scene.render.resolution_y = bpy.context.object, 480
    scene.camera.data.shift_y = -0.04
    describe(scene, body=ball, varied=striker, amount=0.6)
    return striker, ball


def test_the_mass_is_that_of_newtons_law_and_any_trial_can_be_picked(scene, balls):
    striker, ball = balls
    with judged_by(BY_PLACE):
        assert bpy.ops.piavatar.match_target() == {"FINISHED"}
    # The struck ball's speed is in proportion to m / (m + 2 kg).
    share = np.interp(0.6, (0, 1), (1 / 61, 30 / 32))
    assert striker.piavatar.mass == pytest.approx(2 * share / (1 - share), rel=0.1)
    trials, picked = strip()["trials"], strip()["picked"]
    assert trials[picked]["score"] == pytest.approx(0.61, abs=0.015)
    assert (trials[0]["score"], trials[-1]["score"]) == (0, 1)
    seen = world_to_camera_view(scene, scene.camera, Vector(positions(ball, 4).mean(axis=0)))
    assert red_place(pixels_in(trials[picked]["picture"])) == pytest.approx(seen[:2], abs=0.01)

    found, matched = striker.piavatar.mass, played(ball, frames=[4])
    bpy.ops.ed.undo_push()
    bpy.ops.piavatar.pick_trial("EXEC_DEFAULT", True, index=len(trials) - 1)
    assert (striker.piavatar.mass, strip()["picked"]) == (30, len(trials) - 1)
    assert (played(ball, frames=[4]) - matched)[..., 0].mean() > 0.2
    bpy.ops.ed.undo()
    assert (bpy.data.objects["Striker"].piavatar.mass, strip()["picked"]) == (found, picked)
    assert played("Ball", frames=[4]) == pytest.approx(matched)
    with pytest.raises(RuntimeError, match="has no trial 99"):
        bpy.ops.piavatar.pick_trial(index=99)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (judging(lambda pixels: red_place(pixels)[0], "far"), "cannot tell 'far' from 'near'"),
        (judging(lambda pixels: 8 * red_place(pixels)[0] - 12, "far"), "0% and 1% likely"),
        (lambda _: (200, {"choices": [{"logprobs": None}]}), "gives no log-probabilities"),
        (None, "took more than 0.5 s"),
    ],
)
def test_a_judge_that_is_no_use_changes_nothing_and_leaves_a_strip(scene, balls, answer, message):
    striker, ball = balls
    simulate()
    before = snapshot(), played(ball).tolist(), scene.piavatar.report
    with judged_by(answer, 60 if answer else 0.5), pytest.raises(RuntimeError, match=message):
        bpy.ops.piavatar.match_target()
    assert (snapshot(), played(ball).tolist(), scene.piavatar.report) == before
    assert striker.piavatar.mass == 1 and not bpy.data.images
    places = [red_place(pixels_in(trial["picture"]))[0] for trial in strip()["trials"]]
    assert len(places) == 7 and (np.diff(places) > 0).all()


def test_with_no_judge_or_camera_mass_and_stiffness_are_picked_by_eye(scene):
    rig, _, ball = add_kick()
    scene.frame_start, scene.frame_end = 6, 7
    describe(scene, quantity="BOTH", frames="FOUR")
    with socket.socket() as held:  # ours, and it takes no calls
        held.bind(("127.0.0.1", 0))
        use_judge(held.getsockname()[1])
        with pytest.raises(RuntimeError, match=r"does not answer.*pick a trial by eye"):
            bpy.ops.piavatar.match_target()
    assert (ball.piavatar.mass, rig.piavatar.stiffness, len(strip()["trials"])) == (2, 100, 9)
    quarter = pixels_in(strip()["trials"][0]["picture"])[:256, :256]
    (rows,) = np.nonzero((quarter[..., 0] > quarter[..., 2]).any(axis=1))  # of the leg
    assert 10 < rows.min() < 80 and 176 < rows.max() < 246
    bpy.ops.piavatar.pick_trial(index=6)
    assert (ball.piavatar.mass, rig.piavatar.stiffness) == (60, 2)


def test_cancelling_ends_the_wait_and_the_key_is_saved_nowhere(scene, balls, tmp_path, monkeypatch):
    before = snapshot()
    with judged_by(None) as judge:
        preferences = use_judge(judge.server_port, 3600)
        preferences.judge_key = KEY
        steps = match_description(bpy.context)
        wait_for_question(judge, steps)
        assert (progress := next(steps)).is_waiting and progress.text == "Waiting for the judge"
        (worker,) = Worker.running
        assert not files_with_key(tmp_path) and KEY not in str(worker._process.args)
        steps.close()
        assert worker._process.poll() is not None
    assert judge.asked[0][1] == f"Bearer {KEY}"
    assert snapshot() == before and len(strip()["trials"]) == 1
    bpy.ops.wm.save_mainfile(compress=False)
    assert KEY not in bug_report("AUTO", 0)
    monkeypatch.setenv("BLENDER_USER_CONFIG", str(tmp_path))
    bpy.ops.wm.save_userpref()
    assert str(judge.server_port).encode() in (tmp_path / "userpref.blend").read_bytes()
    preferences.judge_key = ""
    assert not files_with_key(tmp_path)


def test_a_worker_that_starts_again_is_given_the_goal_again(scene, balls):
    with judged_by(None) as judge, closing(match_description(bpy.context)) as steps:
        wait_for_question(judge, steps)
        next(steps)
        (worker,) = Worker.running
        worker._start_again()  # as after a GPU's failure
        wait_for_question(judge, steps)
        assert len(judge.asked) == 2 and judge.asked[0] == judge.asked[1]


def test_another_computer_is_permitted_only_while_blender_is_online():
    """It only decides, and connects to nothing."""
    preferences, system = use_judge(0), bpy.context.preferences.system
    preferences.judge_address = "judge.example"
    try:
        system.use_online_access = True
        assert permitted_url(this_judge()).hostname == "judge.example"
        system.use_online_access = False
        with pytest.raises(JudgeError, match="Allow Online Access"):
            permitted_url(this_judge())
    finally:
        system.use_online_access = False
        use_judge(0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opposite": "Far!"}, "Type a Word and its Opposite"),
        ({"body": None}, "choose the avatar or prop that is described"),
        ({"quantity": "BOTH"}, "'Ball' is rigid and has no stiffness"),
        ({"frames": "CURRENT"}, "nothing is simulated at frame 1"),
    ],
)
def test_a_description_that_cannot_be_searched_is_refused(scene, balls, settings, message):
    describe(scene, **settings)
    with judged_by(BY_PLACE) as judge, pytest.raises(RuntimeError, match=message):
        bpy.ops.piavatar.match_target()
    assert not judge.asked and not scene.piavatar.match_trials
