"""Play a mesh's bake from a PC2 file, through a Mesh Cache modifier."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np

from ...engine.errors import MachineError
from ...engine.point_caches import write_pc2
from ...engine.shot import Array
from ..bake_record import NAME, Take, record_of, start_record
from ..cache_files import cache_folder, new_cache_path, resolved, stored_path
from ..stand_ins import SUBDIVIDERS, entry_index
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


def add_modifier(obj: bpy.types.Object, kind: str, index: int) -> bpy.types.Modifier:
    """The bake's own, to an object that has a record."""
    active = obj.modifiers.active
    modifier = obj.modifiers.new(NAME, kind)
    record_of(obj)["modifier"] = modifier.name
    obj.modifiers.move(obj.modifiers.find(modifier.name), index)
    obj.modifiers.active = active
    return modifier


def add_mesh_cache(obj: bpy.types.Object, path: Path, index: int) -> bpy.types.Modifier:
    """Its `eval_frame` chooses the row."""
    modifier = add_modifier(obj, "MESH_CACHE", index)
    modifier.cache_format = "PC2"
    modifier.filepath = stored_path(path)
    modifier.play_mode = "CUSTOM"
    return modifier


def cache_rows(bake: MeshBake) -> Iterable[Array]:
    """One more row than the bake has on each side: the plain mesh, which holds beyond the range."""
    plain = next(bake.rows())[0]
    return itertools.chain([plain], (base + offsets for base, offsets in bake.rows()), [plain])


def attach_point_cache(bake: MeshBake, path: Path, take: Take, lead: bpy.types.Object) -> None:
    """`lead` is the mesh whose influence the others of its avatar follow."""
    obj, frames = bake.obj, take.frames
    record, entry = start_record(obj, take), entry_index(obj)
    record["levels"] = {}
    for earlier in obj.modifiers[:entry]:
        if earlier.type in SUBDIVIDERS and earlier.levels != earlier.render_levels:
            record["levels"][earlier.name], earlier.levels = earlier.levels, earlier.render_levels
    modifier = add_mesh_cache(obj, path, entry)

    # Rows are unevenly spaced in time: a driver's curve says which one each frame shows.
    last, margins = len(bake.times), np.array([HOLD, HOLD + RELEASE])
    times = np.r_[frames[0] - margins[::-1], bake.times, frames[-1] + margins]
    set_keys(
        drive(modifier, "eval_frame", "frame"), times, np.r_[0, 1, 1 : last + 1, last, last + 1]
    )
    if bake.base_varies:
        drive(modifier, "show_viewport", within(frames))
        drive(modifier, "show_render", within(frames))
    follow_lead(obj, lead)
