"""Import SMPL-X."""

from pathlib import Path

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..piavatar_addon.common.reports import Outcome
from .job import SceneOperator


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
            ("AUTO", "Auto", "The way that the body mostly stands"),
            ("Y", "Y", ""),
            ("Z", "Z", ""),
        ],
    )
    fps: FloatProperty(
        name="Frame Rate",
        description="The motion's. At 0 it is the file's own, or 30 if the file has none",
        min=0.0,
        max=10_000.0,
    )

    def act(self, context: bpy.types.Context) -> Outcome:
        # Imported on first use: numpy would slow Blender's start.
        from ..piavatar_addon.avatar.smplx_import import import_smplx

        motion = Path(bpy.path.abspath(self.filepath))
        model = Path(bpy.path.abspath(self.model)) if self.model else motion.parent
        return import_smplx(context, model, motion, self.up_axis, self.fps)


def draw_import_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("piavatar.import_smplx", text="SMPL-X Motion (.npz)")
