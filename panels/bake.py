"""The Bake panel: the active object's bake, of either kind."""

import bpy

from ..piavatar_addon.bakes.influence import influence_of
from ..piavatar_addon.bakes.record import baked_frames, baked_objects, record_of
from ..piavatar_addon.jobs import stale_bakes
from ..piavatar_addon.wind.contact_layers import contacts_of
from ..piavatar_addon.wind.selection import findings
from .sidebar import SidebarPanel, draw_message

MOST_REASONS = 3


class PIAVATAR_PT_bake(SidebarPanel):
    bl_label = "Bake"
    bl_order = 10

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and baked_objects(context.object))

    def draw(self, context: bpy.types.Context) -> None:
        baked = baked_objects(context.object)
        frames, is_wind = baked_frames(baked[0]), bool(findings(baked[0]))
        layout = self.settings_layout()
        layout.use_property_decorate = True
        span = f"Frames {frames[0]} to {frames[-1]}"
        layout.label(
            text=f"Loops every {len(frames)} frames"
            if is_wind and record_of(baked[0]).get("loops", True)
            else span,
            icon="TIME",
        )
        if influence := influence_of(baked[0]):
            layout.prop(*influence, text="Strength" if is_wind else "Influence")
        row = self.layout.row()
        row.operator_menu_enum("piavatar.export_bake", "format", text="Export", icon="EXPORT")
        label = "Clear Contact" if contacts_of(baked[0]) else "Clear Bake"
        row.operator("piavatar.clear_bake", text=label, icon="TRASH")


def draw_staleness(layout: bpy.types.UILayout, uids: list[int]) -> None:
    """Of the baked objects that have those session_uids."""
    reasons = dict.fromkeys(reason for uid in uids for reason in stale_bakes.reasons.get(uid, ()))
    if reasons:
        box = layout.box()
        box.label(text="The bake is stale", icon="ERROR")
        for reason in list(reasons)[:MOST_REASONS]:
            draw_message(box, reason, "DOT")
