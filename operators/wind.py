"""Import Scan, Bake Wind, and the operators that pull on a baked tree from a script."""

from collections.abc import Generator
from pathlib import Path

import bpy
from bpy.props import CollectionProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy_extras.io_utils import ImportHelper, poll_file_object_drop

from ..engine.io.scans import MESH_SUFFIXES, SUFFIXES
from ..piavatar_addon.common.reports import Outcome
from ..piavatar_addon.jobs.progress import Progress
from ..piavatar_addon.wind.selection import draggable
from .job import JobOperator, SceneOperator

# Heavy modules are imported on first use, since numpy and scipy would slow Blender's start.


class PIAVATAR_OT_import_scan(SceneOperator, ImportHelper):
    bl_idname = "piavatar.import_scan"
    bl_label = "Import Scan"
    bl_description = (
        "Import a point cloud, Gaussian splats, a scanned mesh or any file of a COLMAP model, and "
        "turn it upright"
    )

    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in SUFFIXES + MESH_SUFFIXES), options={"HIDDEN"}
    )
    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})
    files: CollectionProperty(
        type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"}
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        is_dropped = self.directory and self.files
        return (
            self.execute(context) if is_dropped else set(ImportHelper.invoke(self, context, event))
        )

    def act(self, context: bpy.types.Context) -> None:
        from ..piavatar_addon.wind.importing import import_scans

        paths = [Path(self.directory) / file.name for file in self.files if file.name]
        import_scans(context, paths or [Path(bpy.path.abspath(self.filepath))])


class PIAVATAR_FH_scan(bpy.types.FileHandler):
    """Where Blender has an importer of its own for the file, it offers both."""

    bl_label = "Scan (PIAvatar)"
    bl_import_operator = "piavatar.import_scan"
    bl_file_extensions = ";".join(SUFFIXES + MESH_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(poll_file_object_drop(context))


def draw_import_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("piavatar.import_scan", text="Scan (points, splats, meshes, COLMAP)")


class PIAVATAR_OT_bake_wind(JobOperator):
    bl_idname = "piavatar.bake_wind"
    bl_label = "Bake Wind"
    bl_description = "Put wind on the selected tree, or on every plant of a garden or a scatter"

    def start(self, context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
        from ..piavatar_addon.jobs.bake_wind import bake_wind

        return bake_wind(context)


class TreeOperator(SceneOperator):
    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        return "" if draggable(context) else "Select a tree with wind baked as Geometry Nodes"


class PIAVATAR_OT_apply_force(TreeOperator):
    bl_idname = "piavatar.apply_force"
    bl_label = "Apply Force"
    bl_description = "Push a point of the selected tree for a while, and key how it springs back"

    location: FloatVectorProperty(
        name="Location", description="Where to push, in the world, at rest", subtype="TRANSLATION"
    )
    force: FloatVectorProperty(
        name="Force", description="The force in newtons, along the world's axes", min=-1e9, max=1e9
    )
    frame: FloatProperty(name="Frame", description="When the force starts", default=1.0)
    duration: FloatProperty(
        name="Duration", description="Length in frames", default=12.0, min=0.01, max=1e4
    )

    def act(self, context: bpy.types.Context) -> None:
        from ..piavatar_addon.wind.dragging import apply_force

        apply_force(
            draggable(context), context.scene, self.location, self.force, self.frame, self.duration
        )


class PIAVATAR_OT_clear_drags(TreeOperator):
    bl_idname = "piavatar.clear_drags"
    bl_label = "Clear Drags"
    bl_description = "Remove the selected tree's recorded drags and forces, and keep its wind"

    def act(self, context: bpy.types.Context) -> None:
        from ..piavatar_addon.wind.dragging import clear_drags

        clear_drags(draggable(context))
