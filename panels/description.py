"""Match a Target's Description goal: its settings, and its strip of trials."""

import bpy

from ..operators.job import JobOperator
from ..piavatar_addon.common.trial_strip import Strip, strip_of
from .sidebar import SidebarPanel, draw_message

UNIT, MARGINS = 20, 60  # pixels at a resolution scale of 1
NARROWEST = 5  # units, of a picture


def draw_strip(layout: bpy.types.UILayout, strip: Strip) -> None:
    if strip.refusal:
        draw_message(layout, f"{strip.refusal}. You can pick by eye", "ERROR")
    varied = " and ".join(f"{each.quantity} of '{each.name}'" for each in strip.varied)
    is_scored = any(trial["score"] is not None for trial in strip.trials)
    draw_message(layout, f"By {varied}" + f", toward '{strip.word}'" * is_scored, "RENDERLAYERS")
    width = (bpy.context.region.width / bpy.context.preferences.system.ui_scale - MARGINS) / UNIT
    columns, picked = max(int(width / NARROWEST), 2), strip.picked()
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True)
    for index, trial in enumerate(strip.trials):
        cell = grid.column(align=True)
        cell.template_icon(strip.icon(trial), scale=width / columns)
        labels = strip.labels(trial)
        if trial["score"] is not None:
            labels[-1] += f": {trial['score']:.0%}"
        for label in labels:
            cell.operator(
                "piavatar.pick_trial", text=label, translate=False, depress=index == picked
            ).index = index


def draw_description(
    panel: SidebarPanel, layout: bpy.types.UILayout, scene: bpy.types.Scene
) -> None:
    settings, job = scene.piavatar, JobOperator.running
    layout.prop(settings, "match_word", placeholder="lying")
    layout.prop(settings, "match_opposite", placeholder="standing")
    layout.prop(settings, "match_amount")
    layout.prop(settings, "match_quantity")
    header, details = panel.layout.panel("piavatar_description", default_closed=True)
    header.label(text="Details")
    if details:
        details.use_property_split, details.use_property_decorate = True, False
        details.prop(settings, "match_body", placeholder="The only avatar")
        details.prop(settings, "match_noun", placeholder="character or object")
        details.prop(settings, "match_varied", placeholder="Auto")
        details.prop(settings, "match_frames")
    is_picking = job and type(job).bl_idname == "piavatar.pick_trial"
    operator = "piavatar.pick_trial" if is_picking else "piavatar.match_target"
    panel.draw_job_button(operator, "TRACKER", height=1.0)
    if strip := strip_of(scene):
        draw_strip(panel.layout, strip)
