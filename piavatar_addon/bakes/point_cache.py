"""Play a mesh's bake from a PC2 file, through a Mesh Cache modifier."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import bpy

from ...engine.errors import MachineError
from ...engine.io.point_caches import write_pc2
from ...engine.shot import Array
from ..common.extension import NAME
from .cache_files import cache_folder, new_cache_path, resolved, stored_path
from .modifier_stack import SUBDIVIDERS
from .record import record_of


def write_point_caches(
    caches: Iterable[tuple[bpy.types.Object, Iterable[Array] | Path]],
) -> list[Path]:
    """A file for each object's samples, or a copy of its finished one: all of them, or none."""
    paths: list[Path] = []
    try:
        for obj, samples in caches:
            paths.append(new_cache_path(obj))
            if isinstance(samples, Path):  # if it were moved, it would stay private to its owner
                shutil.copyfile(samples, paths[-1])
            else:
                write_pc2(paths[-1], samples)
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
    """Its `eval_frame` chooses the sample."""
    modifier = add_modifier(obj, "MESH_CACHE", index, key)
    modifier.cache_format = "PC2"
    modifier.filepath = stored_path(path)
    modifier.play_mode = "CUSTOM"
    return modifier


def show_rendered_levels(obj: bpy.types.Object, entry: int) -> None:
    """A cache fits one number of vertices, so subdivision before it must be as in a render."""
    record = record_of(obj)
    record["levels"] = {}
    for earlier in obj.modifiers[:entry]:
        if earlier.type in SUBDIVIDERS and earlier.levels != earlier.render_levels:
            record["levels"][earlier.name], earlier.levels = earlier.levels, earlier.render_levels
