"""Who is in the shot: objects with a role, and the meshes that each armature covers."""

from dataclasses import dataclass

import bpy

from ..engine.errors import BakeError
from .bake_record import POSE, is_generated, is_rendered, lead_of, original_of, record_of
from .flesh.followers import is_follower, surface_inputs


@dataclass
class Actor:
    """One body of the shot."""

    owner: bpy.types.Object  # has the settings
    role: str
    meshes: list[bpy.types.Object]
    has_flesh: bool = False  # avatars and soft props

    @property
    def baked(self) -> list[bpy.types.Object]:
        """Those that take a bake. A rigid prop's children go where it does."""
        return self.meshes if self.has_flesh else [self.owner] * (self.role == "PROP")


def deforming_rig(obj: bpy.types.Object) -> bpy.types.Object | None:
    rigs = (m.object for m in obj.modifiers if m.type == "ARMATURE" and m.show_render and m.object)
    return next(rigs, None)


def rig_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    """The armature that an object is, is deformed by, or hangs from."""
    while obj and obj.type != "ARMATURE":
        if obj.piavatar.role in {"PROP", "COLLIDER"}:
            return None
        obj = deforming_rig(obj) or obj.parent
    return obj


def parent_bone(obj: bpy.types.Object) -> str:
    """The name of the bone that it hangs from, if any."""
    while obj.parent and obj.parent.type != "ARMATURE":
        obj = obj.parent
    return obj.parent_bone if obj.parent and obj.parent_type == "BONE" else ""


def is_loose(obj: bpy.types.Object) -> bool:
    """Whether it is a garment that Blender's Cloth simulates."""
    return bool(obj.piavatar.tissue == "LOOSE")


def owner_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The object whose settings and bake stand for this one."""
    obj = original_of(obj)
    rig = rig_of(obj)
    return rig if rig and rig.piavatar.role != "NONE" else obj


def meshes_of(
    rig: bpy.types.Object, scene: bpy.types.Scene, with_hidden: bool = False
) -> list[bpy.types.Object]:
    """Largest first. A mesh that is never rendered is only flesh if something follows it."""
    followers = set(filter(is_follower, scene.objects))
    followed = {
        original_of(each.default_value) for obj in followers for each in surface_inputs(obj)
    }
    left_out = followers | {bone.custom_shape for bone in rig.pose.bones}
    meshes = [
        obj
        for obj in scene.objects
        if obj.type == "MESH" and obj not in left_out and not is_generated(obj)
        if with_hidden or is_rendered(obj) or obj in followed
        if rig_of(obj) == rig and (obj.data.vertices or obj.modifiers)
    ]
    return sorted(meshes, key=lambda obj: -len(obj.data.vertices))


def baked_objects(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Those with a bake, of the body that an object belongs to."""
    obj = original_of(obj)
    rig, lead = rig_of(obj), lead_of(obj)
    baked = [other for other in bpy.data.objects if record_of(other) and not is_generated(other)]
    return [other for other in baked if lead_of(other) == lead or (rig and rig_of(other) == rig)]


def require_rig(obj: bpy.types.Object) -> bpy.types.Object:
    if rig := rig_of(obj):
        return rig
    raise BakeError(
        f"'{obj.name}' has no armature, so it cannot be an avatar. "
        "Rig it, or give it the Prop or Collider role"
    )


def posed_lead(obj: bpy.types.Object) -> bpy.types.Object | None:
    """The mesh whose bake has the tracked skeleton of an object's avatar."""
    return next((baked for baked in baked_objects(obj) if POSE in record_of(baked)), None)


def is_points(obj: bpy.types.Object) -> bool:
    return obj.type == "POINTCLOUD" or (obj.type == "MESH" and not obj.data.polygons)


def wearer_of(context: bpy.types.Context, obj: bpy.types.Object) -> bpy.types.Object:
    """Its own armature, or else the one that is selected with it, or else the only avatar."""
    rigs = [rig for rig in context.scene.objects if rig.type == "ARMATURE"]
    for found in (
        {rig_of(obj)},
        {rig_of(original_of(other)) for other in context.selected_objects},
        {rig for rig in rigs if rig.piavatar.role == "AVATAR"},
        set(rigs),
    ):
        if len(found := found - {None}) == 1:
            return found.pop()
    raise BakeError(f"Select the one character that '{obj.name}' belongs to, along with it")


def actor_for(obj: bpy.types.Object, role: str, scene: bpy.types.Scene) -> Actor:
    owner = (role == "AVATAR" and rig_of(obj)) or obj
    meshes = meshes_of(owner, scene) if owner.type == "ARMATURE" and role != "PROP" else [owner]
    return Actor(owner, role, meshes, role == "AVATAR" or (role == "PROP" and obj.piavatar.is_soft))


def marked_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if obj.piavatar.role != "NONE" and not is_generated(obj)]


def marked_cast(scene: bpy.types.Scene) -> list[Actor]:
    """Avatars first. `problems` says which of them cannot be baked."""
    actors = [actor_for(obj, obj.piavatar.role, scene) for obj in marked_in(scene)]
    by_owner = {actor.owner: actor for actor in actors}
    return sorted(by_owner.values(), key=lambda actor: actor.role != "AVATAR")


def find_cast(context: bpy.types.Context) -> list[Actor]:
    """With no avatar marked, the selected characters are the avatars."""
    cast = marked_cast(context.scene)
    if any(actor.role == "AVATAR" for actor in cast):
        return cast
    selected = [original_of(obj) for obj in context.selected_objects]
    unmarked = [
        obj
        for obj in selected
        if obj.type in {"MESH", "ARMATURE"} and owner_of(obj).piavatar.role == "NONE"
    ]
    chosen = dict.fromkeys(filter(None, map(rig_of, unmarked))) or unmarked[:1]
    return [actor_for(obj, "AVATAR", context.scene) for obj in chosen] + cast


def give_role(objects: list[bpy.types.Object], role: str) -> None:
    """A character's meshes stand for it, except to become props."""
    objects = [original_of(obj) for obj in objects if obj.type in {"MESH", "ARMATURE"}]
    choose = {"AVATAR": require_rig, "NONE": owner_of, "COLLIDER": collider_for}.get(role)
    owners = (
        [choose(obj) for obj in objects] if choose else [o for o in objects if o.type == "MESH"]
    )
    for obj in owners:
        if obj.library:
            raise BakeError(f"'{obj.name}' is linked: make a library override to give it a role")
    for obj in owners:
        obj.piavatar.role = role


def collider_for(obj: bpy.types.Object) -> bpy.types.Object:
    return deforming_rig(obj) or obj
