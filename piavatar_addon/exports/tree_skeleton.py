"""Fit an armature, its weights and its keys to a tree's motion, for Blender's exporters."""

from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...engine.games.decomposition import Clip, Decomposition, decompose
from ...engine.games.joints import Joints, place_joints
from ...engine.games.skin import Skin
from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ..bakes.record import record_of, shown_for
from ..common.bone_keys import key_bones
from ..common.changes import Changes
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import matrix_of
from ..common.timeline import stretch_of
from ..wind.selection import BRANCHES
from .request import ExportRequest
from .through_blender import select_only, skin_for_export
from .tree_clips import read_clip
from .tree_copies import Part, TreeCopy

FEW_BONES = 64  # which a phone skins in one pass
# Of the height. Blender's FBX importer drops the translation of a bone that its parent points at.
ASIDE = 1e-3
# Bytes in a glTF file. A vertex has a place and a normal, and a bone has a node and a matrix.
VECTOR, INDEX, UV, SKIN, KEY, BONE = 12, 2, 8, 12, 28, 1200
SPARE = 1.8  # times the still meshes: what the skin and the clip may add


def image_bytes(tree: TreeCopy) -> int:
    """Of the images that its materials use."""
    materials = {each for part in tree.parts for each in part.plain.data.materials if each}
    nodes = [node for each in materials if each.node_tree for node in each.node_tree.nodes]
    images = {n.image for n in nodes if n.type == "TEX_IMAGE" and n.image and n.outputs[0].links}
    files = [Path(each.filepath_from_user()) for each in images if not each.packed_file]
    packed = sum(each.packed_file.size for each in images if each.packed_file)
    return packed + sum(file.stat().st_size for file in files if file.is_file())


def cheap_bones(tree: TreeCopy) -> int:
    """As many as keep the file under three times the still one's size."""
    spare = image_bytes(tree) / 2  # the exporter may leave some out
    for part in tree.parts:
        mesh = part.plain.data
        vertex = VECTOR * (1 if part.is_points else 2) + UV * len(mesh.uv_layers)
        still = vertex * len(part.rest) + 3 * INDEX * len(mesh.loop_triangles)
        spare += SPARE * still - SKIN * len(part.rest)
    return min(FEW_BONES, int(spare / (BONE + KEY * len(tree.frames))))


def add_rig(tree: TreeCopy, origin: Array, joints: Joints, names: list[str]) -> bpy.types.Object:
    evaluator, name, height = tree.evaluator, f"{tree.lead.name}_skeleton", tree.height
    data = evaluator.temporary(bpy.data.armatures.new(name))
    rig = evaluator.temporary(bpy.data.objects.new(name, data))
    rig.location = origin
    evaluator.scene.collection.objects.link(rig)
    with Changes() as changes:
        select_only(changes, evaluator.view_layer, [rig])
        bpy.ops.object.mode_set(mode="EDIT")
        changes.callback(bpy.ops.object.mode_set, mode="OBJECT")
        for joint, parent in enumerate(joints.parents):
            bone = data.edit_bones.new(names[joint])
            bone.head, bone.tail = (
                height * joints.heads[joint],
                height * (joints.tails[joint] + ASIDE),
            )
            bone.parent = data.edit_bones[names[parent]] if parent >= 0 else None
    return rig


def bind(part: Part, rig: bpy.types.Object, skin: Skin, names: dict[int, str]) -> None:
    """`names` are by the skin's bones."""
    plain = part.plain
    skin_for_export(plain, rig)
    plain.matrix_basis = Matrix.Translation(-rig.location) @ Matrix(part.matrix.tolist())
    groups = {bone: plain.vertex_groups.new(name=name) for bone, name in names.items()}
    vertices, slots = np.nonzero(skin.weights)
    bones, weights = skin.bones[vertices, slots], skin.weights[vertices, slots]
    # Blender takes one weight in a call, for any number of vertices.
    order = np.lexsort((weights, bones))
    numbers, bones, weights = vertices[order].tolist(), bones[order], weights[order]
    starts = np.flatnonzero(np.diff(bones, prepend=-1) | (np.diff(weights, prepend=-1) != 0))
    runs = (starts, np.r_[starts[1:], len(order)], bones[starts], weights[starts])
    for start, end, bone, weight in zip(*(each.tolist() for each in runs), strict=True):
        groups[bone].add(numbers[start:end], weight, "REPLACE")


def key_rig(
    tree: TreeCopy, rig: bpy.types.Object, joints: Joints, names: list[str], motions: Array
) -> None:
    """`motions` are those of `Skin`."""
    skinning = np.tile(np.eye(4), (len(tree.frames), len(names), 1, 1))
    skinning[:, :, :3] += motions[joints.bones].transpose(2, 0, 3, 1)
    skinning[:, :, :3, 3] *= tree.height
    rests = np.array([matrix_of(rig.data.bones[name].matrix_local) for name in names])
    times = np.array(tree.frames) * stretch_of(tree.evaluator.scene)
    key_bones(rig, names, rests, skinning, joints.parents, times)
    # So that a tree in a dead calm has a clip too.
    root = rig.pose.bones[names[0]].path_from_id("location")
    set_keys(new_curve(rig, root, 0), times[[0, -1]], np.zeros(2))
    tree.evaluator.temporary(rig.animation_data.action).name = f"{tree.lead.name}_wind"


def tell_fit(request: ExportRequest, name: str, clip: Clip, fit: Decomposition) -> None:
    wood, whole = fit.misses[~clip.flutters].max(), fit.misses.max()
    bones = f"{fit.skin.count} bone" + "s" * (fit.skin.count > 1)
    text = f"'{name}' has {bones}, and is off by at most {wood:.2%} of its height"
    if whole > wood:
        text += f", or {whole:.2%} with the flutter of its leaves, which only Textures keep"
    if fit.is_close:
        request.notes.append(text)
    else:
        request.warnings.append(f"{text}. For a closer match, use glTF with Textures")


def add_skeleton(request: ExportRequest, tree: TreeCopy) -> bpy.types.Object:
    """It stands at the tree's origin, with no turn and no scale."""
    tree.evaluator.go_to(tree.frames[0])
    world = matrix_of(tree.evaluator.evaluated(shown_for(tree.lead)).matrix_world)
    origin, clip = world[:3, 3], read_clip(tree, world[:3, 3])
    fit = decompose(clip, cheap_bones(tree))
    tree.retire()
    segments = np.frombuffer(record_of(tree.lead)[BRANCHES], "<f4").reshape(-1, 2, 3)
    segments = (transformed(world, segments) - origin) / tree.height
    joints = place_joints(fit.skin, clip.rest, segments, tree.up)
    # Engines find bones by name, so those of two trees differ.
    prefix = tree.lead.name.encode()[:48].decode(errors="ignore")
    names = [f"{prefix}_{joint or 'root'}" for joint in range(len(joints.bones))]
    rig, by_bone = add_rig(tree, origin, joints, names), dict(zip(joints.bones, names, strict=True))
    ends = np.cumsum([len(part.rest) for part in tree.parts])
    for part, end in zip(tree.parts, ends, strict=True):
        bind(part, rig, fit.skin[np.arange(end - len(part.rest), end)], by_bone)
    key_rig(tree, rig, joints, names, fit.motions)
    tell_fit(request, tree.lead.name, clip, fit)
    return rig
