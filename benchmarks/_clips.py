"""Load a character from a .glb file, and choose its clip."""

from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.piavatar_addon.avatar.cast import meshes_of
from bl_ext.user_default.piavatar.piavatar_addon.common.fcurves import curves_of


def play(rig: bpy.types.Object, clip: str) -> None:
    """The action of that name, or else the first that starts with it."""
    actions = bpy.data.actions
    action = actions.get(clip) or next(each for each in actions if each.name.startswith(clip))
    rig.animation_data.action = action
    if hasattr(rig.animation_data, "action_slot"):
        rig.animation_data.action_slot = rig.animation_data.action_suitable_slots[0]


def moves_bones(action: bpy.types.Action) -> bool:
    return any("pose.bones" in curve.data_path for curve in curves_of(action))


def load(path: Path, clip: str = "", most_frames: int = 48) -> list[bpy.types.Object]:
    """The character's meshes, with the clip or else its first one, and its armature selected."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    scene = bpy.context.scene
    rigs = (obj for obj in scene.objects if obj.type == "ARMATURE")
    rig = bpy.context.view_layer.objects.active = max(rigs, key=lambda obj: len(obj.pose.bones))
    if clip:
        play(rig, clip)
    scene.frame_end = min(most_frames, max(12, round(rig.animation_data.action.frame_range[1])))
    for obj in scene.objects:
        obj.select_set(obj == rig)
    rig.piavatar.role = "AVATAR"
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(bpy.app.tempdir) / "benchmark.blend"))
    return list(meshes_of(rig, scene))
