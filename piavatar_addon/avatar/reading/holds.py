"""Find the frames in which each prop is carried, who holds it, and how it moves meanwhile."""

from collections.abc import Generator
from dataclasses import dataclass
from itertools import groupby

import bpy
import numpy as np

from ....engine.shot import WORLD, Array, Body, Hold
from ...bakes.evaluation import Evaluator
from ...common.meshes import matrix_of
from ...common.timeline import stretch_of
from ..carriers import Carrier, Controls, following_error, soft_error
from ..cast import Actor
from ..units import Space
from .arcs import follow_frame
from .bodies import BodyReader
from .trajectories import TrajectoryReader, in_order

INSTANT = 1 / 32  # frames: just before a release, the speed is read over this time
RESCALED = 0.02  # the change of a carried prop's size that is worth a warning
# What a carrier does from one frame to the next. While influences fade, Blender shows a blend of
# the prop's own place and the hand's, which is no motion to follow between frames, or to keep.
FREE, HELD, FADING = range(3)
Holders = dict[bpy.types.Object, tuple[int, list[str]]]  # by armature: its body, and its bones


@dataclass
class Glimpse:
    """Of a carried prop, at one instant."""

    controls: Controls
    motion: Array  # (1, 3, 4)
    placement: Array  # (objects, 4, 4) as their own keys have them
    holder: tuple[bpy.types.Object, str] | None
    followed: bpy.types.Object | None


def holders_in(actors: list[Actor], readers: dict[bpy.types.Object, BodyReader]) -> Holders:
    """`actors` are those of the shot's bodies."""
    return {
        actor.owner: (index, readers[actor.owner].bone_names())
        for index, actor in enumerate(actors)
        if actor.owner in readers and actor.owner.type == "ARMATURE"
    }


def bone_for(names: list[str], rig: bpy.types.Object, name: str, prop: bpy.types.Object) -> int:
    """Of those that carry flesh: the named one or one that it hangs from, or else the nearest."""
    bone = rig.pose.bones.get(name)
    for each in (bone, *bone.parent_recursive) if bone else ():
        if each.name in names:
            return names.index(each.name)
    place = rig.matrix_world @ bone.head if bone else prop.matrix_world.translation
    flesh = [each for each in names if each] or names
    heads = [rig.matrix_world @ rig.pose.bones[each].head if each else place for each in flesh]
    return names.index(flesh[int(np.argmin([(head - place).length for head in heads]))])


class HoldReader:
    def __init__(self, carrier: Carrier, path: TrajectoryReader, body: Body, frames: range) -> None:
        self.carrier, self.path, self.body, self.frames = carrier, path, body, frames
        self.evaluator = path.evaluator
        self.whole: list[Glimpse] = []  # at each frame
        self.ends: list[Glimpse] = []  # just before each next one
        self.kinds: list[int] = []  # from each to the next

    def glimpse(self) -> Glimpse:
        carrier, now = self.carrier, self.evaluator.evaluated
        placement = np.array([matrix_of(now(obj).matrix_basis) for obj in carrier.chain])
        leaders = carrier.holder(now), carrier.followed_prop(now)
        return Glimpse(carrier.controls(now), self.path.pose(), placement, *leaders)

    def may_have_stepped(self) -> bool:
        """At the last frame that was read, as keys with Constant interpolation do."""
        before, now = self.whole[-2:]
        has_moved = self.carrier.is_switched and not np.array_equal(before.placement, now.placement)
        return has_moved or before.controls != now.controls

    def _kind(self, index: int) -> int:
        carrier, start, end = self.carrier, self.whole[index], self.ends[index]
        presence, stretch = self.body.presence, stretch_of(self.evaluator.scene)
        is_absent = presence is not None and not presence[index]
        if is_absent or (carrier.box and not start.controls.is_ticked):
            return FREE
        if not np.allclose(start.controls.influences, end.controls.influences, atol=1e-4):
            return FADING
        # Beside a constraint that is switched, keys are often there only to hide its jumps.
        is_idle = carrier.is_switched and np.array_equal(start.placement, end.placement)
        frame = self.frames[index]
        is_keyed = carrier.is_keyed(stretch * frame, stretch * (frame + 1))
        is_borne = is_keyed and (
            not is_idle or (start.holder and carrier.is_keyed(-np.inf, np.inf))
        )
        return HELD if carrier.box or any(start.controls.influences) or is_borne else FREE

    def find_kinds(self) -> None:
        """A fade is followed only if it passes the prop from one hold straight to another."""
        kinds = [FREE, *map(self._kind, range(len(self.ends))), FREE]
        for kind, group in groupby(range(len(self.ends)), key=lambda index: kinds[index + 1]):
            run = list(group)
            is_dropped = not all(any(self.whole[index].controls.influences) for index in run[1:])
            is_handed = kinds[run[0]] == HELD == kinds[run[-1] + 2] and not is_dropped
            self.kinds += [FREE if kind == FADING and not is_handed else kind] * len(run)

    def _is_switched_at(self, index: int) -> bool:
        return self.ends[index - 1].controls != self.whole[index].controls

    def _spans(self) -> list[list[int]]:
        """The first and the last frame of each hold."""
        spans: list[list[int]] = []
        for index in np.flatnonzero(self.kinds).tolist():
            goes_on = spans and spans[-1][1] == index and not self._is_switched_at(index)
            if goes_on and self.whole[index].holder == self.whole[index - 1].holder:
                spans[-1][1] += 1
            else:
                spans.append([index, index + 1])
        return spans

    def arrival(self, index: int) -> Array:
        """(1, 3, 4) at that frame, as it comes from the one before, whatever is switched then."""
        if not self._is_switched_at(index):
            return self.whole[index].motion
        self.evaluator.go_to(self.frames[index] - 2 * INSTANT)
        return np.asarray(2 * self.ends[index - 1].motion - self.path.pose())

    def _hold(self, start: int, end: int, holders: Holders) -> Hold:
        evaluator, path = self.evaluator, self.path
        motions = path.between(start, end)
        motions |= {index: self.whole[index].motion[0] for index in range(start, end)}
        motions[end] = self.arrival(end)[0]
        if end < len(self.ends) and self.kinds[end - 1] == HELD:
            evaluator.go_to(self.frames[end] - 2 * INSTANT)
            motions[end - 2 * INSTANT] = path.pose()[0]
            if np.array_equal(motions[end - 2 * INSTANT], motions[end - 1]):  # a step is no speed
                motions = {time: each for time, each in motions.items() if time <= end - 1} | (
                    dict.fromkeys((end - 0.5, end), motions[end])
                )
        hold = Hold(*in_order(motions), WORLD)
        rig, bone = self.whole[start].holder or (None, "")
        if rig in holders:
            evaluator.go_to(self.frames[start])
            hold.holder, names = holders[rig]
            hold.bone = bone_for(
                names, evaluator.evaluated(rig), bone, evaluator.evaluated(path.obj)
            )
        return hold

    def holds(self, holders: Holders) -> list[Hold]:
        return [self._hold(start, end, holders) for start, end in self._spans()]


def look_through(
    evaluator: Evaluator, readers: list[HoldReader], frames: range
) -> Generator[float, None, None]:
    for index, frame in enumerate(frames):
        evaluator.go_to(frame)
        for reader in readers:
            reader.whole.append(reader.glimpse())
        for reader in readers if index else ():
            if reader.may_have_stepped():
                evaluator.go_to(frame - INSTANT)
            reader.ends.append(reader.glimpse() if reader.may_have_stepped() else reader.whole[-1])
        yield 1.0
    for reader in readers:
        reader.find_kinds()


def check_followers(readers: list[HoldReader]) -> None:
    kinds = {reader.carrier.prop: reader.kinds for reader in readers}
    for reader in readers:
        for index in np.flatnonzero(reader.kinds):
            followed = reader.whole[index].followed
            if followed and not (followed in kinds and kinds[followed][index]):
                raise following_error(reader.carrier.prop, followed)
        if reader.body.kind == "SOFT" and any(reader.kinds):
            raise soft_error(reader.carrier.prop)


def is_rescaled(hold: Hold) -> bool:
    sizes = np.linalg.norm(hold.motions[hold.times % 1 == 0, :, :3], axis=1)
    return bool(np.abs(sizes - 1).max() > RESCALED)


def read_holds(
    evaluator: Evaluator,
    carried: list[tuple[Carrier, Body, int]],
    holders: Holders,
    frames: range,
    space: Space,
) -> Generator[float, None, list[str]]:
    """Into those bodies, each of which was read at that frame. Returns warnings."""
    readers = []
    for carrier, body, frame in carried:
        evaluator.go_to(frame)
        path = TrajectoryReader(evaluator, carrier.prop, space, body.vertices)
        readers.append(HoldReader(carrier, path, body, frames))
    if not readers:
        return []
    yield from look_through(evaluator, readers, frames)
    check_followers(readers)
    for index in range(1, len(frames)):
        held = [reader for reader in readers if reader.kinds[index - 1] == HELD]
        before = [reader.whole[index - 1].motion for reader in held]
        after = [reader.arrival(index) for reader in held]
        follow_frame(evaluator, [reader.path for reader in held], index, before, after)
        yield 1.0
    for reader in (reader for reader in readers if reader.body.kind == "RIGID"):
        reader.body.holds = reader.holds(holders)
    return [
        f"'{body.name}' is scaled while it is carried, but a rigid prop keeps its first size"
        for _, body, _ in carried
        if any(map(is_rescaled, body.holds or ()))
    ]
