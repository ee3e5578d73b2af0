"""What carries a prop in Blender: its keys, its parents, its constraints, or its Animated box."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

import bpy
import numpy as np

from ...engine.errors import BakeError
from ..bakes.fingerprints import artists
from ..bakes.record import record_of
from ..bakes.visibility import HIDING
from ..common.dependencies import with_sources
from ..common.fcurves import curves_of, drivers_of, is_animated, is_any_animated
from ..common.hierarchy import deforming_rig, whole_of
from ..common.meshes import values_of
from ..common.timeline import frames_of, stretch_of
from .cast import Actor

PLACING = ("location", "rotation_", "delta_location", "delta_rotation_")  # how their paths begin
# The constraints that say where an object is. Others only turn it, scale it or limit it.
CARRYING = {
    "ACTION", "ARMATURE", "CAMERA_SOLVER", "CHILD_OF", "CLAMP_TO", "COPY_LOCATION",
    "COPY_TRANSFORMS", "FOLLOW_PATH", "FOLLOW_TRACK", "GEOMETRY_ATTRIBUTE", "OBJECT_SOLVER",
    "PIVOT", "SHRINKWRAP", "TRANSFORM", "TRANSFORM_CACHE",
}  # fmt: skip
SWITCHES = ("influence", "enabled", "mute")
Span = tuple[float, float]  # frames, as keys count them
Now = Callable[[bpy.types.Object], Any]  # gives an object with its keyed settings as they are now


def is_left_to_bullet(obj: bpy.types.Object) -> bool:
    """Whether Blender's rigid body world moves it at every frame, when it has no bake."""
    body = obj.rigid_body
    if not body or body.type != "ACTIVE" or is_animated(body, "kinematic"):
        return False
    return bool(not body.kinematic or record_of(obj).get("was_dynamic"))


def has_keyed_box(obj: bpy.types.Object) -> bool:
    """Whether it is a rigid body whose Animated box is keyed."""
    body = obj.rigid_body
    is_active = body and (body.type == "ACTIVE" or record_of(obj).get("was_active"))
    return bool(is_active and is_animated(body, "kinematic"))


def curves_in(user: Any, paths: tuple[str, ...]) -> list[bpy.types.FCurve]:
    """Of the action that animation data or a strip plays, which other objects may share."""
    curves = curves_of(user.action) if user.action else []
    if curves and hasattr(user, "action_slot"):
        strips = (strip for layer in user.action.layers for strip in layer.strips)
        bags = (bag for strip in strips for bag in strip.channelbags)
        curves = [c for bag in bags if bag.slot == user.action_slot for c in bag.fcurves]
    return [c for c in curves if c.data_path.startswith(paths) and not c.mute and not c.is_empty]


def strips_of(animation: bpy.types.AnimData) -> list[bpy.types.NlaStrip]:
    tracks = [track for track in animation.nla_tracks if animation.use_nla and not track.mute]
    tracks = [track for track in tracks if track.is_solo] or tracks
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def goes_on(curve: bpy.types.FCurve) -> bool:
    """After its last key."""
    is_extended = curve.extrapolation == "LINEAR" and len(curve.keyframe_points) > 1
    return is_extended or any(not modifier.mute for modifier in curve.modifiers)


def varies(curve: bpy.types.FCurve) -> bool:
    values = values_of(curve.keyframe_points, "co", 2)[:, 1]
    return bool(len(curve.modifiers) or not len(values) or np.ptp(values))


def keyed_spans(obj: bpy.types.Object, paths: tuple[str, ...], with_still: bool) -> list[Span]:
    """When its keys and drivers have a say. Keys that all agree count only `with_still`."""
    if any(c.data_path.startswith(paths) and not c.mute for c in drivers_of(obj)):
        return [(-inf, inf)]
    if not (animation := obj.animation_data):
        return []
    spans, curves = [], curves_in(animation, paths)
    if curves:
        spans.append(
            (-inf, inf if any(map(goes_on, curves)) else max(c.range()[1] for c in curves))
        )
    for strip in strips_of(animation):
        if own := curves_in(strip, paths):
            start = -inf if strip.extrapolation == "HOLD" else strip.frame_start
            spans.append((start, strip.frame_end))
            curves += own
    return spans if with_still or any(map(varies, curves)) else []


def can_move(obj: bpy.types.Object, avatars: set[bpy.types.Object]) -> bool:
    """By anything but a prop's simulation."""
    paths = (*PLACING, "pose.bones", "constraints")
    return any(
        each in avatars
        or keyed_spans(each, paths, with_still=False)
        or (each.type == "CURVE" and each.data.animation_data)
        or (is_left_to_bullet(each) and each.piavatar.role != "PROP")
        for each in with_sources([obj])
    )


def target_of(constraint: bpy.types.Constraint) -> tuple[bpy.types.Object | None, str]:
    """An object, and a bone or a vertex group of it."""
    heaviest = max(getattr(constraint, "targets", ()), key=lambda t: t.weight, default=constraint)
    return getattr(heaviest, "target", None), getattr(heaviest, "subtarget", "")


def is_switched(constraint: bpy.types.Constraint) -> bool:
    return any(is_animated(constraint, name) for name in SWITCHES)


def carrying_constraints(obj: bpy.types.Object) -> list[bpy.types.Constraint]:
    return [
        each
        for each in artists(obj.constraints)
        if each.type in CARRYING and (target_of(each)[0] or not hasattr(each, "target"))
        if is_switched(each) or (each.enabled and each.influence)
    ]


def influence_of(obj: bpy.types.Object, name: str, now: Now) -> float:
    own = now(obj).constraints.get(name)
    return float(own.influence * own.enabled) if own else 0.0


@dataclass(frozen=True)
class Controls:
    """Of a carrier, at one instant."""

    influences: tuple[float, ...]  # of its constraints
    is_ticked: bool  # a keyed Animated box


class Carrier:
    """All that may carry one prop. Its parents count up to the first that is a keyed rigid body."""

    def __init__(self, prop: bpy.types.Object, cast: list[Actor]) -> None:
        self.prop, self.actors = prop, {actor.owner: actor for actor in cast}
        self.spans: list[Span] = []
        # By object and name, since to use one that is deleted during Live would crash Blender.
        self.constraints: list[tuple[bpy.types.Object, str]] = []
        self.is_switched = False  # any of those is
        self.box: bpy.types.Object | None = None  # whose Animated box decides
        self.moves = False  # or else it only keeps the prop still
        avatars = {actor.owner for actor in cast if actor.role == "AVATAR"}
        self.chain: list[bpy.types.Object] = []
        obj = prop
        while obj:
            self._add(obj, avatars)
            obj = obj.parent if not (is_left_to_bullet(obj) or self.box) else None

    def _is_prop(self, obj: bpy.types.Object) -> bool:
        return obj in self.actors and self.actors[obj].role == "PROP"

    def _add(self, obj: bpy.types.Object, avatars: set[bpy.types.Object]) -> None:
        self.chain.append(obj)
        is_prop = self._is_prop(obj)
        if is_left_to_bullet(obj):
            self.spans += [(-inf, inf)] * (not is_prop)
            self.moves |= not is_prop
            return
        if has_keyed_box(obj) and is_prop:
            self.box = obj
        self.spans += keyed_spans(obj, PLACING, with_still=is_prop)
        for each in carrying_constraints(obj):
            target = target_of(each)[0]
            is_placing = is_prop and each.type != "CHILD_OF"  # which is only another parent
            if is_placing or is_any_animated(each) or not target or can_move(target, avatars):
                self.constraints.append((obj, each.name))
                self.is_switched |= is_switched(each)
        parent = obj.parent
        is_on_path = parent and parent.type == "CURVE" and parent.data.use_path
        is_borne = parent and (obj.parent_type.startswith(("BONE", "VERTEX")) or is_on_path)
        if is_borne := is_borne and can_move(parent, avatars):
            self.spans.append((-inf, inf))
        self.moves |= bool(is_borne or self.constraints or keyed_spans(obj, PLACING, False))

    def may_carry(self, scene: bpy.types.Scene) -> bool:
        first = stretch_of(scene) * frames_of(scene).start
        return bool(self.constraints or self.box or any(end > first for _, end in self.spans))

    def is_keyed(self, start: float, end: float) -> bool:
        """Throughout those frames, as keys count them."""
        return any(first <= start + 1e-3 and end - 1e-3 <= last for first, last in self.spans)

    def controls(self, now: Now) -> Controls:
        influences = tuple(influence_of(*each, now) for each in self.constraints)
        body = self.box and now(self.box).rigid_body
        return Controls(influences, bool(body and body.kinematic))

    def leaders(self, now: Now) -> Iterator[tuple[bpy.types.Object, str, bool]]:
        """What it follows now, and so on: each object, its bone, and whether by a constraint."""
        obj, seen = self.prop, set()
        while obj not in seen:
            seen.add(obj)
            weighed = [(influence_of(obj, c.name, now), c) for c in carrying_constraints(obj)]
            weight, constraint = max(reversed(weighed), key=lambda each: each[0], default=(0, None))
            on_bone = obj.parent_bone if obj.parent_type == "BONE" else ""
            obj, bone = target_of(constraint) if weight else (obj.parent, on_bone)
            if not obj:
                return
            yield obj, bone, bool(weight)

    def holder(self, now: Now) -> tuple[bpy.types.Object, str] | None:
        """The armature of the avatar or the collider that has it now, and the bone, if any."""
        for obj, bone, _ in self.leaders(now):
            rig = obj if obj.type == "ARMATURE" else deforming_rig(obj)
            if rig in self.actors and not self._is_prop(rig):
                return rig, bone
        return None

    def followed_prop(self, now: Now) -> bpy.types.Object | None:
        """That a constraint ties it to now."""
        is_constrained = False
        for obj, _, by_constraint in self.leaders(now):
            is_constrained |= by_constraint
            if is_constrained and (whole := whole_of(obj)) != self.prop and self._is_prop(whole):
                return whole
        return None


def carriers_in(scene: bpy.types.Scene, cast: list[Actor]) -> dict[bpy.types.Object, Carrier]:
    """By the props that may be carried within the range."""
    carriers = ((a, Carrier(a.owner, cast)) for a in cast if a.role == "PROP")
    return {
        actor.owner: carrier
        for actor, carrier in carriers
        if carrier.may_carry(scene) and (carrier.moves or not actor.has_flesh)
    }


def soft_error(prop: bpy.types.Object) -> BakeError:
    return BakeError(
        f"'{prop.name}' is soft, so keys, a moving parent or a constraint cannot carry it. "
        "Untick Soft, or clear what moves it and give it a Velocity"
    )


def following_error(prop: bpy.types.Object, followed: bpy.types.Object) -> BakeError:
    return BakeError(
        f"A constraint makes '{prop.name}' follow '{followed.name}' while that is a free prop. "
        "Join the two with a Fixed rigid body constraint instead"
    )


def skinning_error(prop: bpy.types.Object, rig: bpy.types.Object) -> BakeError:
    return BakeError(
        f"'{prop.name}' is a rigid prop, but the avatar '{rig.name}' deforms it. "
        "Replace its Armature modifier with a Child Of constraint on the bone"
    )


def carrying_errors(scene: bpy.types.Scene, cast: list[Actor]) -> Iterator[BakeError]:
    """Those that show without reading any frame. Keys may only say where a hidden prop appears."""
    carriers, props = carriers_in(scene, cast), [a for a in cast if a.role == "PROP"]
    for actor in props:
        prop = actor.owner
        appears = any(is_animated(prop, flag) for flag in HIDING)
        if actor.has_flesh and prop in carriers and not appears:
            yield soft_error(prop)
        rig = None if actor.has_flesh else deforming_rig(prop)
        if any(each.owner == rig and each.role == "AVATAR" for each in cast):
            yield skinning_error(prop, rig)
        targets = filter(None, (target_of(each)[0] for each in carrying_constraints(prop)))
        for whole in map(whole_of, targets):
            if whole != prop and whole not in carriers and any(a.owner == whole for a in props):
                yield following_error(prop, whole)


def carrying_warnings(actor: Actor, is_held_at_first: bool) -> Iterator[str]:
    """Of what a prop has that does nothing."""
    prop = actor.owner
    is_placed = keyed_spans(prop, PLACING, False) or carrying_constraints(prop) or prop.parent_bone
    if is_left_to_bullet(prop) and is_placed:
        yield f"'{prop.name}' is a rigid body, so nothing carries it until its Animated box is on"
    if is_held_at_first and any((actor.source or prop).piavatar.velocity):
        yield f"'{prop.name}' starts out carried, so its Velocity is not used"
    for each in artists(prop.constraints):
        if each.type not in CARRYING and each.enabled and each.influence:
            yield f"'{each.name}' acts on '{prop.name}' only at the start, and while it is carried"
