"""These run inside Blender, on the installed zip: `python tools/dev.py test --only blender`."""

import sys
from pathlib import Path

import bpy
import pytest

sys.path.append(str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def scene(tmp_path):
    """An empty file, saved so that its caches go to the test's own folder."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.frame_end = 12
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    return bpy.context.scene
