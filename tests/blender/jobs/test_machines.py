"""A GPU that fails, the bug report, the command's paths, and what other add-ons leave in Python."""

import json
import sys
from pathlib import Path

import bpy
import pytest
from bl_ext.user_default.piavatar.engine.runtime import child_process, worker_process
from bl_ext.user_default.piavatar.piavatar_addon.jobs import command_line
from bl_ext.user_default.piavatar.piavatar_addon.jobs.bug_report import bug_report, verdicts_file
from builders import add_ball, positions, report, select


def test_the_bug_report_has_the_versions_the_device_and_the_last_error(scene, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, Path("another add-on")])
    add_ball((0, 0, 1))
    bpy.ops.piavatar.simulate_avatar()
    monkeypatch.setattr(
        child_process, "save_record", lambda _, to, name: (to / f"{name}.json").touch()
    )
    with pytest.raises(RuntimeError):
        bpy.ops.piavatar.simulate_avatar()
    text = bug_report("AUTO", 0)
    assert f"Blender: {bpy.app.version_string}" in text and "warp-lang 1." in text
    assert f"Last device: {report()['device']}" in text
    assert "The solver failed on 'Ball'" in text
    assert "in load_record" in text  # from the worker's own log
    assert f"{Path.home()}/" not in text
    assert bpy.ops.piavatar.copy_bug_report() == {"FINISHED"}


def test_a_bake_whose_gpu_crashes_is_made_on_the_cpu_and_says_so(monkeypatch):
    start = 'importlib.import_module("piavatar.engine.runtime.worker")'
    with_stand_in = worker_process.BOOTSTRAP.replace(start, f"import stand_in_gpu; {start}")
    monkeypatch.setattr(worker_process, "BOOTSTRAP", with_stand_in)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "engine")
    monkeypatch.setenv("STAND_IN", json.dumps({"slower": "CPU", "bake": "crash"}))
    ball = add_ball((0, 0, 0), wait_for_touch=False)
    try:
        bpy.ops.piavatar.simulate_avatar()
        assert "GPU trial: Stand-in, driver 580" in bug_report("AUTO", 0)
    finally:
        verdicts_file().unlink(missing_ok=True)
    assert report()["device"] == "the CPU"
    assert report()["warnings"][0].startswith("The GPU failed")
    assert "MachineError: The GPU failed" in bug_report("AUTO", 0)
    assert positions(ball, 12)[:, 2].mean() == pytest.approx(-9.81 / 2 * (11 / 24) ** 2, rel=0.02)


def test_the_gpu_can_be_tested_again():
    verdicts_file().write_text("{}")
    bpy.ops.piavatar.retest_gpu()
    assert not bpy.ops.piavatar.retest_gpu.poll()


def test_the_command_line_takes_paths_that_are_beside_the_open_file(tmp_path):
    add_ball((0, 0, 1))
    assert (
        command_line.main(["bake", "--save-as", "//out/baked.blend", "--report", "//out/r.json"])
        == 0
    )
    written = json.loads((tmp_path / "out" / "r.json").read_text())
    assert Path(written["file"]).samefile(tmp_path / "out" / "baked.blend")


def test_the_command_line_refuses_a_place_that_it_cannot_save_in_before_it_bakes(scene, tmp_path):
    select(add_ball((0, 0, 1)))
    (tmp_path / "file").touch()
    assert command_line.main(["bake", "--save-as", "//file/baked.blend"]) == command_line.MACHINE
    assert not scene.piavatar.report
