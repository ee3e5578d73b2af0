"""The Avatar panel's sub-panels for the active body."""

import bpy

from ..piavatar_addon.avatar.cast import meshes_of, owner_of
from ..piavatar_addon.avatar.properties import PAINTS
from .sidebar import SidebarPanel


class PIAVATAR_PT_body(SidebarPanel):
    bl_label = ""
    bl_parent_id = "PIAVATAR_PT_avatar"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and owner_of(context.object).piavatar.role != "NONE")

    def draw_header(self, context: bpy.types.Context) -> None:
        self.layout.label(text=owner_of(context.object).name, translate=False)

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj, owner = self.settings_layout(), context.object, owner_of(context.object)
        settings = owner.piavatar
        if settings.role == "AVATAR":
            presets = layout.row()
            presets.use_property_split = False
            presets.prop(settings, "flesh_preset", expand=True)
            keyable = layout.column()
            keyable.use_property_decorate = True
            keyable.prop(settings, "jiggle")
            keyable.prop(settings, "bulge")
        if settings.role in {"AVATAR", "PROP"}:
            layout.prop(settings, "mass", text="Mass" if settings.mass else "Mass (Auto)")
        layout.prop(settings, "friction")
        if settings.role == "PROP":
            layout.prop(settings, "bounce")
            layout.prop(settings, "velocity", text="Velocity")
            layout.prop(settings, "wait_for_touch")
            layout.prop(settings, "is_soft")
        if owner != obj and obj.type == "MESH" and settings.role == "AVATAR":
            layout.separator()
            layout.label(text=obj.name, icon="MESH_DATA", translate=False)
            layout.prop(obj.piavatar, "tissue")


class DetailPanel(SidebarPanel):
    bl_parent_id = "PIAVATAR_PT_avatar"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.object and owner_of(context.object).piavatar.role == "AVATAR")


class PIAVATAR_PT_flesh(DetailPanel):
    bl_label = "Flesh"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        settings = context.object and owner_of(context.object).piavatar
        return super().poll(context) or bool(
            settings and settings.role == "PROP" and settings.is_soft
        )

    def draw(self, context: bpy.types.Context) -> None:
        layout, owner = self.settings_layout(), owner_of(context.object)
        settings, is_avatar = owner.piavatar, owner.piavatar.role == "AVATAR"
        layout.prop(settings, "stiffness", text="Stiffness (kPa)")
        layout.prop(settings, "material")
        if is_avatar:
            label = "Squash Depth" if settings.squash_depth else "Squash (Auto)"
            layout.prop(settings, "squash_depth", text=label)
            layout.prop(settings, "loop_jiggle")
        layout.separator()
        meshes = (
            meshes_of(owner, context.scene) if context.object.type != "MESH" else [context.object]
        )
        for paint in PAINTS if is_avatar else ["softness"]:
            row = layout.row(align=True)
            for mesh in meshes[:1]:
                row.prop_search(settings, f"{paint}_group", mesh, "vertex_groups")
                row.operator("piavatar.paint", text="", icon="BRUSH_DATA").paint = paint


class PIAVATAR_PT_pose(DetailPanel):
    bl_label = "Pose"

    def draw(self, context: bpy.types.Context) -> None:
        layout, owner = self.settings_layout(), owner_of(context.object)
        keyable = layout.column()
        keyable.use_property_decorate = True
        keyable.prop(owner.piavatar, "pose_strength")
        if (bone := context.active_pose_bone) and bone.id_data == owner:
            keyable.prop(bone, "piavatar_strength", text=bone.name, translate=False)
        layout.prop(owner.piavatar, "stay_upright")
        layout.row().prop(owner.piavatar, "self_contact", expand=True)
        self.layout.operator("piavatar.bake_pose", icon="ACTION")


class PIAVATAR_PT_dress(SidebarPanel):
    bl_label = "Garments and Splats"
    bl_parent_id = "PIAVATAR_PT_avatar"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("piavatar.make_garment", icon="MOD_CLOTH")
        self.layout.operator("piavatar.bind_splats", icon="OUTLINER_OB_POINTCLOUD")
