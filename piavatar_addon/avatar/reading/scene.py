"""Step through the frame range, and turn the scene into a shot."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

import bpy
import numpy as np

from ....engine.errors import BakeError
from ....engine.limits import MOST_BODIES
from ....engine.shot import Array, Body, Joint, Shot
from ....engine.simulation.checks import check_vertex_counts
from ....engine.sizes import LARGEST_CHARACTER, plausible_size
from ...bakes.evaluation import Evaluator
from ...common.fcurves import is_animated
from ...common.hierarchy import deforming_rig
from ...common.meshes import matrix_of
from ...common.reports import Report
from ...common.timeline import fps_of, frames_of, stretch_of
from ..carriers import carriers_in
from ..cast import Actor
from ..joints import joints_in
from ..problems import cache_bytes, check_disks, placement_warnings, subject_of, warnings_about
from ..units import Space
from .arcs import follow_frame, read_poses, read_pre_roll
from .bodies import BodyReader, Skinning
from .bones_alone import bones_alone
from .collider_bodies import ColliderBodies
from .force_fields import read_fields
from .full_size import full_frames
from .holds import holders_in, read_holds
from .instances import InstanceLister, parts_shown
from .joints import read_joints
from .reshaping import takes_cache
from .scene_setup import Presences, prepare_scene, presence_of
from .simulations import play_through
from .solids import ColliderReader, count_vertices, read_rigid_prop

MESHES = 0.3  # of the time that reading takes


@dataclass
class Mover:
    """What it takes to bring the result of an avatar or a prop back to its objects."""

    start: int  # the frame at which a prop was read: the first that shows it
    matrix: Array  # (4, 4) its owner's at that frame, in Blender's world
    # By mesh, and then by the cap on its subdivision: its slice of the body's vertices.
    pieces: list[dict[int | None, slice]] = field(default_factory=list)
    afters: list[str] = field(default_factory=list)  # by mesh: see `entry_index`
    bone_names: list[str] = field(default_factory=list)  # of its animation; "" is the object itself
    skinnings: list[Skinning | None] = field(default_factory=list)  # by mesh


@dataclass
class Reading:
    cast: list[Actor]
    frames: range
    folder: Path  # the job's, which has each frame's meshes
    shot: Shot  # with a body for each avatar and prop of the cast, and then those of the colliders
    space: Space
    movers: list[Mover]
    real_size: float  # m, of the largest avatar; 0 if there is none
    pace: float  # s that it took to read a frame
    warnings: list[str]

    def describe(self, report: Report) -> None:
        report.real_size = self.real_size
        report.warnings += self.warnings


def choose_scale(scene: bpy.types.Scene, sizes: dict[str, float]) -> tuple[float, float, list[str]]:
    """Metres per unit, the largest avatar's real size, and a warning if that is a guess."""
    name = max(sizes, key=lambda name: sizes[name], default="")
    scale = scene.unit_settings.scale_length
    if not 0 < (size := scale * sizes.get(name, 0)) < math.inf:
        return scale, 0.0, []
    real = scene.piavatar.real_size or plausible_size(size, LARGEST_CHARACTER)
    guess = (
        f"'{name}' measures {size:.3g} m, so it is taken as {real:.3g} m: Real Size changes that"
    )
    return scale * (real / size), real, [guess] * (real not in (size, scene.piavatar.real_size))


def gravity_of(scene: bpy.types.Scene) -> tuple[float, float, float]:
    x, y, z = scene.gravity * scene.use_gravity
    return x, y, z


class SceneReader:
    """Its steps yield the share done. The meshes of each frame go to files in `folder`."""

    def __init__(
        self,
        evaluator: Evaluator,
        cast: list[Actor],
        frames: range,
        folder: Path,
        on_opening: Callable[[Shot], None] | None = None,
    ) -> None:
        """`on_opening` gets the bodies of flesh, held in their first pose, once that is read."""
        self.on_opening = on_opening
        self.evaluator, self.scene, self.cast = evaluator, evaluator.scene, cast
        self.frames, self.folder = frames, folder
        self.fps = fps_of(self.scene) / stretch_of(self.scene)  # stretched time is slow motion
        self.presences: Presences = {}
        self.gravities: list[tuple[float, float, float]] = []

    def read(self) -> Generator[float, None, Reading]:
        evaluator, cast = self.evaluator, self.cast
        self.presences = yield from prepare_scene(evaluator, cast, self.frames)
        skinned = [actor for actor in cast if actor.has_flesh or self._is_skinned(actor)]
        self.skinned = {
            actor.owner: BodyReader(actor, evaluator, self.frames[0]) for actor in skinned
        }
        objects = [obj for actor in cast for obj in (*actor.meshes, *actor.instancers)]
        yield from play_through(evaluator, objects, self.frames[-1])
        self.lister = InstanceLister(evaluator, [a for a in cast if a.owner not in self.skinned])
        self._check_size()
        self.starts = {actor.owner: self._first_shown(actor) for actor in cast}
        rigged = [reader for reader in self.skinned.values() if reader.is_animated]
        grown = yield from full_frames(evaluator, rigged)
        self.starts |= {reader.actor.owner: frame for reader, frame in grown.items()}
        real_size = self._choose_space()
        movers, props = self._start_bodies()

        start = perf_counter()
        poses = yield from self._read_meshes(rigged)
        with bones_alone(evaluator, cast, rigged):
            yield from self._read_arcs(rigged, poses)
            pace = (perf_counter() - start) / len(self.frames)
            read_pre_roll(evaluator, [*rigged], self.fps)
            bodies = self._bodies(props)
            joints = yield from self._read_ties(bodies)
            fields = yield from read_fields(evaluator, cast, self.frames, self.space, self.warnings)
        for mover, actor in zip(movers, cast, strict=False):
            if (reader := self.skinned.get(actor.owner)) and not reader.is_stepped:
                mover.skinnings = reader.skinnings
        is_steady = len(set(self.gravities)) == 1
        shot = Shot(
            [body for _, body in bodies],
            frame_count=len(self.frames),
            fps=self.fps,
            quality=self.scene.piavatar.quality,
            gravity=self.gravities[0] if is_steady else np.array(self.gravities),
            joints=joints,
            fields=fields,
        )
        actors = [actor for actor, _ in bodies]
        warnings = [*self.warnings, *placement_warnings(cast, shot)]
        warnings += warnings_about(self.scene, actors, shot)
        return Reading(
            cast, self.frames, self.folder, shot, self.space, movers, real_size, pace, warnings
        )

    def _is_skinned(self, actor: Actor) -> bool:
        """Whether it is a collider that is one mesh on bones, which then give its arcs."""
        is_rigged = actor.owner.type == "ARMATURE" or deforming_rig(actor.owner)
        if actor.role != "COLLIDER" or not is_rigged or actor.instancers:
            return False
        return all(
            obj.type == "MESH" and obj not in self.presences and takes_cache(self.evaluator, obj)
            for obj in parts_shown(actor)
        )

    def _presence(self, actor: Actor) -> Array | None:
        """A prop's children are a part of it for as long as it is there."""
        is_own = actor.role == "PROP" and actor.owner in self.presences
        return presence_of([actor.owner] if is_own else actor.meshes, self.presences)

    def _first_shown(self, actor: Actor) -> int:
        presence = self._presence(actor) if actor.role == "PROP" else None
        return self.frames[0 if presence is None else int(presence.argmax())]

    def _check_size(self) -> None:
        self.evaluator.go_to(self.frames[0])
        counts = {
            actor.owner.name: self.skinned[actor.owner].vertex_count()
            if actor.owner in self.skinned
            else count_vertices(self.lister, actor)
            for actor in self.cast
        }
        check_vertex_counts(counts)
        by_actor = [counts[actor.owner.name] for actor in self.cast]
        size = cache_bytes(self.cast, by_actor, len(frames_of(self.scene)))
        check_disks(self.scene, subject_of(self.cast), size)

    def _go_to_start(self, actor: Actor) -> Array:
        """Returns its owner's (4, 4) matrix there."""
        self.evaluator.go_to(self.starts[actor.owner])
        reader = self.skinned.get(actor.owner)
        placed = reader.meshes[0].cages[0] if reader else actor.owner
        return matrix_of(self.evaluator.evaluated(placed).matrix_world)

    def _choose_space(self) -> float:
        """Returns the largest avatar's real size."""
        sizes = {}
        for actor in (actor for actor in self.cast if actor.role == "AVATAR"):
            self._go_to_start(actor)
            sizes[actor.owner.name] = self.skinned[actor.owner].longest_side()
        scale, real_size, self.warnings = choose_scale(self.scene, sizes)
        self.space = Space(scale, self._go_to_start(self.cast[0])[:3, 3])
        return real_size

    def _start_bodies(self) -> tuple[list[Mover], dict[bpy.types.Object, Body]]:
        """Read all that does not change, which for a rigid prop is all of it."""
        movers, props, space = [], {}, self.space
        self.colliders: list[ColliderReader] = []
        for index, actor in enumerate(self.cast):
            mover = Mover(self.starts[actor.owner], self._go_to_start(actor))
            if reader := self.skinned.get(actor.owner):
                reader.start(space, len(self.frames), self.folder / f"frames{index}.npy")
                mover.pieces, mover.bone_names = reader.pieces(), reader.bone_names()
                mover.afters = [mesh.after for mesh in reader.meshes]
            elif actor.role == "PROP":
                props[actor.owner] = read_rigid_prop(
                    self.lister, actor, space, self._presence(actor)
                )
            else:
                file = self.folder / f"shapes{index}"
                self.colliders.append(ColliderReader(self.lister, actor, space, file))
            movers += [mover] * (actor.role != "COLLIDER")
        return movers, props

    def _read_meshes(self, rigged: list[BodyReader]) -> Generator[float, None, list[list[Array]]]:
        """And gravity, at whole frames. Returns each frame's poses."""
        evaluator, poses = self.evaluator, []
        varies = rigged or any(is_animated(self.scene, n) for n in ("gravity", "use_gravity"))
        for index, frame in enumerate(self.frames if varies else self.frames[:1]):
            evaluator.go_to(frame)
            self.gravities.append(gravity_of(evaluator.evaluated(self.scene)))
            for reader in rigged:
                reader.read_frame()
            poses.append(read_poses([*rigged], index))
            if not index and self.on_opening:
                self.on_opening(self._opening())
            yield MESHES * (index + 1) / len(self.frames)
        return poses

    def _opening(self) -> Shot:
        owners = [actor.owner for actor in self.cast if actor.has_flesh]
        bodies = [self.skinned[owner].body(None) for owner in owners]
        for body, owner in zip(bodies, owners, strict=True):
            body.may_give_way = is_animated(owner.piavatar, "pose_strength")
        for animation in filter(None, (body.animation for body in bodies)):
            animation.frames = None  # whose file is still growing
        return Shot(bodies, 2, self.fps, self.scene.piavatar.quality)

    def _read_arcs(self, rigged: list[BodyReader], whole: list[list[Array]]) -> Iterator[float]:
        """And the colliders. `whole` are the poses of the `rigged` at each frame."""
        evaluator = self.evaluator
        moving = [reader for reader in self.colliders if reader.is_animated]
        still = [reader for reader in self.colliders if not reader.is_animated]
        before: list[Array] = []
        for index, frame in enumerate(self.frames if rigged or moving else self.frames[:1]):
            if due := moving if index else [*moving, *still]:
                evaluator.go_to(frame)
            for reader in due:
                reader.read_frame()
            poses = (whole[index] if rigged else []) + read_poses([*due], index)[: len(moving)]
            if index:
                follow_frame(evaluator, [*rigged, *moving], index, before, poses)
            before = poses
            yield MESHES + (1 - MESHES) * (index + 1) / len(self.frames)

    def _read_ties(self, bodies: list[tuple[Actor, Body]]) -> Generator[float, None, list[Joint]]:
        """The props' holds go into their bodies."""
        evaluator, actors = self.evaluator, [actor for actor, _ in bodies]
        carriers, holders = carriers_in(self.scene, self.cast), holders_in(actors, self.skinned)
        carried = [
            (carriers[a.owner], body, self.starts[a.owner])
            for a, body in bodies
            if a.owner in carriers
        ]
        self.warnings += yield from read_holds(evaluator, carried, holders, self.frames, self.space)
        jointings = joints_in(self.scene, self.cast)
        return (
            yield from read_joints(evaluator, jointings, actors, holders, self.frames, self.space)
        )

    def _bodies(self, props: dict[bpy.types.Object, Body]) -> list[tuple[Actor, Body]]:
        bodies = []
        for actor in self.cast:
            if reader := self.skinned.get(actor.owner):
                bodies.append((actor, reader.body(self._presence(actor))))
            elif actor.role == "PROP":
                bodies.append((actor, props[actor.owner]))
        changing = sum(reader.is_animated for reader in self.colliders)
        spare = (MOST_BODIES - len(self.cast)) // max(changing, 1)
        for collider in self.colliders:
            own = self._collider_bodies(collider, 1 + spare * collider.is_animated)
            bodies += [(collider.actor, body) for body in own]
        return bodies

    def _collider_bodies(self, reader: ColliderReader, most: int) -> list[Body]:
        owner, sorter = reader.actor.owner, ColliderBodies(reader, self.presences, len(self.frames))
        bodies = sorter.bodies(most)
        if sorter.step > 1:
            self.warnings.append(
                f"'{owner.name}' changes its faces or instances so often that the bake follows "
                f"that only every {sorter.step} frames: shorten the frame range"
            )
        # Its faces may come after the frames that a check reads, or be those of another body.
        is_whole = self.frames == frames_of(self.scene) or not reader.is_animated
        if not bodies and is_whole and not reader.actor.instancers and owner.type != "META":
            raise BakeError(f"'{owner.name}' has no faces")
        return bodies
