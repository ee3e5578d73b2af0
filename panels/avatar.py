"""The avatar panels."""

import bpy

from ..piavatar_addon.cast import meshes_of, owner_of
from ..piavatar_addon.flesh.properties import PAINTS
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
            layout.row().prop(settings, "flesh_preset", expand=True)
            layout.prop(settings, "jiggle")
        if settings.role == "PROP":
            layout.prop(settings, "bounce")
        if settings.role != "NONE":
            layout.prop(settings, "friction")
        if settings.role == "PROP":
            layout.prop(settings, "velocity", text="Velocity")
            layout.prop(settings, "wait_for_touch")
            layout.prop(settings, "is_soft")
        if owner != obj and obj.type == "MESH":
            layout.separator()
            layout.label(text=obj.name, icon="MESH_DATA", translate=False)
            layout.prop(obj.piavatar, "role", text="Own Role")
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
        settings = context.object and context.object.piavatar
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


CLASSES = (
    PIAVATAR_PT_avatar,
    PIAVATAR_PT_body,
    PIAVATAR_PT_flesh,
    PIAVATAR_PT_pose,
    PIAVATAR_PT_dress,
)
