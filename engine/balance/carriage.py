"""The pose that goes with a character's steps: its hips, trunk, arms and legs."""

import math
from typing import Any

import numpy as np

from ..articulation.physique import Limb
from ..geometry.single_vectors import at_most, cross, direction, length, rotation
from ..shot import Array
from . import tuning
from .posture import Posture
from .situation import Situation
from .stepping import phases_of

# Rates are in ω, as in `tuning`.
LEAN_RATE, LEAN_DAMPING, GREATEST_LEAN = 2.4, 0.75, 0.55  # rad
WHIPLASH = 1.5  # the trunk's spin from a shove, in its speed over a leg's length
BEAST_LEAN = 0.3  # of a biped's
ALARM_RATES = (4.0, 1.1)  # as arms go out, and come back
ARM_SPREAD, ARM_TRAIL = 0.95, 0.5  # rad
CROUCH, STRAIGHTENING = 0.05, 1.6  # leg lengths; the rate at which hips come up again
LOWEST_HIPS = 0.4  # leg lengths below the animation's
SWAY = 0.25  # of the way to the foot that he stands on
ARM_SWING = 0.35  # rad for each leg length that the feet are apart
HIGHEST_HEEL, HIGHEST_HOOF = 0.7, 0.35  # rad


def react(poise: Any, now: Situation, shove: Array, lead: Array) -> None:
    """His trunk tips toward the capture point's `lead`, m, and his arms go out."""
    rate, dt = LEAN_RATE * now.rate, now.dt
    poise["lean_rate"] += WHIPLASH * shove / now.leg
    pull = rate * rate * (at_most(0.6 * lead / now.leg, GREATEST_LEAN) - poise["lean"])
    resistance = 1 + dt * rate * (2 * LEAN_DAMPING + dt * rate)
    poise["lean_rate"] = (poise["lean_rate"] + dt * pull) / resistance
    poise["lean"] = at_most(poise["lean"] + dt * poise["lean_rate"], GREATEST_LEAN)
    alarm = min(length(lead) / (0.25 * now.leg), 1.0) ** 2
    rate = ALARM_RATES[int(alarm < poise["alarm"])] * now.rate
    poise["alarm"] += (alarm - poise["alarm"]) * -math.expm1(-rate * dt)


def lean_trunk(pose: Posture, now: Situation, lean: Array, alarm: float) -> None:
    body, tilt = pose.body, cross(now.up, lean)
    if not body.is_biped:
        pose.turn(0, rotation(BEAST_LEAN * tilt), pose.hips())
        return
    # Shoved backward, he folds at the waist as he goes: his head stays over his feet.
    forward, left, _ = pose.axes()
    tilt = tilt + left * 0.9 * alarm * max(-lean @ forward, 0)
    pose.turn(0, rotation(0.5 * tilt), pose.hips())
    pose.curl(body.spine[:-1], 0.5 * tilt)
    pose.curl(body.spine[-1:], -0.5 * tilt)
    for arm in body.arms:
        hang = direction(pose.end(arm) - pose.joints[arm.ball])
        way = ARM_SPREAD * arm.side * left + ARM_TRAIL * (0.4 * forward - direction(lean))
        pose.turn(arm.ball, rotation(alarm * cross(hang, way)))


def walk_along(pose: Posture, stances: Array, swings: Array, now: Situation) -> None:
    """A biped shifts its weight off a lifted foot, and swings its arms against its legs."""
    if now.body.is_biped:
        forward, left, _ = pose.axes()
        width = length(pose.joints[now.body.legs[0].ball] - pose.joints[now.body.legs[1].ball])
        pose.joints += now.level(left) * SWAY * width / 2 * (swings[1] ** 2 - swings[0] ** 2)
        stride = (stances[0] - stances[1]) @ forward / now.leg
        for arm in now.body.arms:
            pose.turn(arm.ball, rotation(ARM_SWING * stride * arm.side * left))


def raise_heel(
    pose: Posture, leg: Limb, ankle: Array, foot: Array, up: Array
) -> tuple[Array, Array]:
    """A foot that is left behind rolls onto its toe. Returns its ankle and its rotation."""
    lack = length(pose.joints[leg.ball] - ankle) - pose.longest(leg)
    if lack <= 0 or not leg.has_wrist:
        return ankle, foot
    toe = foot @ pose.rotations[leg.wrist].T @ (pose.toe(leg) - pose.end(leg))
    axis = direction(cross(up, toe))
    gain = float(cross(axis, -toe) @ direction(pose.joints[leg.ball] - ankle))
    ahead = np.clip(2 + 2 * (pose.joints[leg.ball] - ankle - toe) @ toe / (toe @ toe), 0, 1)
    highest = HIGHEST_HEEL if pose.body.is_biped else HIGHEST_HOOF
    turn = rotation(axis * ahead * min(lack / max(gain, 0.3 * length(toe)), highest))
    return ankle + toe - turn @ toe, turn @ foot


def drop_needed(pose: Posture, leg: Limb, ankle: Array, up: Array) -> float:
    """How far the hip must come down for the leg to reach, m."""
    span = pose.joints[leg.ball] - ankle
    height = span @ up
    return float(height - math.sqrt(max(pose.longest(leg) ** 2 - span @ span + height**2, 0)))


def place_foot(pose: Posture, leg: Limb, ankle: Array, foot: Array) -> None:
    pose.reach(leg, ankle)
    if leg.has_wrist:
        pose.set_rotation(leg.wrist, foot)


def stepping_posture(poise: Any, feet: Any, stances: Array, now: Situation) -> Posture:
    pose, up, legs = now.animated.copy(), now.up, now.body.legs
    pose.turn(0, rotation(poise["yaw"] * up), now.animated.centre())
    lean_trunk(pose, now, poise["lean"].astype(float), float(poise["alarm"]))
    pose.joints += poise["offset"] + up * ((feet["offset"] @ up).mean() + poise["height"])

    swings = np.sin(np.pi * phases_of(feet)) * (feet["frames_left"] > 0)
    walk_along(pose, stances, swings * (not now.is_walking), now)
    lifts = ((tuning.STEP_HEIGHT * now.leg + now.sinking) * swings**0.75 - now.clearances).clip(0)
    targets, drop = [], -math.inf
    for leg, footing, lift, swing in zip(legs, feet, lifts, swings, strict=True):
        ankle = now.animated.end(leg) + footing["offset"] + lift * up
        foot = rotation(footing["yaw"] * up) @ now.animated.rotations[leg.wrist]
        targets.append(raise_heel(pose, leg, ankle, foot, up))
        drop = max(drop, drop_needed(pose, leg, targets[-1][0], up) - 0.2 * now.leg * swing**2)
    wanted = -CROUCH * now.leg * poise["alarm"]
    height = poise["height"] + (wanted - poise["height"]) * -math.expm1(
        -STRAIGHTENING * now.rate * now.dt
    )
    height = max(min(height, poise["height"] - drop), -LOWEST_HIPS * now.leg)
    pose.joints += up * (height - poise["height"])
    poise["height"] = height
    for leg, target in zip(legs, targets, strict=True):
        place_foot(pose, leg, *target)
    return pose
