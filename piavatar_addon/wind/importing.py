"""Import Scan: a file of points, splats or faces becomes an upright object that renders."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.io.scans import MESH_SUFFIXES
from ...engine.io.scans.reading import distinct_scans, name_of, part_of, read_scan
from ...engine.io.scans.scan import Scan
from ...engine.shot import Array
from ...engine.trees.levelling import Levelled, level
from ...engine.trees.standing import span
from ...engine.trees.strays import size_of
from ..common.pictures import decode_picture
from .mesh_importing import MeshScan, move_meshes, read_meshes, show_meshes
from .scan_objects import new_object
from .selection import ORIGIN

NEAR = 3.0  # of a scan's size
FOOT = 0.03  # of its height
# All that Blender's importers add.
KINDS = (
    "objects", "meshes", "pointclouds", "curves", "armatures", "cameras", "lights", "materials",
    "images", "textures", "node_groups", "actions", "collections", "scenes",
)  # fmt: skip


def choose_origin(scene: bpy.types.Scene, levelled: Levelled, is_arbitrary: bool) -> Array:
    """The file's own if it is near, or that of another scan of the same place, or else the foot.

    That of a scan from photographs `is_arbitrary`: it is somewhere among the cameras.
    """
    site, turn = levelled.site, levelled.turn
    heights = site.plant[:, 2]
    low, high = span(heights)
    foot = np.median(site.plant[heights <= low + FOOT * (high - low)], axis=0)
    foot[2] = foot[2] - site.terrain.clearances(foot[None])[0] if site.terrain else low
    size = max(size_of(site.plant), site.terrain.spread if site.terrain else 0)
    others = (np.array(obj[ORIGIN]) for obj in scene.objects if ORIGIN in obj)
    for origin in () if is_arbitrary else (np.zeros(3), *others):
        if np.linalg.norm(np.median(site.plant, axis=0) @ turn - origin) <= NEAR * size:
            return origin
    return foot @ turn


def axes_of(scene: bpy.types.Scene, levelled: Levelled) -> Array:
    """(3, 3) from the file's axes and units to the scene's."""
    return levelled.turn * levelled.scale / scene.unit_settings.scale_length


def add_scan(context: bpy.types.Context, name: str, scan: Scan) -> list[bpy.types.Object]:
    """What only stands behind a photographed tree is a second object, which is not returned."""
    levelled, has_cameras = (
        level(scan.positions, scan.usual_up, scan.cameras),
        scan.cameras is not None,
    )
    origin, parts = choose_origin(context.scene, levelled, has_cameras), {name: scan}
    if (behind := levelled.is_behind) is not None and behind.any() and scan.face_sizes is None:
        parts = {name: part_of(scan, ~behind), f"{name} Surroundings": part_of(scan, behind)}
    objects = []
    for label, part in parts.items():
        objects.append(obj := new_object(label, part.positions - origin, part, levelled.site))
        obj[ORIGIN] = origin.tolist()
        obj.matrix_world = Matrix(axes_of(context.scene, levelled).tolist()).to_4x4()
        if levelled.is_sure:
            obj.piavatar.up_axis = "Z"
        context.collection.objects.link(obj)
    return objects[:1]


def place_meshes(context: bpy.types.Context, scan: MeshScan) -> list[bpy.types.Object]:
    levelled = level(scan.points, scan.usual_up, is_mesh=scan.knows_up)
    origin = choose_origin(context.scene, levelled, False)
    move_meshes(scan, axes_of(context.scene, levelled), origin)
    show_meshes(scan, levelled.site)
    for obj in scan.parts:
        obj[ORIGIN] = origin.tolist()
        if levelled.is_sure:
            obj.piavatar.up_axis = "Z"
    return scan.parts


def select_only(
    context: bpy.types.Context, objects: list[bpy.types.Object], active: object
) -> None:
    context.view_layer.update()
    for obj in context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    context.view_layer.objects.active = active


@contextmanager
def all_or_nothing(context: bpy.types.Context) -> Iterator[None]:
    def blocks() -> set[bpy.types.ID]:
        return {block for kind in KINDS for block in getattr(bpy.data, kind)}

    before, selection = blocks(), (context.selected_objects, context.view_layer.objects.active)
    try:
        yield
    except Exception:
        bpy.data.batch_remove(blocks() - before)
        select_only(context, *selection)
        raise


def import_scans(context: bpy.types.Context, paths: list[Path]) -> None:
    """Leaves them selected, and the last one active. If one cannot be read, none is added."""
    objects: list[bpy.types.Object] = []
    with all_or_nothing(context):
        for path in distinct_scans(paths):
            if path.suffix.lower() in MESH_SUFFIXES:
                objects += place_meshes(context, read_meshes(context, path))
            else:
                objects += add_scan(context, name_of(path), read_scan(path, decode_picture))
    select_only(context, objects, objects[-1])
