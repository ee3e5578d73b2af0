"""Choose each frame's time step by CFL: from the speed of sound, and of surfaces that may meet."""

import math

import numpy as np

from ..bodies.prepared import Prepared
from ..errors import BakeError
from ..kinematics.clock import REGULAR_RECORDS
from ..runtime.arrays import Mirror
from ..shot import Array
from .assembly import Assembly
from .feeding import Sweep
from .mesh_seekers import MeshSeekers
from .reach import Reaches

LONGEST_SUBSTEP = 1 / 480  # s
MOST_SUBSTEPS = 4000  # a frame; flesh that needs more is refused
MOST_SUBSTEPS_FOR_SPEED = 192  # a frame; past this, contacts are looked for further ahead instead
STRIDE = 1.4  # sample spacings that a surface may travel in a substep, near another
CLOSING_SPEED = 2.0  # of the fastest surface's: two may meet head on, or one rebound from another
# Draft's limbs look for each other only this often, if they travel no further meanwhile.
LONGEST_LIMB_STEP, LIMB_STRIDE = 1 / 96, 2.5  # s; sample spacings
SWIFT = 0.25  # m in a frame: a limb that is knocked aside at that pace needs its arcs


class Planner:
    def __init__(self, assembly: Assembly) -> None:
        self.shot, self.assembly, prepared = assembly.shot, assembly, assembly.prepared
        self._clock, self.reaches = Mirror(assembly.guide.clock), Reaches(assembly)
        self._statuses = Mirror(assembly.skeletons.statuses)
        self._reflexes = Mirror(assembly.skeletons.reflexes)
        self.least_substeps = max(self._substeps_for_sound(each) for each in prepared)
        bodies = assembly.arrays.table("links")["body"]
        in_order = sorted(prepared, key=lambda each: each.index)
        self.spacings = self.reaches.spacings
        self.touches_itself = np.concatenate([each.touching for each in in_order])
        self.is_flesh = np.array([each.has_flesh for each in in_order])[bodies]
        self._seekers = MeshSeekers(assembly)
        self.is_free = any(each.roams for each in prepared)

    def plan(self, sweep: Sweep, frame: int) -> Array:
        """The clock for the frame that starts now."""
        gravity = np.reshape(self.shot.gravity, (-1, 3)).take(frame, axis=0, mode="clip")
        reach, strays = self.reaches.in_frame(sweep, gravity), self._statuses.fetch()["is_astray"]
        (first, second), travels = self.reaches.pairs(reach, strays, frame), reach.travels
        self.boxes = (*reach.anywhere, travels)
        # A pair's finer samples set its stride.
        finer = np.minimum(self.spacings[first], self.spacings[second])
        strides = travels[first] / (STRIDE * finer)
        for_speed = min(strides.max(initial=0), MOST_SUBSTEPS_FOR_SPEED)
        records = int(np.clip(travels.max() / (2 * STRIDE * self.spacings.min()), *REGULAR_RECORDS))
        substeps = 2 * math.ceil(max(self.least_substeps, for_speed) / 2)
        record_every = math.ceil(substeps / records)

        clock: Array = self._clock.fetch().copy()
        clock["substeps"], clock["record_every"] = substeps, record_every
        # Skin needs samples between frames only if it is free or astray, or may meet what moves.
        meets = first[self.is_flesh[first] & (travels[second] > 0)]
        is_astray = strays.any()
        clock["skin_every"] = substeps // 2 if is_astray else substeps
        is_swift = is_astray and (travels[self.is_flesh & reach.is_astray] > SWIFT).any()
        if len(meets) or self.is_free or is_swift:
            clock["skin_every"] = record_every
        clock["dt"] = 1 / (self.shot.fps * clock["substeps"])
        clock["margin"] = CLOSING_SPEED * travels[first].max(initial=0) / substeps
        self._plan_limbs(clock, travels / substeps)
        clock["meshes_may_lag"] = not self._seekers.may_seek(first, second, reach.anywhere)
        clock["substep"] = clock["recorded"] = 0
        clock["frame"], clock["gravity"] = frame, gravity
        return clock

    def _plan_limbs(self, clock: Array, travels: Array) -> None:
        """Self-contact never changes the substep, so on equals off until a touch.

        `travels` are those of the links, m in a substep.
        """
        every = int(clock["substeps"][0])
        looks = self.touches_itself & (self._reflexes.fetch()["is_steered"] == 0)
        if len(travels := travels[looks]):
            strides = (travels / (LIMB_STRIDE * self.spacings[looks])).max()
            longest = LONGEST_LIMB_STEP * (self.shot.quality == "DRAFT") / clock["dt"][0]
            every = max(int(min(longest + 1e-3, 1 / (strides + 1e-9))), 1)
        every = 1 if clock["step"] < clock["limbs_pressed_until"] else every
        clock["limb_skips"] = every - 1
        # Limbs seldom meet head on, and what does is still found within a spacing.
        clock["limb_margin"] = travels.max(initial=0) * max(every, CLOSING_SPEED)

    def _substeps_for_sound(self, prepared: Prepared) -> int:
        stable = self.assembly.arrays.table("materials")["longest_step"][prepared.index]
        longest = min(stable or math.inf, LONGEST_SUBSTEP)
        substeps = math.ceil(1 / (self.shot.fps * longest))
        if substeps > MOST_SUBSTEPS:
            raise BakeError(
                f"'{prepared.body.name}' is too stiff for its size and mass: it needs "
                f"{substeps} substeps a frame, and the limit is {MOST_SUBSTEPS}. "
                "Lower its stiffness, raise its mass, or make it rigid"
            )
        return substeps
