"""Drive Blender's own exporters, and leave the scene as it was."""

from typing import Any

import bpy

from ...engine.errors import BakeError, MachineError
from ..common.changes import Changes
from .request import ExportRequest


def require(is_built: bool, label: str) -> None:
    if not is_built:
        raise MachineError(f"This Blender has no {label} exporter: use one from blender.org")


def select_only(
    changes: Changes, layer: bpy.types.ViewLayer, objects: list[bpy.types.Object]
) -> None:
    """Also those that are hidden by their eye, or cannot be clicked."""
    changes.callback(setattr, layer.objects, "active", layer.objects.active)
    for obj in objects:
        changes.assign(obj, "hide_select", False)
        if obj.name in layer.objects and obj.hide_get():
            obj.hide_set(False)
            changes.callback(obj.hide_set, True)
    layer.update()
    for obj in layer.objects:
        changes.callback(obj.select_set, obj.select_get())
        obj.select_set(obj in objects)
    if missed := [obj for obj in objects if obj not in layer.objects.selected[:]]:
        raise BakeError(f"'{missed[0].name}' is in a hidden or locked collection: show it first")
    layer.objects.active = objects[0]  # exporters take the active object out of Pose Mode


def skin_for_export(plain: bpy.types.Object, rig: bpy.types.Object) -> None:
    """Exporters play the clip only to read the bones, so the mesh need not follow them."""
    modifier = plain.modifiers.new("Armature", "ARMATURE")
    plain.parent = modifier.object = rig
    modifier.show_viewport = False


def set_scene_range(request: ExportRequest, label: str) -> None:
    """Until the export ends."""
    scene, frames = request.evaluator.scene, request.frames
    if frames[0] < 0:
        raise BakeError(
            f"The bake of '{request.objects[0].name}' starts at frame {frames[0]}, and Blender's "
            f"{label} exporter cannot start before 0: use Alembic, MDD or PC2"
        )
    for name in ("frame_end", "frame_start"):  # both first, since each can push the other
        request.evaluator.changes.callback(setattr, scene, name, getattr(scene, name))
    scene.frame_start, scene.frame_end = frames[0], frames[-1]


def call(
    exporter: Any, request: ExportRequest, objects: list[bpy.types.Object], **options: Any
) -> None:
    with Changes() as changes:
        select_only(changes, request.evaluator.view_layer, objects)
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
    set_scene_range(request, "USD")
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
