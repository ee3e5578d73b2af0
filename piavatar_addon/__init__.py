"""Everything that touches bpy, apart from drawing panels and declaring operators."""

from pathlib import Path

import bpy


def user_folder(name: str) -> Path:
    """The extension's own, which outlasts updates. Its package's name depends on its repository."""
    extension = __name__.rpartition(".")[0]
    return Path(bpy.utils.extension_path_user(extension, path=name, create=True))
