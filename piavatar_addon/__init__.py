"""Everything that touches bpy, apart from drawing panels and declaring operators."""

from pathlib import Path

import bpy

EXTENSION = __name__.rpartition(".")[0]  # its name depends on its repository


def user_folder(name: str) -> Path:
    """The extension's own, which outlasts updates."""
    return Path(bpy.utils.extension_path_user(EXTENSION, path=name, create=True))
