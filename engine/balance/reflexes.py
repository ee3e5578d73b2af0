"""Choose each character's reflex once a frame, and hand it to the skeletons.

Steps and rising are kinematic: they move the pose that the drives follow, so the flesh and the
joints still give way about it. A fall is a ragdoll, with aims for its joints.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..articulation.arrays import IDENTITY_TURN
from ..bodies.avatar import Avatar
from ..geometry.single_vectors import direction, length
from ..kinematics.skinning import matrices_at, rotations_of
from ..runtime.arrays import Arrays, Mirror
from ..shot import FIRM_POSE, Array
from . import carriage, falling, rising, tuning
from .arrays import FAINTING, FALLING, FOLLOWING, RETURNING, RISING, STUMBLING, Balance
from .posture import Posture
from .senses import GroundProbe
from .situation import Situation
from .stepping import Stepper

LIMP = 0.06  # the Pose Strength below which he faints
AWAKENING = 0.02  # the gain of Pose Strength that brings one who was felled to his feet
FAINTEST_SHOVE = 1e-3  # m/s
SETTLED, LONGEST_FALL = 0.25, 5.0  # he rises once this slow, or after that long; as in `tuning`


class Character:
    """One avatar's rows of the arrays, in one frame."""

    def __init__(self, avatar: Avatar, rows: dict[str, Array], now: Situation) -> None:
        links, self.now = avatar.rows["links"], now
        self.poise, self.status = rows["poises"][avatar.index], rows["statuses"][avatar.index]
        self.states, self.reflexes = rows["states"][links], rows["reflexes"][links]
        self.footings, self.lying = rows["footings"][links], rows["lying"][links]
        self.balls = [leg.ball for leg in now.body.legs]
        self.feet = self.footings[self.balls]

    def act(self, pose: Posture, ends: Sequence[str] = ("last",)) -> None:
        """Have that pose at those ends of the frame."""
        for end in ends:
            animated = self.now.animated if end == "last" else self.now.before
            turns = pose.rotations @ animated.rotations.swapaxes(1, 2)
            self.reflexes[f"{end}_turn"] = Rotation.from_matrix(turns).as_quat()
            self.reflexes[f"{end}_shift"][0] = pose.joints[0] - animated.joints[0]
        self.status["has_reflex"] = self.status["has_departed"] = True

    def follow(self) -> None:
        """The animation again, by the end of the frame."""
        for name in self.poise.dtype.names:
            self.poise[name] = 0
        self.feet[:] = self.reflexes["last_shift"] = 0
        self.reflexes["last_turn"] = IDENTITY_TURN

    def begin(self, mode: int) -> None:
        self.poise["mode"], self.poise["time"] = mode, 0

    def go_down(self, mode: int) -> None:
        now, poise = self.now, self.poise
        poise["was_standing"] = now.stands or poise["mode"] != FOLLOWING
        way = direction(now.level(now.velocity)) if mode == FALLING else falling.faint_way(now)
        poise["way"], poise["landing"], poise["weakest"] = way, 0, now.strength
        # At once, or his drives would take his momentum first. His joints' tone takes over.
        self.status["is_down"] = self.status["faintness"] = 1
        self.begin(mode)

    def step(self, shove: Array, rebuff: Array) -> None:
        now, stepper = self.now, Stepper(self.poise, self.feet, self.now)
        is_up = stepper.advance(shove, rebuff)
        is_stumbling = self.poise["mode"] == STUMBLING
        carriage.react(self.poise, now, shove, stepper.lead(False) * is_stumbling)
        self.act(carriage.stepping_posture(self.poise, self.feet, stepper.stances(False), now))
        for leg in now.body.legs:
            top = leg.hinge if now.body.is_biped else leg.ball  # a beast's are tucked in its flanks
            self.reflexes["is_steered"] |= now.body.hangs[:, top]
            self.reflexes["grip"][leg.wrist] = tuning.GRIP * max(now.grip, tuning.SLIPPERY)
        if not is_up:
            self.go_down(FALLING)
            self.reflexes["grip"] = self.reflexes["is_steered"] = 0
            velocities = falling.tripping(now, self.poise["way"])
            momenta = now.body.masses[:, None] * velocities
            self.states["momentum"] = momenta - self.states["guide_momentum"]
            self.states["spin"] = -self.states["guide_spin"]
            self.lie()
        elif stepper.is_home():
            self.follow()

    def lie(self) -> None:
        now, poise = self.now, self.poise
        poise["weakest"] = min(poise["weakest"], now.strength)
        is_strong = now.strength >= max(FIRM_POSE, poise["weakest"] + AWAKENING)
        is_settled = length(now.velocity) < SETTLED * now.rate * now.leg
        if is_strong and not now.stands:  # so the animation must lift him itself
            self.stand_in(now.tracked, is_by_reflex=False)
            self.follow()
        elif is_strong and (is_settled or poise["time"] * now.rate > LONGEST_FALL):
            self.begin_to_rise()
        elif poise["mode"] == FALLING or poise["was_standing"]:
            aims, tone = (falling.break_fall if poise["mode"] == FALLING else falling.crumple)(
                poise, now
            )
            self.reflexes["aim"] = Rotation.from_matrix(aims).as_quat()
            self.reflexes["tone"] = tone * (self.states["firmness"] == 1)
            if poise["was_standing"] and (poise["mode"] == FAINTING or poise["landing"]):
                pulls = falling.toppling(poise, now)
                if not now.body.is_biped:
                    momenta = self.states["momentum"] + self.states["guide_momentum"]
                    pulls += falling.roll_resistance(now, momenta / now.body.masses[:, None])
                self.states["momentum"] += now.dt * now.body.masses[:, None] * pulls

    def stand_in(self, pose: Posture, is_by_reflex: bool) -> None:
        """Restate that pose as all reflex, or as all departure, and wake him in it."""
        states, self.status["is_down"] = self.states, False
        self.act(pose if is_by_reflex else self.now.before, ["first"])
        turns = pose.relative() @ self.now.before.relative().swapaxes(1, 2)
        states["turn"] = IDENTITY_TURN if is_by_reflex else Rotation.from_matrix(turns).as_quat()
        states["shift"][0] = (pose.joints[0] - self.now.before.joints[0]) * (not is_by_reflex)
        if is_by_reflex:
            for name in ("momentum", "spin", "guide_momentum", "guide_spin"):
                states[name] = 0

    def begin_to_rise(self) -> None:
        now, pose = self.now, self.now.tracked
        hips, lowest = pose.hips(), float(pose.lows(now.up).min())
        ground = now.probe.under(hips[None], 0.0, 2 * now.leg).heights[0]
        if not np.isfinite(ground):  # he is still falling, or hangs over an edge
            ground = lowest
        self.poise["place"] = now.level(hips) + ground * now.up
        self.poise["way"], self.lying[:] = rising.heading_of(pose, ground, now), pose.rotations
        self.stand_in(pose, is_by_reflex=True)
        self.begin(RISING)
        self.poise["time"] = now.dt
        self.rise()

    def rise(self) -> None:
        now, poise = self.now, self.poise
        if not now.stands:
            self.stand_in(now.tracked, is_by_reflex=False)
            return self.follow()
        self.reflexes["is_steered"] = True
        riser = rising.Riser(poise, self.lying, now)
        pose = riser.posture()
        if riser.time >= riser.duration:  # he now walks back to his animation
            self.follow()
            poise["offset"] = now.level(pose.centre() - now.animated.centre())
            offsets = [pose.end(leg) - now.animated.end(leg) for leg in now.body.legs]
            self.feet["offset"] = self.feet["goal"] = offsets
            poise["yaw"] = self.feet["yaw"] = self.feet["goal_yaw"] = riser.yaw
            self.begin(RETURNING)
        return self.act(pose)

    def respond(self, shove: Array, rebuff: Array) -> None:
        """To those changes of velocity, m/s."""
        now, poise = self.now, self.poise
        poise["time"] += now.dt
        if poise["mode"] not in (FALLING, FAINTING):
            if now.strength < LIMP:
                self.go_down(FAINTING)
            elif self.status["is_down"]:
                self.go_down(FALLING)
        if poise["mode"] in (FALLING, FAINTING):
            self.lie()
        elif poise["mode"] == RISING:
            self.rise()
        elif poise["mode"] != FOLLOWING or (now.stands and shove.any()):
            self.step(shove, rebuff)
        self.status["can_step"] = now.stands or poise["mode"] != FOLLOWING
        self.footings[self.balls] = self.feet


class Reflexes:
    def __init__(self, arrays: Arrays, avatars: list[Avatar], up: Array, fps: float) -> None:
        """For those avatars, which all have a physique."""
        self.avatars, self.up, self.dt = avatars, up, 1 / fps
        balance, skeletons = arrays.build("balance", Balance), arrays.systems["skeletons"]
        own = ("poises", "footings", "lying", "shoves", "rebuffs")
        self._mirrors = {name: Mirror(getattr(balance, name)) for name in own}
        for name in ("statuses", "states", "reflexes"):
            self._mirrors[name] = Mirror(getattr(skeletons, name))
        self._cuts = Mirror(arrays.systems["guide"].cuts)
        self._probe = GroundProbe(
            arrays, up, max((len(each.rig.bones) for each in avatars), default=0)
        )

    def _situation(
        self, avatar: Avatar, states: Any, frame: int, strength: float, gravity: float
    ) -> Situation:
        body = avatar.physique
        assert body
        matrices = matrices_at(avatar.animation, frame + np.arange(2))[:, avatar.rig.bones]
        joints = np.einsum("tlij,lj->tli", matrices[..., :3], avatar.rig.joints) + matrices[..., 3]
        before, animated = map(Posture, [body] * 2, rotations_of(matrices), joints)
        rotations = Rotation.from_quat(states["now"]["tracked"][:, 3:]).as_matrix()
        tracked = Posture(body, rotations, states["origin"].astype(float))
        velocity = (states["momentum"] + states["guide_momentum"]).sum(axis=0) / body.masses.sum()
        settings = (strength, avatar.body.stays_upright, avatar.body.friction)
        return Situation(
            before, animated, tracked, velocity, self.dt, gravity, self.up, *settings, self._probe
        )

    def plan(self, frame: int, strengths: Sequence[float], gravity: Array, travels: Array) -> None:
        """For the step from that frame. Adds to the links' `travels` in it, m.

        `strengths` are the avatars' Pose Strengths.
        """
        rows = {name: mirror.fetch() for name, mirror in self._mirrors.items()}
        for avatar, strength in zip(self.avatars, strengths, strict=True):
            index, links = avatar.index, avatar.rows["links"]
            reflexes, status = rows["reflexes"][links], rows["statuses"][index]
            if status["has_reflex"] and not rows["poises"]["mode"][index]:
                status["has_reflex"] = False
            reflexes["first_turn"], reflexes["first_shift"] = (
                reflexes["last_turn"],
                reflexes["last_shift"],
            )
            reflexes["grip"] = reflexes["tone"] = reflexes["is_steered"] = 0
            is_firm = strength == 1 and avatar.body.stays_upright
            if is_firm and not rows["poises"]["mode"][index]:
                continue
            now = self._situation(
                avatar, rows["states"][links], frame, float(strength), length(gravity)
            )
            share = math.sqrt(1 - strength**2) if now.stays_upright else 1.0
            shove, rebuff = (
                now.level(rows[name][:, index].sum(axis=0)) / avatar.mass
                for name in ("shoves", "rebuffs")
            )
            character = Character(avatar, rows, now)
            if self._cuts.fetch()[index] and character.poise["mode"] not in (FALLING, FAINTING):
                character.follow()
                continue
            character.respond(share * shove * (length(shove) > FAINTEST_SHOVE), rebuff)
            if status["has_reflex"]:
                travels[links] += reflex_travels(reflexes, now.animated)
        rows["shoves"][:] = rows["rebuffs"][:] = 0
        for mirror in self._mirrors.values():
            mirror.send()


def reflex_travels(reflexes: Any, animated: Posture) -> Array:
    """(links,) how far a reflex moves each in its frame, m."""
    first, last = (
        animated.with_rotations(
            Rotation.from_quat(reflexes[f"{end}_turn"]).as_matrix() @ animated.rotations,
            reflexes[f"{end}_shift"][0],
        )
        for end in ("first", "last")
    )
    return np.asarray(np.linalg.norm(last.outlines() - first.outlines(), axis=2).max(axis=1))
