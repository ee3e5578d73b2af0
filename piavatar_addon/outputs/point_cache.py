"""Play a mesh's bake from a PC2 file, through a Mesh Cache modifier."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np

from ...engine.errors import MachineError
from ...engine.io.point_caches import write_pc2
from ...engine.shot import Array
from ..bake_record import NAME, Take, modifier_of, record_of, start_record
from ..cache_files import cache_folder, new_cache_path, resolved, stored_path
from ..stack import SUBDIVIDERS, entry_index
from .curves import HOLD, drive, follow_lead, set_keys, within
from .mesh_bake import MeshBake

RELEASE = 0.05  # frames, between an end row and the plain animation


def write_point_caches(caches: Iterable[tuple[bpy.types.Object, Iterable[Array]]]) -> list[Path]:
    """A file for each object's rows: all of them, or none."""
    paths: list[Path] = []
    try:
        for obj, rows in caches:
            paths.append(new_cache_path(obj))
            write_pc2(paths[-1], rows)
    except OSError as error:
        for path in paths:
            path.unlink(missing_ok=True)
        raise MachineError(
            f"The point cache of '{obj.name}' could not be written in "
            f"'{resolved(cache_folder())}': {error.strerror}"
        ) from error
    return paths


def add_modifier(
    obj: bpy.types.Object, kind: str, index: int, key: str = "modifier"
) -> bpy.types.Modifier:
    """The bake's own, to an object that has a record, which names it under `key`."""
    active = obj.modifiers.active
    modifier = obj.modifiers.new(NAME, kind)
    record_of(obj)[key] = modifier.name
    obj.modifiers.move(obj.modifiers.find(modifier.name), index)
    obj.modifiers.active = active
    return modifier


def add_mesh_cache(
    obj: bpy.types.Object, path: Path, index: int, key: str = "modifier"
) -> bpy.types.Modifier:
    """Its `eval_frame` chooses the row."""
    modifier = add_modifier(obj, "MESH_CACHE", index, key)
    modifier.cache_format = "PC2"
    modifier.filepath = stored_path(path)
    modifier.play_mode = "CUSTOM"
    return modifier


def cache_rows(bake: MeshBake) -> Iterable[Array]:
    """One more row than the bake has on each side: the plain mesh, which holds beyond the range."""
    plain = next(bake.rows())[0]
    return itertools.chain([plain], (base + offsets for base, offsets in bake.rows()), [plain])


def play_rows(modifier: bpy.types.Modifier, bake: MeshBake, take: Take) -> None:
    """Rows are unevenly spaced in time: a driver's curve says which one each frame shows."""
    frames, last, margins = take.frames, len(bake.times), np.array([HOLD, HOLD + RELEASE])
    times = np.r_[frames[0] - margins[::-1], bake.times, frames[-1] + margins]
    rows = np.r_[0, 1, 1 : last + 1, last, last + 1]
    set_keys(drive(modifier, "eval_frame", "frame"), take.stretch * times, rows)
    if bake.base_varies:
        drive(modifier, "show_viewport", within(take))
        drive(modifier, "show_render", within(take))


def show_rendered_levels(obj: bpy.types.Object, entry: int) -> None:
    """A cache fits one number of vertices, so subdivision before it must be as in a render."""
    record = record_of(obj)
    record["levels"] = {}
    for earlier in obj.modifiers[:entry]:
        if earlier.type in SUBDIVIDERS and earlier.levels != earlier.render_levels:
            record["levels"][earlier.name], earlier.levels = earlier.levels, earlier.render_levels


def attach_point_cache(bake: MeshBake, path: Path, take: Take, lead: bpy.types.Object) -> None:
    """`lead` is the mesh whose influence the others of its avatar follow."""
    obj = bake.obj
    start_record(obj, take)
    show_rendered_levels(obj, entry := entry_index(obj, bake.after))
    play_rows(add_mesh_cache(obj, path, entry), bake, take)
    follow_lead(obj, lead)


def attach_simplified_cache(bake: MeshBake, path: Path, take: Take) -> None:
    """After the object's own. Each plays only on a mesh with its number of vertices."""
    obj, full = bake.obj, modifier_of(bake.obj)
    assert full
    modifier = add_mesh_cache(obj, path, obj.modifiers.find(full.name) + 1, "simplified_modifier")
    play_rows(modifier, bake, take)
    drive(modifier, "factor", "influence", influence=(full, "factor"))
