"""Match a Target's Description goal: its settings, and its strip of trials."""

import bpy

from ..operators.job import JobOperator
from ..operators.shot import PIAVATAR_OT_pick_trial
from ..piavatar_addon.common.extension import EXTENSION
from ..piavatar_addon.common.trial_strip import Strip, strip_of
from .sidebar import SidebarPanel, draw_message

UNIT, MARGINS = 20, 60  # pixels at a resolution scale of 1
WIDE_ENOUGH, BORDER = 8, 0.6  # units: of a picture, before there is another column, and of its box


def is_picking() -> bool:
    return isinstance(JobOperator.running, PIAVATAR_OT_pick_trial)


def draw_strip(layout: bpy.types.UILayout, strip: Strip) -> None:
    if strip.refusal:
        draw_message(layout, strip.refusal, "ERROR")
    varied = " and the ".join(f"{each.quantity} of '{each.name}'" for each in strip.varied)
    draw_message(layout, f"Click a value to set the {varied}", "INFO")
    width = (bpy.context.region.width / bpy.context.preferences.system.ui_scale - MARGINS) / UNIT
    columns, picked = max(int(width / WIDE_ENOUGH), 2), strip.picked()
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
    for index, trial in enumerate(strip.trials):
        # An icon is square, so without a box a wide picture is as near to the button above it.
        cell = grid.box().column(align=True)
        cell.template_icon(strip.icon(trial), scale=width / columns - BORDER)
        if (score := trial["score"]) is not None:
            caption = cell.row()
            caption.alignment = "CENTER"
            caption.label(text=f"{score:.0%} {strip.word}", translate=False)
        for label in strip.labels(trial):
            cell.operator(
                "piavatar.pick_trial", text=label, translate=False, depress=index == picked
            ).index = index


def draw_description(
    panel: SidebarPanel, layout: bpy.types.UILayout, scene: bpy.types.Scene
) -> None:
    settings = scene.piavatar
    layout.prop(settings, "match_word", placeholder="lying")
    layout.prop(settings, "match_opposite", placeholder="standing")
    layout.prop(settings, "match_amount")
    layout.prop(settings, "match_quantity")
    layout.prop(settings, "match_varied", placeholder="Auto")
    header, details = panel.layout.panel("piavatar_description", default_closed=True)
    header.label(text="Details")
    if details:
        details.use_property_split, details.use_property_decorate = True, False
        details.prop(settings, "match_body", placeholder="The only avatar")
        details.prop(settings, "match_noun", placeholder="character or object")
        details.prop(settings, "match_frames")
        details.operator(
            "preferences.addon_show", text="Set Up the Judge", icon="PREFERENCES"
        ).module = EXTENSION
    operator = "piavatar.pick_trial" if is_picking() else "piavatar.match_target"
    panel.draw_job_button(operator, "TRACKER", height=1.0)
    if strip := strip_of(scene):
        draw_strip(panel.layout, strip)
