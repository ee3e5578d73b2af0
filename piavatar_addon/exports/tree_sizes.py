"""Refuse a tree that is too large for an export before any frame is read, and say what serves."""

import shutil

import bpy

from ...engine.errors import BakeError
from ...engine.games.vertex_textures import LONGEST_SIDE, fits
from ...engine.limits import MOST_VERTICES
from ..bakes.record import original_of
from ..common.meshes import geometry_of, point_count
from ..common.reports import amount
from . import FORMATS
from .request import ExportRequest
from .tree_copies import by_tree, clip_of, is_scan

MOST_KEYED_FRAMES = 10_000  # of a skeleton
LARGEST_GLB = 2**32  # bytes, which is all that its header can count
USUAL_TARGETS = 96  # that a tree in leaf needs, with those for its normals
# Bytes for a vertex: in a morph target, and in a frame of the formats that hold every frame.
TARGET, SAMPLE = 24, {"ALEMBIC": 12, "USD": 12, "MDD": 12, "PC2": 12, "SPLATS": 56}


def own_vertices(evaluated: bpy.types.Object) -> int:
    return len(getattr(geometry_of(evaluated), "vertices", ()))


def instanced_vertices(depsgraph: bpy.types.Depsgraph, obj: bpy.types.Object) -> int:
    """Counted without making them real, which could fill the memory."""
    if obj.type != "MESH":  # a curve's own surface is listed among its instances
        return 0
    return sum(
        len(each.object.data.vertices)
        for each in depsgraph.object_instances
        if each.is_instance and each.parent.original == obj and each.object.type == "MESH"
    )


def has_skeleton_room(vertices: int, frames: int) -> bool:
    return vertices <= MOST_VERTICES and frames <= MOST_KEYED_FRAMES


def remedy(vertices: int, frames: int) -> str:
    """For a tree that some export has refused."""
    if has_skeleton_room(vertices, frames):
        return "export it as glTF with Trees As set to Skeleton"
    if vertices <= MOST_VERTICES:
        return f"bake at most {MOST_KEYED_FRAMES - 1:,} frames, for glTF with a skeleton"
    return f"thin it to {MOST_VERTICES:,} vertices, for glTF with a skeleton"


def check_texture(name: str, vertices: int, frames: int) -> None:
    if not fits(vertices, frames):
        raise BakeError(
            f"'{name}' has {vertices:,} vertices and {frames:,} frames, which do not fit in a "
            f"texture of {LONGEST_SIDE} × {LONGEST_SIDE}: {remedy(vertices, frames)}"
        )


def check_game_file(name: str, motion: str, counts: dict[str, int], frames: int) -> None:
    """`counts` are each object's vertices, by its name."""
    vertices = sum(counts.values())
    if motion == "TEXTURES":
        for part, count in counts.items():
            check_texture(part, count, frames)
    elif motion == "MORPHS":
        if (size := TARGET * vertices * min(frames, USUAL_TARGETS)) > LARGEST_GLB:
            raise BakeError(
                f"The morph targets of '{name}' would take about {amount(size)}, and a glTF file "
                f"holds {amount(LARGEST_GLB)}: {remedy(vertices, frames)}"
            )
    elif not has_skeleton_room(vertices, frames):
        raise BakeError(
            f"'{name}' has {vertices:,} vertices and {frames:,} frames, and a skeleton takes "
            f"{MOST_VERTICES:,} and {MOST_KEYED_FRAMES:,}: export it as Alembic or USD"
        )


def check_sizes(request: ExportRequest, kind: str) -> None:
    evaluator, room = request.evaluator, shutil.disk_usage(request.path.parent).free
    for lead, objects in by_tree(request.objects).items():
        counts, name = {}, lead.name
        for obj in objects:
            own = point_count(obj) if is_scan(obj) else own_vertices(evaluator.evaluated(obj))
            if kind not in SAMPLE and not is_scan(obj):
                own += instanced_vertices(evaluator.view_layer.depsgraph, obj)
            counts[original_of(obj).name] = own
        vertices, frames = sum(counts.values()), len(clip_of(lead))
        if kind not in SAMPLE:
            motion = request.tree_motion if kind == "GLTF" else "SKELETON"
            check_game_file(name, motion, counts, frames)
        elif (size := SAMPLE[kind] * vertices * len(request.frames) * request.samples) > room:
            raise BakeError(
                f"'{name}' would take {amount(size)} as {FORMATS[kind].label}, and the drive has "
                f"{amount(room)} free: {remedy(vertices, frames)}"
            )
        else:
            room -= size
