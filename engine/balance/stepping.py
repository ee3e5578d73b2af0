"""Where the feet go, to catch a shove and then to walk back to the animation.

The body's offset from its animation is a linear inverted pendulum. When its capture point leaves
the feet, a foot is put where that point will be (Hof et al. 2010, J. Exp. Biol. 213:2655). A foot's
offset changes only while it is lifted, so nothing slides that the animation does not slide.
"""

import math
from typing import Any

import numpy as np

from ..geometry.single_vectors import at_most, direction, length, rotation
from ..geometry.vectors import smoothstep
from ..shot import Array
from . import tuning
from .arrays import FOLLOWING, RETURNING, STUMBLING
from .situation import Situation

JOLT_TIME = 1.0  # in which shoves are forgotten, in 1/ω
LAST_CHANGE = 0.7  # of a step: after that its goal stays
NARROWEST = 0.7  # of the hips' width, that feet keep between them
TURN = 0.9  # rad in a step
HOME = 1e-3  # leg lengths, or rad


def nearest_between(point: Array, ends: Array) -> Array:
    """On the segment from the first to the last of (N, 3) `ends`."""
    span = ends[-1] - ends[0]
    return np.asarray(
        ends[0] + span * np.clip((point - ends[0]) @ span / (span @ span + 1e-12), 0, 1)
    )


def phases_of(feet: Any) -> Array:
    """(legs,) how far each step has gone; 1 for a foot that is down."""
    return np.asarray(1 - feet["frames_left"] / np.maximum(feet["frames"], 1))


class Stepper:
    """One frame of it. `poise` and `feet` are rows of `Balance`, and are changed in place."""

    def __init__(self, poise: Any, feet: Any, now: Situation) -> None:
        self.poise, self.feet, self.now = poise, feet, now
        self.offset, self.velocity = (poise[name].astype(float) for name in ("offset", "velocity"))
        order = np.arange(len(feet))
        # Legs step in two groups: a beast's diagonal ones together, as in a trot.
        self.groups = (order // 2 + order) % 2
        self.levers = now.feet - now.animated.centre()
        self.reach = tuning.SUPPORT * now.leg

    def turning(self, yaws: Array) -> Array:
        """(legs, 3) how far each foot moves when the body turns that far, m."""
        turns = np.array([rotation(yaw * self.now.up) for yaw in yaws.tolist()])
        return np.asarray(np.einsum("lij,lj->li", turns, self.levers) - self.levers)

    def stances(self, is_planned: bool) -> Array:
        """(legs, 3) the body's offset that suits each foot, as it is or as it will land."""
        offsets, yaws = ("goal", "goal_yaw") if is_planned else ("offset", "yaw")
        stances = self.feet[offsets] - self.turning(self.feet[yaws])
        return np.asarray(stances - np.outer(stances @ self.now.up, self.now.up))

    def by_group(self, stances: Array, chosen: Array | bool = True) -> Array:
        members = [(self.groups == group) & chosen for group in (0, 1)]
        return np.array([stances[each].mean(axis=0) for each in members if each.any()])

    @property
    def is_stepping(self) -> Array:
        return np.asarray(self.feet["frames_left"] > 0)

    @property
    def capture_point(self) -> Array:
        return np.asarray(self.offset + self.velocity / self.now.rate)

    def lead(self, is_planned: bool = True) -> Array:
        """How far the capture point is beyond the feet, m."""
        ends = self.by_group(self.stances(is_planned))
        return self.capture_point - nearest_between(self.capture_point, ends)

    def begin(self, mode: int) -> None:
        self.poise["mode"] = mode
        self.poise["time"] = self.poise["landing"] = self.poise["steps"] = 0

    def take(self, shove: Array, rebuff: Array) -> None:
        """Both as changes of velocity, m/s. Scenery only ever stops him."""
        now, poise, way = self.now, self.poise, direction(rebuff)
        self.velocity += shove + way * np.clip(-self.velocity @ way, 0, length(rebuff))
        poise["jolt"] = poise["jolt"] * math.exp(-now.rate * now.dt / JOLT_TIME) + shove
        is_shoved = length(poise["jolt"]) > 0.7 * self.reach * now.rate and shove.any()
        if poise["mode"] == FOLLOWING or (poise["mode"] == RETURNING and is_shoved):
            self.begin(STUMBLING)

    def pressure_centre(self) -> Array:
        """Where his weight must bear to stop him between his feet, as far as those allow."""
        point, stances = self.capture_point, self.stances(False)
        wanted = 2.5 * point - 1.5 * self.stances(True).mean(axis=0)
        if self.is_stepping.all():
            return self.offset
        under = nearest_between(wanted, self.by_group(stances, ~self.is_stepping))
        return np.asarray(under + at_most(wanted - under, self.reach))

    def move_body(self) -> None:
        now, dt = self.now, self.now.dt
        if self.poise["mode"] == RETURNING:
            rate, goal = tuning.RETURN_RATE * now.rate, self.stances(True).mean(axis=0)
            gap = self.offset - goal
            drift = self.velocity + rate * gap
            self.offset = goal + (gap + drift * dt) * math.exp(-rate * dt)
            self.velocity = (self.velocity - rate * drift * dt) * math.exp(-rate * dt)
            return
        if now.stays_upright:
            lead = self.lead(False)
            most = tuning.GREATEST_LEAD * tuning.LEAD_DECAY ** self.poise["steps"] * now.leg
            most *= 1 + self.is_stepping.any() * phases_of(self.feet).min()
            self.velocity -= now.rate * (lead - at_most(lead, max(most, 1.2 * self.reach)))
            fastest = tuning.FASTEST * tuning.SPEED_DECAY ** self.poise["steps"] * now.leg
            self.velocity = at_most(self.velocity, max(fastest, self.reach) * now.rate)
        centre, angle = self.pressure_centre(), now.rate * dt
        gap, pace = self.offset - centre, self.velocity / now.rate
        self.offset = centre + gap * math.cosh(angle) + pace * math.sinh(angle)
        self.velocity = now.rate * (gap * math.sinh(angle) + pace * math.cosh(angle))

    def frames_of(self, time: float) -> int:
        return max(round(time / (self.now.rate * self.now.dt)), tuning.FEWEST_STEP_FRAMES)

    def stride(self, leg: int, way: Array) -> float:
        """Of a returning step that way. A walker loses ground more easily than he gains it."""
        now = self.now
        if not now.is_walking:
            return tuning.STRIDE
        # A foot that has just been lifted is behind its partner, whichever way he faces.
        forward = direction(now.level(now.animated.axes()[0]))
        along = (forward @ way) * np.sign((now.feet[leg ^ 1] - now.feet[leg]) @ forward)
        return float(np.interp(along, (-1, 0, 0.5), tuning.WALKING_STRIDES))

    def goal_for(self, leg: int, frames: int) -> tuple[Array, float]:
        """The stance at which a step of that many frames should end, and the foot's yaw there."""
        now, planned, own = self.now, self.stances(True), self.groups == self.groups[leg]
        other, yaw = planned[~own].mean(axis=0), float(self.feet["goal_yaw"][~own].mean())
        if self.poise["mode"] == RETURNING:
            stride = self.stride(leg, -direction(other)) * now.leg
            stance, yaw = other - at_most(other, stride), yaw - np.clip(yaw, -TURN, TURN)
        else:
            lead = self.capture_point - other
            lead -= at_most(lead, self.reach)
            lead = lead * math.exp(now.rate * now.dt * frames) + at_most(lead, 0.5 * self.reach)
            longest = tuning.STRIDE if now.is_walking else tuning.LONGEST_STEP
            stance = other + at_most(lead, longest * now.leg)
        return self.uncrossed(leg, stance, yaw), yaw

    def uncrossed(self, leg: int, stance: Array, yaw: float) -> Array:
        """So that the foot lands on its own side of its partner."""
        now, legs, partner = self.now, self.now.body.legs, leg ^ 1
        hips = now.animated.joints[legs[leg].ball] - now.animated.joints[legs[partner].ball]
        outward = direction(now.level(hips))
        width = (now.feet[leg] - now.feet[partner]) @ outward
        room = max(width - NARROWEST * length(hips), 0)
        outward = rotation(yaw * now.up) @ outward
        return np.asarray(
            stance + outward * max((self.stances(True)[partner] - stance) @ outward - room, 0)
        )

    def aim(self, leg: int) -> bool:
        """Set a stepping foot's goal. Returns whether there is ground to step on."""
        now, feet = self.now, self.feet
        stance, yaw = self.goal_for(leg, int(feet["frames_left"][leg]))
        goal = stance + self.turning(np.full(len(feet), yaw))[leg]
        if goal.any():
            beside = feet["goal"][leg] @ now.up
            there = now.ground_under(now.feet[[leg]] + goal + beside * now.up).heights[0]
            if not np.isfinite(there):
                return False
            if np.isfinite(now.ground.heights[leg]):
                goal += (there - now.ground.heights[leg]) * now.up
        feet["goal"][leg], feet["goal_yaw"][leg] = goal, yaw
        return True

    def gain(self, leg: int, frames: int) -> float:
        """How much a step of that leg would help, m."""
        now, stance = self.now, self.stances(False)[leg]
        goal, yaw = self.goal_for(leg, frames)
        if self.poise["mode"] == RETURNING:
            turn = abs(self.feet["yaw"][leg]) - abs(yaw)
            return length(stance) - length(goal) + 0.3 * now.leg * turn
        return float((goal - stance) @ direction(self.capture_point - stance))

    def is_away(self) -> Array:
        """(legs,) from the animation."""
        away = np.abs(self.feet["offset"]).max(axis=1) / self.now.leg + np.abs(self.feet["yaw"])
        return np.asarray(away > 0)

    def legs_to_lift(self, frames: int) -> Array:
        now, is_free, is_calm = self.now, ~self.is_stepping, self.poise["mode"] == RETURNING
        lead = length(self.lead())
        is_needed = self.is_away().any() if is_calm else lead > self.reach
        lags = self.stances(False) - self.offset
        behind = np.linalg.norm(lags, axis=1)
        can_hop = not is_calm and phases_of(self.feet).min() > 0.5
        lifts = can_hop & (behind > tuning.OVERSTRETCH * now.leg)
        if now.is_walking:
            hips = now.animated.joints[[leg.ball for leg in now.body.legs]]
            spans = np.array([length(now.level(each)) for each in now.feet + lags - hips])
            is_left = (spans > tuning.OVERSTRETCH * now.leg) & (spans > behind)
            lifts |= can_hop & is_left & (behind > 2 * self.reach)
            # The animation's own steps are lengthened, since its other foot may lift at any time.
            lifts |= now.is_lifted & now.is_rising & (is_needed or self.is_away().any())
            is_needed = can_hop and lead > tuning.URGENT * now.leg and not lifts[is_free].any()
        else:
            is_needed &= is_free.all()
        if is_needed:
            gains = np.array([self.gain(leg, frames) for leg in range(len(is_free))])
            gains += 0.2 * behind + 0.5 * gains * now.is_lifted
            lifts |= self.groups == np.bincount(self.groups, gains).argmax()
        return np.asarray(is_free & lifts)

    def move_feet(self) -> bool:
        """Returns whether there was ground for them."""
        feet, is_calm = self.feet, self.poise["mode"] == RETURNING
        frames = self.frames_of(tuning.STRIDE_TIME if is_calm else tuning.STUMBLE_TIME)
        is_lifting, has_ground = self.legs_to_lift(frames), True
        feet["frames"][is_lifting] = feet["frames_left"][is_lifting] = frames
        phases = phases_of(feet)
        for leg in np.flatnonzero(is_lifting | ((phases < LAST_CHANGE) & (not is_calm))).tolist():
            has_ground &= self.aim(leg)
        was_stepping = self.is_stepping
        feet["frames_left"] -= was_stepping
        before, after = (smoothstep(0.12, 0.88, each) for each in (phases, phases_of(feet)))
        left = (1 - after) / np.maximum(1 - before, 1e-6)
        feet["offset"] = feet["goal"] + left[:, None] * (feet["offset"] - feet["goal"])
        feet["yaw"] = feet["goal_yaw"] + left * (feet["yaw"] - feet["goal_yaw"])
        if (was_stepping & ~self.is_stepping)[:2].any() and not is_calm:
            self.poise["steps"] += 1
            self.velocity *= tuning.FOOTFALL
        return has_ground

    def has_failed(self) -> bool:
        now, steps = self.now, self.poise["steps"]
        ends = self.by_group(self.stances(False))
        tilt = length(self.offset - nearest_between(self.offset, ends))
        most = tuning.HOPELESS * tuning.TIRING**steps if steps else np.inf
        is_hopeless = length(self.lead()) > max(most * now.leg, self.reach)
        feet, (widest, wider) = now.feet[:2] + self.feet["offset"][:2], tuning.SPLITS
        most = max(widest * now.leg, length(now.feet[0] - now.feet[1]) + wider * now.leg)
        is_split = length(feet[0] - feet[1]) > most
        return bool(is_hopeless or is_split or tilt > tuning.TOPPLED * now.leg)

    def advance(self, shove: Array, rebuff: Array) -> bool:
        """Returns whether he is still on his feet."""
        now, poise = self.now, self.poise
        self.take(shove, rebuff)
        has_ground = self.move_feet()
        if not has_ground and now.stays_upright:
            self.velocity -= now.rate * self.lead(False)
        self.move_body()
        poise["offset"], poise["velocity"] = self.offset, self.velocity
        yaw = float(self.feet["goal_yaw"].mean())
        poise["yaw"] += (yaw - poise["yaw"]) * -math.expm1(-2 * now.rate * now.dt)
        if poise["mode"] == STUMBLING:
            if not now.stays_upright and (not has_ground or self.has_failed()):
                return False
            is_moved = (
                length(shove) > 0.05 * self.reach * now.rate or length(self.lead()) > self.reach
            )
            is_moved |= length(self.velocity) > 1.5 * self.reach * now.rate
            if is_moved or (self.is_stepping.any() and not now.is_walking):
                poise["landing"] = poise["time"]
            pause = tuning.PAUSE * (not now.is_walking)
            if (poise["time"] - poise["landing"]) * now.rate > pause and self.is_away().any():
                self.begin(RETURNING)
        return True

    def is_home(self) -> bool:
        now, poise = self.now, self.poise
        lengths = length(self.offset) + length(self.velocity) / now.rate + abs(poise["height"])
        angles = length(poise["lean"]) + length(poise["lean_rate"]) / now.rate
        left = lengths / now.leg + angles + abs(poise["yaw"]) + poise["alarm"]
        return bool(left < HOME and not (self.is_away().any() or self.is_stepping.any()))
