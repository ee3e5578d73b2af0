"""FBX: trees with their skeletons, through Blender's exporter."""

import bpy

from .request import ExportRequest
from .through_blender import call, require, set_scene_range
from .tree_copies import calm, copy_trees
from .tree_skeleton import add_skeleton


def write_fbx(request: ExportRequest) -> None:
    require("fbx" in dir(bpy.ops.export_scene), "FBX")
    set_scene_range(request, "FBX")
    trees = copy_trees(request, has_own_frames=False)
    rigs = [add_skeleton(request, tree) for tree in trees]
    calm(request.evaluator.changes, request.objects)
    call(
        bpy.ops.export_scene.fbx,
        request,
        [*rigs, *(part.plain for tree in trees for part in tree.parts)],
        use_selection=True,
        apply_scale_options="FBX_SCALE_UNITS",  # or engines give the skeleton a scale of 100
        use_mesh_modifiers=False,
        mesh_smooth_type="FACE",
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0.0,
        path_mode="COPY",
        embed_textures=True,
    )
