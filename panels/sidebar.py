"""What the panels of the PIAvatar tab, in the 3D viewport's sidebar, have in common."""

import textwrap

import bpy

from ..operators.job import JobOperator

LETTER, MARGINS = 6.2, 75  # pixels at a resolution scale of 1


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "PIAvatar"

    def settings_layout(self) -> bpy.types.UILayout:
        layout = self.layout.column()
        layout.use_property_split = True
        layout.use_property_decorate = False
        return layout

    def draw_job_button(self, operator: str, icon: str, height: float = 1.5) -> bpy.types.UILayout:
        """The button, or the progress bar in its place while its job runs. Returns its row."""
        row = self.layout.row(align=True)
        row.scale_y = height
        job = JobOperator.running
        if job and type(job).bl_idname == operator:
            row.progress(factor=job.progress.fraction, text=job.progress.text)
            self.layout.label(text="Press Esc to cancel")
        else:
            row.operator(operator, icon=icon)
        return row


def draw_message(layout: bpy.types.UILayout, text: str, icon: str) -> None:
    """On as many lines as it needs, which a label would not take."""
    width = bpy.context.region.width / bpy.context.preferences.system.ui_scale
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(12, int((width - MARGINS) / LETTER)))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
