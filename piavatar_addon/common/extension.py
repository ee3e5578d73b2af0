"""The extension's name, version and folders, and how its classes join Blender."""

import tomllib
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType

import bpy

EXTENSION = __name__.rsplit(".", 3)[0]  # its name depends on its repository
NAME = "PIAvatar"  # that starts the name of each modifier, constraint and shape key that we add


def user_folder(name: str) -> Path:
    """The extension's own, which outlasts updates."""
    return Path(bpy.utils.extension_path_user(EXTENSION, path=name, create=True))


def addon_version() -> str:
    manifest = Path(__file__).parents[2] / "blender_manifest.toml"
    return str(tomllib.loads(manifest.read_text(encoding="utf-8"))["version"])


def register_classes(undo: ExitStack, classes: Iterable[type]) -> None:
    for kind in classes:
        bpy.utils.register_class(kind)
        undo.callback(bpy.utils.unregister_class, kind)


def classes_in(module: ModuleType) -> list[type]:
    """Those that are named as Blender asks, such as PIAVATAR_OT_check, in the file's order."""
    return [kind for name, kind in vars(module).items() if name.startswith("PIAVATAR_")]
