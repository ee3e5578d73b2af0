"""Where point caches go, and when one that has been replaced can be deleted.

A file that any saved .blend file may play is never deleted. The rest are kept for as long as undo
can reach them: until another file is opened, or Blender quits.
"""

import re
import uuid
from pathlib import Path

import bpy

from . import user_folder

CACHE_FOLDER = "piavatar_cache"
never_saved: set[Path] = set()


def cache_folder() -> Path:
    """Beside the .blend file; for one that is not saved yet, in the extension's own folder."""
    if not bpy.data.filepath:
        return user_folder(CACHE_FOLDER)
    folder = Path(bpy.data.filepath).parent / CACHE_FOLDER
    folder.mkdir(exist_ok=True)
    return folder


def new_cache_path(obj: bpy.types.Object) -> Path:
    """Never that of an earlier bake, which another file may still play."""
    readable = re.sub(r"\W+", "_", obj.name).strip("_")[:40]
    path = cache_folder() / f"{readable}_{uuid.uuid4().hex[:12]}.pc2"
    never_saved.add(path)
    return path


def stored_path(path: Path) -> str:
    return f"//{CACHE_FOLDER}/{path.name}" if bpy.data.filepath else str(path)


def unplayed() -> set[Path]:
    modifiers = (modifier for obj in bpy.data.objects for modifier in obj.modifiers)
    played = {bpy.path.basename(m.filepath) for m in modifiers if m.type == "MESH_CACHE"}
    return {path for path in never_saved if path.name not in played}


@bpy.app.handlers.persistent
def keep_saved_caches(*_: object) -> None:
    never_saved.intersection_update(unplayed())


@bpy.app.handlers.persistent
def delete_replaced_caches(*_: object) -> None:
    """Those still in use stay, for Blender's own recovery of the last session."""
    for path in unplayed() if never_saved else ():
        path.unlink(missing_ok=True)
    never_saved.clear()
