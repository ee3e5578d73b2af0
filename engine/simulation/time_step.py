"""Choose each frame's time step by CFL: from the speed of sound, and of surfaces that may meet."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..errors import BakeError
from ..flesh.arrays import PARTICLES_PER_CELL
from ..flesh.particles import unpacked
from ..geometry.vectors import box_corners
from ..kinematics.clock import REGULAR_RECORDS
from ..runtime.arrays import Mirror
from ..shot import Array
from .assembly import Assembly
from .feeding import Sweep

LONGEST_SUBSTEP = 1 / 480  # s
MOST_SUBSTEPS = 4000  # a frame; flesh that needs more is refused
MOST_SUBSTEPS_FOR_SPEED = 192  # a frame; past this, contacts are looked for further ahead instead
STRIDE = 1.4  # sample spacings that a surface may travel in a substep, near another
CLOSING_SPEED = 2.0  # of the fastest surface's: two may meet head on, or one rebound from another
SWIFT = 0.25  # m in a frame: a limb that is knocked aside at that pace needs its arcs


class Planner:
    def __init__(self, assembly: Assembly) -> None:
        self.shot, self.assembly, prepared = assembly.shot, assembly, assembly.prepared
        self._clock, self._links = Mirror(assembly.guide.clock), Mirror(assembly.skeletons.states)
        self._statuses = Mirror(assembly.skeletons.statuses)
        self.least_substeps = max(self._substeps_for_sound(each) for each in prepared)
        bodies = assembly.arrays.table("links")["body"]
        in_order = sorted(prepared, key=lambda each: each.index)
        self.spacings = np.array([each.stride for each in in_order])[bodies]
        self.touches_itself = np.array([each.body.touches_itself for each in in_order])[bodies]
        self.is_flesh = np.array([each.has_flesh for each in in_order])[bodies]
        self.is_free, moves = any(each.roams for each in prepared), np.isfinite(self.spacings)
        self.can_touch = (bodies[:, None] != bodies) & (moves[:, None] | moves)

    def plan(self, sweep: Sweep, frame: int) -> Array:
        """The clock for the frame that starts now."""
        gravity = np.reshape(self.shot.gravity, (-1, 3)).take(frame, axis=0, mode="clip")
        lows, highs, travels = self.boxes = self._swept_boxes(sweep, gravity)
        overlaps = (lows[:, None] <= highs).all(axis=2)
        first, second = np.nonzero(overlaps & overlaps.T & self.can_touch)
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
        is_astray = self._statuses.fetch()["is_astray"].any()
        clock["skin_every"] = substeps // 2 if is_astray else substeps
        if len(meets) or self.is_free or (is_astray and travels[self.is_flesh].max() > SWIFT):
            clock["skin_every"] = record_every
        clock["dt"] = 1 / (self.shot.fps * clock["substeps"])
        # Self-contact looks further ahead, but never changes the step: on equals off until a touch.
        fastest = np.r_[travels[first], travels[self.touches_itself]].max(initial=0)
        clock["margin"] = CLOSING_SPEED * fastest / clock["substeps"]
        clock["substep"] = clock["recorded"] = 0
        clock["frame"], clock["gravity"] = frame, gravity
        return clock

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

    def _swept_boxes(self, sweep: Sweep, gravity: Array) -> tuple[Array, Array, Array]:
        """Corners (links, 3) of all that each link can reach in the frame, and its travel, m."""
        flesh, links = self.assembly.flesh, self._links.fetch()
        departures = links["now"]["departure"]
        turns = Rotation.from_quat(departures[:, 3:]).as_matrix()
        corners = sweep.corners @ turns.swapaxes(1, 2) + departures[:, None, :3]
        levers = corners - links["origin"][:, None]
        # A ragdoll's link's departure undoes its animation: only their sum moves it.
        is_ragdoll = links["ragdoll"] == 1
        velocities = (links["velocity"] + is_ragdoll[:, None] * links["guide_velocity"])[:, None]
        momenta = links["momentum"] + is_ragdoll[:, None] * links["guide_momentum"]
        at_corners = velocities[..., 3:] + np.cross(velocities[..., :3], levers)
        speeds = np.linalg.norm(at_corners, axis=2).max(axis=1)
        masses = self.assembly.arrays.table("links")["mass"]
        speeds = np.maximum(speeds, np.linalg.norm(momenta, axis=1) / np.where(masses, masses, 1))
        for prepared in self.assembly.prepared:
            rows, solid = prepared.rows, prepared.solid
            if solid and prepared.is_soft:
                places = solid.grid.particle_places + PARTICLES_PER_CELL * rows["cells"].start
                offsets = unpacked(flesh.offsets.numpy())[places]
                corners[rows["links"]] = box_corners(solid.filling.positions + offsets)
                at_nodes = flesh.node_velocities.numpy()[0, rows["nodes"]]
                speeds[rows["links"]] = np.linalg.norm(at_nodes, axis=1).max()
        moves = np.isfinite(self.spacings)
        fall = moves * np.linalg.norm(gravity) / self.shot.fps
        travels = sweep.travels * ~is_ragdoll + (speeds + fall) / self.shot.fps
        reach = (travels + sweep.slack + 2 * np.where(moves, self.spacings, 0))[:, None]
        return corners.min(axis=1) - reach, corners.max(axis=1) + reach, travels
