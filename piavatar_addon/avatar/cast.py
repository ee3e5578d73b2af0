"""Who is in the shot: objects with a role, and the objects that each one covers."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import bpy

from ...engine.errors import BakeError
from ..bakes.record import POSE, baked_objects, is_generated, original_of, record_of
from ..bakes.visibility import in_rendered_collections, is_rendered
from ..common.dependencies import data_instanced_by, instanced_by, instances_children
from ..common.hierarchy import (
    deforming_rig,
    has_shape,
    is_cloth,
    is_follower,
    rig_of,
    surface_inputs,
    whole_of,
    with_cages,
)


@dataclass
class Actor:
    """One body of the shot."""

    owner: bpy.types.Object  # has the settings
    role: str
    meshes: list[bpy.types.Object]  # of any type, for a rigid prop or a collider with no armature
    has_flesh: bool = False  # avatars and soft props
    # For a collider: the objects that may show instances of it.
    instancers: list[bpy.types.Object] = field(default_factory=list)
    is_only_a_source: bool = False  # if it has instances, a render shows only those
    source: bpy.types.Object | None = None  # for an instance with no role: the prop that it shows

    @property
    def baked(self) -> list[bpy.types.Object]:
        """Those that take a bake. A rigid prop's children go where it does."""
        return self.meshes if self.has_flesh else [self.owner] * (self.role == "PROP")


def takes_role(obj: bpy.types.Object) -> bool:
    return has_shape(obj) or obj.type == "ARMATURE" or (obj.type == "EMPTY" and bool(obj.children))


def owner_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The object whose settings and bake stand for this one."""
    obj = original_of(obj)
    rig = rig_of(obj)
    return rig if rig and rig.piavatar.role != "NONE" else whole_of(obj)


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
    # What follows a cloth is as loose as the cloth is.
    meshes = [obj for obj in meshes if not any(map(is_cloth, with_cages(obj)[1:]))]
    if not with_hidden:
        shown = in_rendered_collections(scene) | followed
        meshes = [obj for obj in meshes if obj in shown] or meshes
    return sorted(meshes, key=lambda obj: -len(obj.data.vertices))


def metaball_basis(obj: bpy.types.Object, scene: bpy.types.Scene) -> bpy.types.Object:
    """Metaballs whose names differ only by their number are one surface, which the first has."""

    def family(each: bpy.types.Object) -> str:
        return re.sub(r"\.\d+$", "", each.name)

    kin = [each for each in scene.objects if each.type == "META" and family(each) == family(obj)]
    return min(kin, key=lambda each: each.name, default=obj)


def parts_of(owner: bpy.types.Object, scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """A prop or a collider, and its children at any depth.

    Children that are never rendered, such as Boolean cutters, count only if all of it is hidden.
    """
    is_local = owner.name in scene.objects
    children = [
        obj
        for obj in (scene.objects if is_local else owner.children_recursive)
        if obj.parent and obj != owner and whole_of(obj) == owner and not is_generated(obj)
        if has_shape(obj) and not instances_children(obj.parent)
    ]
    shown = in_rendered_collections(scene) if children else set()
    if is_local and owner not in shown:
        shown |= set(children)
    rendered = [obj for obj in children if is_rendered(obj) and (obj in shown or not is_local)]
    if rendered or (has_shape(owner) and is_rendered(owner)):
        children = [obj for obj in children if obj in rendered or obj.piavatar.role != "NONE"]
    parts = [
        metaball_basis(obj, scene) if obj.type == "META" else obj for obj in (owner, *children)
    ]
    return list(dict.fromkeys([owner, *parts]))


def require_rig(obj: bpy.types.Object) -> bpy.types.Object:
    if rig := rig_of(obj):
        return rig
    if any(each.type == "ARMATURE" for each in instanced_by(obj)) and obj.type == "EMPTY":
        raise BakeError(
            f"'{obj.name}' is an instance, which cannot take dents of its own. To make it an "
            "avatar, make a library override of it, or use Make Instances Real"
        )
    raise BakeError(
        f"'{obj.name}' has no armature, so it cannot be an avatar. "
        "Rig it, or give it the Prop or Collider role"
    )


def posed_lead(obj: bpy.types.Object) -> bpy.types.Object | None:
    """The mesh whose bake has the tracked skeleton of an object's avatar."""
    return next((baked for baked in baked_objects(obj) if POSE in record_of(baked)), None)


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
    has_flesh = role == "AVATAR" or (role == "PROP" and obj.piavatar.is_soft)
    if owner.type == "ARMATURE" and not (role == "PROP" and has_flesh):
        return Actor(owner, role, meshes_of(owner, scene), has_flesh)
    parts = parts_of(owner, scene)
    if has_flesh:
        parts = [part for part in parts if part.type == "MESH"] or [owner]
    return Actor(owner, role, parts, has_flesh)


def marked_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [obj for obj in scene.objects if obj.piavatar.role != "NONE" and not is_generated(obj)]


def has_trees(scene: bpy.types.Scene) -> bool:
    """They are not of the cast: `jobs/shot_trees` reads them."""
    return any(obj.piavatar.role == "TREE" for obj in marked_in(scene))


def instancers_in(scene: bpy.types.Scene) -> dict[bpy.types.Object, list[bpy.types.Object]]:
    """For each object that is instanced, the rendered ones that do so."""
    shown = in_rendered_collections(scene)
    instancers: dict[bpy.types.Object, list[bpy.types.Object]] = defaultdict(list)
    alike = defaultdict(list)  # a forest has many instancers of few things
    for obj in scene.objects:
        if (data := data_instanced_by(obj)) and obj in shown and is_rendered(obj):
            alike[tuple(data)].append(obj)
    for objects in alike.values():
        for source in instanced_by(objects[0]):
            instancers[source] += objects
    return dict(instancers)


def is_only_a_source(obj: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """Of an object that is instanced: whether a render shows only its instances."""
    is_shown = is_rendered(obj) and obj in in_rendered_collections(scene)
    return not is_shown or bool(obj.parent and instances_children(obj.parent))


def instances_of(
    prop: bpy.types.Object, instancers: list[bpy.types.Object], scene: bpy.types.Scene
) -> list[Actor]:
    """Each instance of a collection that is just one rigid prop is a prop, with its settings."""

    def is_just_it(obj: bpy.types.Object) -> bool:
        shapes = filter(has_shape, instanced_by(obj))
        return obj.instance_type == "COLLECTION" and all(whole_of(each) == prop for each in shapes)

    free = [obj for obj in instancers if whole_of(obj).piavatar.role == "NONE" and not rig_of(obj)]
    return [
        Actor(obj, "PROP", parts_of(obj, scene), source=prop)
        for obj in free
        if is_just_it(obj) and not prop.piavatar.is_soft
    ]


def marked_cast(scene: bpy.types.Scene) -> list[Actor]:
    """Avatars, then props, then colliders. `problems` says which of them cannot be baked."""
    instancers = instancers_in(scene)
    in_scene = [obj for obj in marked_in(scene) if obj.piavatar.role != "TREE"]
    sources = [obj for obj in instancers if obj.piavatar.role in {"PROP", "COLLIDER"}]
    actors = []
    for obj in (obj for obj in dict.fromkeys([*in_scene, *sources]) if whole_of(obj) == obj):
        role, shown_by = obj.piavatar.role, instancers.get(obj, [])
        actor = actor_for(obj, role, scene)
        actor.is_only_a_source = bool(shown_by) and is_only_a_source(obj, scene)
        if role == "COLLIDER":
            actor.instancers = shown_by
        elif role == "PROP" and actor.is_only_a_source:
            actors += (copies := instances_of(obj, shown_by, scene))
            if copies or obj not in in_scene or any(o.piavatar.role != "NONE" for o in shown_by):
                continue
        actors.append(actor)
    order, by_owner = ("AVATAR", "PROP", "COLLIDER"), {actor.owner: actor for actor in actors}
    return sorted(by_owner.values(), key=lambda actor: order.index(actor.role))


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
    """A character's meshes stand for it, except to become props.

    An empty stands for its children, unless some of those are selected too.
    """
    objects = [original_of(obj) for obj in objects if takes_role(obj)]
    groups = [obj for obj in objects if obj.type == "EMPTY" and not has_shape(obj)]
    left_out = [obj for obj in groups if not set(objects).isdisjoint(obj.children_recursive)]
    if role == "AVATAR":
        left_out = [obj for obj in objects if obj.type not in {"MESH", "ARMATURE"}]
        left_out *= len(left_out) < len(objects)
    objects = [obj for obj in objects if role == "NONE" or obj not in left_out]
    choose = {"AVATAR": require_rig, "NONE": marked_for, "COLLIDER": collider_for}.get(role)
    owners = (
        [choose(obj) for obj in objects] if choose else [o for o in objects if o.type != "ARMATURE"]
    )
    for obj in owners:
        if obj.library:
            raise BakeError(f"'{obj.name}' is linked: make a library override to give it a role")
    for obj in owners:
        obj.piavatar.role = role


def marked_for(obj: bpy.types.Object) -> bpy.types.Object:
    return obj if obj.piavatar.role == "COLLIDER" else owner_of(obj)


def collider_for(obj: bpy.types.Object) -> bpy.types.Object:
    return next(filter(None, map(deforming_rig, with_cages(obj))), obj)
