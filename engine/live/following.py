"""A shot that is simulated as its animation arrives.

It runs on the CPU, where the solver's arrays can be read and written in place.
"""

import time
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..articulation.loose import weakened_bones
from ..contact.arrays import POOLS
from ..errors import BakeError
from ..flesh.hysteresis import ELASTIC_BOUNCE
from ..runtime.arrays import Tables
from ..runtime.graphs import Stage
from ..shot import Array, Body, Shot
from ..simulation.checks import check_shot
from ..simulation.solver import Solver
from ..simulation.thinning import SkinSamples
from ..simulation.time_step import Planner
from .holding import gap_to, place, steer
from .messages import Moment, Pose, Response
from .motion import Motion
from .retuning import Retuner
from .tying import Anchoring, Carrying

STILL = 5e-5  # m in a frame
QUIET_FRAMES = 3  # in a row, after which a shot is still
REBUILD_DELAY = 8  # frames for which a setting stays as it is, before the solver is built for it
CLOCK = "guide.clock"
MOVING = ("guide.", "skeletons.", "balance.", "flesh.", "skins.", "constraints.states")


class LiveSolver(Solver):
    """Only whole frames are shown, so it records no skin between them."""

    def _programs(self, with_contact: bool) -> list[list[Stage]]:
        programs, between = super()._programs(with_contact), self.guide.is_skin_due
        return [[stage for stage in stages if stage.when is not between] for stages in programs]

    def pose(self) -> None:
        """After its state has been changed, since the next frame is planned from its poses."""
        self._pose()


def structure_of(body: Body) -> tuple[object, ...]:
    """The settings that decide which arrays and stages a solver has."""
    has_hysteresis = body.kind == "SOFT" and body.bounce < ELASTIC_BOUNCE
    touching = (body.touches_itself, body.touches_all_over)
    return touching, weakened_bones(body).tolist(), body.squash_depth, has_hysteresis


class LiveShot:
    def __init__(self, shot: Shot) -> None:
        check_shot(shot)
        self.shot = shot
        self.least_shares: dict[
            int, Array
        ] = {}  # by avatar: of its strength, that each bone has had
        self._build()
        self.values: list[Array | None] = [None] * len(shot.bodies)
        self.were_present = [True] * len(shot.bodies)
        self.were_held = [False] * len(shot.bodies)
        self.have_roamed = [False] * len(shot.bodies)  # since they last started
        self.quiet_frames = self.unbuilt_frames = 0

    def _foreseen(self, index: int) -> Body:
        """With all that it may need: Jiggle, Bulge, steps, and the bones that were ever weak."""
        body = replace(self.shot.bodies[index], jiggle=1.0, bulge=1.0, loops=False, presence=None)
        body.may_give_way = body.kind == "AVATAR"
        if np.ndim(body.pose_strength) == 2:
            now = np.asarray(body.pose_strength)[0]
            shares = now / now.max() if now.any() else now + 1
            least = self.least_shares[index] = np.minimum(self.least_shares.get(index, 1), shares)
            body.pose_strength = np.array([now, least])
        return body

    def _build(self) -> None:
        bodies = list(map(self._foreseen, range(len(self.shot.bodies))))
        self.solver = solver = LiveSolver(replace(self.shot, bodies=bodies, device="cpu"))
        self.structure = self.wanted = list(map(structure_of, bodies))
        self.fresh = solver.save()
        self.retuners = [Retuner(solver, each) for each in solver.prepared]
        given = (b.animation.matrices[0] if b.animation else np.eye(3, 4)[None] for b in bodies)
        self.motions = list(map(Motion, solver.prepared, given))
        self.carried = {
            n: Carrying(each.body) for n, each in enumerate(solver.prepared) if each.body.is_carried
        }
        self.anchorings = list(map(Anchoring, solver.shot.joints))
        self.skins = {each: SkinSamples(solver, each) for each in solver.prepared if each.has_flesh}
        self._allow_ragdolls()

    def _allow_ragdolls(self) -> None:
        """Pose Strength may drop at any time, and a ragdoll needs the poses that came before."""
        for prepared in self.solver.prepared:
            self.solver.skeletons.models.numpy()["can_ragdoll"][prepared.index] = prepared.is_driven

    def _rebuild(self) -> None:
        """Its flesh and its skeletons go on as they were, and its contacts are found again."""
        old, motions = self.solver, self.motions
        self._build()
        pairs = zip(old.prepared, self.solver.prepared, strict=True)
        # One whose links have changed, for a bone that has become weak, starts from its animation.
        kept = [
            (a.rows if np.array_equal(a.rig.bones, b.rig.bones) else None, b.rows) for a, b in pairs
        ]
        self.solver.arrays.take_over(old.arrays, MOVING, kept)
        self.solver.frame = old.frame
        for motion, before in zip(self.motions, motions, strict=True):
            motion.before, motion.now, motion.vertices = before.before, before.now, before.vertices

    def _take_settings(self, poses: list[Pose]) -> None:
        for body, prepared, pose in zip(self.shot.bodies, self.solver.prepared, poses, strict=True):
            for name, value in pose.settings:
                setattr(body, name, value)
                setattr(prepared.body, name, value)
        if any([each.retune(self.fresh) for each in self.retuners]):  # noqa: C419
            self.solver.planner = Planner(self.solver)
            self._allow_ragdolls()
        wanted, self.wanted = (
            self.wanted,
            [structure_of(self._foreseen(n)) for n in range(len(poses))],
        )
        is_waiting = wanted == self.wanted != self.structure
        self.unbuilt_frames = (self.unbuilt_frames + 1) * is_waiting
        if self.unbuilt_frames >= REBUILD_DELAY:
            self._rebuild()
            self._take_settings(poses)

    def _start_again(self, again: list[int], poses: list[Pose]) -> None:
        """Those bodies, by their index. The others keep their motion."""
        solver = self.solver
        if any(self.fresh["sizes"][2:] != [solver.arrays.counts[name] for name in POOLS]):
            self._grow_fresh()
        others = [each.rows for n, each in enumerate(solver.prepared) if n not in again]
        saved: Tables = {name: each.copy() for name, each in self.fresh.items() if name != CLOCK}
        solver.arrays.restore(saved, keeping=others)
        for index in again:
            if not solver.prepared[index].is_driven:
                place(solver, solver.prepared[index], poses[index].matrices[0])
            self.were_present[index] = False
        solver.pose()

    def _grow_fresh(self) -> None:
        """To the room that the solver has made for contacts since it started."""
        solver, now = self.solver, self.solver.save()
        sizes = {name: solver.arrays.counts[name] for name in POOLS}
        solver.restore(self.fresh)
        for name, size in sizes.items():
            solver.arrays.resize(name, size)
        self.fresh = solver.save()
        solver.restore(now)

    def _to_start_again(self, moment: Moment) -> list[int]:
        """At a restart, all but the avatars that run on as a cycle. Also a prop that is put
        down, or picked up far from where it lies.
        """
        again = []
        for index, (own, pose) in enumerate(zip(self.solver.prepared, moment.poses, strict=True)):
            self.have_roamed[index] |= own.is_rigid or own.roams
            is_cut = self.motions[index].is_cut
            if moment.restarts and (
                self.have_roamed[index]
                or (own.is_driven and is_cut(pose.matrices, moment.is_jump, moment.frames))
            ):
                again.append(index)
                self.have_roamed[index] = False
            elif pose.holder:
                again += [index] * moment.is_jump
            elif pose.is_put:
                again.append(index)
            elif pose.is_held and not self.were_held[index]:
                gap = np.linalg.norm(gap_to(self.solver, own, pose.matrices[0]))
                again += [index] * bool(gap > own.size)
            self.were_held[index] = pose.is_held
        return again

    def _load(self, index: int, moment: Moment, frames_left: int) -> None:
        solver, pose, motion = self.solver, moment.poses[index], self.motions[index]
        prepared, frame, is_present = solver.prepared[index], solver.frame, pose.is_present
        is_jump = frames_left == moment.frames and (moment.is_jump or moment.restarts)
        if prepared.is_rigid or prepared.is_soft:
            is_present &= bool(pose.holder) or not moment.props_wait
            if index in self.carried:
                self.carried[index].load(frame, pose, 1 / frames_left, is_jump)
            if pose.is_held and not pose.holder:
                steer(solver, prepared, pose.matrices[0], np.array(moment.gravity))
        elif not motion.stands_still(pose.matrices):
            is_first = frames_left == moment.frames
            if is_first and motion.is_cut(pose.matrices, moment.is_jump, moment.frames):
                motion.teleport(pose.matrices)
                is_present = False
            motion.load(frame, pose.matrices, pose.vertices, 1 / frames_left)
            links = solver.arrays.table("links")
            if prepared.is_driven and motion.widen_ranges(links[prepared.rows["links"]]):
                solver.skeletons.links.assign(links)
        prepared.body.presence = presence = np.full(frame + 1, self.were_present[index])
        presence[frame] = self.were_present[index] = is_present

    def _read(self, index: int, pose: Pose) -> Array | None:
        solver, prepared = self.solver, self.solver.prepared[index]
        row, rows = solver.guide.clock.numpy()["recorded"][0] - 1, prepared.rows
        if prepared.is_kinematic:
            return None
        if prepared.is_rigid:
            departure = solver.recording.departures.numpy()[row, rows["links"].start]
            if not np.isfinite(departure).all():
                return np.full((3, 4), np.nan)
            return np.c_[Rotation.from_quat(departure[3:]).as_matrix(), departure[:3]]
        (offsets,), _ = self.skins[prepared].in_world([row])
        return offsets if pose.vertices is not None else offsets + self.motions[index].positions()

    def advance(self, moment: Moment) -> Response:
        had, self.shot.fields = len(self.shot.fields), moment.fields
        if had != len(moment.fields):
            self._rebuild()
        self._take_settings(moment.poses)
        start, solver = time.perf_counter(), self.solver
        solver.shot.gravity, solver.shot.fields = moment.gravity, moment.fields
        if again := self._to_start_again(moment):
            self._start_again(again, moment.poses)
        for frames_left in range(moment.frames, 0, -1):
            for index in range(len(moment.poses)):
                self._load(index, moment, frames_left)
            for anchoring, anchor in zip(self.anchorings, moment.anchors, strict=False):
                anchoring.load(solver.frame, anchor, 1 / frames_left, moment.is_jump)
            solver.step_frame()
        values, move = list(map(self._read, range(len(moment.poses)), moment.poses)), 0.0
        for body, old, new in zip(self.shot.bodies, self.values, values, strict=True):
            if new is not None:
                if not np.isfinite(new).all():
                    raise BakeError(
                        f"The solver lost '{body.name}': its motion is no longer finite. "
                        "Check its mass, stiffness and speed"
                    )
                move = max(move, np.inf if old is None else np.abs(new - old).max())
        self.values, self.quiet_frames = values, (self.quiet_frames + 1) * bool(move < STILL)
        is_still = self.quiet_frames >= QUIET_FRAMES and self.wanted == self.structure
        return Response(values, is_still, (time.perf_counter() - start) / moment.frames)
