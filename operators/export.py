"""Export Bake."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper

from ..piavatar_addon.bakes.record import baked_in
from ..piavatar_addon.common.reports import Outcome
from ..piavatar_addon.exports import FORMATS, TREE_MOTIONS, format_of
from ..piavatar_addon.wind.selection import findings
from .job import SceneOperator


class PIAVATAR_OT_export_bake(SceneOperator, ExportHelper):
    bl_idname = "piavatar.export_bake"
    bl_label = "Export Bake"
    bl_description = "Write the baked motion for a game engine or another program"
    bl_options = set()  # noqa: RUF012

    filter_glob: StringProperty(
        default=";".join(f"*{kind.suffixes[0]}" for kind in FORMATS.values()), options={"HIDDEN"}
    )
    format: EnumProperty(
        name="Format",
        items=[(name, kind.label, kind.description) for name, kind in FORMATS.items()],
        options={"SKIP_SAVE"},
    )
    tree_motion: EnumProperty(
        name="Trees As",
        description="How the file holds a tree's motion",
        items=[(name, *words) for name, words in TREE_MOTIONS.items()],
        options={"SKIP_SAVE"},
    )
    selected_only: BoolProperty(
        name="Selected Only", description="Export only the selected objects"
    )
    samples: IntProperty(
        name="Samples a Frame",
        description="More samples keep the arcs of fast limbs, for motion blur",
        default=1,
        min=1,
        max=32,
    )

    @property
    def filename_ext(self) -> str:
        return FORMATS[self.format].suffixes[0]

    @classmethod
    def lacks(cls, context: bpy.types.Context) -> str:
        return "" if baked_in(context.scene) else "Nothing in this scene is baked yet"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "format")
        if self.format == "GLTF" and any(map(findings, baked_in(context.scene))):
            self.layout.prop(self, "tree_motion")
        self.layout.prop(self, "selected_only")
        if FORMATS[self.format].takes_samples:
            self.layout.prop(self, "samples")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.format = self.format  # as if chosen, so that a typed suffix does not overrule it
        return set(ExportHelper.invoke(self, context, event))

    def act(self, context: bpy.types.Context) -> Outcome:
        from ..piavatar_addon.exports.exporting import export_bake

        path = Path(bpy.path.abspath(self.filepath))
        kind = self.format if self.properties.is_property_set("format") else format_of(path)
        return export_bake(context, path, kind, self.selected_only, self.samples, self.tree_motion)


def draw_export_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator_menu_enum("piavatar.export_bake", "format", text="PIAvatar Bake")
