"""Blender's rigid body constraints that have a prop at one end, and those that are refused."""

from collections.abc import Iterator
from dataclasses import dataclass

import bpy

from ...engine.errors import BakeError
from ..bakes import fingerprints
from ..bakes.record import is_generated
from ..bakes.staleness import Inputs
from ..common.fcurves import drivers_of, is_animated, keys_of
from ..common.hierarchy import rig_of, whole_of
from .carriers import has_keyed_box, is_left_to_bullet
from .cast import Actor

PATH = "rigid_body_constraint."
AXES = ("x", "y", "z", "ang_x", "ang_y", "ang_z")  # as the names of springs end


@dataclass
class Jointing:
    obj: bpy.types.Object  # that has the constraint, and stands at its pivot
    objects: list[bpy.types.Object | None]  # its First and its Second
    actors: list[Actor | None]  # that those are parts of

    @property
    def settings(self) -> bpy.types.RigidBodyConstraint:
        return self.obj.rigid_body_constraint

    def is_simulated(self, end: int) -> bool:
        return bool((actor := self.actors[end]) and actor.role != "COLLIDER")

    @property
    def anchor(self) -> bpy.types.Object | None:
        """The end that only Blender moves."""
        return next((self.objects[end] for end in range(2) if not self.is_simulated(end)), None)

    @property
    def props(self) -> list[Actor]:
        return [actor for actor in self.actors if actor and actor.role == "PROP"]

    @property
    def is_anchor_simulated(self) -> bool:
        """By Blender's rigid body world."""
        return bool(self.anchor and (is_left_to_bullet(self.anchor) or has_keyed_box(self.anchor)))

    @property
    def is_blenders(self) -> bool:
        """Such as one by which an imported character's hair hangs from a bone."""
        return self.is_anchor_simulated and not self.props


def joints_in(scene: bpy.types.Scene, cast: list[Actor]) -> list[Jointing]:
    """All that would move a prop or an avatar. Any others are left to Blender."""
    actors, joints = {actor.owner: actor for actor in cast}, []
    for obj in sorted(scene.objects, key=lambda obj: obj.session_uid):
        settings = obj.rigid_body_constraint
        if settings and (settings.enabled or is_animated(settings, "enabled")):
            objects = [settings.object1, settings.object2]
            ends = [
                each and (actors.get(whole_of(each)) or actors.get(rig_of(each)))
                for each in objects
            ]
            joint = Jointing(obj, objects, ends)
            is_wanted = any(map(joint.is_simulated, range(2))) and ends[0] is not ends[1]
            joints += [joint] * (is_wanted and not (is_generated(obj) or joint.is_blenders))
    return joints


def fault_of(joint: Jointing) -> str | None:
    """The rest of a sentence that begins with its name."""
    settings, props = joint.settings, joint.props
    has_springs = any(getattr(settings, f"use_spring_{axis}") for axis in AXES)
    curves = [*keys_of(joint.obj), *(curve for curve in drivers_of(joint.obj) if not curve.mute)]
    keyed = {c.data_path.removeprefix(PATH) for c in curves if c.data_path.startswith(PATH)}
    if not props:
        return "ties an avatar to something that is not a prop. Disable it, or use the Prop role"
    if soft := [actor.owner for actor in props if actor.has_flesh]:
        return f"joins '{soft[0].name}', which is soft. Untick Soft, or disable the constraint"
    if settings.type == "MOTOR":
        return "is a Motor, which is not supported. Key the prop's motion instead"
    if settings.type == "GENERIC_SPRING" and settings.spring_type == "SPRING1" and has_springs:
        return "has Blender 2.7 springs, which are not supported. Set their Type to Blender 2.8"
    if unsupported := sorted(keyed - {"enabled"}):
        return f"has keys or a driver on {unsupported[0]}. Only Enabled can be animated"
    if (anchor := joint.anchor) and whole_of(anchor).piavatar.role == "TREE":
        return f"joins the tree '{anchor.name}', which is not supported. Join it to an empty"
    if anchor and joint.is_anchor_simulated:
        return f"joins '{anchor.name}', which Blender simulates. Make that a Prop, or Passive"
    return None


def joint_errors(scene: bpy.types.Scene, cast: list[Actor]) -> Iterator[BakeError]:
    for joint in joints_in(scene, cast):
        if fault := fault_of(joint):
            yield BakeError(f"The rigid body constraint '{joint.obj.name}' {fault}")


def placement_digest(obj: bpy.types.Object | None) -> str:
    movers = fingerprints.movers_of([obj] if obj else [])
    return fingerprints.digest(item for mover in movers for item in fingerprints.motion_of(mover))


def settings_digest(joint: Jointing, scene: bpy.types.Scene) -> str:
    settings, world = joint.settings, scene.rigidbody_world
    values = fingerprints.Animated(joint.obj).unkeyed(settings, fingerprints.plain_names(settings))
    return fingerprints.digest(
        [*values, settings.use_breaking and world and world.substeps_per_frame]
    )


def joint_inputs(scene: bpy.types.Scene, cast: list[Actor]) -> Inputs:
    """A body can have a constraint on itself, and so the same name."""
    bodies = {actor.owner for actor in cast}
    return {
        joint.obj.name + " constraint" * (joint.obj in bodies): {
            "motion": placement_digest(joint.obj),
            "settings": settings_digest(joint, scene),
            "ends": fingerprints.digest(map(placement_digest, joint.objects)),
        }
        for joint in joints_in(scene, cast)
    }
