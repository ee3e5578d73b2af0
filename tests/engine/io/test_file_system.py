"""What Windows does differently with files. Where it is the same, these check the plain case."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import warp as wp
from piavatar.engine.errors import MachineError
from piavatar.engine.io.file_system import check_writable, patiently, put_in_place, staging_folder
from piavatar.engine.runtime.machine_notes import recall, remember

BUILD = """
import sys
import warp as wp
from piavatar.engine.runtime.kernel_paths import build, use_ascii_paths

@wp.kernel
def fill(values: wp.array[float]):
    values[wp.tid()] = 2.0

assert not build.warp_home.isascii()
use_ascii_paths()
assert (build.warp_home + wp.config.kernel_cache_dir).isascii()
wp.launch(fill, 1, [values := wp.zeros(1)])
assert values.numpy()[0] == 2
if wp.get_cuda_supported_archs():
    wp.compile_aot_module(sys.modules[__name__], arch=75, use_ptx=False)
"""


def test_a_file_that_is_held_for_a_moment_is_replaced(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).write_text(name)
    with open(tmp_path / "old") as scanner:
        threading.Timer(0.1, scanner.close).start()
        put_in_place(tmp_path / "new", tmp_path / "old")
    assert (tmp_path / "old").read_text() == "new"


def test_a_refusal_is_tried_again():
    refusals = [PermissionError(), PermissionError()]

    def action():
        if refusals:
            raise refusals.pop()
        return "done"

    assert patiently(action) == "done"


def test_a_staging_folder_has_the_rights_of_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with staging_folder(tmp_path) as staged:
        assert staged.stat().st_mode == (tmp_path / "plain").stat().st_mode
        (staged / "left").touch()
    assert not staged.exists()


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    assert check_writable(tmp_path / "not" / "yet", "'Leg'", "Move") == tmp_path
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(MachineError, match=r"'Leg' could not be written: .*file' is read-only"):
        check_writable(tmp_path / "file" / "cache", "'Leg'", "Move")


@pytest.mark.skipif(os.name != "nt", reason="only Windows has paths with no root")
def test_an_absent_drive_is_named():
    drive = next(f"{letter}:\\" for letter in "QRSTUV" if not os.path.exists(f"{letter}:\\"))
    with pytest.raises(MachineError, match=r"the drive of '.*cache' is not connected"):
        check_writable(Path(drive, "cache"), "'Leg'", "Move")


@pytest.mark.parametrize("text", ["", "[]", '{"version": 99, "entries": {"a": 1}}', "\0\xff"])
def test_notes_that_are_damaged_or_of_another_version_start_afresh(text, tmp_path):
    (path := tmp_path / "notes.json").write_text(text, encoding="latin-1")
    remember(path, "b", 2)
    assert recall(path) == {"b": 2}


def test_kernels_build_under_a_user_name_that_is_not_ascii(tmp_path):
    home, source = tmp_path / "José 木", Path(wp.__file__).parent
    shutil.copytree(source, home / "warp", ignore=shutil.ignore_patterns("tests", "examples"))
    (home / "script.py").write_text(BUILD)
    places = dict.fromkeys(("WARP_CACHE_PATH", "TMP", "TEMP", "TMPDIR"), str(home))
    subprocess.run(
        [sys.executable, "-X", "utf8", home / "script.py"], env=os.environ | places, check=True
    )
    assert list(home.glob("*/wp_*/*.cubin")) or not wp.get_cuda_supported_archs()
