"""One process serves job after job, and is replaced whenever it cannot."""

import time
from dataclasses import replace
from pathlib import Path

import pytest
import warp as wp
from piavatar.engine.errors import BakeError
from piavatar.engine.runtime import worker_process
from piavatar.engine.runtime.child_process import ChildProcess
from piavatar.engine.runtime.protocol import IDLED, Home
from piavatar.engine.runtime.worker_process import spare
from piavatar.engine.shot import Shot
from scenes import ball

DROP = Shot([ball((0, 0, 0))], 4, device="cpu")
START = 'importlib.import_module("piavatar.engine.runtime.worker")'


@pytest.fixture
def home(tmp_path, monkeypatch):
    wp.init()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield Home("1", Path(wp.config.kernel_cache_dir).parent, tmp_path, tmp_path / "verdicts.json")
    spare.stop()


@pytest.fixture
def bake(home, tmp_path_factory):
    def baked(shot=DROP, meanwhile=lambda process: None):
        """Returns the process that finished it."""
        with ChildProcess("simulation.simulate", tmp_path_factory.mktemp("job"), "", home) as job:
            meanwhile(job._process)
            job.send("shot", shot)
            while job.is_running():
                time.sleep(0.01)
        return job._process

    return baked


def test_a_job_takes_over_a_worker_that_is_warming_up_and_leaves_it_for_the_next(bake, home):
    spare.warm(home, "simulation.warm_up", "cpu")
    process = spare.process
    assert bake() is bake() is process
    other = bake(replace(DROP, device=None))  # the first has hidden any GPU from itself
    assert other is not process and process.poll() is not None
    with pytest.raises(BakeError, match="frame range is empty"):
        bake(replace(DROP, frame_count=1))
    assert other.poll() is not None and spare.process is None


def test_an_idle_worker_ends_and_one_that_dies_as_it_is_taken_is_replaced(bake, home, monkeypatch):
    brief = worker_process.BOOTSTRAP.replace(START, f"{START}.LONGEST_IDLE = 0.5; {START}")
    monkeypatch.setattr(worker_process, "BOOTSTRAP", brief)
    spare.keep(doomed := worker_process.WorkerProcess(home))
    process = bake(meanwhile=lambda process: process.kill())
    assert process is not doomed
    assert process.wait(30) == IDLED


def test_a_worker_that_fails_to_warm_up_is_not_started_over_and_over(home):
    spare.warm(home, "missing.warm_up", None)
    process = spare.process
    assert process.wait(30) != IDLED
    spare.warm(home, "missing.warm_up", None)
    assert spare.process is process
