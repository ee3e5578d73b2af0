"""Getting up from wherever a character lies, in poses that are fitted to its own limbs.

A biped rolls onto its front, pushes up onto its hands and knees, plants a foot, and stands on that.
A beast rolls onto its chest, and lifts its front and then its rear.
"""

import math
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..articulation.physique import Limb
from ..geometry.single_vectors import angle_about, cross, direction, length, rotation, slerp
from ..geometry.vectors import smoothstep
from ..shot import Array
from .carriage import place_foot
from .posture import Posture
from .situation import Situation

# When each pose is reached, in 1/ω, as in `tuning`.
ROLLING, PRONE, KNEELING, LIFTING, LUNGING, PUSHING, STANDING = 0.0, 2.4, 4.0, 4.7, 5.5, 6.9, 8.4
BEAST_PRONE, BEAST_SITTING, BEAST_STANDING = 2.8, 5.0, 7.2
RECOVERING = 2.0  # for one that is still on its feet
SAGGED = 0.6  # leg lengths: with lower hips it is down
GREATEST_LIFT = 0.4  # rad at a time
SINKING = 0.015  # leg lengths, that contact is left to take out
TUCKED = 1.15  # rad, by which a foot stands on its toes


def ease(start: float, end: float, time: float) -> float:
    return float(smoothstep(start, end, np.array(time)))


def is_still_up(pose: Posture, ground: float, now: Situation) -> bool:
    return bool(pose.hips() @ now.up - ground > SAGGED * now.leg and pose.axes()[2] @ now.up > 0.6)


def heading_of(pose: Posture, ground: float, now: Situation) -> Array:
    """The level direction in which it will face once it is up."""
    forward, _, up = pose.axes()
    if now.body.is_biped and not is_still_up(pose, ground, now):
        forward = pose.joints[[0, *now.body.spine][-1]] - pose.hips() + 0.1 * now.leg * up
    return direction(now.level(forward))


class Riser:
    """One frame of it. `poise` has where his hips lay, and his heading."""

    def __init__(self, poise: Any, lying: Array, now: Situation) -> None:
        self.now, self.body, self.time = now, now.body, float(poise["time"]) * now.rate
        self.place, self.forward = (poise[name].astype(float) for name in ("place", "way"))
        self.left, self.ground = cross(now.up, self.forward), float(self.place @ now.up)
        self.lying = now.animated.with_rotations(lying.astype(float), np.zeros(3))
        self.lying.joints += now.level(self.place - self.lying.hips())
        self.lying.joints += now.up * (self.ground - self.lying.lows(now.up).min())
        self.is_up = is_still_up(self.lying, self.ground, now)
        self.yaw = angle_about(now.up, now.animated.axes()[0], self.forward)
        self.duration = STANDING if self.body.is_biped else BEAST_STANDING
        if self.is_up:
            self.duration = RECOVERING

    def spot(self, ahead: float, aside: float, height: float) -> Array:
        return np.asarray(
            self.place + ahead * self.forward + aside * self.left + height * self.now.up
        )

    def standing(self, spot: Array, legs: list[Limb]) -> Posture:
        """The animation, turned to his heading, with the middle of those feet at that spot."""
        now, pose = self.now, self.now.animated.copy()
        pose.turn(0, rotation(self.yaw * now.up))
        pose.joints += now.level(spot - np.mean([pose.end(leg) for leg in legs], axis=0))
        pose.joints += now.up * (self.ground - now.ground.heights.max())
        return pose

    def foot_on(self, rest: Posture, leg: Limb, toe: Array, pitch: float) -> tuple[Array, Array]:
        """The ankle and the rotation of a foot whose toe is over that spot, and no part lower."""
        foot = rotation(pitch * self.left) @ rest.rotations[leg.wrist]
        levers = (self.body.outline_from(leg.wrist) - leg.end) @ foot.T
        ankle = toe - self.now.level(foot @ (self.body.toe_of(leg) - leg.end))
        return ankle - self.now.up * (levers @ self.now.up).min(), foot

    def biped(self) -> Posture:
        now, body, time = self.now, self.body, self.time
        rest = now.animated.at_rest(np.array([self.forward, self.left, now.up]))
        lead, rear = body.legs
        (thigh, shin), hip = lead.lengths, now.leg
        kneeling = thigh + 0.07 * hip
        shoulders = [arm.ball for arm in body.arms] or [[0, *body.spine][-1]]
        trunk = length(rest.joints[shoulders].mean(axis=0) - rest.hips())
        arm = body.arms[0].lengths.sum() if body.arms else kneeling
        stoop = math.acos(np.clip((0.97 * arm - kneeling) / trunk, -0.2, 0.6))
        toe = float((body.toe_of(lead) - lead.end) @ body.axes[0])
        knee = -0.95 * thigh  # all places are ahead of where his hips lay
        back, passing, front = knee - 0.93 * shin, knee - 0.3 * shin, knee + 0.45 * thigh + toe
        keys = np.array([
            # Time, the hips' place, height and pitch, then each toe's place, lift and pitch
            (PRONE, 0, 0.17 * hip, 1.42, back, 0, TUCKED, back, 0, TUCKED),
            (KNEELING, knee, kneeling, stoop, back, 0, TUCKED, back, 0, TUCKED),
            (LIFTING, knee, 1.1 * kneeling, stoop, passing, 0.07 * hip, 0.9, back, 0, TUCKED),
            (LUNGING, knee - 0.05 * hip, kneeling, 0.95 * stoop, front, 0, 0, back, 0, TUCKED),
            (PUSHING, knee + 0.05 * hip, 0.78 * hip, 0.65, front, 0, 0, back, 0, 0.9),
            (STANDING, front - toe, 0.97 * hip, 0, front, 0, 0, back, 0, 0.9),
        ])  # fmt: skip
        ahead, height, pitch, *toes = PchipInterpolator(keys[:, 0], keys[:, 1:])(
            np.clip(time, PRONE, STANDING)
        )
        if time < KNEELING:  # his hips go round his knees, which would else be in the ground
            ahead = max(
                ahead, knee + 0.95 * math.sqrt(max(thigh**2 - (height - 0.07 * hip) ** 2, 0))
            )
        pose = rest.copy()
        pose.turn(
            0, rotation((0.8 * pitch + 0.2 * pitch * ease(KNEELING, PRONE, time)) * self.left)
        )
        pose.curl(body.spine[:-2], 0.35 * pitch * ease(PRONE, KNEELING, time) * self.left)
        pose.curl(body.spine[-2:], -0.4 * pitch * self.left)
        pose.joints += self.spot(ahead, 0, height) - pose.hips()
        for limb in body.arms:
            self.place_hand(pose, limb, knee + trunk * math.sin(stoop))

        width = 0.6 * length(rest.joints[lead.ball] - rest.joints[rear.ball])
        targets = [
            self.foot_on(rest, leg, self.spot(along, leg.side * width, lift), tuck)
            for leg, (along, lift, tuck) in zip(body.legs, np.reshape(toes, (2, 3)), strict=True)
        ]
        for leg, (ankle, _) in zip(body.legs, targets, strict=True):
            pose.reach(leg, ankle, self.left * (leg.fold @ body.axes[1]))
        upright = self.standing(self.spot(front - toe, width, 0), [lead])
        share, step = ease(LUNGING, STANDING, time), ease(PUSHING - 0.2, STANDING, time)
        pose = pose.toward(upright, share * share)
        for leg, (ankle, foot), part in zip(body.legs, targets, (share, step), strict=True):
            lift = (
                0.1 * hip * math.sin(math.pi * part) ** 0.5 * (leg is rear) if 0 < part < 1 else 0
            )
            ankle = ankle + part * (upright.end(leg) - ankle) + lift * now.up
            place_foot(pose, leg, ankle, slerp(foot, upright.rotations[leg.wrist], part))
        return self.rolled(pose, ease(ROLLING, PRONE, time))

    def place_hand(self, pose: Posture, arm: Limb, ahead: float) -> None:
        """Flat on the ground that far ahead, until he lets it hang."""
        now, shoulder, reach = self.now, pose.joints[arm.ball], arm.lengths.sum()
        aside = (shoulder - self.place) @ self.left + arm.side * 0.2 * reach
        planted = self.spot(ahead, aside, 0.05 * reach * arm.has_wrist)
        hanging = shoulder + reach * (
            0.25 * self.forward + 0.2 * arm.side * self.left - 0.85 * now.up
        )
        share = ease(LUNGING, PUSHING, self.time)
        pose.reach(
            arm, planted + share * (hanging - planted), -self.left + 0.3 * arm.side * self.forward
        )
        if arm.has_wrist:
            flat = np.array(
                [self.forward, -now.up, cross(now.up, self.forward)]
            ).T @ self.body.hand_axes(arm)
            pose.set_rotation(arm.wrist, slerp(flat, pose.rotations[arm.wrist], share))

    def beast(self) -> Posture:
        now, body, time = self.now, self.body, self.time
        upright = self.standing(self.place, body.legs)
        front = 1 - ease(BEAST_PRONE, BEAST_SITTING, time)
        rear = 1 - ease(BEAST_SITTING - 1, BEAST_STANDING, time)
        hips = upright.joints[[leg.ball for leg in body.legs]] @ self.forward
        belly = upright.lows(now.up)[[0, *body.spine[:1]]].min() - self.ground
        drop, pose = min(belly, 0.55 * now.leg), upright.copy()
        pitch = math.atan2(drop * (front - rear), np.ptp(hips))
        pose.turn(0, rotation(pitch * self.left), pose.hips())
        pose.joints -= now.up * drop * (front + rear) / 2
        for leg in body.legs:
            place_foot(pose, leg, upright.end(leg), upright.rotations[leg.wrist])
        return self.rolled(pose, ease(ROLLING, BEAST_PRONE, time))

    def lift_clear(self, pose: Posture, joints: list[int], among: Array | bool = True) -> None:
        """Bend those joints, which follow each other, to lift what is beyond out of the ground."""
        now, (beyond,) = self.now, np.nonzero(self.body.hangs[:, joints[0]] & among)
        for _ in range(3):
            points = pose.outlines()[beyond].reshape(-1, 3)
            lowest = points[(points @ now.up).argmin()]
            if (depth := self.ground - lowest @ now.up) < 0:
                return
            lever = now.level(lowest - pose.joints[joints[0]])
            angle = min(depth / (length(lever) + 0.1 * now.leg), GREATEST_LIFT)
            pose.curl(joints, angle * cross(direction(lever), now.up))

    def lift_end(self, pose: Posture, limb: Limb) -> None:
        """Draw a hand or a foot up out of the ground."""
        depth = self.ground - pose.lows(self.now.up)[self.body.hangs[:, limb.wrist]].min()
        if depth > 0:
            end, axes = pose.end(limb) + depth * self.now.up, pose.rotations[limb.wrist].copy()
            place_foot(pose, limb, end, axes)

    def rolled(self, prone: Posture, share: float) -> Posture:
        """That share of the way from how he lay, with his hips down and nothing in the ground."""
        body, up, pose = self.body, self.now.up, prone
        if share < 1:
            pose = self.lying.toward(prone, share)
            first, last = (each.lows(up)[0] for each in (self.lying, prone))
            pose.joints += up * (first + share * (last - first) - pose.lows(up)[0])
        if body.is_biped and body.spine:
            self.lift_clear(pose, body.spine[:2], np.isin(np.arange(len(pose.joints)), body.spine))
        for limb in (*body.legs, *body.arms):
            if limb in body.arms and body.holds_tool(limb):
                self.lift_clear(pose, [limb.wrist])
            self.lift_end(pose, limb)
            if body.is_biped and (share < 1 or limb in body.arms):
                self.lift_clear(pose, [limb.ball])
        for link in body.tails:
            self.lift_clear(pose, [link])
        pose.joints += up * max(self.ground - SINKING * self.now.leg - pose.lows(up).min(), 0)
        return pose

    def posture(self) -> Posture:
        if self.is_up:
            feet = np.mean([self.lying.end(leg) for leg in self.body.legs], axis=0)
            pose = self.lying.toward(
                self.standing(feet, self.body.legs), ease(0, RECOVERING, self.time)
            )
            pose.joints += self.now.up * (self.ground - pose.soles(self.now.up).min())
            return pose
        return self.biped() if self.body.is_biped else self.beast()
