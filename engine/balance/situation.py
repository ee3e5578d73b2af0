"""What a character's reflexes are told in one frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..articulation.physique import Physique
from ..geometry.single_vectors import flattened
from ..shot import Array
from . import tuning
from .posture import Posture
from .senses import Ground, GroundProbe

EARTH = 9.81  # m/s², which sets the pace where there is little gravity
STAIR, DROP = 0.4, 0.8  # of a leg: how far above and below a foot the ground may be


@dataclass
class Situation:
    before: Posture  # as animated, when the frame starts
    animated: Posture  # when it ends
    tracked: Posture  # as simulated, when it starts
    velocity: Array  # (3,) of its centre of mass then, m/s
    dt: float  # s
    gravity: float  # m/s²
    up: Array
    strength: float  # its Pose Strength
    stays_upright: bool
    friction: float  # its own
    probe: GroundProbe

    @property
    def body(self) -> Physique:
        return self.animated.body

    @cached_property
    def leg(self) -> float:
        """m."""
        return self.body.leg_length

    @cached_property
    def rate(self) -> float:
        """At which it topples, 1/s."""
        return math.sqrt(max(self.gravity, 0.1 * EARTH) / self.leg)

    def level(self, vector: Array) -> Array:
        return flattened(vector, self.up)

    def ground_under(self, points: Array) -> Ground:
        return self.probe.under(points, STAIR * self.leg, DROP * self.leg)

    @cached_property
    def feet(self) -> Array:
        """(legs, 3) where the animation has each sole, m."""
        ends = np.array([self.animated.end(leg) for leg in self.body.legs])
        return np.asarray(ends + np.outer(self.animated.soles(self.up) - ends @ self.up, self.up))

    @cached_property
    def ground(self) -> Ground:
        """Under those."""
        return self.ground_under(self.feet)

    @cached_property
    def clearances(self) -> Array:
        """(legs,) how far the animation lifts each foot, m. It may hover or sink as a whole."""
        heights = self.feet @ self.up
        gaps = (heights - self.ground.heights).clip(0)
        gaps = gaps if np.isfinite(gaps).all() else heights - heights.min()
        return np.asarray(gaps - min(gaps.min(), 3 * tuning.LIFTED * self.leg))

    @cached_property
    def is_lifted(self) -> Array:
        return self.clearances > tuning.LIFTED * self.leg

    @cached_property
    def is_rising(self) -> Array:
        """(legs,) whether the animation is still lifting each foot."""
        return np.asarray(self.feet @ self.up >= self.before.soles(self.up))

    @cached_property
    def sinking(self) -> Array:
        """(legs,) how far the animation has each sole in the ground, m."""
        return np.asarray((self.ground.heights - self.feet @ self.up).clip(0))

    @cached_property
    def is_walking(self) -> bool:
        """On the spot too."""
        moves = [
            [each.end(leg) - each.joints[leg.ball] for leg in self.body.legs]
            for each in (self.before, self.animated)
        ]
        speed = np.linalg.norm(np.subtract(moves[0], moves[1]), axis=1).max() / self.dt
        return bool(speed > tuning.WALKING_SPEED * self.leg * self.rate)

    @property
    def grip(self) -> float:
        """The friction between its feet and the ground."""
        return math.sqrt(self.friction * self.ground.frictions.max())

    @cached_property
    def stands(self) -> bool:
        """Whether the animation has it on its feet, on ground that they can push on."""
        soles = self.feet @ self.up
        is_grounded = (soles - self.ground.heights).min() < tuning.AIRBORNE * self.leg
        is_tall = self.animated.hips() @ self.up - soles.min() > tuning.SEATED * self.leg
        return bool(is_grounded and is_tall and self.grip > tuning.SLIPPERY and self.gravity > 0)
