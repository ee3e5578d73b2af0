"""OBJ, glTF and FBX scans, which Blender's own importers read with their materials."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.errors import BakeError
from ...engine.geometry.vectors import transformed
from ...engine.io.scans.mesh_files import check_mesh_file, far_vertices
from ...engine.io.scans.reading import check_size, refusals_by_name
from ...engine.io.scans.scan import check_count
from ...engine.shot import Array
from ...engine.trees.planting import with_surface_samples
from ...engine.trees.surveying import Site
from ...engine.trees.tree import Tree
from ..common import meshes
from ..common.splats import COLOUR
from .scan_objects import coloured_material, point_radius, set_colours, show_as_points

FAR = 100.0  # times its size: a mesh that far from its own origin would sway in visible steps


@dataclass
class MeshScan:
    parts: list[bpy.types.Object]  # the objects that have points
    worlds: dict[bpy.types.Object, Array]  # (4, 4) of all that were added, in double precision
    points: Array  # (N, 3) the vertices, and samples of coarse faces
    usual_up: str
    knows_up: bool  # whether the format says which way that is


@contextmanager
def plain_scene(scene: bpy.types.Scene) -> Iterator[None]:
    """Only some importers heed the scene's units, and that of FBX sets its frame rate."""
    units, render = scene.unit_settings, scene.render
    before = units.scale_length, render.fps, render.fps_base
    units.scale_length = 1.0
    try:
        yield
    finally:
        units.scale_length, render.fps, render.fps_base = before


def run_importer(path: Path, is_whole: bool) -> None:
    """An OBJ file keeps its axes, and if it `is_whole`, the order of its vertices."""
    suffix, operators = path.suffix.lower(), bpy.ops
    try:
        if suffix == ".obj":
            options = {"forward_axis": "Y", "up_axis": "Z", "use_split_objects": not is_whole}
            operators.wm.obj_import(filepath=str(path), **options)
        elif suffix == ".fbx" and "fbx_import" in dir(operators.wm):
            operators.wm.fbx_import(filepath=str(path))
        elif (name := "fbx" if suffix == ".fbx" else "gltf") in dir(operators.import_scene):
            getattr(operators.import_scene, name)(filepath=str(path))
        else:
            raise BakeError("Blender's importer of this format is off. Turn it on under Add-ons")
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line and "Location:" not in line]
        cause = lines[-1].removeprefix("Error: ").strip(" .")
        raise BakeError(f"Blender's importer refuses it ({cause[:200]})") from None


def recentre(obj: bpy.types.Object, positions: Array, world: Array) -> Array:
    """Give it those (V, 3) about their middle, and free it of its parent and its children.

    Returns the (4, 4) that then puts them in place.
    """
    middle = np.median(positions, axis=0).astype(float)
    meshes.set_attribute(obj.data, "position", "FLOAT_VECTOR", positions - middle)
    obj.data.update_tag()
    for each in (obj, *obj.children):
        each.parent = None
    return np.c_[world[:, :3], world @ np.r_[middle, 1]]


def read_meshes(context: bpy.types.Context, path: Path) -> MeshScan:
    is_obj, before = path.suffix.lower() == ".obj", set(context.view_layer.objects)
    with refusals_by_name(path):
        check_size(path)
        check_mesh_file(path)
        exact = far_vertices(path) if is_obj else None
        with plain_scene(context.scene):
            run_importer(path, exact is not None)
        context.view_layer.update()
        objects = [obj for obj in context.view_layer.objects if obj not in before]
        # The glTF importer also adds a mesh to draw bones with.
        shapes = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
        parts = [obj for obj in objects if obj.type in ("MESH", "POINTCLOUD") and obj not in shapes]
        parts = sorted(filter(meshes.point_count, parts), key=meshes.point_count)
        check_count(sum(map(meshes.point_count, parts)))
        worlds = {obj: meshes.matrix_of(obj.matrix_world) for obj in objects}
        points, triangles, count = [], [np.zeros((0, 3), int)], 0
        for obj in parts:
            own = meshes.local_positions(obj.data)
            if not np.isfinite(transformed(worlds[obj], own)).all():
                raise BakeError("it is damaged: a vertex is not a finite number")
            if exact is not None and len(own := exact) != meshes.point_count(obj):
                raise BakeError(
                    "it is in map coordinates, and has vertices that no face uses, so Blender "
                    "would round them. Export it in local coordinates, or as PLY"
                )
            points.append(transformed(worlds[obj], own))
            is_far = np.abs(own[0]).max() > FAR * np.ptp(own, axis=0).max()
            is_plain = obj.data.users == 1 and not (
                obj.modifiers or getattr(obj.data, "shape_keys", 0)
            )
            if is_plain and (is_far or exact is not None):
                worlds[obj] = recentre(obj, own, worlds[obj])
            if obj.type == "MESH":
                triangles.append(meshes.triangles_of(obj.data) + count)
            count += len(own)
        tree = Tree(path.stem, np.concatenate(points), np.concatenate(triangles))
        if not np.ptp(
            tree.points, axis=0
        ).any():  # which importers make of numbers they cannot read
            raise BakeError("it is damaged: all of its points are at one place")
    sampled = with_surface_samples(tree)[0]
    return MeshScan(parts, worlds, sampled, "Y" if is_obj else "Z", not is_obj)


def move_meshes(scan: MeshScan, axes: Array, origin: Array) -> None:
    """By (3, 3) axes about an origin. What has a parent follows that."""
    placing = np.eye(4)
    placing[:3] = np.c_[axes, -axes @ origin]
    for obj, world in scan.worlds.items():
        if obj.parent is None:
            obj.matrix_world = Matrix((placing @ world).tolist())


def show_meshes(scan: MeshScan, site: Site) -> None:
    """Loose vertices do not render, and nor do the colours of a mesh with no material."""
    for obj in (obj for obj in scan.parts if obj.type == "MESH"):
        mesh, colours = obj.data, next(iter(obj.data.color_attributes), None)
        if not mesh.polygons:
            if colours:
                colours.name = COLOUR
            elif COLOUR not in mesh.attributes:
                set_colours(mesh, len(mesh.vertices), None)
            scale = np.linalg.norm(scan.worlds[obj][:3, :3]) / np.sqrt(3)
            show_as_points(obj, point_radius(site) / (scale or 1.0))
        elif colours and not any(mesh.materials):
            colours.name = COLOUR
            mesh.materials.clear()
            mesh.materials.append(coloured_material(obj.name, False))
