"""These run inside Blender, on the installed zip: `python tools/dev.py test --only blender`."""

import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def scene(tmp_path):
    """An empty file, saved so that its caches go to the test's own folder."""
    from bl_ext.user_default.piavatar.piavatar_addon.common.extension import user_folder
    from builders import new_file

    shutil.rmtree(user_folder("unfinished"))  # or it would resume an earlier test's bake
    return new_file(tmp_path / "shot.blend")
