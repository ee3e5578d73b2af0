"""A whole skeleton's pose on the host, with forward and inverse kinematics."""

import math
from dataclasses import dataclass

import numpy as np

from ..articulation.physique import CLEAR_FOLD, Limb, Physique
from ..geometry.single_vectors import (
    angle_about,
    cross,
    direction,
    flattened,
    length,
    rotation,
    slerp,
    swing,
)
from ..shot import Array

STRAIGHTEST = 0.995  # of a limb's length; a straighter one would snap at the least change


@dataclass
class Posture:
    body: Physique
    rotations: Array  # (links, 3, 3) reference to world
    joints: Array  # (links, 3) m

    def copy(self) -> "Posture":
        return Posture(self.body, self.rotations.copy(), self.joints.copy())

    def with_rotations(self, rotations: Array, root: Array) -> "Posture":
        """Its bones keep their lengths, and its root's joint is at that place."""
        parents = np.maximum(self.body.rig.parents, 0)
        turns = rotations[parents] @ self.rotations[parents].swapaxes(1, 2)
        bones = np.einsum("lij,lj->li", turns, self.joints - self.joints[parents])
        return Posture(self.body, rotations, root + self.body.hangs @ bones)

    def at_rest(self, axes: Array) -> "Posture":
        """In the rest pose, with those rows as its forward, left and up."""
        rotations = np.tile(axes.T @ self.body.axes, (len(self.joints), 1, 1))
        return self.with_rotations(rotations, self.joints[0])

    def relative(self) -> Array:
        """(links, 3, 3) each link's rotation in its parent's axes. The root's is in the world's."""
        relative = self.rotations[self.body.rig.parents].swapaxes(1, 2) @ self.rotations
        relative[0] = self.rotations[0]
        return np.asarray(relative)

    def toward(self, other: "Posture", share: float) -> "Posture":
        """Joint by joint."""
        rotations = slerp(self.relative(), other.relative(), share)
        for link, parent in enumerate(self.body.rig.parents[1:], 1):
            rotations[link] = rotations[parent] @ rotations[link]
        root = self.joints[0] + share * (other.joints[0] - self.joints[0])
        return self.with_rotations(rotations, root)

    def point(self, link: int, reference: Array) -> Array:
        lever = reference - self.body.rig.joints[link]
        return np.asarray(self.joints[link] + self.rotations[link] @ lever)

    def end(self, limb: Limb) -> Array:
        return self.point(limb.wrist, limb.end)

    def toe(self, leg: Limb) -> Array:
        """The front of its sole, however its toes are bent."""
        link, corner = self.body.toe_corner(leg)
        return self.point(link, self.body.outlines[link, corner])

    def hips(self) -> Array:
        return np.asarray(self.joints[[leg.ball for leg in self.body.legs]].mean(axis=0))

    def link_centres(self) -> Array:
        levers = self.body.centres - self.body.rig.joints
        return np.asarray(self.joints + np.einsum("lij,lj->li", self.rotations, levers))

    def centre(self) -> Array:
        """Of mass."""
        return np.asarray(self.body.masses @ self.link_centres() / self.body.masses.sum())

    def axes(self, link: int = 0) -> Array:
        """(3, 3) a link's forward, left and up, as rows."""
        return np.asarray(self.body.axes @ self.rotations[link].T)

    def outlines(self) -> Array:
        levers = self.body.outlines - self.body.rig.joints[:, None]
        return np.asarray(self.joints[:, None] + levers @ self.rotations.swapaxes(1, 2))

    def lows(self, up: Array) -> Array:
        """(links,) the height of each one's lowest point, m."""
        return np.asarray((self.outlines() @ up).min(axis=1))

    def soles(self, up: Array) -> Array:
        """(legs,) the same of each foot."""
        feet = self.body.hangs[:, [leg.wrist for leg in self.body.legs]]
        return np.asarray(np.where(feet, self.lows(up)[:, None], np.inf).min(axis=0))

    def turn(self, link: int, turn: Array, pivot: Array | None = None) -> None:
        """With all that hangs from it, about its joint unless there is a `pivot`."""
        moved, pivot = self.body.hangs[:, link], self.joints[link] if pivot is None else pivot
        self.rotations[moved] = turn @ self.rotations[moved]
        self.joints[moved] = pivot + (self.joints[moved] - pivot) @ turn.T

    def curl(self, links: list[int], vector: Array) -> None:
        """Those links share that rotation vector."""
        turn = rotation(vector / max(len(links), 1))
        for link in links:
            self.turn(link, turn)

    def set_rotation(self, link: int, wanted: Array) -> None:
        self.turn(link, wanted @ self.rotations[link].T)

    def longest(self, limb: Limb) -> float:
        """How far its end can be from its ball, m."""
        ball, hinge, end = self.joints[limb.ball], self.joints[limb.hinge], self.end(limb)
        return max(STRAIGHTEST * (length(hinge - ball) + length(end - hinge)), length(end - ball))

    def reach(self, limb: Limb, target: Array, fold: Array | None = None) -> None:
        """Two-bone inverse kinematics. If there is a `fold`, the hinge's axis is turned to it."""
        ball, hinge = self.joints[limb.ball].copy(), self.joints[limb.hinge]
        upper, lower = hinge - ball, self.end(limb) - hinge
        bend = cross(direction(upper), direction(lower))
        usual = direction(
            flattened(self.rotations[limb.ball] @ limb.fold, direction(upper + lower))
        )
        axis = direction(bend) if length(bend) > CLEAR_FOLD and fold is None else usual
        span = min(length(target - ball), self.longest(limb))
        aside = (upper + lower) @ axis
        first, second = length(flattened(upper, axis)), length(flattened(lower, axis))
        cosine = (span**2 - aside**2 - first**2 - second**2) / (2 * first * second)
        now, wanted = angle_about(axis, upper, lower), math.acos(min(max(cosine, -0.9), 1.0))
        if wanted < 0.02 - now:  # an overstretched knee stays so until it has to bend
            wanted = -wanted
        self.turn(limb.hinge, rotation((wanted - now) * axis))
        way = direction(target - ball)
        turn = rotation(swing(self.end(limb) - ball, way))
        if fold is not None:
            turn = rotation(angle_about(way, turn @ axis, fold) * way) @ turn
        self.turn(limb.ball, turn)
