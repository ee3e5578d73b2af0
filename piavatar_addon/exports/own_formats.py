"""MDD, PC2 and splat sequences, which Blender has no exporter for."""

from collections.abc import Callable
from pathlib import Path

import bpy

from ...engine.io.array_files import append
from ...engine.io.point_caches import mdd_header, pc2_header
from ...engine.io.scans.splat_writing import write_splats
from ..bakes.evaluation import Evaluator
from ..common.extension import NAME
from ..common.meshes import get_attribute
from ..common.splats import splats_of
from ..common.timeline import fps_of
from .request import ExportRequest


def write_caches(request: ExportRequest, header: Callable[[int], bytes], number: str) -> None:
    """`header` is for a count of vertices, and `number` is the samples' numpy type."""
    paths: list[Path] = request.paths()
    for sample, meshes in enumerate(request.each_time(request.objects)):
        for path, mesh in zip(paths, meshes, strict=True):
            if sample == 0:
                path.write_bytes(header(len(mesh)))
            append(path, mesh.astype(number))


def write_pc2s(request: ExportRequest) -> None:
    samples, start = len(request.times), request.frames[0]
    write_caches(
        request, lambda count: pc2_header(count, samples, start, 1 / request.samples), "<f4"
    )


def write_mdds(request: ExportRequest) -> None:
    fps = fps_of(request.evaluator.scene)
    seconds = [(time - request.frames[0]) / fps for time in request.times]
    write_caches(request, lambda count: mdd_header(count, seconds), ">f4")


def bare_splats(evaluator: Evaluator, obj: bpy.types.Object) -> bpy.types.Object:
    """A copy without what only displays them. It stays put, so bound splats have all the motion."""
    last = max((n for n, m in enumerate(obj.modifiers) if m.name.startswith(NAME)), default=0)
    copy = evaluator.partial_copy(obj, lambda index, _: index <= last)
    anchor = evaluator.temporary(bpy.data.objects.new("Anchor", None))
    anchor.matrix_world = evaluator.evaluated(obj).matrix_world
    copy.constraints.new("COPY_TRANSFORMS").target = anchor
    return copy


def write_splat_sequences(request: ExportRequest) -> None:
    """In each object's own axes, which are those of the file that it came from."""
    evaluator = request.evaluator
    for obj, path in zip(request.objects, request.paths(), strict=True):
        evaluator.go_to(request.frames[0])
        copy = bare_splats(evaluator, obj)
        for frame in request.frames:
            evaluator.go_to(frame)
            data = evaluator.evaluated(copy).data
            numbered = path.with_stem(f"{path.stem}_{frame:04d}")
            write_splats(numbered, get_attribute(data, "position"), splats_of(data))
        copy.hide_viewport = True
