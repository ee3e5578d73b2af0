"""The Avatar panel, and those of its sub-panels that are about the whole shot."""

from typing import Any

import bpy

from ..operators.job import JobOperator
from ..piavatar_addon.avatar.cast import marked_in
from ..piavatar_addon.avatar.properties import ROLE_ICONS, ROLES
from ..piavatar_addon.bakes.record import is_generated
from ..piavatar_addon.common.reports import report_of
from ..piavatar_addon.jobs import stale_bakes
from ..piavatar_addon.live.running import Live
from .bake import draw_staleness
from .description import draw_description, is_picking
from .sidebar import SidebarPanel, draw_message

MOST_MESSAGES = 6


class PIAVATAR_UL_bodies(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, data: Any, obj: Any, icon: int, owner: Any, name: str
    ) -> None:
        layout.prop(obj, "name", text="", emboss=False, icon=ROLE_ICONS[obj.piavatar.role])
        role = layout.row()
        role.alignment, role.active = "RIGHT", False
        role.label(text=obj.piavatar.role.title())

    def filter_items(
        self, context: bpy.types.Context, scene: bpy.types.Scene, name: str
    ) -> tuple[list[int], list[int]]:
        wanted = self.filter_name.lower()
        shown = (
            obj.piavatar.role != "NONE" and not is_generated(obj) and wanted in obj.name.lower()
            for obj in scene.objects
        )
        return [self.bitflag_filter_item * is_shown for is_shown in shown], []


class PIAVATAR_PT_avatar(SidebarPanel):
    bl_label = "Avatar"

    def draw(self, context: bpy.types.Context) -> None:
        scene, layout = context.scene, self.layout
        row = self.draw_job_button("piavatar.simulate_avatar", "PHYSICS")
        if not JobOperator.running:
            toggle = row.row(align=True)
            toggle.ui_units_x = 2.5
            toggle.operator("piavatar.live", depress=Live.session is not None)
        if Live.error or Live.status:
            draw_message(layout, Live.error or Live.status, "CANCEL" if Live.error else "TIME")
        layout.row().prop(scene.piavatar, "quality", expand=True)
        if not is_picking():  # or the strip would jump under the mouse
            draw_staleness(layout, list(stale_bakes.frames))
        if count := len(marked_in(scene)):
            layout.template_list(
                "PIAVATAR_UL_bodies", "", scene, "objects", scene.piavatar, "active_body",
                rows=min(max(count, 2), 6),
            )  # fmt: skip
        else:
            draw_message(layout, "Select an animated character, and press Simulate Avatar", "INFO")
        row = layout.row(align=True)
        for role, label, *_ in ROLES[1:]:
            row.operator("piavatar.set_role", text=label).role = role
        row.operator("piavatar.set_role", text="", icon="X").role = "NONE"
        if not count:
            layout.operator_menu_enum("piavatar.add_example", "example", icon="ADD")


class ShotPanel(SidebarPanel):
    bl_parent_id = "PIAVATAR_PT_avatar"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012
    bl_order = 1


class PIAVATAR_PT_shot(ShotPanel):
    bl_label = "Range and Output"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.settings_layout(), context.scene.piavatar
        layout.prop(settings, "output")
        layout.prop(settings, "real_size", text="Size (m)" if settings.real_size else "Size (Auto)")
        layout.prop(settings, "use_range")
        if settings.use_range:
            ends = layout.column(align=True)
            ends.prop(settings, "frame_start")
            ends.prop(settings, "frame_end")


class PIAVATAR_PT_check(ShotPanel):
    bl_label = "Check and Report"

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        if (report := report_of(context.scene)) and (report.errors or report.warnings):
            self.layout.label(text="", icon="CANCEL" if report.errors else "ERROR")

    def draw(self, context: bpy.types.Context) -> None:
        self.draw_job_button("piavatar.check", "VIEWZOOM", height=1.0)
        if not (report := report_of(context.scene)):
            return
        if figures := report.figures():
            table = self.layout.box().column(align=True)
            table.label(text="Expected" if report.kind == "CHECK" else "The last bake")
            for label, figure in figures.items():
                row = table.split(factor=0.4)
                row.label(text=label)
                row.label(text=figure, translate=False)
        messages = [(text, "CANCEL") for text in report.errors]
        for text, icon in [*messages, *((w, "ERROR") for w in report.warnings)][:MOST_MESSAGES]:
            draw_message(self.layout, text, icon)
        if report.overlap:
            draw_message(self.layout, report.overlap_text(), "INFO")
            self.layout.operator("piavatar.show_overlap", icon="PIVOT_CURSOR")


class PIAVATAR_PT_match(ShotPanel):
    bl_label = "Match a Target"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.settings_layout(), context.scene.piavatar
        layout.prop(settings, "match_goal")
        if settings.match_goal == "DESCRIPTION":
            draw_description(self, layout, context.scene)
            return
        layout.prop(settings, "match_body", placeholder="The only one")
        layout.prop(settings, "match_target" if settings.match_goal == "LANDING" else "match_depth")
        layout.prop(settings, "match_quantity")
        layout.prop(settings, "match_varied", placeholder="The same body")
        self.draw_job_button("piavatar.match_target", "TRACKER", height=1.0)


class PIAVATAR_PT_overlays(ShotPanel):
    bl_label = "Overlays"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout.column(), context.scene.piavatar
        for name in ("show_particles", "show_bones", "show_strain"):
            layout.prop(settings, name)
        if settings.show_particles or settings.show_bones or settings.show_strain:
            from ..piavatar_addon.jobs.overlays import particles_of

            if particles_of(context.scene) is None:
                draw_message(layout, "They show after a bake, until Blender quits", "INFO")
