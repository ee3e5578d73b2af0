"""What a ragdoll's muscles still do: break a fall, or crumple in a faint.

These are only aims for its joints. Weight and contact decide what comes of them.
"""

from typing import Any

import numpy as np

from ..articulation.physique import Limb
from ..geometry.single_vectors import cross, direction, length, rotation, slerp
from ..geometry.vectors import smoothstep
from ..shot import Array
from .posture import Posture
from .situation import Situation

# Tones are in ω and times in 1/ω, as in `tuning`.
GUARD_TONE, GUARD_TIME = 4.2, (0.9, 2.2)  # it fades between those times after he lands
LEG_TONE = 2.3  # less, since they must not hold him up
BUCKLE_TONE, BUCKLE_TIME = 2.0, (0.7, 1.5)
SLUMP_TONE, SLUMP_TIME = 1.3, (5.0, 7.0)  # likewise
FAINT_TIME = (2.8, 4.0)  # in which that fades after he has begun to faint
TOPPLING = 0.45  # of gravity: the sideways pull that keeps a limp body from sitting or kneeling
TRIPPING = (0.35, 0.6)  # of the spin with which he would topple over planted feet: backward, or not
BEAST_TRIPPING, ROLL_DAMPING = 0.2, 4.0  # it comes down on its side, and does not roll on
LANDED = 0.12  # leg lengths from the trunk to the ground
PROPPED = (0.1, 0.25)  # the same from its highest part


def trunk_links(pose: Posture) -> list[int]:
    return [0, *pose.body.spine]


def is_in(now: Situation, limbs: list[Limb]) -> Array:
    """(links,)."""
    return np.asarray(now.body.hangs[:, [limb.ball for limb in limbs]].any(axis=1))


def trunk_clearances(now: Situation) -> Array:
    """How far each link of its trunk is above what it lies on, in leg lengths."""
    links = trunk_links(now.tracked)
    ground = now.probe.under(now.tracked.joints[links], 0.0, 3 * now.leg).heights
    return np.asarray((now.tracked.lows(now.up)[links] - ground) / now.leg)


def fold_legs(pose: Posture, hips: tuple[float, float], knees: tuple[float, float]) -> None:
    """By those angles on the left and on the right, rad."""
    for leg in pose.body.legs:
        side, fold = leg.side < 0, pose.rotations[leg.ball] @ leg.fold
        pose.turn(leg.ball, rotation(-hips[side] * fold))
        pose.turn(leg.hinge, rotation(knees[side] * fold))


def hold_arms(pose: Posture, way: Array, spread: float, share: float) -> None:
    """Toward that direction, at that share of their length."""
    forward, left, up = pose.axes()
    for arm in pose.body.arms:
        own = direction(way + spread * arm.side * left)
        if (across := own @ left * arm.side) < 0:  # it cannot go through the chest
            own = direction(own - across * (0.7 * arm.side * left + forward))
        target = pose.joints[arm.ball] + share * arm.lengths.sum() * own
        pose.reach(arm, target, direction(cross(own, forward + up)))


def guard_posture(now: Situation, way: Array) -> Posture:
    """He sits or kneels into the fall, curls his head away from the ground, and reaches for it."""
    axes, body = now.tracked.axes(), now.body
    pose = now.animated.at_rest(axes)
    if not body.is_biped:
        fold_legs(pose, (0.6, 0.6), (1.3, 1.3))
        pose.curl(body.spine[-2:], 0.7 * cross(axes[0], direction(now.up - way)))
        return pose
    toward = direction(way - now.up - axes[2] * (axes[2] @ (way - now.up)))
    ahead, aside = (axes[:2] @ toward).tolist()
    hip, knee = 0.95 - 0.3 * ahead, 1.25 + 0.15 * ahead
    fold_legs(pose, (hip + 0.15, hip - 0.15), (knee - 0.15, knee + 0.15))
    curl = axes[1] * (0.25 - 0.4 * ahead) + axes[0] * 0.45 * aside
    pose.curl(body.spine[:-2], curl)
    pose.curl(body.spine[-2:], 0.55 * cross(toward, axes[2]))
    hold_arms(pose, direction(0.5 * way - now.up + 0.3 * max(ahead, 0) * axes[2]), 0.45, 0.93)
    return pose


def slumped_posture(now: Situation, way: Array, folding: float) -> Posture:
    """`folding` is 1 as his knees give way, and 0 as he lies."""
    axes, body = now.tracked.axes(), now.body
    pose = now.animated.at_rest(axes)
    # On his face his legs lie straight. On his side or his back they stay bent, and not alike.
    bent = 1 - max(-axes[0] @ now.up, 0) * body.is_biped
    side = (0.1 + 0.15 * bent) * np.sign(axes[1] @ way)
    hip, knee = 0.1 + 0.3 * bent + 0.5 * folding, 0.25 + 0.5 * bent + 1.0 * folding
    fold_legs(pose, (hip + side, hip - side), (knee + 1.5 * side, knee - 1.5 * side))
    if body.is_biped:
        pose.curl(body.spine, axes[1] * (0.2 + 0.5 * folding))
        hold_arms(pose, 0.4 * axes[0] - axes[2], 0.35, 0.9)
    return pose


def tripping(now: Situation, way: Array) -> Array:
    """(links, 3) m/s: his momentum, once his feet have failed to keep up with the rest of him."""
    pose, speed = now.tracked, now.velocity @ way
    share = np.interp(pose.axes()[0] @ way, (-1, 0), TRIPPING)
    share = share if now.body.is_biped else BEAST_TRIPPING
    spin = share * min(speed / now.leg, now.rate) * cross(now.up, way)
    rising = max(now.velocity @ now.up, 0) * now.up
    return np.asarray(now.velocity - rising + np.cross(spin, pose.link_centres() - pose.centre()))


def break_fall(poise: Any, now: Situation) -> tuple[Array, Array]:
    """(links, 3, 3) his joints' aims, and (links,) their tone, rad/s."""
    if not poise["landing"] and trunk_clearances(now).min() < LANDED:
        poise["landing"] = poise["time"]
    since = np.array((poise["time"] - poise["landing"]) * now.rate * bool(poise["landing"]))
    relaxing, slump = smoothstep(*GUARD_TIME, since), 1 - smoothstep(*SLUMP_TIME, since)
    is_leg, is_arm = (is_in(now, limbs) for limbs in (now.body.legs, now.body.arms))
    tones = np.maximum(GUARD_TONE * (1 - relaxing), SLUMP_TONE * slump * ~is_arm)
    # A biped's legs are brought down, or they would stay curled over him.
    tones[is_leg] = LEG_TONE * (slump if now.body.is_biped else 1 - relaxing)
    shares = np.where(is_leg, smoothstep(0, GUARD_TIME[1], since), relaxing)
    guard, slumped = guard_posture(now, poise["way"]), slumped_posture(now, poise["way"], 0.0)
    return slerp(guard.relative(), slumped.relative(), shares[:, None]), tones * now.rate


def crumple(poise: Any, now: Situation) -> tuple[Array, Array]:
    time = np.array(poise["time"] * now.rate)
    folding = float(1 - smoothstep(*BUCKLE_TIME, time))
    tone = max(BUCKLE_TONE * folding, SLUMP_TONE * (1 - smoothstep(*FAINT_TIME, time)))
    aims = slumped_posture(now, poise["way"], folding).relative()
    tones = tone * now.rate * ~is_in(now, now.body.arms)
    tones[now.body.spine[-2:]] *= folding  # his head hangs
    return aims, tones


def faint_way(now: Situation) -> Array:
    """To the side, which spares his head, unless he is already going somewhere."""
    pose = now.tracked
    forward, left, _ = pose.axes()
    feet = np.mean([pose.end(leg) for leg in now.body.legs], axis=0)
    tipping = now.level(pose.centre() - feet + now.velocity / now.rate)
    return direction(now.level(np.copysign(1, tipping @ left) * left + 0.2 * forward))


def toppling(poise: Any, now: Situation) -> Array:
    """(links, 3) m/s². A real body cannot balance on its knees or its hands, as rigid links can."""
    pose, clearances = now.tracked, trunk_clearances(now)
    share = smoothstep(*PROPPED, clearances[np.isfinite(clearances)].max(initial=0))
    share *= length(now.velocity) < now.rate * now.leg * 0.5
    share *= now.body.is_biped or pose.axes()[2] @ now.up > 0.5
    heights = (pose.joints @ now.up - pose.lows(now.up).min()) / now.leg
    side = now.level(pose.axes()[1])
    way = direction(side * np.sign(side @ poise["way"]) + 0.5 * poise["way"])
    return np.asarray(np.outer(heights.clip(0, 0.6) / 0.6, TOPPLING * now.gravity * share * way))


def roll_resistance(now: Situation, velocities: Array) -> Array:
    """(links, 3) m/s², given their velocities. A beast's round back would take it right over."""
    forward, _, up = now.tracked.axes()
    tangents = np.cross(forward, now.tracked.link_centres() - now.tracked.centre())
    weighted = now.body.masses[:, None] * tangents
    rolling = (weighted * velocities).sum() / (weighted * tangents).sum()  # rad/s
    is_going_over = up @ now.up < 0.3 and rolling * cross(forward, up) @ now.up < 0
    return np.asarray(
        -min(ROLL_DAMPING * now.rate, 0.5 / now.dt) * rolling * is_going_over * tangents
    )
