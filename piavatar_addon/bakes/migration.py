"""Bring what earlier releases stored up to date, so that no other module asks for its version.

`records_of` passes every record through here. A load handler would miss those that are appended or
linked later, reloaded with their library or brought back by undo, and a file that was already open
when the add-on was enabled.
"""

from typing import Any

from ...engine.errors import BakeError

NO_INPUTS = "[[], {}]"  # of no version, so never compared: see `staleness`
# Each item that an earlier release left out, with the value that it meant. The others that came
# with version 2, such as hiding drivers and collision groups, are absent wherever they are unused.
ADDED = {"id": "", "inputs": NO_INPUTS, "stretch": 1.0}
ADDED_TO_WIND = {"branches": b"", "plants": b"", "still": b"", "generator": ""}


def migrated(record: Any) -> Any:
    """In place; for linked data, in memory only. It keeps its version, and so its old readers."""
    for name, value in (ADDED | ADDED_TO_WIND if "wind" in record else ADDED).items():
        if name not in record:
            record[name] = value
    return record


def refuse_newer(name: str, stored: Any, version: int) -> None:
    if stored["version"] > version:
        raise BakeError(f"'{name}' was baked by a newer PIAvatar: update the add-on")
