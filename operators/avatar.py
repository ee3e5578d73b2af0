"""Simulate Avatar, Clear Bake, and the operators that import, dress and pose an avatar."""

from collections.abc import Generator
from pathlib import Path

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..piavatar_addon.avatar.cast import posed_lead, require_rig, wearer_of
from ..piavatar_addon.avatar.painting import start_painting
from ..piavatar_addon.avatar.properties import PAINTS
from ..piavatar_addon.bakes.record import baked_objects, original_of
from ..piavatar_addon.common.hierarchy import is_points
from ..piavatar_addon.common.reports import Outcome
from ..piavatar_addon.jobs.progress import Progress
from ..piavatar_addon.wind.contact_layers import clear_before_wind
from .job import JobOperator, SceneOperator


class PIAVATAR_OT_simulate_avatar(JobOperator):
    bl_idname = "piavatar.simulate_avatar"
    bl_label = "Simulate Avatar"
    bl_description = (
        "Bake every avatar and prop over the scene's frame range. If no object has the Avatar "
        "role, the selected character is given it"
    )
    modes = SceneOperator.modes | {"PAINT_WEIGHT"}

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
        # Imported on first use: numpy would slow Blender's start.
        from ..piavatar_addon.jobs.simulate import simulate_avatar

        if context.mode == "PAINT_WEIGHT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return simulate_avatar(context)


class PIAVATAR_OT_clear_bake(SceneOperator):
    bl_idname = "piavatar.clear_bake"
    bl_label = "Clear Bake"
    bl_description = (
        "Return the selected objects to how they were before the bake. A tree that has been "
        "touched loses only that contact, and keeps its wind"
    )

    def act(self, context: bpy.types.Context) -> Outcome | None:
        baked = {found for obj in context.selected_objects for found in baked_objects(obj)}
        clear_before_wind(list(baked))
        return None if baked else Outcome("None of the selected objects has a bake")


class PIAVATAR_OT_paint(SceneOperator):
    bl_idname = "piavatar.paint"
    bl_label = "Paint"
    bl_description = "Start painting this vertex group. It is made if the mesh does not have it"
    modes = SceneOperator.modes | {"PAINT_WEIGHT"}

    paint: EnumProperty(items=[(name, *texts) for name, texts in PAINTS.items()])

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        fits = context.object and context.object.type in {"MESH", "ARMATURE"}
        return "" if fits else "Select a character or a mesh"

    def act(self, context: bpy.types.Context) -> None:
        start_painting(context, self.paint)


class PIAVATAR_OT_bake_pose(SceneOperator):
    bl_idname = "piavatar.bake_pose"
    bl_label = "Bake Pose to Action"
    bl_description = (
        "Key the simulated skeleton in a new action. Your own action is pushed down in the NLA. "
        "The bake's Influence is set to 0, because it would otherwise move the mesh a second time"
    )

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        fits = context.object and posed_lead(context.object)
        return "" if fits else "Select an avatar that has been simulated"

    def act(self, context: bpy.types.Context) -> Outcome:
        from ..piavatar_addon.avatar.pose_action import bake_pose_to_action

        lead = posed_lead(context.object)
        action = bake_pose_to_action(context, require_rig(lead), lead)
        return Outcome(f"Keyed the pose in '{action.name}'. Simulate again for flesh on it")


class PIAVATAR_OT_make_garment(SceneOperator):
    bl_idname = "piavatar.make_garment"
    bl_label = "Make Loose Garment"
    bl_description = (
        "Set up Blender's Cloth on the active mesh, such as a skirt or a cape. Its top is pinned "
        "to the avatar, and it collides with the body"
    )

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        fits = context.object and context.object.type == "MESH"
        return "" if fits else "Select the garment's mesh"

    def act(self, context: bpy.types.Context) -> None:
        from ..piavatar_addon.avatar.garments import make_garment

        obj = original_of(context.object)
        make_garment(context, obj, wearer_of(context, obj))


class PIAVATAR_OT_bind_splats(SceneOperator):
    bl_idname = "piavatar.bind_splats"
    bl_label = "Bind Splats"
    bl_description = (
        "Tie each selected splat or point to the face of the character that is nearest to it at "
        "this frame, so that it moves with the skin"
    )

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        fits = any(map(is_points, context.selected_objects))
        return "" if fits else "Select Gaussian splats or a point cloud"

    def act(self, context: bpy.types.Context) -> None:
        from ..piavatar_addon.avatar.splat_binding import bind

        for obj in filter(is_points, context.selected_objects):
            bind(context, obj, wearer_of(context, obj))


class PIAVATAR_OT_import_smplx(SceneOperator, ImportHelper):
    bl_idname = "piavatar.import_smplx"
    bl_label = "Import SMPL-X"
    bl_description = "Make a rigged, animated character from an AMASS motion and your SMPL-X model"

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})
    model: StringProperty(
        name="Model",
        description="The path of an SMPL-X .npz file, or of the folder that has one for each "
        "gender. If empty, the motion's own folder is searched",
    )
    up_axis: EnumProperty(
        name="Up",
        description="The motion's up axis",
        items=[
            ("AUTO", "Auto", "The axis that the body mostly stands along"),
            ("Y", "Y", ""),
            ("Z", "Z", ""),
        ],
    )
    fps: FloatProperty(
        name="Frame Rate",
        description="The motion's frame rate. At 0 it is read from the file, or is 30 without one",
        min=0.0,
        max=10_000.0,
    )

    def act(self, context: bpy.types.Context) -> Outcome:
        from ..piavatar_addon.avatar.smplx_import import import_smplx

        motion = Path(bpy.path.abspath(self.filepath))
        model = Path(bpy.path.abspath(self.model)) if self.model else motion.parent
        return import_smplx(context, model, motion, self.up_axis, self.fps)


def draw_import_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("piavatar.import_smplx", text="SMPL-X Motion (.npz)")
