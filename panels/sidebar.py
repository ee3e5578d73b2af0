"""The PIAvatar tab of the 3D viewport's sidebar: what its panels share, and the Bake panel."""

import bpy

from ..operators.job import JobOperator
from ..piavatar_addon.bake_record import influence_of, record_of
from ..piavatar_addon.cast import baked_objects
from ..piavatar_addon.wind.selection import findings


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "PIAvatar"

    def settings_layout(self) -> bpy.types.UILayout:
        layout = self.layout.column()
        layout.use_property_split = True
        layout.use_property_decorate = False
        layout.enabled = JobOperator.running is None
        return layout

    def draw_job_button(self, operator: str, icon: str) -> None:
        """The button, or the progress bar in its place while its job runs."""
        row = self.layout.row()
        row.scale_y = 1.5
        job = JobOperator.running
        if job and type(job).bl_idname == operator:
            row.progress(factor=job.progress.fraction, text=job.progress.text)
            self.layout.label(text="Press Esc to cancel")
        else:
            row.operator(operator, icon=icon)


class PIAVATAR_PT_bake(SidebarPanel):
    bl_label = "Bake"
    bl_order = 10

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and baked_objects(context.object))

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.settings_layout()
        layout.use_property_decorate = True
        baked = baked_objects(context.object)[0]
        first, last = record_of(baked)["frames"]
        is_wind = bool(findings(baked))
        span = f"Loops every {last - first + 1} frames" if is_wind else f"Frames {first} to {last}"
        layout.label(text=span, icon="TIME")
        if influence := influence_of(baked):
            layout.prop(*influence, text="Strength" if is_wind else "Influence")
        self.layout.operator("piavatar.clear_bake", icon="TRASH")


CLASSES = (PIAVATAR_PT_bake,)
