"""The PIAvatar tab of the 3D viewport's sidebar: the avatar panels."""

import bpy

from ..operators.job import JobOperator
from ..piavatar_addon.bake_record import influence_of, record_of
from ..piavatar_addon.cast import baked_objects, owner_of

ROLE_ICONS = {
    "NONE": "OBJECT_DATA",
    "AVATAR": "OUTLINER_OB_ARMATURE",
    "PROP": "RIGID_BODY",
    "COLLIDER": "MOD_PHYSICS",
}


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
        layout.label(text=f"Frames {first} to {last}", icon="TIME")
        if influence := influence_of(baked):
            layout.prop(*influence, text="Influence", slider=True)
        self.layout.operator("piavatar.clear_bake", icon="TRASH")


CLASSES = (PIAVATAR_PT_avatar, PIAVATAR_PT_body, PIAVATAR_PT_bake)
