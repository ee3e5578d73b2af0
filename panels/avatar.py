"""The avatar panels."""

import bpy

from ..piavatar_addon.cast import owner_of
from .sidebar import SidebarPanel

ROLE_ICONS = {
    "NONE": "OBJECT_DATA",
    "AVATAR": "OUTLINER_OB_ARMATURE",
    "PROP": "RIGID_BODY",
    "COLLIDER": "MOD_PHYSICS",
}


class PIAVATAR_PT_avatar(SidebarPanel):
    bl_label = "Avatar"

    def draw(self, context: bpy.types.Context) -> None:
        self.draw_job_button("piavatar.simulate_avatar", "PHYSICS")
        layout = self.settings_layout()
        layout.row().prop(context.scene.piavatar, "quality", expand=True)
        layout.prop(context.scene.piavatar, "output")


class PIAVATAR_PT_body(SidebarPanel):
    bl_label = "Body"
    bl_parent_id = "PIAVATAR_PT_avatar"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.settings_layout()
        obj = context.object
        if obj is None or obj.type not in {"MESH", "ARMATURE"}:
            layout.label(text="Select a character or a mesh", icon="INFO")
            return
        owner = owner_of(obj)
        settings = owner.piavatar
        layout.label(text=owner.name, icon=ROLE_ICONS[settings.role], translate=False)
        layout.prop(settings, "role")
        if settings.role in {"AVATAR", "PROP"}:
            layout.prop(settings, "mass", text="Mass" if settings.mass else "Mass (Auto)")
        if settings.role == "AVATAR":
            layout.prop(settings, "jiggle")
        if settings.role == "PROP":
            layout.prop(settings, "bounce")
        if settings.role != "NONE":
            layout.prop(settings, "friction")
        if settings.role == "PROP":
            layout.prop(settings, "velocity", text="Velocity")
            layout.prop(settings, "wait_for_touch")
            layout.prop(settings, "is_soft")
        if settings.role == "AVATAR" or (settings.role == "PROP" and settings.is_soft):
            layout.prop(settings, "stiffness", text="Stiffness (kPa)")
            layout.prop(settings, "material")
        if owner != obj and obj.type == "MESH":
            layout.separator()
            layout.label(text=obj.name, icon="MESH_DATA", translate=False)
            layout.prop(obj.piavatar, "role", text="Own Role")


CLASSES = (PIAVATAR_PT_avatar, PIAVATAR_PT_body)
