"""Choose each frame's time step by CFL: from the speed of sound, and of surfaces that may meet."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.guide_frames import Sweep
from ..bodies.members import Assembly, Member
from ..errors import BakeError
from ..geometry.vectors import box_corners
from ..shot import Array, Shot
from .particles import unpacked
from .state import PARTICLES_PER_CELL, SOFT

LONGEST_SUBSTEP = 1 / 480  # s
MOST_SUBSTEPS = 4000  # a frame; flesh that needs more is refused
MOST_SUBSTEPS_FOR_SPEED = 192  # a frame; past this, contacts are looked for further ahead instead
STRIDE = 1.4  # sample spacings that a surface may travel in a substep, near another
CLOSING_SPEED = 2.0  # of the fastest surface's: two may meet head on, or one rebound from another
SWIFT = 0.25  # m in a frame: a limb that is knocked aside at that pace needs its arcs
REGULAR_ROWS = (2, 8)  # least and most recorded in a frame, apart from impacts


class Planner:
    def __init__(self, shot: Shot, assembly: Assembly) -> None:
        self.shot, self.assembly = shot, assembly
        self.least_substeps = max(self._substeps_for_sound(member) for member in assembly.members)
        self.spacings = np.full(len(assembly.tables["parts"]), np.inf)
        for member in assembly.members:
            self.spacings[member.rows["parts"]] = member.prepared.stride
        bodies = assembly.tables["parts"]["body"]
        moves = np.isfinite(self.spacings)
        self.touches_itself = np.zeros(len(bodies), bool)
        for member in assembly.members:
            self.touches_itself[member.rows["parts"]] = member.prepared.body.touches_itself
        kinds = assembly.tables["bodies"]["kind"][bodies]
        self.is_flesh = kinds <= SOFT
        self.is_free = any(body.kind == "SOFT" or body.can_go_limp for body in shot.bodies)
        self.can_touch = (bodies[:, None] != bodies) & (moves[:, None] | moves)

    def plan(self, sweep: Sweep, frame: int) -> Array:
        """The clock for the frame that starts now."""
        gravity = np.reshape(self.shot.gravity, (-1, 3)).take(frame, axis=0, mode="clip")
        lows, highs, travels = self._swept_boxes(sweep, gravity)
        overlaps = (lows[:, None] <= highs).all(axis=2)
        first, second = np.nonzero(overlaps & overlaps.T & self.can_touch)
        # A pair's finer samples set its stride.
        strides = travels[first] / (
            STRIDE * np.minimum(self.spacings[first], self.spacings[second])
        )
        for_speed = min(strides.max(initial=0), MOST_SUBSTEPS_FOR_SPEED)
        rows = int(np.clip(travels.max() / (2 * STRIDE * self.spacings.min()), *REGULAR_ROWS))
        substeps = 2 * math.ceil(max(self.least_substeps, for_speed) / 2)
        record_every = math.ceil(substeps / rows)

        clock: Array = self.assembly.state.clock.numpy().copy()
        clock["substeps"], clock["record_every"] = substeps, record_every
        # Skin needs rows between frames only if it is free or astray, or may meet what moves.
        meets = first[self.is_flesh[first] & (travels[second] > 0)]
        is_astray = self.assembly.state.is_astray.numpy().any()
        clock["skin_every"] = substeps // 2 if is_astray else substeps
        if len(meets) or self.is_free or (is_astray and travels[self.is_flesh].max() > SWIFT):
            clock["skin_every"] = record_every
        clock["dt"] = 1 / (self.shot.fps * clock["substeps"])
        # Self-contact looks further ahead, but never changes the step: on equals off until a touch.
        fastest = np.r_[travels[first], travels[self.touches_itself]].max(initial=0)
        clock["margin"] = CLOSING_SPEED * fastest / clock["substeps"]
        clock["substep"] = clock["rows"] = 0
        clock["frame"], clock["gravity"] = frame, gravity
        return clock

    def _substeps_for_sound(self, member: Member) -> int:
        stable = self.assembly.tables["bodies"]["flesh"]["longest_step"][member.index]
        longest = min(stable or math.inf, LONGEST_SUBSTEP)
        substeps = math.ceil(1 / (self.shot.fps * longest))
        if substeps > MOST_SUBSTEPS:
            raise BakeError(
                f"'{member.prepared.body.name}' is too stiff for its size and mass: it needs "
                f"{substeps} substeps a frame, and the limit is {MOST_SUBSTEPS}. "
                "Lower its stiffness, raise its mass, or make it rigid"
            )
        return substeps

    def _swept_boxes(self, sweep: Sweep, gravity: Array) -> tuple[Array, Array, Array]:
        """Corners (parts, 3) of all that each part can reach in the frame, and its travel, m."""
        state, tables = self.assembly.state, self.assembly.tables
        parts = state.parts.numpy()
        departures = parts["now"]["departure"]
        turns = Rotation.from_quat(departures[:, 3:]).as_matrix()
        corners = sweep.corners @ turns.swapaxes(1, 2) + departures[:, None, :3]
        levers = corners - parts["origin"][:, None]
        # A limp part's departure undoes its animation: only their sum moves it.
        is_limp = parts["limpness"] == 1
        velocities = (parts["velocity"] + is_limp[:, None] * parts["guide_velocity"])[:, None]
        momenta = parts["momentum"] + is_limp[:, None] * parts["guide_momentum"]
        speeds = np.linalg.norm(
            velocities[..., 3:] + np.cross(velocities[..., :3], levers), axis=2
        ).max(axis=1)
        masses = tables["parts"]["mass"]
        speeds = np.maximum(speeds, np.linalg.norm(momenta, axis=1) / np.where(masses, masses, 1))
        for member in self.assembly.members:
            rows, solid = member.rows, member.prepared.solid
            if solid and member.prepared.body.kind == "SOFT":
                places = solid.grid.particle_places + PARTICLES_PER_CELL * rows["cells"].start
                corners[rows["parts"]] = box_corners(
                    solid.filling.positions + unpacked(state.offsets.numpy())[places]
                )
                speeds[rows["parts"]] = np.linalg.norm(
                    state.node_velocities.numpy()[rows["node_bodies"]], axis=1
                ).max()
        moves = np.isfinite(self.spacings)
        fall = moves * np.linalg.norm(gravity) / self.shot.fps
        travels = sweep.travels * ~is_limp + (speeds + fall) / self.shot.fps
        reach = (travels + sweep.slack + 2 * np.where(moves, self.spacings, 0))[:, None]
        return corners.min(axis=1) - reach, corners.max(axis=1) + reach, travels
