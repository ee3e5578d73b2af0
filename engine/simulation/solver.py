"""The host side of the solver: plan each frame, and replay one captured substep through it."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import warp as wp

from ..collision.tables import allow_overlaps
from ..contact.arrays import POOLS
from ..flesh.probing import probe_cells
from ..kinematics.clock import INSTANTS, RECORD_ALL, Clock
from ..runtime.arrays import Mirror, Tables, table
from ..runtime.cores import cores
from ..runtime.graphs import Stage
from ..runtime.threads import GPU_BLOCK
from ..shot import Array, Shot
from ..skin.stages import skin_stages
from .assembly import Assembly
from .feeding import Feeder, strengths_at
from .substep import first_frame_stages, pose_stages, substep_stages
from .time_step import Planner

if TYPE_CHECKING:
    from .grove import Grove

HEADROOM = 2  # of a pool that has run out, over the room that was wanted


class Solver(Assembly):
    """Simulates a shot frame by frame."""

    def __init__(self, shot: Shot) -> None:
        super().__init__(shot)
        self.feeder, self.planner = Feeder(self), Planner(self)
        self.clock, self._shortages = Mirror(self.guide.clock), Mirror(self.contacts.shortages)
        self.frame = self.substeps_done = 0
        self.grove: Grove | None = None
        self._compile(with_contact := self.arrays.counts["shapes"] > 1)
        self._pre_roll()
        self._capture(with_contact)
        self._start()
        self._record_first_frame()
        if shot.trees:
            from . import grove  # which would slow the start of every other bake

            self.grove = grove.Grove(self)

    def _programs(self, with_contact: bool) -> list[list[Stage]]:
        finishing = skin_stages(self.arrays, RECORD_ALL, with_contact, self.bulging)
        return [pose_stages(self), substep_stages(self, with_contact), finishing]

    def _compile(self, with_contact: bool) -> None:
        """Side by side, which on first use is much quicker than as each is launched."""
        stages = (Stage(*program) for program in self._programs(with_contact))
        modules = dict.fromkeys(launch.kernel.module for launch in Stage(*stages).launches())
        block = GPU_BLOCK if self.device.is_cuda else None
        wp.force_load(self.device, list(modules), block, max_workers=min(cores(), 4))

    def _capture(self, with_contact: bool) -> None:
        """Again whenever an array is replaced."""
        self.with_contact = with_contact
        programs = map(self.program, self._programs(with_contact))
        self._pose, self._step, self._finish = programs
        lasting = self.arrays.named(lasting=True).values()
        self._spares = [(each, wp.empty_like(each)) for each in lasting]

    def _start(self) -> None:
        allow_overlaps(self.arrays, self.prepared)
        self.feeder.load(self.frame)
        self.clock.send(table(Clock, 1, dt=1 / self.shot.fps, substeps=1))
        self._pose()

    def _pre_roll(self) -> None:
        """Let flesh arrive at the first frame already jiggling. All else then starts afresh."""
        lead_ins = {each: -int(each.animation.times[0]) for each in self.prepared}
        self.pre_rolled = [each for each in self.prepared if lead_ins[each] and each.body.jiggles]
        if self.pre_rolled:
            self.frame, fresh = -max(lead_ins.values()), self.arrays.save()
            self._capture(with_contact=False)
            self._start()
            while self.frame < 0:
                self.step_frame()
            self.arrays.restore(fresh, keeping=[each.rows for each in self.pre_rolled])
            for each in self.pre_rolled:  # awake until the first frame is recorded
                self.flesh.stirred[each.rows["bodies"]].fill_(1)

    def _record_first_frame(self) -> None:
        """For the bodies that differ from their animation at the very start."""
        self.differ_at_start = [p for p in self.prepared if p in self.pre_rolled or p.body.bulges]
        if self.differ_at_start:
            clock = self.planner.plan(self.feeder.load(0), 0)
            clock["substeps"], clock["record_every"], clock["skin_every"] = (INSTANTS,) * 3
            clock["limb_skips"] = clock["meshes_may_lag"] = 0
            self.clock.send(clock)
            stages = first_frame_stages(self.arrays, self.with_contact)
            self._run(lambda _: self.program(stages)(), 1)
            layers = wp.clone(self.skins.layers)
            self._undo()
            wp.copy(self.skins.layers, layers)

    def step_frame(self) -> None:
        """Advance to the next frame. The host waits and reads only for plants that are touched."""
        sweep = self.feeder.load(self.frame)
        if self.reflexes and self.frame >= 0:
            strengths = [strengths_at(each, self.frame)[1, 0] for each in self.reflexes.avatars]
            gravity = np.reshape(self.shot.gravity, (-1, 3)).take(self.frame, axis=0, mode="clip")
            self.reflexes.plan(self.frame, strengths, gravity, sweep.travels)
        clock = self.planner.plan(sweep, self.frame)
        if self.feeder.is_after_cut(self.frame):
            clock["first_step"] = clock["step"]
            allow_overlaps(self.arrays, self.prepared)
        self.clock.send(clock)
        self._pose()
        if self.grove:
            self.grove.start_frame(self.frame, int(clock["substeps"][0]), *self.planner.boxes)
        self._run(self._substeps, int(clock["substeps"][0]))
        if self.grove:
            self.grove.finish_frame()
        self.frame += 1
        self.substeps_done += int(clock["substeps"][0])

    def _substeps(self, count: int) -> None:
        stops = sorted({0, count, *(self.grove.due if self.grove else ())})
        for start, end in pairwise(stops):
            if self.grove:
                self.grove.before_substep(start)
            self._step(end - start)

    def _run(self, steps: Callable[[int], None], count: int) -> None:
        """If any of its contacts found no room, undo it, make more, and run it again."""
        while True:
            for array, spare in self._spares * (self.frame >= 0):  # a pre-roll has no contacts
                wp.copy(spare, array)
            steps(count)
            if self.frame >= 0:
                self._finish()
            if not any(shortages := self._shortages.fetch().tolist()):
                return
            self._undo()
            for name, wanted in zip(POOLS, shortages, strict=True):
                if wanted:
                    self.arrays.resize(name, HEADROOM * wanted)
            self._capture(self.with_contact)
            self._pose()

    def _undo(self) -> None:
        for array, spare in self._spares:
            wp.copy(array, spare)
        if self.grove:
            self.grove.undo_frame()

    def save(self) -> Tables:
        sizes = [self.frame, *(self.arrays.counts[name] for name in ("threads", *POOLS))]
        plants = self.grove.save() if self.grove else {}
        return self.arrays.save() | plants | {"sizes": np.array(sizes)}

    def restore(self, saved: Tables) -> bool:
        """Whether it fits: what another number of threads saved does not."""
        frame, threads, *pools = saved["sizes"].tolist()
        if threads != self.threads.count:
            return False
        for name, size in zip(POOLS, pools, strict=True):
            self.arrays.resize(name, size)
        self.arrays.restore(saved)
        self.frame = frame
        if self.grove:
            self.grove.restore(saved)
        self._capture(self.with_contact)
        return True

    def probe(self) -> tuple[Array, Array]:
        """Each cell's (C, 7) position and rotation, and the (C,) size of its Green strain."""
        count = self.arrays.counts["cells"]
        poses = wp.empty(count, dtype=wp.transform, device=self.device)
        strains = wp.empty(count, dtype=float, device=self.device)
        self.arrays.kernel(probe_cells, count, poses, strains)()
        return poses.numpy(), strains.numpy()
