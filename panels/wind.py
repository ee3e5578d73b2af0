"""The tree wind panels."""

import bpy

from ..operators.drag import DragBranchTool
from ..piavatar_addon.bakes.record import baked_objects
from ..piavatar_addon.wind.selection import draggable, findings, settings_owner, wind_field
from .bake import draw_staleness
from .sidebar import SidebarPanel, draw_message

NOTICEABLE = 1.15  # times faster or slower


class PIAVATAR_PT_wind(SidebarPanel):
    bl_label = "Tree Wind"
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        self.draw_job_button("piavatar.bake_wind", "FORCE_WIND")
        layout, owner = self.layout, settings_owner(context)
        if owner:
            layout.row().prop(owner.piavatar, "wind_preset", expand=True)
        layout.operator("piavatar.import_scan", icon="IMPORT")
        if owner and (found := findings(owner)):
            draw_staleness(layout, [obj.session_uid for obj in baked_objects(owner)])
            sway = "Natural sway"
            if found["forest"]:
                layout.label(
                    text=f"A forest of {found['forest']:,}", icon="OUTLINER_OB_GROUP_INSTANCE"
                )
                sway = "Tallest sways at"
            if found["plants"] > 1:
                layout.label(
                    text=f"{found['plants']} plants were found", icon="OUTLINER_OB_FORCE_FIELD"
                )
                sway = "Largest sways at"
            layout.label(text=f"{sway} {found['frequency']:.2f} Hz", icon="INFO")
            if (owner.piavatar.generator, found["generator"]) == ("LEARNED", "PHYSICAL"):
                layout.label(text="Made by Physical", icon="BLANK1")
            if found["speed_up"] > NOTICEABLE:
                layout.label(
                    text=f"Sped up {found['speed_up']:.1f}× to fit the loop", icon="BLANK1"
                )
            if found["speed_up"] < 1 / NOTICEABLE:
                layout.label(
                    text=f"Slowed {1 / found['speed_up']:.1f}× for playback", icon="BLANK1"
                )


class TreePanel(SidebarPanel):
    bl_parent_id = "PIAVATAR_PT_wind"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return settings_owner(context) is not None


class PIAVATAR_PT_wind_settings(TreePanel):
    bl_label = "Wind"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.settings_layout(), settings_owner(context).piavatar
        layout.use_property_decorate = True
        layout.prop(settings, "wind_speed")
        if field := wind_field(context.scene):
            draw_message(layout, f"'{field.name}' aims the wind, and scales it", "FORCE_WIND")
        else:
            layout.prop(settings, "wind_direction")
        for name in ("gustiness", "flutter", "wood_stiffness", "seed"):
            layout.prop(settings, name)
        layout.prop(
            settings, "loop_frames", text="Loop Frames" if settings.loop_frames else "Loop (Auto)"
        )
        layout.prop(settings, "generator")
        layout.prop(context.scene.piavatar, "wind_output")


class PIAVATAR_PT_wind_tree(TreePanel):
    bl_label = "Tree"

    def draw(self, context: bpy.types.Context) -> None:
        layout, owner = self.settings_layout(), settings_owner(context)
        settings = owner.piavatar
        if (found := findings(owner)) and not found["forest"]:
            box = layout.box().column(align=True)
            box.label(text=f"{found['height']:.3g} m tall, with {found['up']} up")
            if not found["plants"]:
                box.label(text=f"Ground to {found['ground']:.0%} of the height")
                box.label(text="Root at {:.2f}, {:.2f}, {:.2f}".format(*found["root"]))
            layout.prop(context.scene.piavatar, "show_branches")
        layout.prop(settings, "up_axis")
        layout.prop(
            settings, "real_height", text="Height (m)" if settings.real_height else "Height (Auto)"
        )
        layout.prop(settings, "use_ground")
        layout.prop(settings, "ground" if settings.use_ground else "tree_root")
        for name in ("pin_group", "plant_group"):
            if owner.type == "MESH":
                layout.prop_search(
                    settings, name, owner, "vertex_groups", results_are_suggestions=True
                )
            elif hasattr(owner.data, "attributes"):
                layout.prop_search(settings, name, owner.data, "attributes")
        row = self.layout.row(align=True)
        row.operator("piavatar.mark_still")
        row.operator("piavatar.mark_plant")
        row.operator("piavatar.clear_marks", text="", icon="X")


class PIAVATAR_PT_wind_drag(SidebarPanel):
    bl_label = "Drag"
    bl_parent_id = "PIAVATAR_PT_wind"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return draggable(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        tool = context.workspace.tools.from_space_view3d_mode(context.mode)
        is_on = bool(tool and tool.idname == DragBranchTool.bl_idname)
        button = self.layout.operator(
            "wm.tool_set_by_id", text="Drag Branch", icon="VIEW_PAN", depress=is_on
        )
        button.name = "builtin.select_box" if is_on else DragBranchTool.bl_idname
        layout = self.settings_layout()
        layout.prop(context.scene.piavatar, "drag_basis")
        layout.prop(context.scene.piavatar, "record_drag")
        self.layout.operator("piavatar.clear_drags", icon="X")
