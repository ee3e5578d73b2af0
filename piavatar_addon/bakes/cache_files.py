"""Where point caches go, how they follow a .blend file, and when a replaced one can be deleted.

A file that any saved .blend file may play is never deleted. The rest are kept for as long as undo
can reach them: until another file is opened, or Blender quits.
"""

import os
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import bpy

from ...engine.io.file_system import discard, put_in_place
from ..common.extension import user_folder
from ..common.preferences import this_machine
from .record import modifiers_of, records_of

CACHE_FOLDER = "piavatar_cache"
never_saved: set[Path] = set()
moving: list[tuple[bpy.types.Modifier, str]] = []  # during a save, with the paths that they had


def file_name_for(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")[:40]


def resolved(stored: str) -> Path:
    return Path(os.path.normpath(bpy.path.abspath(stored)))


def cache_of(modifier: bpy.types.Modifier) -> Path:
    library = modifier.id_data.library
    return resolved(bpy.path.abspath(modifier.filepath, library=library))


def usual_folder() -> str:
    """As a .blend file stores it. One that is not saved yet uses the extension's own."""
    return f"//{CACHE_FOLDER}" if bpy.data.filepath else str(user_folder(CACHE_FOLDER))


def cache_folder() -> str:
    chosen = this_machine().cache_folder
    return chosen if chosen and (bpy.data.filepath or chosen[:2] != "//") else usual_folder()


def new_cache_path(obj: bpy.types.Object) -> Path:
    """Never that of an earlier bake, which another file may still play."""
    path = resolved(cache_folder()) / f"{file_name_for(obj.name)}_{uuid.uuid4().hex[:12]}.pc2"
    path.parent.mkdir(parents=True, exist_ok=True)
    never_saved.add(path)
    return path


def stored_path(path: Path) -> str:
    return f"{cache_folder().rstrip('/' + os.sep)}/{path.name}"


def own_modifiers() -> list[bpy.types.Modifier]:
    local = [obj for obj in bpy.data.objects if not obj.library]
    records = [(obj, record) for obj in local for record in records_of(obj).values()]
    found = [modifier for obj, record in records for modifier in modifiers_of(obj, record)]
    return [modifier for modifier in found if modifier.type == "MESH_CACHE"]


def unplayed() -> set[Path]:
    modifiers = (modifier for obj in bpy.data.objects for modifier in obj.modifiers)
    return never_saved - {cache_of(m) for m in modifiers if m.type == "MESH_CACHE"}


@bpy.app.handlers.persistent
def bring_caches_along(blend_file: str, *_: object) -> None:
    """Before a first save, or one to another folder: copy the caches to beside the new file."""
    if not blend_file or Path(blend_file).parent == Path(bpy.utils.user_resource("CONFIG")):
        return  # the startup file
    folder = Path(os.path.abspath(blend_file)).parent / CACHE_FOLDER
    homes = {resolved(usual_folder()), user_folder(CACHE_FOLDER)} - {folder}
    for modifier in own_modifiers():
        source = cache_of(modifier)
        target = folder / source.name
        if source.parent in homes and source.exists():
            if not target.exists():
                folder.mkdir(exist_ok=True)
                put_in_place(shutil.copyfile(source, folder / "partial"), target)
            moving.append((modifier, modifier.filepath))
            modifier.filepath = f"//{CACHE_FOLDER}/{source.name}"
            # Blender remaps what is relative to the old file. Across drives, nothing can be.
            if bpy.data.filepath:
                with suppress(ValueError):
                    modifier.filepath = bpy.path.relpath(str(target))


@bpy.app.handlers.persistent
def keep_saved_caches(blend_file: str, *_: object) -> None:
    """After a save. If that failed or was of a copy, this file goes on with the caches it had."""
    is_new_home = bool(bpy.data.filepath) and resolved(blend_file) == resolved(bpy.data.filepath)
    while moving:
        modifier, before = moving.pop()
        modifier.filepath = f"//{CACHE_FOLDER}/{resolved(before).name}" if is_new_home else before
    never_saved.intersection_update(unplayed())


@bpy.app.handlers.persistent
def delete_replaced_caches(*_: object) -> None:
    """Those still in use stay, for Blender's own recovery of the last session."""
    for path in unplayed() if never_saved else ():
        discard(path)
    never_saved.clear()


HANDLERS = {
    "save_pre": bring_caches_along,
    "save_post": keep_saved_caches,
    "save_post_fail": keep_saved_caches,
    "load_pre": delete_replaced_caches,
}
