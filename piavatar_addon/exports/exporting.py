"""Export Bake: choose the objects and frames, and put the files in place once all are whole."""

from collections.abc import Callable
from pathlib import Path

import bpy

from ...engine.errors import BakeError, MachineError
from ...engine.io.file_system import put_in_place, staging_folder
from ..bakes.evaluation import Evaluator
from ..bakes.record import (
    baked_frames,
    baked_in,
    baked_objects,
    lead_of,
    original_of,
    record_of,
    shown_for,
)
from ..common.dependencies import with_sources
from ..common.hierarchy import is_follower, is_points, surface_inputs
from ..common.reports import Outcome
from ..common.splats import has_splats
from ..wind.selection import findings
from . import FORMATS
from .fbx import write_fbx
from .gltf import write_gltf
from .own_formats import write_mdds, write_pc2s, write_splat_sequences
from .request import ExportRequest
from .through_blender import write_alembic, write_usd
from .tree_copies import clip_of, is_scan, is_tree
from .tree_sizes import check_sizes

WRITERS: dict[str, Callable[[ExportRequest], None]] = {
    "GLTF": write_gltf,
    "FBX": write_fbx,
    "ALEMBIC": write_alembic,
    "USD": write_usd,
    "MDD": write_mdds,
    "PC2": write_pc2s,
    "SPLATS": write_splat_sequences,
}


def followed_by(obj: bpy.types.Object) -> list[bpy.types.Object]:
    sockets = surface_inputs(obj) if is_follower(obj) else []
    return [original_of(socket.default_value) for socket in sockets]


def chosen_bakes(context: bpy.types.Context, selected_only: bool) -> list[bpy.types.Object]:
    baked = baked_in(context.scene)
    if selected_only:
        selected = [each for obj in context.selected_objects for each in (obj, *followed_by(obj))]
        wanted = {found for obj in selected for found in baked_objects(obj)}
        baked = [obj for obj in baked if obj in wanted]
    if not baked:
        raise BakeError("None of the selected objects has a bake")
    return baked


def frames_to_export(baked: list[bpy.types.Object]) -> range:
    """A shot's range. For trees alone, the longest of their clips."""
    if spans := [baked_frames(obj) for obj in baked if not findings(obj)]:
        return range(min(span.start for span in spans), max(span.stop for span in spans))
    return max(map(clip_of, baked), key=len)


def unfit(
    obj: bpy.types.Object, kind: str, tree_motion: str, depsgraph: bpy.types.Depsgraph
) -> str:
    """Why it cannot be in that format, if so."""
    if not obj.evaluated_get(depsgraph).is_evaluated or obj.hide_viewport:
        return f"'{obj.name}' is disabled in the viewport"
    if "forest" in record_of(original_of(obj)):
        name = lead_of(original_of(obj)).name
        return f"'{name}' is a forest: bake one of its trees alone, and scatter that in the engine"
    if kind == "SPLATS" and not has_splats(obj):
        return f"'{obj.name}' has no Gaussian splats"
    has_faces = getattr(obj.evaluated_get(depsgraph).data, "polygons", ())
    is_morphed = tree_motion == "MORPHS" or not is_tree(obj)
    if kind == "GLTF" and is_morphed and is_points(obj) and not has_faces:
        remedy = ": set Trees As to Skeleton or Textures" * is_tree(obj)
        return f"'{obj.name}' has no faces, which morph targets need{remedy}"
    if kind == "FBX" and (is_scan(obj) or not is_tree(obj)):
        return f"'{obj.name}' is not a tree with faces, so it needs glTF"
    if kind in ("GLTF", "FBX") and obj.type == "CURVES" and is_tree(obj):
        return f"'{obj.name}' is hair curves, which need Alembic or USD"
    return ""


def unbaked_foliage(scene: bpy.types.Scene, objects: list[bpy.types.Object]) -> list[str]:
    """Why each is left out: those that nodes make wholly from a tree's object, and sway with it."""
    trees = set(filter(is_tree, objects))
    empty = [obj for obj in scene.objects if obj.type == "MESH" and not obj.data.vertices]
    return [
        f"'{obj.name}' has no bake of its own: make its leaves real, and bake them with the tree"
        for obj in empty
        if obj not in objects and not trees.isdisjoint(with_sources([obj]))
    ]


def export_bake(
    context: bpy.types.Context,
    path: Path,
    kind: str,
    selected_only: bool,
    samples: int,
    tree_motion: str,
) -> Outcome:
    scene, baked, chosen = context.scene, chosen_bakes(context, selected_only), FORMATS[kind]
    followers = [obj for obj in scene.objects if not set(followed_by(obj)).isdisjoint(baked)]
    objects = list(dict.fromkeys([*map(shown_for, baked), *followers]))
    depsgraph = context.evaluated_depsgraph_get()
    reasons = {obj: unfit(obj, kind, tree_motion, depsgraph) for obj in objects}
    objects = [obj for obj in objects if not reasons[obj]]
    left_out = [*dict.fromkeys(filter(None, reasons.values()))]
    left_out += unbaked_foliage(scene, objects)
    if not objects:
        raise BakeError(f"There is nothing to export as {chosen.label}: {left_out[0]}")
    if path.suffix.lower() not in chosen.suffixes:
        path = path.with_name(path.name + chosen.suffixes[0])

    if kind == "FBX":  # an avatar that is left out does not set the range
        baked = [original_of(obj) for obj in objects]
    frames, samples = frames_to_export(baked), samples if chosen.takes_samples else 1
    try:
        with staging_folder(path.parent) as staged:
            with Evaluator(scene, context.view_layer, pauses_cloth=False) as evaluator:
                request = ExportRequest(
                    objects, frames, samples, staged / path.name, evaluator, tree_motion
                )
                check_sizes(request, kind)
                WRITERS[kind](request)
            files = [file.relative_to(staged) for file in staged.rglob("*") if file.is_file()]
            for file in files:
                (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
                put_in_place(staged / file, path.parent / file)
    except OSError as error:
        raise MachineError(f"'{path}' could not be written: {error.strerror}") from error
    written = f"'{files[0]}'" if len(files) == 1 else f"{len(files)} files"
    text = f"Exported frames {frames[0]} to {frames[-1]} as {written}"
    # The mesh under a splat avatar is not expected among its splats.
    if left_out and kind != "SPLATS":
        request.warnings.append(f"Left out: {'; '.join(left_out)}")
    sentences = [text, *request.notes, *request.warnings]
    return Outcome(". ".join(sentences), is_warning=bool(request.warnings))
