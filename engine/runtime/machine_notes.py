"""Small versioned files about this machine. Losing one costs nothing but time."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..io.file_system import put_in_place, scratch_path

VERSION = 1


def recall(path: Path) -> dict[str, Any]:
    """Nothing if the file is missing, damaged or of another version."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads(path.read_bytes())
        if stored["version"] == VERSION:
            return dict(stored["entries"])
    return {}


def remember(path: Path, name: str, value: Any) -> None:
    stored = {"version": VERSION, "entries": recall(path) | {name: value}}
    with suppress(OSError):
        (partial := scratch_path(path.parent)).write_text(json.dumps(stored, indent=2))
        put_in_place(partial, path)
