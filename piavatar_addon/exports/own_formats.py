"""MDD, PC2 and splat sequences, which Blender has no exporter for."""

from collections.abc import Callable
from pathlib import Path

import bpy

from ...engine.io.array_files import append
from ...engine.io.point_caches import mdd_header, pc2_header
from ...engine.io.scans.splat_writing import write_splats
from ..bakes.evaluation import StandIns
from ..common.extension import NAME
from ..common.meshes import get_attribute
from ..common.splats import splats_of
from ..common.timeline import fps_of
from .request import Order


def write_caches(order: Order, header: Callable[[int], bytes], number: str) -> None:
    """`header` is for a count of vertices, and `number` is the rows' numpy type."""
    paths: list[Path] = order.paths()
    for row, meshes in enumerate(order.each_time(order.objects)):
        for path, mesh in zip(paths, meshes, strict=True):
            if row == 0:
                path.write_bytes(header(len(mesh)))
            append(path, mesh.astype(number))


def write_pc2s(order: Order) -> None:
    rows, start = len(order.times), order.frames[0]
    write_caches(order, lambda count: pc2_header(count, rows, start, 1 / order.samples), "<f4")


def write_mdds(order: Order) -> None:
    fps = fps_of(order.stand_ins.scene)
    seconds = [(time - order.frames[0]) / fps for time in order.times]
    write_caches(order, lambda count: mdd_header(count, seconds), ">f4")


def bare_splats(stand_ins: StandIns, obj: bpy.types.Object) -> bpy.types.Object:
    """A copy without what only displays them. It stays put, so bound splats have all the motion."""
    last = max((n for n, m in enumerate(obj.modifiers) if m.name.startswith(NAME)), default=0)
    copy = stand_ins.partial_copy(obj, lambda index, _: index <= last)
    anchor = stand_ins.temporary(bpy.data.objects.new("Anchor", None))
    anchor.matrix_world = stand_ins.evaluated(obj).matrix_world
    copy.constraints.new("COPY_TRANSFORMS").target = anchor
    return copy


def write_splat_sequences(order: Order) -> None:
    """In each object's own axes, which are those of the file that it came from."""
    stand_ins = order.stand_ins
    for obj, path in zip(order.objects, order.paths(), strict=True):
        stand_ins.go_to(order.frames[0])
        copy = bare_splats(stand_ins, obj)
        for frame in order.frames:
            stand_ins.go_to(frame)
            data = stand_ins.evaluated(copy).data
            numbered = path.with_stem(f"{path.stem}_{frame:04d}")
            write_splats(numbered, get_attribute(data, "position"), splats_of(data))
        copy.hide_viewport = True
