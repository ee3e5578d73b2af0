"""These run inside Blender, on the installed zip: `python tools/dev.py test --only blender`."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def scene(tmp_path):
    """An empty file, saved so that its caches go to the test's own folder."""
    from builders import new_file

    return new_file(tmp_path / "shot.blend")
