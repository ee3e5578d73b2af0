"""Drive Blender's own exporters, and leave the scene as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...engine.errors import BakeError, MachineError
from .request import ExportRequest


def require(is_built: bool, label: str) -> None:
    if not is_built:
        raise MachineError(f"This Blender has no {label} exporter: use one from blender.org")


@contextmanager
def only_selected(request: ExportRequest, objects: list[bpy.types.Object]) -> Iterator[None]:
    """Also those that are hidden by their eye, or cannot be clicked."""
    layer = request.evaluator.view_layer
    selected, active = list(layer.objects.selected), layer.objects.active
    locked = [obj for obj in objects if obj.hide_select]
    hidden = [obj for obj in objects if obj.name in layer.objects and obj.hide_get()]
    try:
        for obj in locked:
            obj.hide_select = False
        for obj in hidden:
            obj.hide_set(False)
        layer.update()
        for obj in layer.objects:
            obj.select_set(obj in objects)
        if missed := [obj for obj in objects if obj not in layer.objects.selected[:]]:
            raise BakeError(
                f"'{missed[0].name}' is in a hidden or locked collection: show it first"
            )
        yield
    finally:
        for obj in layer.objects:
            obj.select_set(obj in selected)
        for obj in locked:
            obj.hide_select = True
        for obj in hidden:
            obj.hide_set(True)
        layer.objects.active = active


@contextmanager
def as_scene_range(request: ExportRequest, label: str) -> Iterator[None]:
    scene, frames = request.evaluator.scene, request.frames
    if frames[0] < 0:
        raise BakeError(
            f"The bake of '{request.objects[0].name}' starts at frame {frames[0]}, and Blender's "
            f"{label} exporter cannot start before 0: use Alembic, MDD or PC2"
        )
    before = (scene.frame_start, scene.frame_end)
    scene.frame_start, scene.frame_end = frames[0], frames[-1]
    try:
        yield
    finally:
        scene.frame_start, scene.frame_end = before


def call(
    exporter: Any, request: ExportRequest, objects: list[bpy.types.Object], **options: Any
) -> None:
    with only_selected(request, objects):
        try:
            exporter(filepath=str(request.path), **options)
        except RuntimeError as error:
            raise MachineError(
                f"Blender could not export '{request.path.name}': {error}"
            ) from error
    if not request.path.exists():
        raise MachineError(f"Blender could not export '{request.path.name}': see its console")


def write_alembic(request: ExportRequest) -> None:
    require(bpy.app.build_options.alembic, "Alembic")
    call(
        bpy.ops.wm.alembic_export,
        request,
        request.objects,
        selected=True,
        flatten=True,
        start=request.frames[0],
        end=request.frames[-1],
        xsamples=request.samples,
        gsamples=request.samples,
        apply_subdiv=True,
        vcolors=True,
        as_background_job=False,
    )


def write_usd(request: ExportRequest) -> None:
    require(bpy.app.build_options.usd, "USD")
    with as_scene_range(request, "USD"):
        call(
            bpy.ops.wm.usd_export,
            request,
            request.objects,
            selected_objects_only=True,
            export_animation=True,
            export_subdivision="TESSELLATE",
            # With either, it would write the skin without the bake.
            export_armatures=False,
            export_shapekeys=False,
        )
