"""Tell a live shot which props are carried now, and how its joints are anchored."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...engine.live.messages import Anchor, Pose
from ...engine.shot import WORLD, Array, Shot
from ..avatar.carriers import carriers_in
from ..avatar.cast import Actor
from ..avatar.joints import joints_in, placement_digest, settings_digest
from ..avatar.reading.holds import Holders, bone_for
from ..avatar.reading.joints import joint_of, keep_joints_placed
from ..avatar.reading.trajectories import motion_since
from ..avatar.units import Space
from ..bakes.evaluation import Evaluator
from ..bakes.record import record_of
from ..common.meshes import matrix_of
from ..common.timeline import stretch_of
from .showing import View


def as_it_is(obj: bpy.types.Object) -> bpy.types.Object:
    """Blender copies an object's pose and its keyed settings to it."""
    return obj


def ties_of(scene: bpy.types.Scene, cast: list[Actor]) -> Iterator[Any]:
    """All of them that a live shot is built from."""
    yield [prop.session_uid for prop in carriers_in(scene, cast)]
    for joint in joints_in(scene, cast):
        props = [actor.owner for actor in joint.props]
        yield settings_digest(joint, scene), [obj and obj.session_uid for obj in joint.objects]
        yield [placement_digest(obj) for obj in (joint.obj, *props) if not is_borne(obj)]


def is_borne(obj: bpy.types.Object) -> bool:
    """So that it moves whenever a character is posed, which is no edit of a joint."""
    return bool(obj.constraints and not record_of(obj)) or bool(obj.parent_bone)


class Ties:
    def __init__(
        self, present: Evaluator, actors: list[Actor], holders: Holders, shot: Shot, space: Space
    ) -> None:
        """It adds them to the `shot`, whose bodies are of those `actors`."""
        self.space, cast = space, list({actor.owner: actor for actor in actors}.values())
        self.holders = {rig.session_uid: each for rig, each in holders.items()}
        self.find_objects(present.scene, cast)
        keep_joints_placed(present, self.jointings)
        present.go_to(0)

        def start_of(obj: bpy.types.Object) -> Array:
            return matrix_of(present.evaluated(obj).matrix_world)

        shot.joints = [joint_of(each, present, actors, holders, space) for each in self.jointings]
        self.anchor_starts = [each.anchor and start_of(each.anchor) for each in self.jointings]
        self.props: dict[int, tuple[int, Array]] = {}  # with its body's index, and its (4, 4)
        for index, (actor, body) in enumerate(zip(actors, shot.bodies, strict=True)):
            if actor.owner in self.carriers and body.kind == "RIGID":
                body.holds, self.props[actor.owner.session_uid] = [], (index, start_of(actor.owner))
        self.influences: dict[int, float] = {}  # the last sum of each prop's

    def find_objects(self, scene: bpy.types.Scene, cast: list[Actor]) -> None:
        """Again after an edit or an undo."""
        self.carriers, self.jointings = carriers_in(scene, cast), joints_in(scene, cast)

    def add_holds(self, view: View, poses: list[Pose]) -> None:
        """Live cannot look ahead, so a prop is let go once its constraints have begun to fade."""
        frame = stretch_of(view.scene) * view.scene.frame_current
        for uid, (index, start) in self.props.items():
            prop, pose = view.objects[uid], poses[index]
            if not (carrier := self.carriers.get(prop)):
                continue
            controls = carrier.controls(as_it_is)
            influence = min(sum(controls.influences), 1.0)
            is_fading = influence < self.influences.get(uid, 0.0) - 1e-4
            self.influences[uid] = influence
            is_keyed = carrier.is_keyed(frame, frame) and not carrier.is_switched
            if is_fading or not (controls.is_ticked if carrier.box else influence or is_keyed):
                continue
            pose.holder, holder = (WORLD, 0), carrier.holder(as_it_is)
            is_baked = bool(record_of(prop))  # which hides where constraints and parents put it
            if is_baked and (carrier.constraints or prop.parent):
                pose.matrices = motion_since(start, view.matrix(uid), self.space)[None]
            if holder and holder[0].session_uid in self.holders:
                body, names = self.holders[holder[0].session_uid]
                pose.holder = body, -1 if is_baked else bone_for(names, *holder, prop)

    def anchors(self, view: View) -> list[Anchor]:
        anchors = []
        for jointing, start in zip(self.jointings, self.anchor_starts, strict=False):
            motion = np.eye(3, 4)
            if jointing.anchor and start is not None:
                motion = motion_since(start, view.matrix(jointing.anchor.session_uid), self.space)
            anchors.append(Anchor(motion, bool(jointing.settings and jointing.settings.enabled)))
        return anchors
