"""Auto's trial of a GPU, and what follows any failure. Real workers run it, on a stand-in."""

import json
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import warp as wp
from piavatar.engine.errors import BakeError, MachineError
from piavatar.engine.runtime import worker_process
from piavatar.engine.runtime.child_process import ChildProcess
from piavatar.engine.runtime.machine_notes import recall, remember
from piavatar.engine.runtime.protocol import Home, save_record
from piavatar.engine.shot import Shot
from piavatar.engine.simulation import gpu_trial
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.simulation.gpu_trial import Verdict, judge, run, size_of
from piavatar.engine.simulation.result_files import read_sample, read_times
from piavatar.engine.simulation.trial_shot import trial_shot
from scenes import ball, leg

KEY = "Stand-in, driver 580, PIAvatar 1"
FASTER = asdict(Verdict("", [1e4, 1e5], cpu=[3e-3, 2e-2], gpu=[1e-4, 2e-4]))
DROP = Shot([ball((0, 0, 0))], 4)


@pytest.fixture
def home(tmp_path):
    wp.init()
    kernels = Path(wp.config.kernel_cache_dir).parent
    return Home("1", kernels, tmp_path / "unfinished", tmp_path / "verdicts.json")


@pytest.fixture
def bake(home, tmp_path_factory, monkeypatch):
    """Returns the worker, once the ball has fallen as far as it should."""
    start = 'importlib.import_module("piavatar.engine.runtime.worker")'
    with_stand_in = worker_process.BOOTSTRAP.replace(start, f"import stand_in_gpu; {start}")
    monkeypatch.setattr(worker_process, "BOOTSTRAP", with_stand_in)
    monkeypatch.setattr(sys, "path", [*sys.path, Path("another add-on")])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def baked(shot=DROP, **plan):
        monkeypatch.setenv("STAND_IN", json.dumps(plan))
        worker_process.spare.stop()  # which has the last plan
        save_record(shot, folder := tmp_path_factory.mktemp("job"), "shot")
        with ChildProcess("simulation.simulate", folder, "'Ball'", home) as worker:
            while worker.is_running():
                time.sleep(0.02)
        results = Path(worker.facts["results"])
        last = read_sample(results, 0, len(read_times(results, 0)) - 1, (3, 4))
        assert last[2, 3] == pytest.approx(-9.81 / 2 * (3 / 24) ** 2, rel=0.05)
        return worker

    return baked


def test_a_gpu_that_agrees_and_is_faster_is_tried_once_for_each_version(bake, home):
    home.verdicts.write_text('{"version": 1, "entr')
    first, second = bake(slower="CPU"), bake(trial="crash")
    assert first.facts["device"] == second.facts["device"] == "the Stand-in"
    assert "on_trial" in first.facts and "on_trial" not in second.facts
    assert not first.warnings() + second.warnings()
    home.version = "2"
    later = bake(slower="GPU")
    assert (later.facts["device"], later.warnings()) == ("the CPU", [])
    assert list(recall(home.verdicts)) == [KEY, KEY[:-1] + "2"]


@pytest.mark.parametrize(
    ("fault", "words"), [("lose_gravity", "mm from the CPU's"), ("crash", "The GPU failed (it")]
)
def test_a_gpu_that_fails_its_trial_is_not_used_then_or_later(fault, words, bake):
    for worker in (bake(trial=fault, slower="CPU"), bake()):
        assert worker.facts["device"] == "the CPU"
        assert words in worker.warnings()[0]


def test_a_trial_that_found_the_gpu_full_is_not_held_against_it(bake, home):
    assert bake(trial="overfill").warnings() == ["The GPU ran out of memory, so the CPU was used"]
    assert not recall(home.verdicts)


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"bake": "fail_to_build"}, "The GPU failed (Exception: CUDA kernel build failed"),
        ({"bake": "lose_numbers"}, "The GPU failed ("),
        ({"bake": "hang", "patience": 1}, "The GPU stopped answering"),
        ({"driver": "crash"}, "The GPU failed (it"),
    ],
)
def test_after_any_failure_of_the_gpu_the_cpu_bakes_the_shot(plan, words, bake, home):
    remember(home.verdicts, KEY, FASTER)
    worker = bake(**plan)
    assert worker.facts["device"] == "the CPU"
    assert worker.warnings()[0].startswith(words)
    assert recall(home.verdicts) == {KEY: FASTER}


def test_a_gpu_that_was_asked_for_has_no_trial_and_its_failure_stops_the_bake(bake, home):
    with pytest.raises(MachineError, match=r"The GPU failed \(it .*Set the device to CPU"):
        bake(replace(DROP, device="cuda"), bake="crash")
    assert not home.verdicts.exists()


def test_a_bad_shot_is_not_blamed_on_the_gpu(bake, home):
    remember(home.verdicts, KEY, FASTER)
    with pytest.raises(BakeError, match=r"^'Ball' is too stiff"):
        bake(Shot([ball((0, 0, 0), kind="SOFT", stiffness=1e9, mass=0.01)], 4))


def test_small_shots_stay_on_the_cpu_when_the_gpu_is_slow_to_start_a_substep():
    verdict = Verdict("", [1e4, 5e4], cpu=[1e-3, 5e-3], gpu=[3e-3, 2.9e-3])
    assert [verdict.is_faster(size) for size in (1e3, 2e4, 4e4, 1e7)] == [False, False, True, True]


def test_a_shots_size_follows_its_particles():
    shots = [Shot([leg()], 2, quality=quality) for quality in ("DRAFT", "FINAL")]
    for shot in shots:
        assert 1 < size_of(shot) / sum(Baking(shot).particle_counts()) < 2


def test_the_trial_forgives_rounding_but_not_wrong_flesh_or_contact():
    shot, rng = replace(trial_shot(gpu_trial.SPACINGS[0]), device="cpu"), np.random.default_rng(0)
    limb, stone, jelly, floor = shot.bodies
    nudged = [
        replace(b, vertices=b.vertices + rng.normal(0, 1e-7, b.vertices.shape)) for b in shot.bodies
    ]
    right, rounded = run(shot), run(replace(shot, bodies=nudged, threads=3))
    assert np.abs(right.positions - rounded.positions).max() < gpu_trial.TOLERANCE / 5
    for wrong in (
        [limb, stone, replace(jelly, stiffness=jelly.stiffness / 2), floor],
        [limb, stone, jelly],
    ):
        assert judge([run(replace(shot, bodies=wrong))], [right]).fault


@pytest.mark.skipif(wp.is_cuda_available(), reason="this machine has a GPU")
def test_a_worker_starts_under_a_user_name_that_the_code_page_lacks(home, tmp_path):
    """Warp prints its cache's path as it starts, which is as far as this shot gets."""
    home.kernels = tmp_path / "木"
    save_record(replace(DROP, device="cuda"), tmp_path, "shot")
    worker = ChildProcess("simulation.check", tmp_path, "'Ball'", home)
    with pytest.raises(MachineError, match=r"^No NVIDIA card"), worker:
        while worker.is_running():
            time.sleep(0.02)
