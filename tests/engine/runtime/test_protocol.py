"""One protocol carries shots and trees to a worker, and results back."""

import subprocess
import sys
import time

import numpy as np
import pytest
from piavatar.engine.errors import BakeError, MachineError
from piavatar.engine.io.array_files import FrameFile
from piavatar.engine.runtime.child_process import ChildProcess
from piavatar.engine.runtime.protocol import Home, load_record, save_record
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.tasks import SHOT_RECORDS
from piavatar.engine.trees.tree import Tree
from piavatar.engine.trees.wind_bake import RECORDS, bake_wind
from scenes import kicking, leg

TURNS = np.arange(1500)
POLE = np.c_[0.02 * np.cos(TURNS), 0.02 * np.sin(TURNS), TURNS / 300]


def result_of(task, tree, folder):
    home = Home("1", folder, folder, folder / "verdicts")
    with ChildProcess(task, folder, "'Pole'", home) as worker:
        worker.send("tree", tree)
        while worker.is_running():
            time.sleep(0.02)
        return worker.receive("wind", RECORDS)


def test_a_shot_arrives_whole_with_the_frames_that_were_written_as_it_was_read(tmp_path):
    body = leg(kicking, 3)
    body.animation.frames = FrameFile(tmp_path / "frames.npy", 3, len(body.vertices))
    for frame in range(3):
        body.animation.frames.append(body.vertices + frame)
    save_record(Shot([body], 3, quality="FINAL"), tmp_path, "shot")
    shot = load_record(tmp_path, "shot", SHOT_RECORDS, is_mapped=True)
    assert shot.quality == "FINAL"
    assert np.array_equal(shot.bodies[0].triangles, body.triangles)
    assert shot.bodies[0].animation.frames[2] == pytest.approx(body.vertices + 2)


def test_a_worker_bakes_the_same_wind_as_a_call(tmp_path):
    tree = Tree("Pole", POLE, generator="PHYSICAL")
    spectrum = result_of("trees.bake_wind", tree, tmp_path).spectrum
    assert spectrum.offsets(5) == pytest.approx(bake_wind(tree).spectrum.offsets(5), abs=1e-6)


def test_a_refused_request_and_an_unknown_task_reach_the_parent(tmp_path_factory):
    tree = Tree("Pole", POLE, generator="OTHER")
    with pytest.raises(BakeError, match=r"^'Pole' asks for a generator"):
        result_of("trees.bake_wind", tree, tmp_path_factory.mktemp("job"))
    with pytest.raises(MachineError, match="failed on 'Pole': AttributeError"):
        result_of("trees.other", tree, tmp_path_factory.mktemp("job"))


def test_a_trees_worker_does_not_import_warp():
    script = "import sys, piavatar.engine.runtime.worker, piavatar.engine.trees.tasks\n"
    subprocess.run([sys.executable, "-c", script + "assert 'warp' not in sys.modules"], check=True)
