"""glTF: the skeleton plays the animation, and morph targets hold all that its skinning lacks.

So a game engine shows what Blender does, with the bake, cloth, bendy bones and correctives. A tree
has a skeleton or textures instead, unless morph targets are asked for.
"""

from dataclasses import replace

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.games.tree_glb import finish_trees
from ...engine.games.vertex_textures import write_layouts
from ...engine.geometry.vectors import transformed
from ...engine.io.glb import Shading, add_morph_normals
from ...engine.io.morph_normals import Target, shaded_targets
from ...engine.io.morphs import BATCH, MOST_TARGETS, Morphs
from ...engine.shot import Array
from ..avatar.skeleton import Skeleton
from ..avatar.units import Space
from ..avatar.writing.unskinning import solve_damped
from ..bakes.clearing import remove_modifier
from ..bakes.evaluation import Evaluator
from ..bakes.record import local_copy, original_of
from ..common.extension import NAME
from ..common.hierarchy import rig_of
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import matrix_of, set_attribute
from ..common.timeline import stretch_of
from ..common.vertex_groups import GroupWeights
from .normal_fans import NormalFans
from .request import ExportRequest
from .through_blender import call, require, set_scene_range, skin_for_export
from .tree_copies import calm, copy_trees, is_tree
from .tree_skeleton import add_skeleton
from .tree_textures import write_textures

TOLERANCE = 1e-4  # of a mesh's size


def with_real_instances(evaluator: Evaluator, obj: bpy.types.Object) -> bpy.types.Object:
    """Leaves that Geometry Nodes has instanced would be lost from a mesh."""
    if all(m.type != "NODES" or m.name.startswith(NAME) for m in obj.modifiers):
        return obj
    copy = evaluator.partial_copy(obj, lambda *_: True)
    evaluator.realize_instances(copy)
    return copy


class MorphedMesh:
    """A plain copy of an object, made at the first frame. Its space is its rig's, if it has one."""

    def __init__(
        self, evaluator: Evaluator, obj: bpy.types.Object, source: bpy.types.Object
    ) -> None:
        """`source` is evaluated in the object's place."""
        self.evaluator, self.obj = evaluator, obj
        self.rig, self.mesh = rig_of(obj), evaluator.temporary(evaluator.frozen_mesh(source))
        self.skeleton = Skeleton(evaluator, self.rig or source, Space(1.0, np.zeros(3)))
        self.bones, self.weights = self.skeleton.weights(GroupWeights(source, self.mesh))
        self.from_world = np.linalg.pinv(
            matrix_of(evaluator.evaluated(self.rig or source).matrix_world)
        )
        self.rest = self._unskinned(evaluator.world_positions(source))
        self.morphs = Morphs(self.rest.shape, TOLERANCE * np.ptp(self.rest, axis=0).max())
        self.shading: Shading | None = None  # once it is built, if it has targets
        self._batch: list[Array] = []

    def _unskinned(self, positions: Array) -> Array:
        matrices = self.skeleton.matrices()
        if len(matrices) == 1:  # no bones, so one map takes all vertices back
            columns = np.repeat(matrices[0].T[:3, None], 3, axis=1)
            back = self.from_world[:3, :3] @ solve_damped(columns, np.eye(3), 1e-5).T
            return transformed(np.c_[back, self.from_world[:3, 3]], positions - matrices[0, :, 3])
        skins = np.einsum("vb,vbij->jvi", self.weights, matrices[self.bones])
        return transformed(self.from_world, solve_damped(skins[:3], positions - skins[3], 1e-5))

    def add_frame(self, positions: Array, is_last: bool) -> None:
        self._batch.append((self._unskinned(positions) - self.rest).astype(np.float32))
        if is_last or len(self._batch) == BATCH:
            self.morphs.add(np.array(self._batch))
            self._batch.clear()
        if self.morphs.count > MOST_TARGETS:
            raise BakeError(
                f"'{self.obj.name}' needs more than {MOST_TARGETS} morph targets: bake a shorter "
                "range, or export it as Alembic"
            )

    def build(self, frames: range) -> bpy.types.Object:
        plain = self._on_rig() if self.rig else self._moving_as_it_does()
        targets = self._shade()
        set_attribute(self.mesh, "position", "FLOAT_VECTOR", self.rest)
        self.mesh.update()
        times = np.array(frames) * stretch_of(self.evaluator.scene)
        for number, target in enumerate(targets):
            if number == 0:
                plain.shape_key_add(name="Basis")
            key = plain.shape_key_add(name=f"Morph {number}", from_mix=False)
            key.points.foreach_set("co", (self.rest + target.offsets).astype(np.float32).ravel())
            key.value = 0.0
            set_keys(new_curve(key.id_data, key.path_from_id("value"), 0), times, target.weights)
        if self.mesh.shape_keys:
            self.evaluator.temporary(self.mesh.shape_keys.animation_data.action)
        # The exporter plays the clip only to read the keys' values, so nothing need be deformed.
        plain.show_only_shape_key = True
        self.evaluator.scene.collection.objects.link(plain)
        return plain

    def _shade(self) -> list[Target]:
        if not (self.morphs.count and self.mesh.polygons):
            return []
        fans = NormalFans(self.mesh, self.rest)
        targets = shaded_targets(self.morphs, fans.normals_at)
        fans.mark()
        normals, changes = fans.normals_at(0 * self.rest), [each.normals for each in targets]
        self.shading = Shading(self.rest[fans.vertices], normals, changes)
        return targets

    def _moving_as_it_does(self) -> bpy.types.Object:
        if self.obj.type != "MESH":  # a curve's object cannot be given a mesh
            plain = self.evaluator.temporary(bpy.data.objects.new("Plain", self.mesh))
            plain.constraints.new("COPY_TRANSFORMS").target = self.obj
            plain.matrix_world = self.obj.matrix_world
            return plain
        plain = self.evaluator.temporary(local_copy(self.obj))
        plain.data = self.mesh
        for modifier in list(plain.modifiers):
            remove_modifier(plain, modifier)
        return plain

    def _on_rig(self) -> bpy.types.Object:
        plain = self.evaluator.temporary(bpy.data.objects.new("Plain", self.mesh))
        skin_for_export(plain, self.rig)
        plain.vertex_groups.clear()
        groups = [plain.vertex_groups.new(name=bone.name) for bone in self.skeleton.bones]
        for vertex, slot in np.argwhere((self.weights > 0) & (self.bones < len(groups))).tolist():
            groups[self.bones[vertex, slot]].add([vertex], self.weights[vertex, slot], "REPLACE")
        return plain


def morphed_meshes(request: ExportRequest) -> tuple[list[bpy.types.Object], dict[str, Shading]]:
    """The objects to export, with their rigs, and the shading of their meshes by name."""
    evaluator = request.evaluator
    sources = [with_real_instances(evaluator, obj) for obj in request.objects]
    evaluator.go_to(request.frames[0])
    pairs = zip(request.objects, sources, strict=True)
    meshes = [MorphedMesh(evaluator, obj, source) for obj, source in pairs]
    for number, positions in enumerate(request.each_time(sources) if sources else (), 1):
        for mesh, points in zip(meshes, positions, strict=True):
            mesh.add_frame(points, number == len(request.times))
    plain = [mesh.build(request.frames) for mesh in meshes]
    for copy, obj in zip(plain, request.objects, strict=True):
        copy.name = copy.data.name = f"{original_of(obj).name}_baked"
    rigs = dict.fromkeys(mesh.rig for mesh in meshes if mesh.rig)
    return [*plain, *rigs], {mesh.mesh.name: mesh.shading for mesh in meshes if mesh.shading}


def write_gltf(request: ExportRequest) -> None:
    require("gltf" in dir(bpy.ops.export_scene), "glTF")
    set_scene_range(request, "glTF")
    has_morphs = request.tree_motion == "MORPHS"
    others = [obj for obj in request.objects if has_morphs or not is_tree(obj)]
    objects, shadings = morphed_meshes(replace(request, objects=others))
    # Beside a shot, trees are in its one clip. By themselves, each has a clip of its own length,
    # unless time is stretched, which the exporter allows for only in a scene's clip.
    is_one_clip = bool(others) or stretch_of(request.evaluator.scene) != 1
    has_textures = request.tree_motion == "TEXTURES"
    trees = [] if has_morphs else copy_trees(request, has_textures or not is_one_clip)
    layouts = [layout for tree in trees if has_textures for layout in write_textures(request, tree)]
    objects += [add_skeleton(request, tree) for tree in trees if not has_textures]
    calm(request.evaluator.changes, list(filter(is_tree, request.objects)))
    parts = [part for tree in trees for part in tree.parts]
    call(
        bpy.ops.export_scene.gltf,
        request,
        [*objects, *(part.plain for part in parts)],
        export_format="GLB",
        use_selection=True,
        use_active_scene=True,
        use_mesh_vertices=any(part.is_points for part in parts),
        export_animation_mode="SCENE" if is_one_clip else "ACTIONS",
        export_anim_single_armature=False,
        export_anim_scene_split_object=False,
        export_anim_slide_to_zero=True,
        export_morph_normal=False,
        export_attributes=True,
    )
    if shadings:
        add_morph_normals(request.path, shadings)
    if trees:
        finish_trees(request.path, {part.plain.data.name for part in parts})
    if layouts:
        write_layouts(request.path, layouts)
